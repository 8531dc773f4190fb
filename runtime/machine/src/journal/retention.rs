//! Removing what the journal no longer needs, or has no room for: old bytes first, and entries last.
//!
//! A tenant's entries go only by age, so that it cannot push them out. When they fill its journal, its
//! jobs are refused.
//!
//! A pass over all the jobs is made only when the [`tally`] is over a limit, or when the last pass lies
//! back a part of `max_age`. So what a job costs does not grow with their number.

use std::collections::BTreeMap;
use std::fs::TryLockError;
use std::io;
use std::time::{Duration, SystemTime};

use saltern_policy::Retention;
use saltern_store::Folder;
use serde::Serialize;

use super::atomic;
use super::reader::{header, rank};
use super::room::Disk;
use super::tally::{self, Tally, Totals, in_blocks};
use crate::{Error, Result};

/// A journal with more jobs than this is cut to nine tenths of a limit, or the next job would pass it again.
const CROWDED: usize = 100;

/// How many passes are made in `max_age`, to find the jobs that have reached it.
const PASSES: u32 = 100;

/// The empty file whose time is that of the last pass.
const STAMP: &str = "pruned";

/// What [`purge`] has removed.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Purged {
    /// The number of jobs that lost something.
    pub jobs: usize,
    /// The bytes that are freed.
    pub bytes: u64,
    /// The jobs that are left alone because they are running, or have yet to be rolled back.
    pub running: Vec<String>,
}

/// Removes the old bytes of every job in `folder`, or of the job `only`, and adds that to `purged`.
/// With `entries`, the jobs' records go too. It needs no room on the disk.
pub fn purge(
    folder: &Folder,
    only: Option<&str>,
    entries: bool,
    purged: &mut Purged,
) -> Result<()> {
    let mut purge = || {
        for mut job in stored(folder)? {
            if only.is_some_and(|jid| jid != job.jid) {
                continue;
            }
            if is_needed(folder, &job.jid) {
                purged.running.push(job.jid);
            } else if entries || job.data.is_some() {
                purged.bytes += job.remove(folder, entries)?;
                purged.jobs += 1;
            }
        }
        tally::forget(folder)
    };
    purge().map_err(|error| Error::io("purge the journal in", folder.path().display(), error))
}

/// Brings a tenant's journal within `retention` and its share of the disk. What fails is logged.
pub fn prune_tenants(folder: &Folder, retention: Retention) {
    Upkeep::of_tenant(folder, retention).prune();
}

/// Adds to the tally what a job is about to write. A tenant writes nothing uncounted, and gets the totals.
pub(super) fn count(folder: &Folder, more: Totals, is_tenants: bool) -> io::Result<Option<Totals>> {
    if is_tenants {
        return tally::add(folder, more, || Ok(totals(&stored(folder)?))).map(Some);
    }
    // The minion's own job goes on, and the pass at its end makes a tally that is missing.
    let _ = tally::add(folder, more, || Err(io::ErrorKind::NotFound.into()));
    Ok(None)
}

/// How many more bytes of entries a tenant's journal on `disk` takes.
pub(super) fn room_left(totals: Totals, retention: Retention, disk: Disk) -> u64 {
    let most = retention.max_size.min(disk.allowance(totals.lines));
    most.saturating_sub(totals.lines)
}

/// Whether a tenant's journal takes another job.
pub(super) fn tenant_has_room(folder: &Folder, retention: Retention) -> bool {
    let has_room = |totals| {
        let disk = folder.handle().and_then(Disk::of);
        disk.is_ok_and(|disk| room_left(totals, retention, disk) > 0)
    };
    if tally::peek(folder).is_some_and(has_room) {
        return true;
    }
    let journal = Upkeep::of_tenant(folder, retention);
    // Files may have been removed by hand. A job that is refused makes none, and so leads to no more passes.
    let changed = folder.handle().and_then(|it| it.metadata()?.modified());
    match changed.is_ok_and(|changed| Some(changed) > journal.last_pass()) {
        true => journal.prune_now(),
        false => journal.prune(),
    }
    tally::peek(folder).is_none_or(has_room)
}

