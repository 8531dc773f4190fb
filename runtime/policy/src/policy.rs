//! The operator's policy, once its files are merged.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::actions::{Action, Terms};
use crate::bounds::{Bounds, Entry, Key};
use crate::entries::Entries;
use crate::probes::Probe;

/// Everything under `policy.d`. The default is what holds when there is no policy file.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub(crate) profile: Option<Profile>,
    /// Where it says `enforce: false`.
    pub(crate) unenforced: Option<Line>,
    /// Where it has a top-level `write`.
    pub(crate) write_line: Option<Line>,
    /// Whether `trust` lists `tree`.
    pub(crate) trusts_tree: bool,
    /// The libraries that it lists.
    pub(crate) trusted: BTreeMap<String, Line>,
    pub(crate) rules: Vec<Rule>,
    /// The paths that the profiles leave open to every user.
    pub(crate) public: Vec<Entry>,
    pub(crate) secrets: Vec<SecretKey>,
    pub(crate) bounds: Bounds,
    pub(crate) limits: Limits,
    pub(crate) journal: Retention,
    pub(crate) signers: BTreeMap<String, String>,
    pub(crate) modules: Entries,
    pub(crate) tenants: BTreeMap<String, Tenant>,
    /// By a glob of ids.
    pub(crate) proxies: BTreeMap<String, Bounds>,
    /// The proxy minion that it is for, if any, and the bounds of that one's jobs.
    pub(crate) proxy: Option<(crate::Proxy, Bounds)>,
    digest: Option<String>,
    pub(crate) actions: BTreeMap<String, Action>,
}

/// A place in a policy file. It prints as `FILE:NUMBER`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[non_exhaustive]
pub struct Line {
    /// The file.
    pub file: PathBuf,
    /// The line, from 1.
    #[serde(rename = "line")]
    pub number: usize,
}

impl std::fmt::Display for Line {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.file.display(), self.number)
    }
}

/// A ready-made set of rules for the modes of files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Profile {
    /// Salt's own configuration, private keys and secrets are not left world-readable.
    #[default]
    Standard,
    /// Nor is most of `/etc`; and setuid, setgid and devices are refused.
    Strict,
}

/// One item of `rules`.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub paths: Vec<Entry>,
    pub max_mode: u32,
}

/// One item of `secrets`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SecretKey {
    /// A pillar key, whose parts may be globs.
    pub pattern: String,
    /// Where it is written.
    pub line: Line,
}

impl SecretKey {
    /// What to say where the pillar has no secret at this key.
    pub fn idleness(&self) -> String {
        format!(
            "'{}' in secrets protects nothing: this minion's pillar has no such value. Check its spelling.",
            self.pattern
        )
    }
}

/// How much a call, or a tenant's jobs, may use. `None` leaves the host's default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of memory.
    pub memory: Option<u64>,
    /// Time spent computing and sleeping.
    pub time: Option<Duration>,
    /// Time spent waiting for programs, servers and the disk.
    pub wait: Option<Duration>,
    /// Bytes that a call, or one of a tenant's jobs, may write.
    pub disk: Option<u64>,
    /// How many of a tenant's jobs may run at once.
    pub jobs: Option<u64>,
    /// How many processes and threads the programs of one of a tenant's jobs may have at once.
    pub processes: Option<u64>,
}

/// How much the journal keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retention {
    /// Older jobs are removed.
    pub max_age: Duration,
    /// While all jobs take more bytes than this, the oldest lose their old contents. Then the minion's
    /// lose their entries, and a tenant's jobs are refused.
    pub max_size: u64,
    /// The most bytes of old contents: a tenant's `disk`.
    pub max_kept: u64,
    /// The old content of a larger file is not kept, so its change cannot be undone.
    pub max_file: u64,
    /// How much one job keeps of the files that it removes from the journal's own disk. By default
    /// that depends on the disk.
    pub max_removed: Option<u64>,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            max_age: Duration::from_secs(30 * 24 * 3600),
            max_size: 1 << 30,
            max_kept: u64::MAX,
            max_file: 64 << 20,
            max_removed: None,
        }
    }
}

