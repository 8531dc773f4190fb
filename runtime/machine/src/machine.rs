//! What the calls of one job share.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use saltern_policy::{Grant, Hidden, Policy, UnknownTenant};
use saltern_store::{Draft, Folder, OwnFile};

use crate::cell::Cell;
use crate::file::{Leftovers, Protected, Unlabelled};
use crate::journal::{Journal, Requester};
use crate::net::Network;
use crate::{Call, Secrets, StandIn, users};

/// What a job's [`Machine`] is made from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The job's ID, which names its journal file.
    pub jid: String,
    /// The function that the job runs, for the journal.
    pub function: String,
    /// Who asked for the job, for the journal.
    pub requester: Requester,
    /// The folder below which to look for the socket of the system's log. Without one, nothing goes there.
    pub system_root: Option<PathBuf>,
    /// The policy.
    pub policy: Arc<Policy>,
    /// The tenant that the job acts as.
    pub tenant: Option<String>,
    /// The folder for all that the job keeps: the minion's, or its tenant's.
    pub cache_dir: Folder,
    /// The action that the job applies for a tenant.
    pub action: Option<crate::journal::Commission>,
    /// The folder of the job's journal. It is always protected.
    pub journal_dir: Folder,
    /// The journal of the tenant for whom the job runs an action, against which its entries count.
    pub sponsors_journal: Option<Folder>,
    /// Where the digests of large files are kept. It is always protected.
    pub findings_dir: Folder,
    /// The file whose locks are the turns at edits. All of a minion's jobs share it, its tenants' too.
    pub turns_file: OwnFile,
    /// Where `backup: minion` keeps old files.
    pub backup_dir: Folder,
    /// Where contents that are too large for memory wait, in files that have no name.
    pub temp_dir: Folder,
    /// What no module may change unless the policy names it: the policy, the installed modules and the
    /// code cache.
    pub protected: Vec<PathBuf>,
    /// The folder that holds `policy.d`. No change may leave the policy there invalid.
    pub config_dir: Option<PathBuf>,
    /// The minion's config and pki folders, which the profiles keep private along with `/etc/salt`.
    pub private_dirs: Vec<PathBuf>,
    /// The minion's own folders, which a tenant reaches only by an entry that names them.
    pub hidden: Vec<PathBuf>,
    /// The minion's options for the network.
    pub network: Network,
    /// What answers in place of servers and programs, in a module's test.
    pub stand_in: Option<Arc<dyn StandIn>>,
    /// The files that are watched. The polls of a beacon share them.
    pub watches: Arc<crate::file::Watches>,
    /// The stage that the job runs on, if it is a plan.
    pub rehearsal: Option<Arc<crate::rehearsal::Rehearsal>>,
    /// What notes the lacks of one entry of the policy, if the job is run for that.
    pub learning: Option<Arc<crate::Learning>>,
}

impl Settings {
    /// The settings of a job whose journal, backups and temporary files lie under `cache_dir`.
    pub fn new(jid: impl Into<String>, policy: Arc<Policy>, cache_dir: &Path) -> Self {
        let cache = Folder::ambient(cache_dir);
        Self {
            jid: jid.into(),
            function: String::new(),
            requester: Requester::default(),
            system_root: None,
            policy,
            tenant: None,
            action: None,
            journal_dir: cache.part("journal"),
            sponsors_journal: None,
            findings_dir: cache.part("findings"),
            turns_file: cache.file("turns"),
            backup_dir: cache.part("file_backup"),
            temp_dir: cache.part("tmp"),
            cache_dir: cache,
            protected: Vec::new(),
            config_dir: None,
            private_dirs: Vec::new(),
            hidden: Vec::new(),
            network: Network::default(),
            stand_in: None,
            watches: Arc::default(),
            rehearsal: None,
            learning: None,
        }
    }
}

