//! Removing what the journal no longer needs, or has no room for: old bytes first, and entries last.
//!
//! A tenant's entries go only by age, so that it cannot push them out. When they fill its journal, its
//! jobs are refused.
//!
//! A pass over all the jobs is made only when the last lies back a part of `max_age`, or when the
//! minion's own entries are over their limit. Otherwise the [`tally`] tells whether old bytes must go,
//! and whose. So what a job costs does not grow with the number of old ones.

use std::io;
use std::time::SystemTime;

use saltern_policy::Retention;
use saltern_store::Folder;
use serde::Serialize;

use super::atomic;
use super::reader::header;
use super::room::Disk;
use super::stored::{Stored, is_needed, is_running, stored};
use super::tally::{self, STAMP, Tally, Totals};
use crate::call::BLOCK;
use crate::{Error, Result};

/// Where more jobs than this share a limit, they are cut to nine tenths of it, or the next would pass it again.
const CROWDED: usize = 100;

/// How many passes are made in `max_age`, to find the jobs that have reached it.
const PASSES: u32 = 100;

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
    match changed.is_ok_and(|changed| Some(changed) >= journal.last_pass()) {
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

    /// Removes what is due.
    pub fn prune(&self) {
        let pause = self.retention.max_age / PASSES;
        let is_recent = |time: SystemTime| time.elapsed().is_ok_and(|since| since < pause);
        let totals = (self.last_pass().filter(|time| is_recent(*time)))
            .and_then(|_| tally::peek(self.folder))
            .filter(|totals| !self.drops_entries(*totals) && !self.is_small_and_due(*totals));
        if !totals.is_some_and(|totals| self.trim(totals).unwrap_or(false)) {
            self.prune_now();
        }
    }

    /// Makes a pass in any case, unless another job is at it. What fails is logged.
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

    /// A small journal is cheap to look through, so its jobs need not wait for the next pass.
    fn is_small_and_due(&self, totals: Totals) -> bool {
        let is_due = |job: &Stored| job.is_older(self.folder, self.retention.max_age);
        totals.lines <= CROWDED as u64 * BLOCK
            && stored(self.folder).is_ok_and(|jobs| jobs.iter().any(is_due))
    }

    fn last_pass(&self) -> Option<SystemTime> {
        let stamp = self.folder.file(STAMP).metadata().ok()?;
        Some(stamp.modified().ok()?.into_std())
    }

    fn drops_entries(&self, totals: Totals) -> bool {
        !self.is_tenants && totals.lines > self.retention.max_size
    }

    /// The most old bytes to keep beside these entries.
    fn max_data(&self, totals: Totals) -> io::Result<u64> {
        let most = self.retention.max_size.saturating_sub(totals.lines);
        let most = most.min(self.retention.max_kept);
        Ok(match totals.data {
            0 => most,
            data => most.min(Disk::of(self.folder.handle()?)?.allowance(data)),
        })
    }

    /// Removes old bytes by the tally alone, and says whether that was enough.
    fn trim(&self, seen: Totals) -> io::Result<bool> {
        if seen.data <= self.max_data(seen)? {
            return Ok(true);
        }
        let Some(tally) = Tally::try_take(self.folder)? else {
            return Ok(true);
        };
        let (mut totals, mut keepers) = (tally.get().unwrap_or(seen), tally.keepers()?);
        let is_enough = self.drop_old_bytes(&mut totals, &mut keepers)?;
        tally.set(totals, &keepers).map(|()| is_enough)
    }

    /// Takes those of the first `keepers`, and says whether that was enough. It stops at one that has none,
    /// since the totals are then wrong.
    fn drop_old_bytes(&self, totals: &mut Totals, keepers: &mut Vec<String>) -> io::Result<bool> {
        let limit = self.max_data(*totals)?;
        if totals.data <= limit {
            return Ok(true);
        }
        let aim = with_slack(limit, keepers.len());
        let mut rest = std::mem::take(keepers).into_iter();
        while totals.data > aim
            && let Some(jid) = rest.next()
        {
            if is_needed(self.folder, &jid) {
                keepers.push(jid);
                continue;
            }
            let data = super::file(self.folder, &jid, "data");
            let Ok(found) = data.metadata() else { break };
            data.remove()?;
            totals.data = totals.data.saturating_sub(found.len());
        }
        keepers.extend(rest);
        Ok(totals.data <= limit)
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
        let (mut totals, mut keepers) = self.drop_entries(jobs)?;
        self.drop_old_bytes(&mut totals, &mut keepers)?;
        if tally.is_some_and(|tally| tally.set(totals, &keepers).is_ok()) {
            let stamp = folder.file(STAMP).open_in_place();
            let _ = stamp.and_then(|it| it.set_modified(SystemTime::now()));
        }
        Ok(())
    }

    /// Removes the minion's oldest jobs, if its entries alone are too large. Gives what is left, as the
    /// tally has it.
    ///
    /// The entries of an action are its tenant's: they count there, and go only by age. Its old bytes go first.
    fn drop_entries(&self, jobs: Vec<Stored>) -> io::Result<(Totals, Vec<String>)> {
        let folder = self.folder;
        let ranked = |job: Stored| {
            let may_go = !self.is_tenants || job.data.is_some();
            let header = may_go.then(|| header(folder, &job.jid)).flatten();
            let is_action = header.as_ref().is_some_and(|it| it.action.is_some());
            (!is_action, header.map(|it| (it.order, it.started)), job)
        };
        let mut jobs: Vec<_> = jobs.into_iter().map(ranked).collect();
        jobs.sort_by_key(|(is_own, rank, _)| (*is_own, *rank));
        let size = |(is_own, _, job): &(bool, _, Stored)| Totals {
            lines: if *is_own { job.size().lines } else { 0 },
            ..job.size()
        };
        let mut totals: Totals = jobs.iter().map(size).sum();
        if self.drops_entries(totals) {
            let aim = with_slack(self.retention.max_size, jobs.len());
            for (_, _, job) in jobs.iter_mut().filter(|(is_own, ..)| *is_own) {
                if totals.lines > aim && job.jid != self.current && !is_needed(folder, &job.jid) {
                    totals.lines -= job.size().lines;
                    totals.data -= job.size().data;
                    job.remove(folder, true)?;
                }
            }
        }
        let keepers = jobs.into_iter().map(|(.., job)| job);
        let keepers = keepers.filter(|job| job.data.is_some()).map(|job| job.jid);
        Ok((totals, keepers.collect()))
    }
}

/// What to cut down to, where so many `jobs` share the `limit`.
fn with_slack(limit: u64, jobs: usize) -> u64 {
    match jobs > CROWDED {
        true => limit - limit / 10,
        false => limit,
    }
}
