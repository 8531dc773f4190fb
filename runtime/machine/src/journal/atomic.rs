//! Atomic runs: the stretches of a job's journal that are undone unless they end well.
//!
//! Before such a run first changes a file, the journal gets a line for its [`Span`], and the job gets
//! the file `atomic/JID`. That file holds the old bytes that the journal does not keep, and goes when
//! the run has stood or been rolled back. So one whose job has ended marks a run that was killed.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use saltern_store::{Folder, OwnFile};
use serde::{Deserialize, Serialize};

use super::kept::{Old, Unkept, append, sync_folder};
use super::room::Disk;
use super::stored::is_running;
use super::{Event, Job, Journal, Step, read};
use crate::file::Kind;
use crate::{Call, Error, Machine, Result};

/// The first byte of a job's file. The second counts the rollbacks that later jobs have begun.
const FORMAT: u8 = 1;

/// Which of a job's changes are an atomic run's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Span {
    pub id: u64,
    /// The number of the first change that can be.
    from: u64,
    /// The states that the run is nested in. What others do beside them is no part of it.
    lineage: Vec<u64>,
}

impl Span {
    fn covers(&self, lineage: &[u64]) -> bool {
        lineage.starts_with(&self.lineage)
    }
}

/// The atomic runs of the running job.
#[derive(Debug, Default)]
pub(super) struct Spans {
    /// Those under way, and whether each is on record.
    open: Vec<(Span, bool)>,
    begun: u64,
    /// How many are on record, and not settled.
    unsettled: usize,
    file: Option<File>,
    /// For each path that they have changed, the number of the change that made it, if that was the first.
    made: HashMap<PathBuf, Option<u64>>,
}

fn shelf(journal: &Folder) -> Folder {
    journal.part("atomic")
}

pub(super) fn file(journal: &Folder, jid: &str) -> OwnFile {
    shelf(journal).file(jid)
}

impl Journal {
    /// Whether a change in these states is part of an atomic run that has something to roll back. With
    /// `is_to_file`, that run is put on record first.
    pub(super) fn is_vital(&self, lineage: &[u64], is_to_file: bool) -> Result<bool> {
        let spans = &mut *self.spans.lock();
        let mut is_vital = false;
        for (span, is_recorded) in spans.open.iter_mut().filter(|it| it.0.covers(lineage)) {
            if is_to_file && !*is_recorded {
                // The line comes first: its file's lock tells that the job is alive.
                self.write(&Event::Atomic(span.clone()), false)?;
                if spans.file.is_none() {
                    spans.file = Some(self.start_holding().map_err(|it| self.failure(it))?);
                }
                *is_recorded = true;
                spans.unsettled += 1;
            }
            is_vital |= *is_recorded;
        }
        Ok(is_vital)
    }

    fn start_holding(&self) -> io::Result<File> {
        let own = file(&self.folder, &self.jid);
        let mut file = own.start_log()?;
        (file.write_all(&[FORMAT, 0]).and_then(|()| file.sync_data()))
            .inspect_err(|_| _ = own.remove())?;
        own.path().ancestors().skip(1).take(3).for_each(sync_folder);
        Ok(file)
    }

    /// Saves `old` until the job's atomic runs have ended, and returns where it starts and its SHA-256.
    pub(super) fn hold(&self, old: &Old) -> io::Result<(u64, String)> {
        let spans = self.spans.lock();
        let file = spans.file.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let held = file.metadata()?.len();
        if held.saturating_add(old.size()) > Disk::of(file)?.share(held) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        append(file, old)
    }
}

impl Spans {
    /// Refuses a `step` that a rollback could not take back. It is to be the change `number`, or a later one.
    pub fn admit(&mut self, step: &mut Step, number: u64) -> Result<()> {
        let (path, before, after) = match step {
            Step::Set {
                path,
                before,
                after,
                ..
            } => (path, before, after),
            Step::Move { from, to, .. } => {
                let is_moved = |path: &Path| path.starts_with(&*from) || path.starts_with(&*to);
                (self.made.iter_mut().filter(|it| is_moved(it.0))).for_each(|it| *it.1 = None);
                (self.made).extend([from, to].map(|path| (PathBuf::from(&*path), None)));
                return Ok(());
            }
        };
        let first = before.is_none().then_some(number);
        let made = *self.made.entry(PathBuf::from(&*path)).or_insert(first);
        let Some(before) = before else {
            return Ok(());
        };
        let is_special = !matches!(before.kind, Kind::File | Kind::Directory | Kind::Symlink);
        let why = match before.unkept.filter(|_| before.held_at.is_none()) {
            Some(why) => obstacle(why).to_owned(),
            None if is_special && after.as_ref().is_none_or(|after| after.kind != before.kind) => {
                format!(
                    "it is a {}. Remove it in a run of its own",
                    before.kind.noun()
                )
            }
            None => return Ok(()),
        };
        // What the run has made itself, such as a download, need not come back.
        before.is_interim = self.open.iter().all(|(span, _)| made >= Some(span.from));
        match before.is_interim {
            true => Ok(()),
            false => Err(Error::failed(format!(
                "An atomic run cannot change {path}, since it could not put it back: {why}"
            ))),
        }
    }
}

