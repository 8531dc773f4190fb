//! Keeping state runs and checks for drift apart.
//!
//! The run lock alone would turn a run away whenever a check was under way, and a concurrent run does not
//! take it. So runs first share a lock on the gate, for which they wait, and a check has that to itself.

use std::fs::{File, TryLockError};
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use saltern_config::Config;
use saltern_machine::rehearsal::offstage;
use saltern_store::Folder;

use super::{Watchlist, folder, forget};
use crate::caller::Caller;
use crate::error::Error;
use crate::job::Job;

/// How long a run waits for a check. One that a repair has started itself would wait for ever.
const PATIENCE: Duration = Duration::from_secs(60);

const POLL: Duration = Duration::from_millis(10);

/// A lock on the gate. A child that is between fork and exec shares the file, so closing it would not end that.
pub(crate) struct Gate(File);

impl Gate {
    /// Keeps runs out. `None` if one is under way.
    pub(crate) fn shut(config: &Config) -> io::Result<Option<Self>> {
        Self::lock(config, File::try_lock)
    }

    fn lock(
        config: &Config,
        how: fn(&File) -> Result<(), TryLockError>,
    ) -> io::Result<Option<Self>> {
        let file = folder(config).file("gate").open_in_place()?;
        match how(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// What a check must wait for, if anything.
pub fn obstacle(config: &Config) -> Option<&'static str> {
    match Gate::shut(config) {
        Ok(None) => Some("a state run"),
        _ => saltern_machine::pkg::manager_at_work(),
    }
}

/// The folder that names the jobs whose changes are no drift, until a check has taken note of them.
pub(crate) fn runs(config: &Config) -> Folder {
    folder(config).part("runs")
}

/// Holds checks off during one of the minion's own state runs, or an undo.
pub(crate) struct Pass {
    job: Arc<Job>,
    _gate: Option<Gate>,
}

impl Pass {
    /// Waits for a check to end. A tenant can neither hold one up, nor have its changes pass for the minion's.
    pub(crate) fn take(caller: &Caller) -> Option<Self> {
        let (job, config) = (&caller.job, &caller.job.minion.config);
        if caller.call.grant().tenant().is_some() {
            return None;
        }
        match (config.drift(), &job.minion.registry.visit) {
            (Some(_), _) => {}
            // A visitor keeps nothing itself, but an installed minion may be watching.
            (None, Some(_)) if Watchlist::file(config).exists() => {}
            (None, _) => {
                // Once the option was back, what is kept would take this run's changes back.
                forget(config);
                return None;
            }
        }
        if job.drift.is_past_gate.swap(true, Relaxed) {
            return None;
        }
        let start = Instant::now();
        let is_stopped = || job.observer.as_ref().is_some_and(|it| it.should_stop());
        let lock = || Gate::lock(config, File::try_lock_shared);
        let gate = loop {
            match offstage(job.machine.rehearsal(), lock).unwrap_or(Ok(None)) {
                Ok(None) if start.elapsed() < PATIENCE && !is_stopped() => std::thread::sleep(POLL),
                // The run lock still stands between the two.
                gate => break gate.ok().flatten(),
            }
        };
        Some(Self {
            job: job.clone(),
            _gate: gate,
        })
    }

    /// Names the job in [`runs`] before it changes anything, since it may be killed.
    pub(crate) fn signed(self) -> Self {
        let config = &self.job.minion.config;
        let name = runs(config).file(self.job.jid());
        if Watchlist::file(config).exists()
            && let Err(error) = name.open_in_place()
        {
            let error = Error::file("write", &name.path(), error);
            tracing::error!("{error}. Nothing is watched for drift until the next highstate");
            forget(config);
        }
        self
    }
}

/// Most runs change no watched path, and leave nothing behind.
impl Drop for Pass {
    fn drop(&mut self) {
        let (job, config) = (&self.job, &self.job.minion.config);
        job.drift.is_past_gate.store(false, Relaxed);
        let name = runs(config).file(job.jid());
        let has_touched = || {
            let written = job.minion.journal(None, job.jid()).ok()?.written();
            Some(
                !Watchlist::read(config)
                    .ok()?
                    .touched_by(&written)
                    .is_empty(),
            )
        };
        if name.exists() && has_touched() != Some(true) {
            let _ = name.remove();
        }
    }
}
