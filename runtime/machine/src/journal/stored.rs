//! The jobs in a journal's folder, as the names and sizes of their files show them.

use std::collections::BTreeMap;
use std::fs::TryLockError;
use std::io;
use std::time::{Duration, SystemTime};

use saltern_store::Folder;

use super::atomic;
use super::reader::header;
use super::tally::{Totals, in_blocks};

/// The ending of a file in a tenant's journal that stands for the job of an action, which lies in the
/// minion's. It is a hole of the size of that job's entries.
pub(super) const SPONSORED: &str = "action";

pub(super) fn is_running(folder: &Folder, jid: &str) -> bool {
    let lines = super::file(folder, jid, "jsonl").open();
    lines.is_ok_and(|lines| matches!(lines.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Whether it is running, or has yet to be rolled back.
pub(super) fn is_needed(folder: &Folder, jid: &str) -> bool {
    is_running(folder, jid) || atomic::file(folder, jid).exists()
}

/// One job's files, and the size of each.
pub(super) struct Stored {
    pub jid: String,
    pub lines: Option<u64>,
    pub data: Option<u64>,
    sponsored: Option<u64>,
    modified: SystemTime,
}

impl Stored {
    /// What it counts for.
    pub fn size(&self) -> Totals {
        Totals {
            lines: self.lines.or(self.sponsored).map_or(0, in_blocks),
            data: self.data.unwrap_or(0),
        }
    }

    /// A job that ran under a slow clock is no older than the one before it.
    pub fn is_older(&self, folder: &Folder, age: Duration) -> bool {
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
    pub fn remove(&mut self, folder: &Folder, entries: bool) -> io::Result<u64> {
        let lines = self.lines.take_if(|_| entries);
        if self.sponsored.take_if(|_| entries).is_some() {
            super::file(folder, &self.jid, SPONSORED).remove()?;
        }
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
        if let Some((jid, extension @ ("jsonl" | "data" | SPONSORED))) = name.rsplit_once('.')
            && super::is_jid(jid)
            && let Ok(found) = entry.metadata()
        {
            let job = jobs.entry(jid.to_owned()).or_insert_with(|| Stored {
                jid: jid.to_owned(),
                lines: None,
                data: None,
                sponsored: None,
                modified: SystemTime::UNIX_EPOCH,
            });
            match extension {
                "data" => job.data = Some(found.len()),
                SPONSORED => job.sponsored = Some(found.len()),
                _ => job.lines = Some(found.len()),
            }
            job.modified = job.modified.max(found.modified()?.into_std());
        }
    }
    Ok(jobs.into_values().collect())
}
