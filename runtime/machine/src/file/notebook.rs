//! Folders of notes that outlive their writer only if it is killed.
//!
//! Whoever keeps one locks it while it lives, and removes it when it ends. So a folder that is not
//! locked is a dead job's.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::make_host_folder;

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
    pub fn open(shelf: &Path) -> io::Result<Self> {
        make_host_folder(shelf)?;
        // Until the new folder is locked, it would pass for a dead job's.
        let turn = File::open(shelf)?;
        turn.lock_shared()?;
        let folder = TempDir::with_prefix_in("job-", shelf)?;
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
    pub fn abandoned(shelf: &Path) -> io::Result<Vec<(PathBuf, File)>> {
        let turn = match File::open(shelf) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            turn => turn?,
        };
        turn.lock()?;
        let claim = |entry: fs::DirEntry| {
            let lock = File::open(entry.path()).ok()?;
            lock.try_lock().is_ok().then(|| (entry.path(), lock))
        };
        let found = fs::read_dir(shelf)?.flatten().filter_map(claim).collect();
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
