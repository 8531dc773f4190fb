//! Appending to the journal of the running job.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use saltern_policy::{Grant, Request, Retention, Signed, Use};
use saltern_store::Folder;

use super::atomic::Spans;
use super::audit::Audit;
use super::brief::Brief;
use super::format::{Action, Event, FORMAT, Header, now};
use super::kept::{Kept, Old, Stowed, Unkept, sync_folder};
use super::lines::Lines;
use super::reader::read_with;
use super::retention::Upkeep;
use super::room::{Disk, lacks_room};
use super::{Job, Step};
use crate::file::path_from_text;
use crate::rehearsal::{Rehearsal, offstage};
use crate::{Algorithm, Content, Error, Result, Secrets, Settings};

/// The most changes that the log names when the journal has no room for them.
const MAX_LOGGED: usize = 20;

/// The most characters of a function's name that the journal takes, since the caller chooses it.
const MAX_FUNCTION: usize = 256;

/// The most bytes of distinct requests that one job remembers.
const MAX_USED: usize = 16 << 20;

#[derive(Debug)]
pub(crate) struct Journal {
    pub(super) folder: Folder,
    pub(super) jid: String,
    pub(super) retention: Retention,
    lines: Mutex<Lines>,
    brief: Mutex<Brief>,
    kept: Mutex<Kept>,
    pub(super) spans: Mutex<Spans>,
    has_changed_files: AtomicBool,
    has_made_room: AtomicBool,
    /// The folders whose entries have changed, which are synced once, at the end.
    touched: Mutex<HashSet<PathBuf>>,
    changes: AtomicU64,
    pub(super) audit: Audit,
    used: Mutex<(HashSet<Use>, usize)>,
    pub(super) rehearsal: Option<Arc<Rehearsal>>,
}

impl Journal {
    pub fn new(settings: &Settings, secrets: Arc<Secrets>) -> Self {
        let folder = &settings.journal_dir;
        let retention = settings.policy.retention_of(settings.tenant.as_deref());
        let jid = settings.jid.clone();
        let header = Header {
            format: FORMAT,
            jid: jid.clone(),
            function: super::cut(settings.function.clone(), MAX_FUNCTION),
            tenant: settings.tenant.clone(),
            action: settings.action.clone(),
            started: now(),
            order: 0,
            by: Some(settings.requester.clone()),
            policy: settings.policy.digest().map(str::to_owned),
        };
        Self {
            folder: folder.clone(),
            audit: Audit::new(header.clone(), secrets, settings.system_root.clone()),
            lines: Mutex::new(Lines::new(
                folder.clone(),
                header,
                retention,
                settings.sponsors_journal.clone(),
            )),
            kept: Mutex::new(Kept::new(folder.clone(), jid.clone(), retention)),
            brief: Mutex::default(),
            jid,
            retention,
            spans: Mutex::default(),
            has_changed_files: AtomicBool::new(false),
            has_made_room: AtomicBool::new(false),
            touched: Mutex::default(),
            changes: AtomicU64::new(0),
            used: Mutex::default(),
            rehearsal: settings.rehearsal.clone(),
        }
    }

    /// Remembers a request. It is written down only if the job has a journal when it ends.
    pub fn used(&self, grant: &Grant, request: &Request<'_>) {
        self.remember(grant, request, None);
    }

    /// The same, with what a key was used for.
    pub fn remember(&self, grant: &Grant, request: &Request<'_>, signed: Option<Signed>) {
        if grant.is_private_matter(request) {
            return;
        }
        // What a module asks for, the modules that called it must be allowed too.
        let modules = grant.third_parties().map(Some);
        let (used, bytes) = &mut *self.used.lock();
        for module in modules.chain([None]) {
            let object = request.object.to_string();
            let size = object.len() + size_of::<Use>();
            let capability = request.capability;
            if *bytes < MAX_USED
                && used.insert(Use {
                    module: module.map(|it| (it.name.clone(), it.digest.clone())),
                    is_library: module.is_some_and(|it| it.origin.is_library()),
                    capability,
                    object,
                    verb: request.verb,
                    signed: signed.clone(),
                })
            {
                *bytes += size;
            }
        }
    }

