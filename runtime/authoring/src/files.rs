//! Reading and writing whole files, with errors that name them.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// A file's text, however it was saved.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let read = || anyhow::Ok(saltern_formats::text::decode(&fs::read(path)?)?.into_owned());
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Makes or replaces a public file, and its folders. A reader sees the old bytes or the new.
pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> io::Result<()> {
        Ok(stage(path, bytes.as_ref(), 0o644)?
            .persist(path)
            .map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A complete file under a hidden name beside `path`, ready to be renamed.
pub(crate) fn stage(path: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let folder = folder_of(path);
    DirBuilder::new()
        .recursive(true)
        .mode(0o755)
        .create(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file()
        .set_permissions(Permissions::from_mode(mode))?;
    file.as_file().sync_data()?;
    Ok(file)
}

/// Makes the name of `path` outlast a power cut.
pub(crate) fn sync_name(path: &Path) -> Result<()> {
    let synced = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
    synced.with_context(|| format!("cannot write {}", path.display()))
}

/// Removes a file, and says whether there was one.
pub(crate) fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        removed => removed
            .map(|()| true)
            .with_context(|| format!("cannot remove {}", path.display())),
    }
}

fn folder_of(path: &Path) -> &Path {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    folder.unwrap_or(Path::new("."))
}
