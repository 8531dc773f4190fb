//! Changes to the files beside the configuration, which can be taken back together.

use std::fs::File;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use saltern_store::{Folder, OwnFile};

use crate::error::{Error, Result};

/// Jobs that root does not run read these files too.
const MODE: u32 = 0o644;

/// Each file that has been touched, and what it held before.
#[derive(Default)]
pub struct Edits(Vec<(OwnFile, Option<Vec<u8>>)>);

impl Edits {
    /// Makes, replaces or removes a file. A reader sees the old bytes or the new.
    pub(super) fn set(&mut self, path: &Path, bytes: Option<&[u8]>) -> Result<()> {
        // A write may fail once the file has its name.
        self.0.push((at(path), read(path)));
        set(&at(path), bytes)
    }

    /// Writes a large file that is named for its digest. One of that name is not worth putting back.
    pub(super) fn add(
        &mut self,
        path: &Path,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        let file = at(path);
        if !file.exists() {
            self.0.push((file.clone(), None));
        }
        let write = || {
            let mut draft = file.draft()?;
            fill(&mut draft.file)?;
            draft
                .file
                .set_permissions(PermissionsExt::from_mode(MODE))?;
            draft.durable().publish()
        };
        write().map_err(|cause| cannot("write", &file, &cause))
    }

    /// Puts back what was there, the latest first.
    pub(super) fn take_back(self) -> Result<()> {
        let is_as_before = |file: &OwnFile, before: &Option<Vec<u8>>| match before {
            Some(_) => read(&file.path()) == *before,
            None => !file.exists(),
        };
        (self.0.iter().rev())
            .filter(|(file, before)| !is_as_before(file, before))
            .try_for_each(|(file, before)| set(file, before.as_deref()))
    }
}

/// A file's bytes, if it can be read.
pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    let folder = Folder::ambient(path.parent()?);
    folder.read_linked(path.file_name()?).ok()?
}

/// Removes a file, if there is one.
pub(super) fn remove(path: &Path) -> Result<()> {
    set(&at(path), None)
}

fn at(path: &Path) -> OwnFile {
    let folder = Folder::ambient(path.parent().unwrap_or(path)).public();
    folder.file(path.file_name().unwrap_or_default())
}

fn set(file: &OwnFile, bytes: Option<&[u8]>) -> Result<()> {
    match bytes {
        Some(bytes) => (file.write(bytes, MODE)).map_err(|cause| cannot("write", file, &cause)),
        None => (file.remove().map(drop)).map_err(|cause| cannot("remove", file, &cause)),
    }
}

fn cannot(action: &str, file: &OwnFile, cause: &io::Error) -> Error {
    let path = file.path();
    Error::Failed(format!("cannot {action} {}: {cause}", path.display()))
}