    /// The capability and object of each request so far.
    pub fn requests(&self) -> Vec<(saltern_policy::Capability, String)> {
        let used = self.used.lock();
        let request = |item: &Use| (item.capability, item.object.clone());
        used.0.iter().map(request).collect()
    }

    /// Records that a change is about to be made in the states `lineage`, and returns its number. The old
    /// bytes that it keeps are durable by then. With `may_wait`, the record waits in memory if the disk has
    /// no room. An atomic run's never does, and it fails unless the change can be undone.
    pub fn begin(
        &self,
        action: Action,
        lineage: &[u64],
        steps: &mut [Step],
        may_wait: bool,
    ) -> Result<u64> {
        let is_vital = !action.condition && self.is_vital(lineage, !steps.is_empty())?;
        let may_wait = may_wait && !is_vital;
        let paths = steps.iter().flat_map(Step::paths);
        self.touched
            .lock()
            .extend(paths.filter_map(|path| Some(path_from_text(path).parent()?.to_owned())));
        let mut must_sync = is_vital;
        for step in &mut *steps {
            if let Step::Set {
                before: Some(node),
                after,
                ..
            } = step
                && let Some(old) = node.old.take()
            {
                // Leaving a file empty, or only a newline, makes room as removing it does.
                let is_emptied = after
                    .as_ref()
                    .is_none_or(|after| matches!(after.size, Some(0 | 1)));
                let at = self.stow(&old, is_emptied && !node.gives_way, is_vital)?;
                (node.kept_at, node.held_at, node.unkept) = (at.kept_at, at.held_at, at.unkept);
                if at.sha256.is_some() {
                    (node.sha256, node.size) = (at.sha256, Some(old.size()));
                }
                must_sync |= node.kept_at.is_some() && old.size() > 0;
            }
            if is_vital {
                self.spans.lock().admit(step, self.next_change())?;
            }
        }
        self.has_changed_files.fetch_or(!steps.is_empty(), Relaxed);
        let number = self.changes.fetch_add(1, Relaxed);
        let event = Event::Begin {
            number,
            action,
            lineage: lineage.to_vec(),
            steps: steps.to_vec(),
        };
        self.write(&event, may_wait)?;
        match must_sync.then(|| self.lines.lock().sync()) {
            Some(Err(error)) if !(may_wait && lacks_room(&error)) => Err(self.failure(error)),
            _ => Ok(number),
        }
    }

    /// Saves `old`, or says why not. With `frees`, it goes to make room. With `is_vital`, what is only not
    /// meant to last is held for the atomic run.
    pub(super) fn stow(&self, old: &Old, frees: bool, is_vital: bool) -> Result<Stowed> {
        let mut at = Stowed::default();
        let mut kept = self.kept.lock();
        let saved = if old.size() == 0 {
            Ok((0, Content::from_bytes([]).hash_for_host(Algorithm::Sha256)?))
        } else {
            // The file of lines comes first: its lock keeps the bytes from being pruned.
            let disk = self.lines.lock().file().and_then(Disk::of);
            if let Ok(disk) = disk {
                at.unkept = kept.admit(old, frees, disk)?;
            }
            match at.unkept {
                None => disk.and_then(|_| kept.save(old)),
                Some(Unkept::Key | Unkept::Removed) if is_vital => self.hold(old),
                Some(_) => return Ok(at),
            }
        };
        match saved {
            Ok((start, sha256)) => {
                at.sha256 = Some(sha256);
                match at.unkept {
                    None => at.kept_at = Some(start),
                    Some(_) => at.held_at = Some(start),
                }
            }
            Err(error) if lacks_room(&error) => at.unkept = Some(Unkept::Room),
            Err(error) => return Err(self.failure(error)),
        }
        Ok(at)
    }

    /// The number that the next change gets.
    pub(super) fn next_change(&self) -> u64 {
        self.changes.load(Relaxed)
    }

    pub(super) fn has_changed_files(&self) -> bool {
        self.has_changed_files.load(Relaxed)
    }

