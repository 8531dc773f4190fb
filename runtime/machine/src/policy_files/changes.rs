//! Refusing a change that would make the policy invalid, and so stop the job that could mend it.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use saltern_policy::{Capability, Reason, Request};

use super::Reading;
use super::disk::{Change, Disk, Trail};
use crate::{Call, Result};

/// What a job knows of the policy on disk.
#[derive(Debug, Default)]
pub(crate) struct PolicyGuard(Mutex<Known>);

#[derive(Debug, Default)]
struct Known {
    /// What the policy is read from, so that a change elsewhere costs no reading.
    trail: Option<Trail>,
    /// What a dry run has predicted, since one file may need another that an earlier state brings.
    predicted: Vec<(PathBuf, Change)>,
}

impl PolicyGuard {
    /// Call it after anything that may have changed where the policy is read from.
    pub fn links_changed(&self) {
        self.0.lock().trail = None;
    }
}

/// Permits `changes`, which happen as one, unless the policy would gain a fault by them. It may
/// keep those that it has, so that they can be mended one at a time.
pub(crate) fn check_policy(call: &Call, changes: &[(&Path, Change)]) -> Result<()> {
    let machine = call.machine();
    let Some(config_dir) = &machine.settings.config_dir else {
        return Ok(());
    };
    let Known { trail, predicted } = &mut *machine.policy_guard.0.lock();
    if !call.is_test() && !predicted.is_empty() {
        (*trail, *predicted) = (None, Vec::new());
    }
    let known = trail.get_or_insert_with(|| {
        let mut disk = Disk::with(predicted);
        Reading::of(config_dir, &mut disk);
        disk.trail
    });
    let owned = |(path, change): &(&Path, Change)| (path.to_path_buf(), change.clone());
    let changes: Vec<_> = changes.iter().map(owned).collect();
    let Some((path, _)) = changes.iter().find(|change| known.is_crossed_by(change)) else {
        return Ok(());
    };
    *trail = None;

    let faults = |changes| Reading::of(config_dir, &mut Disk::with(changes)).into_faults();
    let all = [&predicted[..], &changes].concat();
    let (before, after) = (faults(&all[..predicted.len()]), faults(&all));
    if let Some(fault) = after.iter().find(|fault| !before.contains(fault)) {
        let rule = format!("the policy would not be valid: {fault}");
        let request = Request::path(Capability::Write, path);
        return Err(call.refuse(call.grant().deny(&request, Reason::Protected, rule)));
    }
    if call.is_test() {
        *predicted = all;
    }
    Ok(())
}
