//! A plan or a dry run that finds out what one entry of the policy lacks.
//!
//! The job is its author's, who may be hostile, so the entry is not simply lifted. What it lacks is
//! *lent* only where that shows nothing private and changes nothing. The rest is noted, and denied.

use std::collections::{BTreeSet, HashSet};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use saltern_policy::{Capability, Denial, Learner, Object, Reason, Request, Signing, Use};

use crate::{Call, Secrets};

/// The most requests that are noted, so that a loop cannot fill the memory.
const MAX_WANTED: usize = 100_000;

/// Where a file's mode does not tell what a user would get, since the kernel asks who is reading.
const KERNELS: [&str; 3] = ["/dev", "/proc", "/sys"];

/// What a job has wanted of its learner's entry.
#[derive(Debug)]
pub struct Learning {
    learner: Learner,
    minions_folders: Vec<PathBuf>,
    wanted: Mutex<BTreeSet<Use>>,
    /// The paths that the job has been let write on a plan's copy, and so may read again.
    written: Mutex<HashSet<PathBuf>>,
    has_lent_function: AtomicBool,
}

impl Learning {
    /// For a job that has yet to start.
    pub fn new(learner: Learner, minions_folders: Vec<PathBuf>) -> Self {
        Self {
            learner,
            minions_folders,
            wanted: Mutex::default(),
            written: Mutex::default(),
            has_lent_function: AtomicBool::new(false),
        }
    }

    /// Each request that the entry did not allow, without the job's `secrets`.
    pub fn wanted(&self, secrets: &Secrets) -> Vec<Use> {
        let mask = |item: &Use| Use {
            object: secrets.mask_record(&item.object),
            ..item.clone()
        };
        self.wanted.lock().iter().map(mask).collect()
    }
}

type Decision = Result<(), Box<Denial>>;

impl Call {
    /// Overturns a denial that only the learner's entry stands behind, if the request is harmless.
    pub(crate) fn lend(
        &self,
        decision: Decision,
        request: &Request<'_>,
        signing: Option<Signing<'_>>,
    ) -> Decision {
        let (Err(denial), Some(learning)) = (&decision, &self.machine().settings.learning) else {
            return decision;
        };
        let lack = self.grant().lack(&learning.learner, request, signing);
        let is_lent = denial.reason == Reason::Bounds
            && lack.is_some_and(|it| it.is_only_obstacle)
            && match (signing, request.object) {
                (Some(_), Object::Path(key)) => learning.written.lock().contains(key),
                _ => self.is_harmless(learning, request),
            };
        if is_lent && request.capability == Capability::Call {
            learning.has_lent_function.store(true, Relaxed);
        }
        if is_lent { Ok(()) } else { decision }
    }

    /// Whether a change is refused although the call is no test. A dry run's templates and conditions act on
    /// the machine itself, so while it learns they may only run programs, and only if no function was lent.
    pub(crate) fn is_held_to_learn(&self, request: &Request<'_>) -> bool {
        use Capability::*;
        let is_for_program = matches!(request.capability, Change | Shell | Script | Environment);
        (self.machine().settings.learning.as_ref()).is_some_and(|learning| {
            !self.is_rehearsed() && (!is_for_program || learning.has_lent_function.load(Relaxed))
        })
    }

    /// Notes what the learner's entry lacks for a request, unless no entry could have helped.
    pub(crate) fn note_lack(
        &self,
        decision: &Decision,
        request: &Request<'_>,
        signing: Option<Signing<'_>>,
    ) {
        if let Some(learning) = &self.machine().settings.learning
            && decision
                .as_ref()
                .err()
                .is_none_or(|it| it.reason == Reason::Bounds)
            && let Some(lack) = self.grant().lack(&learning.learner, request, signing)
        {
            let mut wanted = learning.wanted.lock();
            if wanted.len() < MAX_WANTED {
                wanted.insert(lack.wanted);
            }
        }
    }

    /// What is not named here is not.
    fn is_harmless(&self, learning: &Learning, request: &Request<'_>) -> bool {
        use Capability::*;
        let is_mute = || !self.grant().has_way_out(&learning.learner);
        match (request.capability, request.object) {
            // What a function does is judged in its turn, and so is each signature.
            (Call | State | UseKey | ListPackages | RefreshPackages | ServiceStatus, _) => true,
            (Stat, Object::Path(path)) => self.may_pass(learning, path),
            (Read | ReadKey, Object::Path(path)) => self.may_see(learning, path),
            (Write | Parents | Link | Chown | Setuid, Object::Path(path)) => {
                self.may_see(learning, path) && (self.is_test() || self.may_stage(learning, path))
            }
            (Grain | Pillar | Option, _) => is_mute(),
            (Source, Object::Name(url)) => url.starts_with("salt://") && is_mute(),
            (Probe | Change | Shell | Script | Environment, _)
                if self.is_rehearsed() && self.runs_as_tenant() =>
            {
                true
            }
            (
                Change | Shell | Script | Send | Connect | Install | Uninstall | Hold | Service,
                _,
            )
            | (Mount | KernelModule | Signal | Power | Event, _) => {
                let is_withheld = self.is_test() || self.is_rehearsed() && self.is_acting();
                is_withheld && self.grant().check_dry_run(request).is_err()
            }
            _ => false,
        }
    }

    /// Whether its programs could do no more than the tenant's user can without Saltern.
    fn runs_as_tenant(&self) -> bool {
        self.grant().runs_only_as_tenant() && self.tenant_user().is_some_and(|user| user.uid != 0)
    }

    /// The host runs programs of its own on a plan's copy, so what root obeys stays as it is there too.
    fn may_stage(&self, learning: &Learning, path: &Path) -> bool {
        let folders = Vec::from_iter(learning.minions_folders.iter().map(PathBuf::as_path));
        let home = self.tenant_user().map(|user| user.home);
        let may = self.is_rehearsed()
            && !saltern_policy::is_obeyed_by_root(path, &folders, home.as_deref());
        if may {
            learning.written.lock().insert(path.to_owned());
        }
        may
    }

    /// Whether the tenant's user, or else any user, could get to `path`.
    fn may_pass(&self, learning: &Learning, path: &Path) -> bool {
        (path.ancestors().skip(1)).all(|folder| self.is_open(learning, folder, 0o001))
    }

    /// The same, and read it.
    fn may_see(&self, learning: &Learning, path: &Path) -> bool {
        self.may_pass(learning, path) && self.is_open(learning, path, 0o004)
    }

    /// Whether the group and others have `bit` on `path`, and may enter it if it is a folder.
    fn is_open(&self, learning: &Learning, path: &Path, bit: u32) -> bool {
        let is_public = |found: &std::fs::Metadata| {
            let bits = bit | u32::from(found.is_dir());
            found.mode() & (found.mode() >> 3) & bits == bits
        };
        let is_users = |uid| self.tenant_user().is_some_and(|it| it.uid == uid);
        match std::fs::symlink_metadata(path) {
            _ if KERNELS.iter().any(|folder| path.starts_with(folder)) => false,
            Ok(found) if is_public(&found) || is_users(found.uid()) => true,
            Ok(_) => learning.written.lock().contains(path),
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }
}
