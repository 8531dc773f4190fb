//! The `disk` limits: a tenant's for a job, and a module's for a call.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use saltern_policy::{Capability, Grant, Reason, Request};

use crate::{Call, Result};

/// What one call of a module may write, with the calls that it makes.
#[derive(Debug)]
pub(super) struct Quota {
    module: String,
    limit: u64,
    used: AtomicU64,
}

impl Quota {
    pub(super) fn of(grant: &Grant) -> Option<Self> {
        Some(Self {
            limit: grant.limits().disk?,
            module: grant.module()?.name.clone(),
            used: AtomicU64::new(0),
        })
    }
}

impl Call {
    /// Counts `bytes` for `path`, and a block for its inode, against each `disk` limit.
    pub fn charge_disk(&self, path: &Path, bytes: u64) -> Result<()> {
        let charge = |used: &AtomicU64, limit: u64, who: &str, section: &str, name: &str| {
            let add = |used: u64| (used.checked_add(bytes.max(4096))).filter(|&it| it <= limit);
            let refuse = |_| {
                let rule = format!("{who} {name} may write at most {limit} bytes");
                let request = Request::path(Capability::Write, path);
                let denial = self.grant.deny(&request, Reason::Bounds, rule);
                denial.with_remedy(format!("raise {section}.{name}.limits.disk"))
            };
            let charged = used.fetch_update(Relaxed, Relaxed, add);
            self.enforce(charged.map(drop).map_err(refuse))
        };
        if let Some((name, tenant)) = self.grant.tenant()
            && let Some(limit) = tenant.limits.disk
        {
            let used = &self.machine.written;
            charge(used, limit, "a job of tenant", "tenants", name)?;
        }
        (self.quotas.iter()).try_for_each(|it| {
            charge(
                &it.used,
                it.limit,
                "a call of module",
                "modules",
                &it.module,
            )
        })
    }
}
