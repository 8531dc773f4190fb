//! A file server as one job saw it, for later jobs that must not see what has changed since.
//!
//! The index is a map from `file:ENVIRONMENT:PATH` to `[digest, mode, place]`, or to nothing for a file
//! that was not there, and from `list:ENVIRONMENT:FOLDER` to its entries. A copy is named by its digest.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_machine::file::{path_from_text, path_to_text};
use saltern_machine::{Algorithm, Call, Content, Error, Result};
use saltern_sandbox::{SourceEntry, SourceKind};
use saltern_store::Folder;
use saltern_value::{Dict, Value, dict, list};

use crate::{FileName, FileServer, Served, cache, listed_files};

/// Of a larger file, only the digest is kept.
const MAX_COPY: u64 = 64 << 20;

const ENVIRONMENTS: &str = "environments";

/// A file server, and the folder for the copies of its files.
pub struct Archive {
    /// The server as it is now.
    pub live: Arc<dyn FileServer>,
    /// The folder.
    pub copies: Folder,
    /// The job's author.
    pub call: Call,
}

impl Archive {
    /// A file's contents and digest. The file is left at its start.
    fn read(&self, mut file: &File, path: &Path) -> Result<(Content, String)> {
        let cannot = |error| Error::io("read", path.display(), error);
        let content = Content::host_open(file.try_clone().map_err(cannot)?, path)?;
        let digest = content.hash(&self.call, Algorithm::Sha256)?;
        file.rewind().map_err(cannot)?;
        Ok((content, digest))
    }

    /// Keeps a copy, if it is small enough and there is room, and gives its entry in the index.
    fn keep(&self, served: &Served) -> Result<Value> {
        let (content, digest) = self.read(&served.file, &served.path)?;
        let copy = self.copies.file(&digest);
        let is_there = (copy.metadata()).is_ok_and(|found| found.len() == content.size());
        if !is_there && content.size() <= MAX_COPY {
            let cannot = |error| cache::cannot("write", &copy, error);
            let fill = |file: &mut File| content.copy_to(file).map_err(cannot);
            if let Err(error) = cache::store(self.call.machine(), &copy, fill) {
                tracing::warn!("{error}");
            }
        }
        Ok(list![digest, served.mode, path_to_text(&served.path)].into())
    }

    /// The file that had `digest`: its copy, or else the server's if that has not changed.
    fn find(&self, saltenv: &str, path: &str, digest: &str) -> Result<File> {
        let fits = |file: &File, path: &Path| self.read(file, path).is_ok_and(|it| it.1 == digest);
        let copy = self.copies.file(digest);
        if let Some(file) = copy.open().ok().filter(|file| fits(file, &copy.path())) {
            return Ok(file);
        }
        match self.live.open(saltenv, path)? {
            Some(served) if fits(&served.file, &served.path) => Ok(served.file),
            _ => Err(Error::failed(format!(
                "salt://{path} has changed since the last highstate, which kept no copy of it. Run a highstate"
            ))),
        }
    }
}

/// Serves the live files, and from [`Self::begin`] on keeps what it serves.
pub struct Keeper {
    archive: Archive,
    index: Mutex<Option<Dict>>,
}

impl Keeper {
    /// One that keeps nothing yet.
    pub fn new(archive: Archive) -> Self {
        let index = Mutex::default();
        Self { archive, index }
    }

    /// Starts an index.
    pub fn begin(&self) {
        *self.index.lock() = Some(dict! { ENVIRONMENTS => self.environments() });
    }

    /// Ends the index, and gives it for [`Kept`].
    pub fn end(&self) -> Dict {
        self.index.lock().take().unwrap_or_default()
    }

    /// Removes the copies that `index` does not name.
    pub fn prune(&self, index: &Dict) -> io::Result<()> {
        let digest = |entry: Value| Some(entry.items()?.first()?.as_str()?.to_owned());
        let named: HashSet<_> = index.values().filter_map(digest).collect();
        let copies = &self.archive.copies;
        let mut strays = copies.names().into_iter().filter(|it| !named.contains(it));
        strays.try_for_each(|name| copies.file(name).remove().map(drop))
    }

