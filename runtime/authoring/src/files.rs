//! Reading and writing whole files, with errors that name them.

use std::path::Path;

use anyhow::{Context, Result};
use saltern_store::{Folder, OwnFile};

/// A file's text, however it was saved.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let read = || anyhow::Ok(saltern_formats::text::decode(&std::fs::read(path)?)?.into_owned());
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The file at a path that the user has given. Missing folders above it will be public.
pub(crate) fn at(path: &Path) -> OwnFile {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    let folder = Folder::ambient(folder.unwrap_or(Path::new("."))).public();
    folder.file(path.file_name().unwrap_or_default())
}

/// Makes or replaces a public file, and its folders. A reader sees the old bytes or the new.
pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let written = at(path).write(bytes.as_ref(), 0o644);
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Removes a file, and says whether there was one.
pub(crate) fn remove(path: &Path) -> Result<bool> {
    (at(path).remove()).with_context(|| format!("cannot remove {}", path.display()))
}
