//! How a job has the daemon fetch its grains and pillar again: it changes the time of a file.

use std::time::SystemTime;

use saltern_config::Config;
use saltern_store::{Folder, OwnFile};

use crate::caller::Caller;
use crate::error::{Error, Result};

/// When a job last asked for that, if one has.
pub fn last_refresh(config: &Config) -> Option<SystemTime> {
    Some(stamp(config).metadata().ok()?.modified().ok()?.into_std())
}

/// A tenant's pillar is compiled for each job, and the daemon's is not its business.
pub(crate) fn tell_daemon(caller: &Caller) -> Result<()> {
    if caller.call.grant().tenant().is_some() {
        return Ok(());
    }
    let stamp = stamp(&caller.job.minion.config);
    // The kernel's own time for a file is too coarse to tell two refreshes apart.
    let touched = (stamp.open_in_place()).and_then(|file| file.set_modified(SystemTime::now()));
    touched.map_err(|error| Error::file("write", &stamp.path(), error))
}

fn stamp(config: &Config) -> OwnFile {
    Folder::ambient(config.cachedir())
        .part("saltern")
        .file("refresh")
}
