//! Appending to the journal of the running job.

use std::collections::HashSet;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use saltern_policy::{Module, Origin, Request};

use super::format::{Action, Event, FORMAT, Header, Use, now};
use crate::{Error, Result, Secrets, Settings};

/// The most denials that one job records, so that a module in a loop cannot fill the disk.
const MAX_DENIALS: u64 = 10_000;

/// The most bytes of distinct requests that one job remembers.
const MAX_USED: usize = 16 << 20;

#[derive(Debug)]
pub(crate) struct Journal {
    folder: PathBuf,
    header: Header,
    file: Mutex<Option<File>>,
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
            file: Mutex::default(),
            changes: AtomicU64::new(0),
            denials: AtomicU64::new(0),
            used: Mutex::default(),
        }
    }

    /// Remembers a request. It is written down only if the job has a journal when it ends.
    pub fn used(&self, module: Option<&Arc<Module>>, request: &Request<'_>) {
        let module = module.filter(|module| module.origin != Origin::BuiltIn);
        let module = module.map(|module| (module.name.clone(), module.digest.clone()));
        let object = request.object.to_string();
        let size = object.len() + size_of::<Use>();
        let (used, bytes) = &mut *self.used.lock();
        if *bytes < MAX_USED
            && used.insert(Use {
                module,
                capability: request.capability,
                object,
            })
        {
            *bytes += size;
        }
    }

    /// Records that a change is about to be made, and returns its number.
    pub fn begin(&self, action: Action) -> Result<u64> {
        let number = self.changes.fetch_add(1, Relaxed);
        self.append(&Event::Begin { number, action })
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
                None => slot.insert(self.create()?),
            };
            file.write_all(&line(event)?)
        };
        write().map_err(|error| self.failure(error))
    }

    pub fn finish(&self, secrets: &Secrets) -> Result<()> {
        if self.file.lock().is_none() {
            return Ok(());
        }
        let mask = |item: Use| Use {
            object: secrets.mask(&item.object).into_owned(),
            ..item
        };
        let mut used: Vec<_> = self.used.lock().0.drain().map(mask).collect();
        used.sort();
        self.append(&Event::Finished { time: now(), used })?;
        self.file
            .lock()
            .iter()
            .try_for_each(File::sync_data)
            .map_err(|error| self.failure(error))
    }

    fn create(&self) -> io::Result<File> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;
        let path = self.folder.join(format!("{}.jsonl", self.header.jid));
        let mut file = OpenOptions::new()
            .append(true)
            .create_new(true)
            .mode(0o600)
            .open(path)?;
        file.write_all(&line(&self.header)?)?;
        Ok(file)
    }

    fn failure(&self, error: io::Error) -> Error {
        Error::failed(Error::io("write the journal in", self.folder.display(), error).to_string())
    }
}

fn line(value: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
