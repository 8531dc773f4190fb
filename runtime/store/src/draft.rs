//! Writing a whole file.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::ErrorKind::{InvalidInput, PermissionDenied};
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};

/// The next contents of a file. They have no name until they are published, so a draft that is dropped,
/// or whose process is killed, leaves nothing behind.
#[derive(Debug)]
pub struct Draft {
    /// What to write to. It is private at first.
    pub file: File,
    dir: Arc<Dir>,
    name: OsString,
    path: PathBuf,
    is_durable: bool,
    replaces: bool,
}

impl Draft {
    pub(crate) fn new(dir: Arc<Dir>, name: &OsStr, path: PathBuf) -> io::Result<Self> {
        Ok(Self {
            file: Self::unnamed_in(&dir)?,
            dir,
            name: name.to_owned(),
            path,
            is_durable: false,
            replaces: true,
        })
    }

    /// A private file in `dir` that has no name.
    pub fn unnamed_in(dir: &Dir) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let unnamed = rustix::fs::openat(dir, ".", flags, Mode::from_raw_mode(0o600));
        // Not every file system has such files.
        unnamed.map(File::from).or_else(|_| {
            let name = staged_name();
            let file = create(dir, &name)?;
            dir.remove_file(&name).map(|()| file)
        })
    }

    /// Has its bytes and its name synced as it is published.
    #[must_use]
    pub fn durable(self) -> Self {
        Self {
            is_durable: true,
            ..self
        }
    }

    pub(crate) fn only_if_new(self) -> Self {
        Self {
            replaces: false,
            ..self
        }
    }

    /// Gives it its name, in place of any file there.
    pub fn publish(self) -> io::Result<()> {
        self.publish_noting(|_| {})
    }

    /// The same. If it must go by a temporary name for a moment, `note` is first told that.
    pub fn publish_noting(mut self, note: impl FnOnce(&Path)) -> io::Result<()> {
        if self.is_durable {
            self.file.sync_all()?;
        }
        if self.link(&self.name).is_err() {
            let staged = staged_name();
            note(&self.path.with_file_name(&staged));
            let published = self.stage(&staged).and_then(|()| self.rename(&staged));
            published.inspect_err(|_| _ = self.dir.remove_file(&staged))?;
        }
        match self.is_durable.then(|| self.dir.open(".")?.sync_all()) {
            // Some file systems cannot sync a folder, and nor can a user who may not read it.
            Some(Err(error)) if !matches!(error.kind(), InvalidInput | PermissionDenied) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// Names the file. That takes /proc, and a file that never had a name.
    fn link(&self, name: &OsStr) -> rustix::io::Result<()> {
        let unnamed = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        rustix::fs::linkat(CWD, unnamed, &*self.dir, name, AtFlags::SYMLINK_FOLLOW)
    }

    fn stage(&mut self, staged: &OsStr) -> io::Result<()> {
        if self.link(staged).is_ok() {
            return Ok(());
        }
        let (mut copy, found) = (create(&self.dir, staged)?, self.file.metadata()?);
        self.file.rewind()?;
        io::copy(&mut self.file, &mut copy)?;
        copy.set_permissions(found.permissions())?;
        copy.set_modified(found.modified()?)?;
        copy.sync_all()
    }

    fn rename(&self, staged: &OsStr) -> io::Result<()> {
        let (dir, name) = (&*self.dir, &*self.name);
        if self.replaces {
            return dir.rename(staged, dir, name);
        }
        // NFS has only the second way, and FAT only the first.
        rustix::fs::renameat_with(dir, staged, dir, name, RenameFlags::NOREPLACE).or_else(|_| {
            dir.hard_link(staged, dir, name)
                .and_then(|()| dir.remove_file(staged))
        })
    }
}

/// A name that no living writer shares.
fn staged_name() -> OsString {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let time = std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_nanos();
    format!(
        ".saltern-staged-{}-{}-{time:x}",
        std::process::id(),
        NEXT.fetch_add(1, Relaxed)
    )
    .into()
}

fn create(dir: &Dir, name: &OsStr) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create_new(true).mode(0o600);
    Ok(dir.open_with(name, &options)?.into_std())
}
