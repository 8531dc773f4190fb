//! Removing what the journal no longer needs, or has no room for: old bytes first, and entries last.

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
use crate::{Error, Result};

/// A journal with more files than this is pruned at most once in a [`PAUSE`], so that a short job
/// stays short.
const CROWDED: usize = 500;

const PAUSE: Duration = Duration::from_secs(60);

/// The empty file whose time says when a crowded journal was last pruned.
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
        io::Result::Ok(())
    };
    purge().map_err(|error| Error::io("purge the journal in", folder.path().display(), error))
}

/// Brings the journal in `folder` within `retention` and its share of the disk, unless it is crowded
/// and has just been. What fails is logged.
pub fn prune(folder: &Folder, retention: Retention) {
    let stamp = folder
        .file(STAMP)
        .metadata()
        .and_then(|stamp| Ok(stamp.modified()?.into_std()));
    if !stamp.is_ok_and(|time| time.elapsed().is_ok_and(|since| since < PAUSE)) {
        prune_now(folder, retention, "");
    }
}

/// The same in any case. The job `current` keeps its entries.
pub(super) fn prune_now(folder: &Folder, retention: Retention, current: &str) {
    match trim(folder, retention, current) {
        // A user who may not touch the journal can still run a job that changes nothing.
        Err(error)
            if !matches!(
                error.kind(),
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
            ) =>
        {
            let error = Error::io("prune the journal in", folder.path().display(), error);
            tracing::warn!("{error}");
        }
        _ => {}
    }
}

fn trim(folder: &Folder, retention: Retention, current: &str) -> io::Result<()> {
    let mut jobs = stored(folder)?;
    if jobs.is_empty() {
        return Ok(());
    }
    if jobs.len() > CROWDED {
        let _ = folder
            .file(STAMP)
            .open_in_place()
            .and_then(|it| it.set_modified(SystemTime::now()));
    }
    for job in &mut jobs {
        if job.jid != current
            && job.is_older(folder, retention.max_age)
            && !is_running(folder, &job.jid)
        {
            atomic::file(folder, &job.jid).remove()?;
            job.remove(folder, true)?;
        }
    }

    let mut lines: u64 = jobs.iter().filter_map(|job| job.lines).sum();
    let mut data: u64 = jobs.iter().filter_map(|job| job.data).sum();
    let mut max_data = retention.max_size.saturating_sub(lines);
    if data > 0 {
        let disk = Disk::of(folder.handle()?)?;
        max_data = max_data.min(disk.share(data).max(disk.trifle()));
    }
    if data <= max_data && lines <= retention.max_size {
        return Ok(());
    }
    let is_free = |job: &Stored| !is_needed(folder, &job.jid);
    jobs.sort_by_cached_key(|job| rank(folder, &job.jid));
    for job in &mut jobs {
        if data > max_data && job.data.is_some() && is_free(job) {
            data -= job.remove(folder, false)?;
        }
    }
    for job in &mut jobs {
        if lines > retention.max_size && job.jid != current && is_free(job) {
            lines -= job.lines.unwrap_or(0);
            job.remove(folder, true)?;
        }
    }
    Ok(())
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
