//! Appending to the journal of the running job.

use std::collections::HashSet;
use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use saltern_policy::{Grant, Request, Retention, Signed, Use};

use super::Step;
use super::format::{Action, Event, FORMAT, Header, now};
use crate::file::{make_host_folder, path_from_text};
use crate::{Content, Error, Result, Secrets, Settings};

const DIRECTORY: i32 = rustix::fs::OFlags::DIRECTORY.bits() as i32;

/// The most denials that one job records, so that a module in a loop cannot fill the disk.
const MAX_DENIALS: u64 = 10_000;

/// The most bytes of distinct requests that one job remembers.
const MAX_USED: usize = 16 << 20;

#[derive(Debug)]
pub(crate) struct Journal {
    folder: PathBuf,
    header: Header,
    retention: Retention,
    file: Mutex<Option<File>>,
    /// The old contents, and their length so far.
    data: Mutex<(Option<File>, u64)>,
    /// The folders whose entries have changed, which are synced once, at the end.
    touched: Mutex<HashSet<PathBuf>>,
    changes: AtomicU64,
    denials: AtomicU64,
    used: Mutex<(HashSet<Use>, usize)>,
}

impl Journal {
    pub fn new(settings: &Settings) -> Self {
        let Settings {
            jid,
            function,
            tenant,
            ..
        } = settings.clone();
        Self {
            folder: settings.journal_dir.clone(),
            header: Header {
                format: FORMAT,
                jid,
                function,
                tenant,
                started: now(),
            },
            retention: settings.policy.retention(),
            file: Mutex::default(),
            data: Mutex::default(),
            touched: Mutex::default(),
            changes: AtomicU64::new(0),
            denials: AtomicU64::new(0),
            used: Mutex::default(),
        }
    }

    /// Remembers a request. It is written down only if the job has a journal when it ends.
    pub fn used(&self, grant: &Grant, request: &Request<'_>) {
        self.remember(grant, request, None);
    }

    /// The same, with what a key was used for.
    pub fn remember(&self, grant: &Grant, request: &Request<'_>, signed: Option<Signed>) {
        // What a module asks for, the modules that called it must be allowed too.
        let modules = grant
            .third_parties()
            .map(|module| Some((module.name.clone(), module.digest.clone())));
        let (used, bytes) = &mut *self.used.lock();
        for module in modules.chain([None]) {
            let object = request.object.to_string();
            let size = object.len() + size_of::<Use>();
            let capability = request.capability;
            if *bytes < MAX_USED
                && used.insert(Use {
                    module,
                    capability,
                    object,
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

    /// Records that a change is about to be made, and returns its number.
    pub fn begin(&self, action: Action, steps: &[Step]) -> Result<u64> {
        let paths = steps.iter().flat_map(Step::paths);
        self.touched
            .lock()
            .extend(paths.filter_map(|path| Some(path_from_text(path).parent()?.to_owned())));
        let number = self.changes.fetch_add(1, Relaxed);
        self.append(&Event::Begin {
            number,
            action,
            steps: steps.to_vec(),
        })
        .map(|()| number)
    }

    /// Records a denial. The denial stands even if that fails.
    pub fn denied(&self, action: Action, rule: &str, waived: bool) {
        if self.denials.fetch_add(1, Relaxed) < MAX_DENIALS
            && let Err(error) = self.append(&Event::Denied {
                action,
                rule: rule.to_owned(),
                waived,
            })
        {
            tracing::warn!("{error}");
        }
    }

    pub fn append(&self, event: &Event) -> Result<()> {
        let write = || {
            let mut slot = self.file.lock();
            let file = match &mut *slot {
                Some(file) => file,
                None => {
                    let mut file = self.create("jsonl")?;
                    // The lock keeps other jobs from pruning it. Where there are no locks, it goes without.
                    let _ = file.lock();
                    // Left behind, it would be in the way of the next attempt.
                    file.write_all(&line(&self.header)?).inspect_err(|_| {
                        let path = super::path(&self.folder, &self.header.jid, "jsonl");
                        let _ = path.and_then(std::fs::remove_file);
                    })?;
                    slot.insert(file)
                }
            };
            // On a full disk a line may be cut short. Ending it keeps the next one readable.
            file.write_all(&line(event)?)
                .inspect_err(|_| _ = file.write_all(b"\n"))
        };
        write().map_err(|error| self.failure(error))
    }

    /// Whether an old file of this size is kept for undo.
    pub fn has_room_for(&self, size: u64) -> bool {
        size <= self.retention.max_file
            && self.data.lock().1.saturating_add(size) <= self.retention.max_size
    }

    /// Saves a file's old bytes, and returns where they start.
    pub fn keep(&self, content: &Content) -> Result<u64> {
        let (slot, length) = &mut *self.data.lock();
        let mut write = || {
            let file = match &mut *slot {
                Some(file) => file,
                None => slot.insert(self.create("data")?),
            };
            let start = file.seek(SeekFrom::End(0))?;
            content
                .copy_to(file)
                .inspect_err(|_| _ = file.set_len(start))?;
            *length = start + content.size();
            Ok(start)
        };
        write().map_err(|error| self.failure(error))
    }

    pub fn finish(&self, secrets: &Secrets) -> Result<()> {
        if self.file.lock().is_none() {
            return Ok(());
        }
        for folder in self.touched.lock().drain().chain([self.folder.clone()]) {
            // It may be gone by now, or lie on a file system that has nothing to sync.
            let _ = OpenOptions::new()
                .read(true)
                .custom_flags(DIRECTORY)
                .open(folder)
                .and_then(|folder| folder.sync_all());
        }
        let mask = |item: Use| Use {
            object: secrets.mask_record(&item.object),
            ..item
        };
        let mut used: Vec<_> = self.used.lock().0.drain().map(mask).collect();
        used.sort();
        self.append(&Event::Finished { time: now(), used })?;
        let _ = self.file.lock().as_ref().map(File::unlock);
        if let Err(error) = super::reader::prune(&self.folder, self.retention, &self.header.jid) {
            tracing::warn!(
                "{}",
                Error::io("prune the journal in", self.folder.display(), error)
            );
        }
        let (data, file) = (self.data.lock(), self.file.lock());
        data.0
            .iter()
            .chain(&*file)
            .try_for_each(File::sync_data)
            .map_err(|error| self.failure(error))
    }

    fn create(&self, extension: &str) -> io::Result<File> {
        make_host_folder(&self.folder)?;
        let path = super::path(&self.folder, &self.header.jid, extension)?;
        OpenOptions::new()
            .append(true)
            .create_new(true)
            .mode(0o600)
            .open(path)
    }

    fn failure(&self, error: io::Error) -> Error {
        let hint = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                ". Nothing is changed without a record: free some room there, or move cachedir"
            }
            _ => "",
        };
        let error = Error::io("write the journal in", self.folder.display(), error);
        Error::failed(format!("{error}{hint}"))
    }
}

fn line(value: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
