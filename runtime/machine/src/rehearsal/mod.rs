//! A job whose changes come to nothing: what `state.plan` runs.
//!
//! The job runs for real, on a thread whose root is the `stage`: the machine's mounts under overlays.
//! What cannot happen there is refused by `gate`, and the programs that do run are on a `leash`.
//! The [`Ledger`] keeps what each state did and was refused.

mod files;
mod gate;
mod leash;
mod ledger;
mod stage;
mod warden;

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

pub(crate) use self::leash::{Escort, Leash, NAME_SERVICES};
pub use self::ledger::{Ledger, Played};
use self::stage::Stage;
pub(crate) use self::stage::{ERRAND_STACK, apart, change_root, handle, open_within, unshare};
pub(crate) use self::warden::kill_past_warden;
use crate::{Error, Machine, Result};

/// The stage of one job, and what has happened on it. Dropping it frees all that the job wrote.
#[derive(Debug)]
pub struct Rehearsal {
    stage: Arc<Stage>,
    ledger: Mutex<Ledger>,
}

impl Rehearsal {
    /// Sets a stage that holds `room` bytes, or else a quarter of the machine's memory.
    pub fn new(room: Option<u64>) -> Result<Arc<Self>> {
        let stage = match rustix::process::geteuid().is_root() {
            true => Stage::set(room),
            false => Err(io::Error::other("only root can have them")),
        };
        Ok(Arc::new(Self {
            stage: Arc::new(stage.map_err(unavailable)?),
            ledger: Mutex::default(),
        }))
    }

    /// The same stage with a ledger of its own, for a job within this one that must not show in it.
    pub fn aside(&self) -> Arc<Self> {
        Arc::new(Self {
            stage: self.stage.clone(),
            ledger: Mutex::default(),
        })
    }

    /// Runs the job on a thread that is on the stage, as are the threads and programs that it starts.
    pub fn perform<T: Send>(&self, job: impl FnOnce() -> T + Send) -> Result<T> {
        self.stage.perform(job).map_err(unavailable)
    }

    /// An empty mount, for the root of a tenant's program.
    pub(crate) fn spare_root(&self) -> io::Result<OwnedFd> {
        self.stage.spare_root()
    }

    /// What has happened so far.
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock()
    }
}

impl Machine {
    /// The rehearsal that the job is, if it is one.
    pub fn rehearsal(&self) -> Option<&Arc<Rehearsal>> {
        self.settings.rehearsal.as_ref()
    }
}

/// Does `work` among the machine's own files, even if the job is a `rehearsal`. It is for what a dry run
/// does too, such as taking the lock or journaling a denial.
pub fn offstage<T: Send>(
    rehearsal: Option<&Arc<Rehearsal>>,
    work: impl FnOnce() -> T + Send,
) -> Result<T> {
    match rehearsal {
        Some(rehearsal) => (rehearsal.stage.offstage(work))
            .map_err(|error| Error::io("reach", "the machine's own files from a plan", error)),
        None => Ok(work()),
    }
}

fn unavailable(cause: io::Error) -> Error {
    Error::failed(format!(
        "A plan needs a mount namespace and overlays, which are not to be had here: {cause}. \
         They take root, Linux 5.12 or later and, in a container, the right to mount. \
         state.apply test=True predicts without them."
    ))
}