    fn note(&self, key: String, entry: impl FnOnce() -> Result<Value>) -> Result<()> {
        let index = self.index.lock().clone();
        if let Some(index) = index.filter(|index| !index.contains(key.as_str())) {
            index.insert(key, entry()?);
        }
        Ok(())
    }
}

impl FileServer for Keeper {
    fn environments(&self) -> Vec<String> {
        self.archive.live.environments()
    }

    fn open(&self, saltenv: &str, path: &str) -> Result<Option<Served>> {
        let served = self.archive.live.open(saltenv, path)?;
        self.note(key("file", saltenv, path), || match &served {
            Some(served) => self.archive.keep(served),
            None => Ok(Value::None),
        })?;
        Ok(served)
    }

    fn list(&self, saltenv: &str, folder: &str) -> Result<Vec<SourceEntry>> {
        let entries = self.archive.live.list(saltenv, folder)?;
        let write = |SourceEntry { path, kind }: &SourceEntry| match kind {
            SourceKind::File(mode) => list![path, *mode],
            SourceKind::Symlink(target) => list![path, target],
            SourceKind::Directory => list![path, Value::None],
        };
        let all = || Ok(entries.iter().map(write).collect());
        self.note(key("list", saltenv, folder), all)?;
        Ok(entries)
    }

    fn modules(&self, saltenv: &str, folders: &[String]) -> Result<Vec<Vec<String>>> {
        let is_keeping = self.index.lock().is_some();
        match is_keeping {
            true => listed_files(self, saltenv, folders),
            false => self.archive.live.modules(saltenv, folders),
        }
    }

    fn expect(&self, candidates: &mut dyn Iterator<Item = Vec<FileName>>) {
        self.archive.live.expect(candidates);
    }

    fn relative(&self, saltenv: &str, absolute: &Path) -> Option<String> {
        self.archive.live.relative(saltenv, absolute)
    }
}

/// Serves what a [`Keeper`] has, and nothing else.
pub struct Kept {
    /// Where the files are.
    pub archive: Archive,
    /// What [`Keeper::end`] gave.
    pub index: Dict,
}

impl Kept {
    fn entry(&self, kind: &str, saltenv: &str, path: &str) -> Result<Vec<Value>> {
        let entry = self.index.get(key(kind, saltenv, path).as_str());
        let entry = entry.ok_or_else(|| {
            Error::failed(format!(
                "The last highstate did not use salt://{path}, and so did not keep it. Run a highstate"
            ))
        })?;
        Ok(entry.items().unwrap_or_default())
    }
}

impl FileServer for Kept {
    fn environments(&self) -> Vec<String> {
        let names = self.index.get(ENVIRONMENTS).and_then(|it| it.items());
        names.iter().flatten().map(Value::to_string).collect()
    }

    fn open(&self, saltenv: &str, path: &str) -> Result<Option<Served>> {
        let [digest, Value::Int(mode), place] = &self.entry("file", saltenv, path)?[..] else {
            return Ok(None);
        };
        Ok(Some(Served {
            file: self.archive.find(saltenv, path, &digest.to_str())?,
            path: path_from_text(&place.to_str()),
            mode: *mode as u32,
        }))
    }

    fn list(&self, saltenv: &str, folder: &str) -> Result<Vec<SourceEntry>> {
        let read = |entry: Value| {
            let [path, kind] = <[Value; 2]>::try_from(entry.items()?).ok()?;
            let kind = match kind {
                Value::Int(mode) => SourceKind::File(mode as u32),
                Value::None => SourceKind::Directory,
                target => SourceKind::Symlink(target.to_string()),
            };
            let path = path.to_string();
            Some(SourceEntry { path, kind })
        };
        let entries = self.entry("list", saltenv, folder)?;
        Ok(entries.into_iter().filter_map(read).collect())
    }

    fn relative(&self, saltenv: &str, absolute: &Path) -> Option<String> {
        self.archive.live.relative(saltenv, absolute)
    }
}

fn key(kind: &str, saltenv: &str, path: &str) -> String {
    let parts: Vec<_> = path.split('/').filter(|it| !it.is_empty()).collect();
    format!("{kind}:{saltenv}:{}", parts.join("/"))
}