/// One entry of `modules`.
#[derive(Clone, Debug, Default)]
pub(crate) struct ModuleEntry {
    pub digest: Option<String>,
    pub signer: Option<String>,
    pub replaces_builtin: bool,
    /// Whether `trust` lists its name.
    pub is_trusted: bool,
    pub probes: Vec<Probe>,
    pub profile: Option<Profile>,
    pub limits: Limits,
    pub bounds: Bounds,
}

/// One entry of `tenants`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tenant {
    /// Who may act as this tenant, and whom its commands run as.
    pub user: Option<String>,
    /// Globs of the users at the master whose jobs run as this tenant.
    pub master_users: Vec<String>,
    /// Where its states are.
    pub file_roots: Vec<PathBuf>,
    /// Where its pillar is.
    pub pillar_roots: Vec<PathBuf>,
    /// How much its jobs may use.
    pub limits: Limits,
    /// Whether its programs may stay behind.
    pub background: bool,
    pub(crate) actions: BTreeMap<String, Terms>,
    pub(crate) user_line: Option<Line>,
    pub(crate) sign_line: Option<Line>,
    pub(crate) profile: Option<Profile>,
    pub(crate) bounds: Bounds,
}

impl Policy {
    /// Whether denials stop a request. If not, those that can be waived are only reported.
    pub fn enforces(&self) -> bool {
        self.unenforced.is_none()
    }

    /// The same policy, whatever it says under `enforce`.
    #[must_use]
    pub fn enforced(self) -> Self {
        Self {
            unenforced: None,
            ..self
        }
    }

    /// The same policy, known by the `digest` of its files.
    #[must_use]
    pub fn with_digest(self, digest: String) -> Self {
        Self {
            digest: Some(digest),
            ..self
        }
    }

    /// That digest, by which the journal tells which policy a job ran under.
    pub fn digest(&self) -> Option<&str> {
        self.digest.as_deref()
    }

    /// The pillar keys whose values are secret, whatever they are called.
    pub fn secrets(&self) -> &[SecretKey] {
        &self.secrets
    }

    /// How much the journal keeps.
    pub fn retention(&self) -> Retention {
        self.journal
    }

    /// The same for the journal of `tenant`, or the minion's own.
    pub fn retention_of(&self, tenant: Option<&str>) -> Retention {
        let disk = tenant.and_then(|name| self.tenant(name)?.limits.disk);
        Retention {
            max_kept: disk.unwrap_or(u64::MAX),
            ..self.journal
        }
    }

    /// The public keys that are trusted to sign modules, by name.
    pub fn signers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.signers
            .iter()
            .map(|(name, key)| (name.as_str(), key.as_str()))
    }

    /// The tenant called `name`.
    pub fn tenant(&self, name: &str) -> Option<&Tenant> {
        self.tenants.get(name)
    }

    /// Every tenant, by name.
    pub fn tenants(&self) -> impl Iterator<Item = (&str, &Tenant)> {
        self.tenants
            .iter()
            .map(|(name, tenant)| (name.as_str(), tenant))
    }

    /// The bounds of every tenant and third-party module. They only ever grow at their end: a module that was
    /// replaced during a job may have left links behind.
    pub(crate) fn delegated(&self) -> impl Iterator<Item = &Bounds> {
        fn confined(entry: &ModuleEntry) -> Option<&Bounds> {
            entry.is_confined().then_some(&entry.bounds)
        }
        (self.modules.written.values().filter_map(confined))
            .chain(self.tenants.values().map(|tenant| &tenant.bounds))
            .chain(self.modules.adopted().filter_map(confined))
    }
}

impl Tenant {
    /// The patterns under its `write`, as written.
    pub fn writes(&self) -> impl Iterator<Item = &str> {
        self.bounds
            .list(Key::Write)
            .iter()
            .map(|entry| entry.text.as_str())
    }
}

impl ModuleEntry {
    /// Whether it is for one particular module, file or library.
    pub fn is_pinned(&self) -> bool {
        self.digest.is_some() || self.signer.is_some()
    }

    /// Whether it is for something that has nothing but this entry.
    pub fn is_confined(&self) -> bool {
        self.is_pinned() && !self.is_trusted
    }

    /// Whether it is for what has this digest and this signer.
    pub fn names(&self, digest: &str, signer: Option<&str>) -> bool {
        self.is_pinned()
            && self.digest.as_deref().is_none_or(|own| own == digest)
            && self.signer.as_deref().is_none_or(|own| Some(own) == signer)
    }
}
