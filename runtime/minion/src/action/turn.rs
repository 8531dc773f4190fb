//! One action at a time, over all tenants. So each tests a service's files as the last one left them.
//!
//! It is not the lock on the minion's own state runs, which a tenant could then keep from starting.

use std::fs::{File, TryLockError};
use std::time::Duration;

use saltern_machine::process::interrupted;
use saltern_machine::rehearsal::offstage;

use crate::caller::Caller;
use crate::error::{Error, Result};

const POLL: Duration = Duration::from_millis(10);

/// A lock that ends with its process.
pub(super) struct Turn(File);

impl Turn {
    /// Whoever waits holds the door, so a tenant that asks again and again cannot keep it waiting.
    pub fn take(caller: &Caller) -> Result<Self> {
        let _door = Self::lock(caller, "door")?;
        Self::lock(caller, "turn")
    }

    fn lock(caller: &Caller, name: &str) -> Result<Self> {
        let (job, own) = (
            &caller.job,
            super::folder(&caller.job.minion.config).file(name),
        );
        let cannot = |error| Error::file("lock", &own.path(), error);
        let file = offstage(job.machine.rehearsal(), || own.open_in_place())?.map_err(cannot)?;
        loop {
            if interrupted() {
                return Err(Error::failed(
                    "The job was stopped before the action's turn",
                ));
            }
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(cannot(error)),
                Err(TryLockError::WouldBlock) => {}
            }
            caller.check_budget().map_err(Error::failed)?;
            std::thread::sleep(POLL);
        }
    }
}

/// A child that is between fork and exec shares the file, so closing it would not be enough.
impl Drop for Turn {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
