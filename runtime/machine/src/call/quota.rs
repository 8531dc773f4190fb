//! The `disk` limits: a tenant's for a job, and a module's for a call.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use saltern_policy::{Capability, Grant, Reason, Request};

use crate::{Call, Result};

/// What a call may write before anyone looks at the free space.
const TRIFLE: u64 = 1 << 20;

/// The least that anything on a disk counts for.
pub(crate) const BLOCK: u64 = 4096;

/// What one call of a module may write, with the calls that it makes.
#[derive(Debug)]
pub(super) struct Quota {
    module: String,
    /// Without one, it must leave a tenth of each disk's free space.
    limit: Option<u64>,
    used: AtomicU64,
    /// That tenth, by device.
    reserves: Mutex<BTreeMap<u64, u64>>,
}

impl Quota {
    /// A module that is no third party's has one only if the policy says so.
    pub(super) fn of(grant: &Grant) -> Option<Self> {
        let (module, limit) = (grant.module()?, grant.limits().disk);
        (limit.is_some() || module.origin.is_third_party()).then(|| Self {
            module: module.name.clone(),
            limit,
            used: AtomicU64::new(0),
            reserves: Mutex::default(),
        })
    }

    /// The error is the rule that the write would break.
    fn charge(&self, path: &Path, bytes: u64) -> Result<(), String> {
        let module = &self.module;
        match (add(&self.used, bytes, self.limit), self.limit) {
            (None, Some(limit)) => Err(format!(
                "a call of module {module} may write at most {limit} bytes"
            )),
            (Some(TRIFLE..), None) if !self.leaves_reserve(path, bytes) => Err(format!(
                "a call of module {module} may not take over nine tenths of a disk's free space"
            )),
            _ => Ok(()),
        }
    }

    fn leaves_reserve(&self, path: &Path, bytes: u64) -> bool {
        free_space(path).is_none_or(|(device, free)| {
            let reserve = *self.reserves.lock().entry(device).or_insert(free / 10);
            free.saturating_sub(bytes) >= reserve
        })
    }
}

/// Gives the new total, unless that would pass `limit`.
fn add(used: &AtomicU64, bytes: u64, limit: Option<u64>) -> Option<u64> {
    let total = |used: u64| {
        Some(used.saturating_add(bytes)).filter(|&total| limit.is_none_or(|most| total <= most))
    };
    used.fetch_update(Relaxed, Relaxed, total)
        .ok()
        .and_then(total)
}

/// The device that `path` is on, or would be, and its free bytes.
pub(super) fn free_space(path: &Path) -> Option<(u64, u64)> {
    let folder = path.ancestors().find(|it| it.is_dir())?;
    let disk = rustix::fs::statvfs(folder).ok()?;
    let device = rustix::fs::stat(folder).ok()?.st_dev;
    Some((device, disk.f_bfree.saturating_mul(disk.f_frsize)))
}

impl Call {
    /// Whether `bytes` that it can do without may go to `path`: they must cost nobody a write that matters.
    pub(crate) fn has_spare_room(&self, path: &Path, bytes: u64) -> bool {
        self.grant.tenant().is_none()
            && self.quotas.is_empty()
            && free_space(path).is_some_and(|(_, free)| bytes <= free / 10)
    }

    /// Counts `bytes` for `path`, and a block for its inode, against each `disk` limit.
    pub fn charge_disk(&self, path: &Path, bytes: u64) -> Result<()> {
        let bytes = bytes.max(BLOCK);
        let refuse = |rule: String, remedy: String| {
            let request = Request::path(Capability::Write, path);
            let denial = self.grant.deny(&request, Reason::Bounds, rule);
            self.enforce(Err(denial.with_remedy(remedy)))
        };
        if let Some((name, tenant)) = self.grant.tenant()
            && let Some(limit) = tenant.limits.disk
            && let Some(cell) = &self.machine.cell
            && let left = limit.saturating_sub(cell.written_by_programs.load(Relaxed))
            && add(&cell.written_by_host, bytes, Some(left)).is_none()
        {
            let rule = format!("a job of tenant {name} may write at most {limit} bytes");
            return refuse(rule, format!("raise tenants.{name}.limits.disk"));
        }
        for quota in &self.quotas {
            if let Err(rule) = quota.charge(path, bytes) {
                let verb = if quota.limit.is_some() {
                    "raise"
                } else {
                    "set"
                };
                refuse(rule, format!("{verb} modules.{}.limits.disk", quota.module))?;
            }
        }
        let folder = self.temporary.iter().find(|it| path.starts_with(it.path()));
        folder.map_or(Ok(()), |folder| folder.charge(self, path, bytes))
    }
}
