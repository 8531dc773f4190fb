//! Where a path becomes a handle.

#![expect(
    clippy::disallowed_methods,
    reason = "this is where Saltern's folders are opened by path"
)]

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, MetadataExt};

use crate::OwnFile;

/// One of Saltern's folders. It need not exist until something is written in it.
///
/// It is opened anew for each use, since an operator may clear a cache while the daemon runs.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    /// That of the folders that are made for it.
    pub(crate) mode: u32,
    pinned: Option<Arc<Dir>>,
}

impl Folder {
    /// The folder at `path`, which the operator has chosen. What is made for it, no other user can enter.
    pub fn ambient(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            mode: 0o700,
            pinned: None,
        }
    }

    /// The same, for what anybody may read.
    #[must_use]
    pub fn public(self) -> Self {
        Self {
            mode: 0o755,
            ..self
        }
    }

    /// A folder below it that the code or the operator names. It may be a link to another disk.
    #[must_use]
    pub fn part(&self, name: impl AsRef<Path>) -> Self {
        Self {
            path: self.path.join(name),
            mode: self.mode,
            pinned: None,
        }
    }

    /// The file with this relative name, which may come from anywhere.
    pub fn file(&self, name: impl Into<PathBuf>) -> OwnFile {
        OwnFile::new(self.clone(), name.into())
    }

    /// Where it is, for messages and for other programs.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Opens it.
    pub fn open(&self) -> io::Result<Arc<Dir>> {
        match &self.pinned {
            Some(dir) => Ok(dir.clone()),
            None => Dir::open_ambient_dir(&self.path, ambient_authority()).map(Arc::new),
        }
    }

    /// Opens it, after making it and the folders above it if need be.
    pub fn make(&self) -> io::Result<Arc<Dir>> {
        self.open().or_else(|_| {
            DirBuilder::new()
                .recursive(true)
                .mode(self.mode)
                .create(&self.path)?;
            self.open()
        })
    }

    /// Makes it if need be, and holds on to it, unless it is a link or another user can enter it. So what
    /// is later read from it comes from the very folder that was checked.
    pub fn pin_private(&self) -> io::Result<Option<Self>> {
        let dir = self.make()?;
        let found = dir.dir_metadata()?;
        let is_private =
            found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0;
        let pinned = Some(dir);
        Ok((is_private && !self.path.is_symlink()).then(|| Self {
            pinned,
            ..self.clone()
        }))
    }

    /// A descriptor that can be locked, synced or asked about its disk.
    pub fn handle(&self) -> io::Result<File> {
        Ok(self.open()?.open(".")?.into_std())
    }

    /// The names in it that are text, sorted. One that cannot be read has none.
    pub fn names(&self) -> Vec<String> {
        let entries = self.open().and_then(|dir| dir.entries());
        let names = entries.into_iter().flatten().flatten();
        let mut names = Vec::from_iter(names.filter_map(|it| it.file_name().into_string().ok()));
        names.sort();
        names
    }

    /// The bytes of a file that the operator may have replaced with a link to anywhere, such as a key.
    pub fn read_linked(&self, name: impl AsRef<Path>) -> io::Result<Option<Vec<u8>>> {
        crate::optional(std::fs::read(self.path.join(name)))
    }
}
