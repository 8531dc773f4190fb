//! One state run at a time.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use saltern_machine::journal::lacks_room;
use saltern_machine::rehearsal::offstage;
use saltern_store::Folder;

use crate::caller::Caller;
use crate::drift::gate::Pass;
use crate::job::Job;

/// How often a queued run looks for its turn.
const POLL: Duration = Duration::from_millis(50);

const FILE: &str = "state.lock";

/// How Salt writes the time at which a run started.
pub(crate) const TIME: &str = "%Y, %b %d %H:%M:%S%.6f";

/// Salt's sentence on a run that is under way.
pub(crate) fn describe(function: &str, pid: &str, started: &str, jid: &str) -> String {
    format!(
        "The function \"{function}\" is running as PID {pid} and was started at {started} with jid {jid}"
    )
}

/// That sentence, if a run holds the lock in this cache.
pub(crate) fn holder(cache: &Folder) -> Option<String> {
    let lock = cache.file(FILE);
    // Trying the lock could turn a run away, so that waits until the text names one.
    let text = lock.open().and_then(io::read_to_string).ok();
    let text = text.filter(|text| !text.is_empty())?;
    let file = lock.open_in_place().ok()?;
    if file.try_lock().is_err() {
        return Some(text);
    }
    // That run was killed.
    let _ = file.set_len(0).and(file.unlock());
    None
}

/// When a run last began or ended.
pub(crate) fn last_change(cache: &Folder) -> Option<SystemTime> {
    Some(
        cache
            .file(FILE)
            .metadata()
            .ok()?
            .modified()
            .ok()?
            .into_std(),
    )
}

/// The right to run states. It is a lock on an open file, so it ends with its process, however that
/// ends. The file's text only says who holds it.
pub(crate) struct RunLock(
    File,
    Arc<Job>,
    #[expect(dead_code, reason = "it is only held")] Option<Pass>,
);

impl RunLock {
    /// `None` if this job has the lock already, as when a state calls `state.apply`, or if the disk has no
    /// room for one.
    /// The error says which run is in the way.
    pub(crate) fn take(caller: &Caller, wait: bool) -> Result<Option<Self>, String> {
        let job = &caller.job;
        if job.has_run_lock.load(Relaxed) {
            return Ok(None);
        }
        let pass = Pass::take(caller);
        let lock = job.cache.file(FILE);
        let cannot = |error: io::Error| {
            format!(
                "Cannot lock {}: {error}. Pass concurrent=True to run without the lock.",
                lock.path().display()
            )
        };
        // A plan needs the machine to itself too.
        let opened = offstage(job.machine.rehearsal(), || lock.open_in_place());
        let mut file = match opened.map_err(|error| error.to_string())? {
            // Nobody holds a lock that cannot be made, and this run may be the one that makes room.
            Err(error) if lacks_room(&error) && !lock.exists() => return Ok(None),
            Err(error) if lacks_room(&error) => lock.open().map_err(cannot)?,
            file => file.map_err(cannot)?,
        };
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(cannot(error)),
                Err(TryLockError::WouldBlock) => {}
            }
            if !wait
                || job
                    .observer
                    .as_ref()
                    .is_some_and(|observer| observer.should_stop())
            {
                let holder = lock.open().and_then(io::read_to_string).map_err(cannot)?;
                let holder = if holder.is_empty() {
                    "Another state run is under way"
                } else {
                    &holder
                };
                return Err(format!("{holder}. Pass queue=True to wait for it."));
            }
            caller.check_budget().map_err(|limit| limit.to_string())?;
            std::thread::sleep(POLL);
        }
        job.has_run_lock.store(true, Relaxed);
        let (function, pid, jid) = (
            &job.machine.settings().function,
            std::process::id(),
            job.jid(),
        );
        let started = Timestamp::now().strftime(TIME).to_string();
        let holder = describe(function, &pid.to_string(), &started, jid);
        // The text is a courtesy, and a full disk is no reason to refuse the run that may clear it.
        let _ = file
            .write_all(holder.as_bytes())
            .and_then(|()| file.set_len(holder.len() as u64));
        Ok(Some(Self(file, job.clone(), pass.map(Pass::signed))))
    }
}

/// A child that is between fork and exec shares the file, so closing it would not be enough.
impl Drop for RunLock {
    fn drop(&mut self) {
        self.1.has_run_lock.store(false, Relaxed);
        let _ = (self.0.set_len(0)).and_then(|()| self.0.set_modified(SystemTime::now()));
        let _ = self.0.unlock();
    }
}
