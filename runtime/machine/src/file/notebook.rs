//! Folders of notes that outlive their writer only if it is killed.
//!
//! Whoever keeps one locks it while it lives, and removes it when it ends. So a folder that is not
//! locked is a dead job's.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use saltern_store::Folder;
use tempfile::TempDir;

/// The file of notes in each folder.
pub(super) const NOTES: &str = "notes.jsonl";

#[derive(Debug)]
pub(super) struct Notebook {
    pub folder: TempDir,
    pub notes: File,
    _lock: File,
}

impl Notebook {
    /// A new one in `shelf`.
    pub fn open(shelf: &Folder) -> io::Result<Self> {
        shelf.make()?;
        // Until the new folder is locked, it would pass for a dead job's.
        let turn = shelf.handle()?;
        turn.lock_shared()?;
        let folder = TempDir::with_prefix_in("job-", shelf.path())?;
        let lock = File::open(&folder)?;
        lock.lock()?;
        turn.unlock()?;
        Ok(Self {
            notes: File::create_new(folder.path().join(NOTES))?,
            folder,
            _lock: lock,
        })
    }

    /// Makes it outlast a power cut.
    pub fn sync_name(&self) -> io::Result<()> {
        let mut folders = self.folder.path().ancestors().take(2);
        folders.try_for_each(|folder| File::open(folder)?.sync_all())
    }

    /// The folders in `shelf` of the jobs that were killed, each with its lock.
    pub fn abandoned(shelf: &Folder) -> io::Result<Vec<(PathBuf, File)>> {
        let turn = match shelf.handle() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            turn => turn?,
        };
        turn.lock()?;
        let claim = |name: String| {
            let folder = shelf.file(name);
            let lock = folder.open().ok()?;
            lock.try_lock().is_ok().then(|| (folder.path(), lock))
        };
        let found = shelf.names().into_iter().filter_map(claim).collect();
        turn.unlock().map(|()| found)
    }

    /// The notes in `folder`, of which a job that was killed early has none.
    pub fn read(folder: &Path) -> io::Result<Vec<u8>> {
        match fs::read(folder.join(NOTES)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            notes => notes,
        }
    }
}