/// One journal, and what it may keep.
pub(super) struct Upkeep<'a> {
    pub folder: &'a Folder,
    pub retention: Retention,
    pub is_tenants: bool,
    /// The job that keeps its entries in any case.
    pub current: &'a str,
}

impl<'a> Upkeep<'a> {
    fn of_tenant(folder: &'a Folder, retention: Retention) -> Self {
        Self {
            folder,
            retention,
            is_tenants: true,
            current: "",
        }
    }

    /// Makes a pass if one is due.
    pub fn prune(&self) {
        let pause = self.retention.max_age / PASSES;
        let is_recent = |time: SystemTime| time.elapsed().is_ok_and(|since| since < pause);
        let is_within = |totals| self.excess(totals).is_ok_and(|over| !over);
        if !(self.last_pass().is_some_and(is_recent)
            && tally::peek(self.folder).is_some_and(is_within))
        {
            self.prune_now();
        }
    }

    /// Makes one in any case, unless another job is at it. What fails is logged.
    pub fn prune_now(&self) {
        match self.pass() {
            // A user who may not touch the journal can still run a job that changes nothing.
            Err(error)
                if !matches!(
                    error.kind(),
                    io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
                ) =>
            {
                let error = Error::io("prune the journal in", self.folder.path().display(), error);
                tracing::warn!("{error}");
            }
            _ => {}
        }
    }

    fn last_pass(&self) -> Option<SystemTime> {
        let stamp = self.folder.file(STAMP).metadata().ok()?;
        Some(stamp.modified().ok()?.into_std())
    }

    /// The most old bytes to keep beside these entries.
    fn max_data(&self, totals: Totals, max_size: u64) -> io::Result<u64> {
        let most = max_size
            .saturating_sub(totals.lines)
            .min(self.retention.max_kept);
        Ok(match totals.data {
            0 => most,
            data => most.min(Disk::of(self.folder.handle()?)?.allowance(data)),
        })
    }

    /// Whether there is something to remove for the sake of room.
    fn excess(&self, totals: Totals) -> io::Result<bool> {
        let max_size = self.retention.max_size;
        Ok(totals.data > self.max_data(totals, max_size)?
            || !self.is_tenants && totals.lines > max_size)
    }

    fn pass(&self) -> io::Result<()> {
        let folder = self.folder;
        match folder.open() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => drop(opened?),
        }
        // A full disk may have no room for a tally, and needs the pass all the more.
        let tally = match Tally::try_take(folder) {
            Ok(None) => return Ok(()),
            taken => taken.ok().flatten(),
        };
        let mut jobs = stored(folder)?;
        for job in &mut jobs {
            if job.jid != self.current
                && job.is_older(folder, self.retention.max_age)
                && !is_running(folder, &job.jid)
            {
                atomic::file(folder, &job.jid).remove()?;
                job.remove(folder, true)?;
            }
        }
        if self.excess(totals(&jobs))? {
            self.make_room(&mut jobs)?;
        }
        if tally.is_some_and(|tally| tally.set(totals(&jobs)).is_ok()) {
            let stamp = folder.file(STAMP).open_in_place();
            let _ = stamp.and_then(|it| it.set_modified(SystemTime::now()));
        }
        Ok(())
    }

    fn make_room(&self, jobs: &mut [Stored]) -> io::Result<()> {
        let folder = self.folder;
        let is_crowded = jobs.len() > CROWDED;
        let slack = |limit: u64| {
            if is_crowded {
                limit - limit / 10
            } else {
                limit
            }
        };
        let (mut left, max_size) = (totals(jobs), slack(self.retention.max_size));
        let max_data = slack(self.max_data(left, max_size)?);
        let drops_entries = !self.is_tenants && left.lines > max_size;
        let mut oldest_first: Vec<_> = (jobs.iter_mut())
            .filter(|job| drops_entries || job.data.is_some())
            .collect();
        // Tenants ask for actions, and must not push the minion's own jobs out with them.
        let is_own = |jid: &str| header(folder, jid).is_none_or(|header| header.action.is_none());
        oldest_first.sort_by_cached_key(|job| (is_own(&job.jid), rank(folder, &job.jid)));
        let is_free = |job: &Stored| !is_needed(folder, &job.jid);
        for job in &mut oldest_first {
            if left.data > max_data && job.data.is_some() && is_free(job) {
                left.data -= job.remove(folder, false)?;
            }
        }
        for job in oldest_first.into_iter().filter(|_| drops_entries) {
            if left.lines > max_size && job.jid != self.current && is_free(job) {
                left.lines -= job.lines.map_or(0, in_blocks);
                job.remove(folder, true)?;
            }
        }
        Ok(())
    }
}