/// Why an atomic run cannot do with something that is not kept, and the way out.
pub(super) fn obstacle(why: Unkept) -> &'static str {
    match why {
        Unkept::Large => {
            "it is too large to keep. Raise journal.max_file or journal.max_size in the policy"
        }
        Unkept::Share => "it is too large to keep. Raise the tenant's limits.disk in the policy",
        Unkept::Memory => {
            "it lies on a tmpfs, and so is not copied to the disk. Change it in a run of its own"
        }
        Unkept::Unreadable => "the job may not read it. Change it in a run of its own",
        Unkept::Room | Unkept::Key | Unkept::Removed | Unkept::Pruned => {
            "the journal's disk is too full. Free some room there, or run `saltern journal purge`"
        }
    }
}

/// An atomic run that is under way. Unless it is settled, it counts as killed once its job has ended.
#[derive(Debug)]
#[must_use]
pub struct Atomic {
    machine: Arc<Machine>,
    span: Span,
}

impl Atomic {
    /// From now on, no file is changed for `call` unless the change can be undone, after a kill too.
    /// Nothing is on disk until there is such a change.
    pub fn begin(call: &Call) -> Self {
        let machine = call.machine().clone();
        let mut spans = machine.journal.spans.lock();
        spans.begun += 1;
        let span = Span {
            id: spans.begun,
            from: machine.journal.next_change(),
            lineage: call.lineage().to_vec(),
        };
        spans.open.push((span.clone(), false));
        drop(spans);
        Self { machine, span }
    }

    /// How many `call` is made within.
    pub fn around(call: &Call) -> usize {
        let spans = call.machine().journal.spans.lock();
        let covers = |it: &&(Span, bool)| it.0.covers(call.lineage());
        spans.open.iter().filter(covers).count()
    }

    /// What it has done, if the job has done anything.
    pub fn record(&self) -> Result<Option<Job>> {
        let job = self.machine.journal.so_far()?;
        Ok(job.map(|job| job.within(std::slice::from_ref(&self.span))))
    }

    /// Says that its changes stand, or have been rolled back.
    pub fn settle(self) -> Result<()> {
        let (journal, id) = (&self.machine.journal, self.span.id);
        let mut spans = journal.spans.lock();
        if !(spans.open.iter()).any(|(span, is_recorded)| span.id == id && *is_recorded) {
            return Ok(());
        }
        journal.sync_touched();
        let recorded = journal.write_durably(&Event::Settled { atomic: id });
        spans.unsettled -= 1;
        if spans.unsettled > 0 {
            return recorded;
        }
        spans.file = None;
        // Either is enough, and removing a file needs no room.
        let removed = remove(&journal.folder, &journal.jid);
        removed
            .inspect_err(|it| tracing::warn!("{it}"))
            .or(recorded)
    }
}

impl Drop for Atomic {
    fn drop(&mut self) {
        let mut spans = self.machine.journal.spans.lock();
        spans.open.retain(|(span, _)| span.id != self.span.id);
    }
}

fn remove(journal: &Folder, jid: &str) -> Result<()> {
    let own = file(journal, jid);
    (own.remove()).map_err(|error| Error::io("remove", own.path().display(), error))?;
    sync_folder(shelf(journal).path());
    Ok(())
}

impl Job {
    /// Only what was done in `spans`.
    fn within(mut self, spans: &[Span]) -> Self {
        self.entries.retain(|entry| {
            let has = |span: &Span| entry.number >= Some(span.from) && span.covers(&entry.lineage);
            spans.iter().any(has)
        });
        self
    }
}

/// The jobs in the journal at `folder` that have ended in the middle of an atomic run, newest first.
pub fn killed(folder: &Folder) -> Vec<String> {
    let mut jids = shelf(folder).names();
    jids.retain(|jid| super::is_jid(jid) && !is_running(folder, jid));
    jids.sort_by_cached_key(|jid| std::cmp::Reverse(super::reader::rank(folder, jid)));
    jids
}

/// The duty to roll back the atomic runs of a job that was killed. If it is dropped, it falls to the
/// next who asks.
#[derive(Debug)]
pub struct Killed {
    /// What those runs had done.
    pub job: Job,
    /// How many others have taken the duty on, and not seen it through.
    pub attempts: u8,
    folder: Folder,
    _lock: File,
}

impl Killed {
    /// Takes it on, unless there is none for that job or another has it.
    pub fn claim(folder: &Folder, jid: &str) -> Result<Option<Self>> {
        let own = file(folder, jid);
        let fail = |error| Error::io("roll back by", own.path().display(), error);
        if !own.exists() || is_running(folder, jid) {
            return Ok(None);
        }
        let lock = own.open_in_place().map_err(fail)?;
        if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) || !own.exists() {
            return Ok(None);
        }
        let mut head = [FORMAT, 0];
        // One that is still empty was made by a job that had changed nothing, or has just been settled.
        let is_empty = lock.read_at(&mut head, 0).map_err(fail)? == 0;
        let [format, attempts] = head;
        if format != FORMAT {
            return Err(fail(io::Error::other(format!(
                "it has format {format}, and this Saltern reads format {FORMAT}"
            ))));
        }
        let job = match read(folder, jid) {
            Ok(job) if !is_empty && !job.unsettled.is_empty() => job,
            Err(error) if !error.is_not_found() => return Err(error),
            _ => return remove(folder, jid).map(|()| None),
        };
        // A full disk is no reason to leave the run as it is.
        let _ = lock.write_all_at(&[attempts.saturating_add(1)], 1);
        let spans = job.unsettled.clone();
        Ok(Some(Self {
            job: job.within(&spans),
            attempts,
            folder: folder.clone(),
            _lock: lock,
        }))
    }

    /// Says that it is done.
    pub fn settle(self) -> Result<()> {
        remove(&self.folder, &self.job.header.jid)
    }
}