/// The machine, as one job sees it. Making one touches no file.
#[derive(Debug)]
pub struct Machine {
    pub(crate) settings: Settings,
    pub(crate) author: Grant,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) journal: Journal,
    pub(crate) leftovers: Leftovers,
    /// Where the names lead that a tenant's programs may connect to.
    pub(crate) programs_names: crate::net::Names,
    pub(crate) unlabelled: Unlabelled,
    pub(crate) accounts: users::Known,
    pub(crate) protected: OnceLock<Protected>,
    pub(crate) hidden: OnceLock<Hidden>,
    pub(crate) policy_guard: crate::policy_files::PolicyGuard,
    pub(crate) witness: crate::witness::Witness,
    pub(crate) began: Instant,
    /// A tenant's.
    pub(crate) cell: Option<Arc<Cell>>,
    /// The bytes in a tenant's cache, once they have been counted.
    pub(crate) cached: parking_lot::Mutex<Option<u64>>,
    pub(crate) footprint: OnceLock<crate::Footprint>,
    pub(crate) environment: parking_lot::Mutex<crate::process::Environment>,
    pub(crate) keys: crate::x509::Known,
    pub(crate) packages: crate::pkg::Cache,
    pub(crate) turns: crate::turn::Turns,
    pub(crate) closed: parking_lot::Mutex<BTreeSet<PathBuf>>,
}

impl Machine {
    /// Starts a job. `secrets` may be added to while it runs.
    pub fn new(settings: Settings, secrets: Arc<Secrets>) -> Result<Arc<Self>, UnknownTenant> {
        Ok(Arc::new(Self {
            author: Grant::author(settings.policy.clone(), settings.tenant.as_deref())?,
            journal: Journal::new(&settings, secrets.clone()),
            programs_names: Default::default(),
            leftovers: Leftovers::new(&settings.journal_dir),
            unlabelled: Unlabelled::default(),
            accounts: users::Known::default(),
            protected: OnceLock::new(),
            hidden: OnceLock::new(),
            policy_guard: Default::default(),
            witness: Default::default(),
            began: Instant::now(),
            cell: Cell::new(&settings),
            cached: Default::default(),
            footprint: OnceLock::new(),
            environment: Default::default(),
            keys: Default::default(),
            packages: Default::default(),
            turns: Default::default(),
            closed: Default::default(),
            secrets,
            settings,
        }))
    }

    /// A call with the authority of whoever wrote the job's states. Module calls are narrowed from it.
    pub fn author(self: &Arc<Self>) -> Call {
        Call::new(self.clone())
    }

    /// What it was made from.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The job's secrets.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The same, for a job that carries on this one's work.
    pub fn shared_secrets(&self) -> Arc<Secrets> {
        self.secrets.clone()
    }

    /// The paths whose modes the job has narrowed, denied or warned of, and that `public` would let be.
    pub fn closed_paths(&self) -> Vec<PathBuf> {
        self.closed.lock().iter().cloned().collect()
    }

    /// The private folder for temporary files, made if need be.
    pub fn temp_dir(&self) -> io::Result<&Path> {
        self.settings.temp_dir.make()?;
        Ok(self.settings.temp_dir.path())
    }

    /// A temporary file that has no name, and so cannot be left behind.
    pub fn unnamed_file(&self) -> io::Result<File> {
        Draft::unnamed_in(&*self.settings.temp_dir.make()?)
    }

    /// The capability and object of each request that the job has made, reads included. Secrets
    /// are not masked.
    pub fn requests(&self) -> Vec<(saltern_policy::Capability, String)> {
        self.journal.requests()
    }

    /// Ends the job: makes its changes and its journal durable, and prunes old journals. Call it before
    /// reporting the job's result.
    pub fn finish(&self) -> crate::Result<()> {
        self.leftovers.close();
        self.cell.iter().for_each(|cell| cell.close());
        crate::rehearsal::offstage(self.rehearsal(), || self.journal.finish(&self.secrets))?
    }
}