fn totals(jobs: &[Stored]) -> Totals {
    Totals {
        lines: (jobs.iter().filter_map(|job| job.lines).map(in_blocks)).sum(),
        data: jobs.iter().filter_map(|job| job.data).sum(),
    }
}

pub(super) fn is_running(folder: &Folder, jid: &str) -> bool {
    let lines = super::file(folder, jid, "jsonl").open();
    lines.is_ok_and(|lines| matches!(lines.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn is_needed(folder: &Folder, jid: &str) -> bool {
    is_running(folder, jid) || atomic::file(folder, jid).exists()
}

/// One job's files, and the size of each.
pub(super) struct Stored {
    pub jid: String,
    pub lines: Option<u64>,
    data: Option<u64>,
    modified: SystemTime,
}

impl Stored {
    /// A job that ran under a slow clock is no older than the one before it.
    fn is_older(&self, folder: &Folder, age: Duration) -> bool {
        let is_recent = |time: SystemTime| time.elapsed().is_ok_and(|since| since <= age);
        let by_order = || {
            let header = header(folder, &self.jid)?;
            let order = Duration::from_micros(header.order);
            let was_slow = order.saturating_sub(Duration::from_millis(header.started)) > age;
            SystemTime::UNIX_EPOCH
                .checked_add(order)
                .filter(|_| was_slow)
        };
        self.modified.elapsed().is_ok_and(|since| since > age) && !by_order().is_some_and(is_recent)
    }

    /// Removes its old bytes, and with `entries` its lines too. Returns how many bytes that frees.
    fn remove(&mut self, folder: &Folder, entries: bool) -> io::Result<u64> {
        let lines = self.lines.take_if(|_| entries);
        let mut freed = 0;
        for (extension, size) in [("data", self.data.take()), ("jsonl", lines)] {
            let Some(size) = size else { continue };
            // Another job may be pruning too, so it may be gone already.
            super::file(folder, &self.jid, extension).remove()?;
            freed += size;
        }
        Ok(freed)
    }
}

/// The jobs in `folder`, which need not exist.
pub(super) fn stored(folder: &Folder) -> io::Result<Vec<Stored>> {
    let entries = match folder.open().and_then(|dir| dir.entries()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut jobs = BTreeMap::new();
    for entry in entries {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some((jid, extension @ ("jsonl" | "data"))) = name.rsplit_once('.')
            && super::is_jid(jid)
            && let Ok(found) = entry.metadata()
        {
            let job = jobs.entry(jid.to_owned()).or_insert_with(|| Stored {
                jid: jid.to_owned(),
                lines: None,
                data: None,
                modified: SystemTime::UNIX_EPOCH,
            });
            match extension {
                "data" => job.data = Some(found.len()),
                _ => job.lines = Some(found.len()),
            }
            job.modified = job.modified.max(found.modified()?.into_std());
        }
    }
    Ok(jobs.into_values().collect())
}
