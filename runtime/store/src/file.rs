//! A name in one of Saltern's folders.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, Metadata, OpenOptions, OpenOptionsExt};

use crate::{Draft, Folder, optional};

/// A file that cannot lie outside its [`Folder`]. It need not exist.
#[derive(Clone, Debug)]
pub struct OwnFile {
    folder: Folder,
    name: PathBuf,
}

impl OwnFile {
    pub(crate) fn new(folder: Folder, name: PathBuf) -> Self {
        Self { folder, name }
    }

    /// Where it is, for messages and for other programs.
    pub fn path(&self) -> PathBuf {
        self.folder.path().join(&self.name)
    }

    /// What is there.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.folder.open()?.metadata(&self.name)
    }

    /// How long ago what is there was last changed.
    pub fn age(&self) -> Option<Duration> {
        let modified = self.metadata().ok()?.modified().ok()?;
        modified.into_std().elapsed().ok()
    }

    /// Whether there is a regular file.
    pub fn exists(&self) -> bool {
        self.metadata().is_ok_and(|found| found.is_file())
    }

    /// Opens it for reading.
    pub fn open(&self) -> io::Result<File> {
        Ok(self.folder.open()?.open(&self.name)?.into_std())
    }

    /// Its bytes, if there is such a file.
    pub fn read(&self) -> io::Result<Option<Vec<u8>>> {
        optional(self.folder.open().and_then(|dir| dir.read(&self.name)))
    }

    /// Opens a private file that is locked or changed in place, and makes it if need be.
    pub fn open_in_place(&self) -> io::Result<File> {
        self.open_private(OpenOptions::new().read(true).write(true).create(true))
    }

    /// Makes a private file that is only ever added to. It fails if there is one.
    pub fn start_log(&self) -> io::Result<File> {
        self.open_private(OpenOptions::new().append(true).create_new(true))
    }

    /// Begins new contents for it.
    pub fn draft(&self) -> io::Result<Draft> {
        Draft::new(self.make_parent()?, self.last_name()?, self.path())
    }

    /// Makes or replaces it, wholly or not at all, and so that it outlasts a power cut.
    pub fn write(&self, bytes: &[u8], mode: u32) -> io::Result<()> {
        self.filled(bytes, mode)?.durable().publish()
    }

    /// The same, but it fails with `AlreadyExists` if there is such a file.
    pub fn create(&self, bytes: &[u8], mode: u32) -> io::Result<()> {
        self.filled(bytes, mode)?.durable().only_if_new().publish()
    }

    /// Removes it, and says whether there was one.
    pub fn remove(&self) -> io::Result<bool> {
        let removed = self
            .folder
            .open()
            .and_then(|dir| dir.remove_file(&self.name));
        Ok(optional(removed)?.is_some())
    }

    /// Removes a folder that has its name, and a file that has the name of a folder above it. What cannot
    /// be removed shows in the error of the write that follows.
    pub fn clear_the_way(&self) {
        let Ok(dir) = self.folder.open() else { return };
        if dir.is_dir(&self.name) && self.last_name().is_ok() {
            let _ = dir.remove_dir_all(&self.name);
        }
        for above in self.name.ancestors().skip(1).filter(|it| dir.is_file(it)) {
            let _ = dir.remove_file(above);
        }
    }

    /// Opens the folder that holds it, which is made if need be.
    fn make_parent(&self) -> io::Result<Arc<Dir>> {
        let dir = self.folder.make()?;
        let Some(parent) = self.name.parent().filter(|it| *it != Path::new("")) else {
            return Ok(dir);
        };
        if let Some(found) = optional(dir.open_dir(parent))? {
            return Ok(found.into());
        }
        dir.create_dir_with(
            parent,
            DirBuilder::new().recursive(true).mode(self.folder.mode),
        )?;
        dir.open_dir(parent).map(Arc::new)
    }

    fn last_name(&self) -> io::Result<&OsStr> {
        let nameless =
            || io::Error::new(io::ErrorKind::InvalidInput, "it is not the name of a file");
        self.name.file_name().ok_or_else(nameless)
    }

    fn open_private(&self, options: &mut OpenOptions) -> io::Result<File> {
        let file = self
            .make_parent()?
            .open_with(self.last_name()?, options.mode(0o600));
        Ok(file?.into_std())
    }

    fn filled(&self, bytes: &[u8], mode: u32) -> io::Result<Draft> {
        let mut draft = self.draft()?;
        draft.file.write_all(bytes)?;
        draft
            .file
            .set_permissions(PermissionsExt::from_mode(mode))?;
        Ok(draft)
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "a test sets its scene by path")]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_name_or_link_leads_out_of_the_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let (top, outside) = (Folder::ambient(scratch.path()), scratch.path().join("keys"));
        top.file("keys/private").write(b"key", 0o600).unwrap();
        let cache = top.part("cache");
        cache.make().unwrap();
        symlink(&outside, cache.path().join("absolute")).unwrap();
        symlink("../keys", cache.path().join("relative")).unwrap();
        for folder in [
            Path::new("../keys"),
            Path::new("absolute"),
            Path::new("relative"),
            &outside,
        ] {
            let file = cache.file(folder.join("private"));
            assert!(file.read().is_err() && file.remove().is_err(), "{folder:?}");
            assert!(file.write(b"", 0o600).is_err() && file.open_in_place().is_err());
            file.clear_the_way();
            cache.file(folder).clear_the_way();
        }
        assert_eq!(fs::read(outside.join("private")).unwrap(), b"key");
        // The operator's own links are followed.
        assert!(cache.part("absolute").file("private").exists());
    }

    #[test]
    fn a_file_is_old_or_new_and_nothing_else_is_left() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::ambient(scratch.path());
        let file = folder.file("a");
        file.create(b"old", 0o600).unwrap();
        let refused = file.create(b"other", 0o600).unwrap_err();
        assert_eq!(refused.kind(), io::ErrorKind::AlreadyExists);
        file.draft().unwrap().file.write_all(b"dropped").unwrap();
        assert_eq!(file.read().unwrap().unwrap(), b"old");
        file.write(b"new", 0o644).unwrap();
        assert_eq!(file.read().unwrap().unwrap(), b"new");
        assert_eq!(
            fs::metadata(file.path()).unwrap().permissions().mode() & 0o777,
            0o644
        );
        assert_eq!(folder.names(), ["a"]);
    }

    #[test]
    fn a_file_and_a_folder_can_trade_places() {
        let scratch = tempfile::tempdir().unwrap();
        for name in ["a", "a/b/c", "a/b", "a"] {
            let file = Folder::ambient(scratch.path()).file(name);
            file.clear_the_way();
            file.write(name.as_bytes(), 0o600).unwrap();
            assert_eq!(file.read().unwrap().unwrap(), name.as_bytes());
        }
    }
}
