//! One state run at a time.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use saltern_machine::file::make_host_folder;
use saltern_machine::journal::lacks_room;

use crate::caller::Caller;

/// How often a queued run looks for its turn.
const POLL: Duration = Duration::from_millis(50);

/// The right to run states. It is a lock on an open file, so it ends with its process, however that
/// ends. The file's text only says who holds it.
pub(crate) struct RunLock(File);

impl RunLock {
    /// `None` if this job has the lock already, as when a state calls `state.apply`, or if the disk has no
    /// room for one.
    /// The error says which run is in the way.
    pub(crate) fn take(caller: &Caller, wait: bool) -> Result<Option<Self>, String> {
        let job = &caller.job;
        let path = job.cache_dir().join("state.lock");
        let cannot = |error: io::Error| {
            format!(
                "Cannot lock {}: {error}. Pass concurrent=True to run without the lock.",
                path.display()
            )
        };
        let mut file = match open(&path) {
            // Nobody holds a lock that cannot be made, and this run may be the one that makes room.
            Err(error) if lacks_room(&error) && !path.exists() => return Ok(None),
            Err(error) if lacks_room(&error) => File::open(&path).map_err(cannot)?,
            file => file.map_err(cannot)?,
        };
        let is_running = format!(" is running as PID {} ", std::process::id());
        let with_jid = format!(" with jid {}", job.jid());
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(cannot(error)),
                Err(TryLockError::WouldBlock) => {}
            }
            let holder = fs::read_to_string(&path).map_err(cannot)?;
            if holder.contains(&is_running) && holder.ends_with(&with_jid) {
                return Ok(None);
            }
            if !wait
                || job
                    .observer
                    .as_ref()
                    .is_some_and(|observer| observer.should_stop())
            {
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
        let function = &job.machine.settings().function;
        let started = Timestamp::now().strftime("%Y, %b %d %H:%M:%S%.6f");
        let holder = format!(
            "The function \"{function}\"{is_running}and was started at {started}{with_jid}"
        );
        // The text is a courtesy, and a full disk is no reason to refuse the run that may clear it.
        let _ = file
            .write_all(holder.as_bytes())
            .and_then(|()| file.set_len(holder.len() as u64));
        Ok(Some(Self(file)))
    }
}

/// A child that is between fork and exec shares the file, so closing it would not be enough.
impl Drop for RunLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        make_host_folder(folder)?;
    }
    File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(path)
}