    /// The job's record as it stands, if it has one on disk.
    pub(super) fn so_far(&self) -> Result<Option<Job>> {
        let lines = self.lines.lock();
        let read = |waiting: Vec<u8>| read_with(&self.folder, &self.jid, &waiting);
        lines.waiting().map(read).transpose()
    }

    /// Records what has happened, as soon as there is room.
    pub fn append(&self, event: &Event) -> Result<()> {
        self.write(event, true)
    }

    /// Records it now, so that it outlasts a power cut.
    pub(super) fn write_durably(&self, event: &Event) -> Result<()> {
        self.write(event, false)?;
        self.lines.lock().sync().map_err(|it| self.failure(it))
    }

    /// Makes the names of the files that the job has changed outlast a power cut.
    pub(super) fn sync_touched(&self) {
        for folder in self.touched.lock().drain() {
            sync_folder(&folder);
        }
    }

    pub(super) fn write(&self, event: &Event, may_wait: bool) -> Result<()> {
        self.announce();
        let room = offstage(self.rehearsal.as_ref(), || {
            let is_ending = matches!(event, Event::Finished { .. });
            if let Some(arguments) = self.audit.arguments_due(is_ending) {
                self.write_line(&arguments, true)?;
            }
            (self.brief.lock()).write(event, |event| self.write_line(event, may_wait))?;
            Result::<_>::Ok(self.lines.lock().room().filter(|_| !is_ending))
        })??;
        if room == Some(0) {
            self.run_out_of_room();
        }
        Ok(())
    }

    fn upkeep(&self) -> Upkeep<'_> {
        Upkeep {
            folder: &self.folder,
            retention: self.retention,
            is_tenants: self.is_tenants(),
            current: &self.jid,
        }
    }

    fn write_line(&self, event: &Event, may_wait: bool) -> Result<()> {
        let mut lines = self.lines.lock();
        match lines.append(event, false) {
            Err(error) if lacks_room(&error) => {
                if !self.has_made_room.swap(true, Relaxed) {
                    self.upkeep().prune_now();
                }
                lines.append(event, may_wait)
            }
            written => written,
        }
        .map_err(|error| self.failure(error))
    }

    /// Ends the job's record, if it has one, and prunes the journal.
    pub fn finish(&self, secrets: &Secrets) -> Result<()> {
        if !self.lines.lock().is_begun() {
            self.log_end();
            self.upkeep().prune();
            return Ok(());
        }
        let mask = |item: Use| Use {
            object: secrets.mask_record(&item.object),
            ..item
        };
        let (mut used, bytes) = std::mem::take(&mut *self.used.lock());
        // They serve only to learn a policy, which is no reason to pass a tenant's limit.
        if (self.lines.lock().room()).is_some_and(|room| bytes as u64 > room) {
            used.clear();
        }
        let mut used: Vec<_> = used.into_iter().map(mask).collect();
        used.sort();
        self.sync_touched();
        let ended = self.append(&Event::Finished { time: now(), used });
        sync_folder(self.folder.path());
        let closed = match self.lines.lock().close() {
            Err(error) if !lacks_room(&error) => Err(self.failure(error)),
            _ => Ok(()),
        };
        self.log_unrecorded();
        self.log_end();
        self.upkeep().prune();
        ended.and(closed)
    }

    fn log_unrecorded(&self) {
        let lines = self.lines.lock();
        let (mut changes, count) = lines.unrecorded();
        if count == 0 {
            return;
        }
        changes.truncate(MAX_LOGGED);
        let more = match count - changes.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        tracing::warn!(
            "The disk of {} is full or read-only, so the journal lacks this of job {}: {}{more}",
            self.folder.path().display(),
            self.jid,
            changes.join("; ")
        );
    }

    pub(super) fn failure(&self, error: io::Error) -> Error {
        let hint = match lacks_room(&error) {
            true => {
                ". Signatures, and the changes of tenants and third-party modules, are never made without \
                 a record: free some room there, or run `saltern journal purge`"
            }
            false => "",
        };
        let error = Error::io("write the journal in", self.folder.path().display(), error);
        Error::failed(format!("{error}{hint}"))
    }
}
