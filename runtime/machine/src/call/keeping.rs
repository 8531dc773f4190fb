//! What Saltern keeps for a tenant from job to job: copies of sources, backups, the mine and the like. The
//! journal has a bound of its own.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use saltern_policy::{Capability, Reason, Request};

use super::BLOCK;
use crate::cell::walk;
use crate::{Call, Result};

/// The folders of copies, which can be fetched again.
const COPIES: [&str; 3] = ["extrn_files", "files", "localfiles"];

/// A copy that is this new may be in use.
const IN_USE: Duration = Duration::from_secs(2);

impl Call {
    /// The most that the cache keeps for the call's tenant: its `disk`, and never over a tenth of what
    /// would be free without that. `None` for the minion's own jobs.
    pub fn cache_share(&self) -> Option<u64> {
        let (_, tenant) = self.grant.tenant()?;
        let held = *self
            .machine
            .cached
            .lock()
            .get_or_insert_with(|| self.count_cache());
        let free = super::quota::free_space(self.machine.settings.cache_dir.path());
        let tenth = free.map_or(u64::MAX, |(_, free)| free.saturating_add(held) / 10);
        Some(tenant.limits.disk.map_or(tenth, |most| most.min(tenth)))
    }

    /// As [`Self::charge_disk`], for a file that is to lie at `path` in the cache. A tenant's oldest copies
    /// of sources make room for it.
    pub fn charge_cache(&self, path: &Path, bytes: u64) -> Result<()> {
        self.charge_disk(path, bytes)?;
        let Some(((name, tenant), share)) = self.grant.tenant().zip(self.cache_share()) else {
            return Ok(());
        };
        let replaced = fs::symlink_metadata(path).map_or(0, |old| weight(&old));
        let needed = bytes.max(BLOCK).saturating_sub(replaced);
        let mut cached = self.machine.cached.lock();
        let held = cached.get_or_insert(0);
        if held.saturating_add(needed) > share {
            *held = self.count_cache();
            let excess = held.saturating_add(needed).saturating_sub(share);
            *held = held.saturating_sub(self.drop_copies(excess, path));
        }
        if held.saturating_add(needed) <= share {
            *held += needed;
            return Ok(());
        }
        let rule = format!("the minion's cache keeps at most {share} bytes for tenant {name}");
        let more = match tenant.limits.disk == Some(share) {
            true => format!("raise tenants.{name}.limits.disk"),
            false => "free some room on that disk".to_owned(),
        };
        let request = Request::path(Capability::Write, path);
        let denial = self.grant.deny(&request, Reason::Bounds, rule);
        let remedy = format!("remove old backups with file.delete_backup, or {more}");
        self.enforce(Err(denial.with_remedy(remedy)))
    }

    fn count_cache(&self) -> u64 {
        let settings = &self.machine.settings;
        let (cache, journal) = (&settings.cache_dir, settings.journal_dir.path());
        let parts = cache.names().into_iter().map(|it| cache.path().join(it));
        let files = parts.filter(|it| it != journal).flat_map(|it| walk(&it));
        files.map(|(_, file)| weight(&file)).sum()
    }

    /// Removes the oldest copies but `spared` until `wanted` bytes are free, and gives how many are.
    fn drop_copies(&self, wanted: u64, spared: &Path) -> u64 {
        let cache = self.machine.settings.cache_dir.path();
        let began = SystemTime::now() - self.machine.began.elapsed() - IN_USE;
        let old = |(path, file): (PathBuf, Metadata)| {
            let time = file.modified().ok().filter(|time| *time < began)?;
            (file.is_file() && path != spared).then(|| (time, path, weight(&file)))
        };
        let all = COPIES.iter().flat_map(|name| walk(&cache.join(name)));
        let mut copies = Vec::from_iter(all.filter_map(old));
        copies.sort();
        let mut freed = 0;
        for (_, path, bytes) in copies {
            if freed < wanted && fs::remove_file(&path).is_ok() {
                let above = path.ancestors().skip(1);
                let unneeded = above.take_while(|it| !spared.starts_with(it) && *it != cache);
                let emptied = unneeded.take_while(|it| fs::remove_dir(it).is_ok());
                freed += bytes + emptied.count() as u64 * BLOCK;
            }
        }
        freed
    }
}

fn weight(file: &Metadata) -> u64 {
    match file.is_dir() {
        true => BLOCK,
        false => file.len().max(BLOCK),
    }
}
