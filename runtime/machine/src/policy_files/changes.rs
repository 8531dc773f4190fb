//! Refusing a change that would make the policy invalid, and so stop the job that could mend it.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use saltern_policy::{Capability, Reason, Request};

use super::Reading;
use super::disk::{Change, Disk, Trail};
use crate::file::Metadata;
use crate::file::disk::Ownership;
use crate::{Call, Content, Result};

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

impl Known {
    fn trail(&mut self, call: &Call, config_dir: &Path) -> &Trail {
        if !call.is_test() && !self.predicted.is_empty() {
            *self = Self::default();
        }
        self.trail.get_or_insert_with(|| {
            let mut disk = Disk::with(&self.predicted);
            Reading::of(config_dir, &mut disk);
            disk.trail
        })
    }
}

impl PolicyGuard {
    /// Call it after anything that may have changed where the policy is read from.
    pub fn links_changed(&self) {
        self.0.lock().trail = None;
    }
}

/// Whether [`check_policy`] would look at a file that is written to `path`.
pub(crate) fn is_policy_file(call: &Call, path: &Path, ownership: Ownership) -> bool {
    let machine = call.machine();
    let change = (
        path.to_owned(),
        Change::File(Content::from_bytes(""), ownership),
    );
    (machine.settings.config_dir.as_ref()).is_some_and(|config_dir| {
        let mut known = machine.policy_guard.0.lock();
        known.trail(call, config_dir).is_crossed_by(&change)
    })
}

/// Whether the file that was `found` has several names, of which the policy is read from one.
pub(crate) fn is_linked_with_policy(call: &Call, found: &Metadata) -> bool {
    let machine = call.machine();
    let config_dir = machine
        .settings
        .config_dir
        .as_ref()
        .filter(|_| found.links > 1);
    config_dir.is_some_and(|config_dir| {
        let mut known = machine.policy_guard.0.lock();
        known
            .trail(call, config_dir)
            .has_met((found.device, found.inode))
    })
}

/// Permits `changes`, which happen as one, unless the policy would gain a fault by them. It may
/// keep those that it has, so that they can be mended one at a time.
pub(crate) fn check_policy(call: &Call, changes: &[(&Path, Change)]) -> Result<()> {
    let machine = call.machine();
    let Some(config_dir) = &machine.settings.config_dir else {
        return Ok(());
    };
    let known = &mut *machine.policy_guard.0.lock();
    let trail = known.trail(call, config_dir);
    let owned = |(path, change): &(&Path, Change)| (path.to_path_buf(), change.clone());
    let changes: Vec<_> = changes.iter().map(owned).collect();
    let Some((path, _)) = changes.iter().find(|change| trail.is_crossed_by(change)) else {
        return Ok(());
    };
    known.trail = None;
    let predicted = &mut known.predicted;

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
