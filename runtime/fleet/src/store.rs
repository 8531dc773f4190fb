//! Files that the daemon keeps for itself.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use saltern_config::Config;
use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// A place in the part of the cache that no module may write.
pub(crate) fn path(config: &Config, name: &str) -> PathBuf {
    config.cachedir().join("saltern/fleet").join(name)
}

/// A file's bytes, if there is such a file.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read
            .map(Some)
            .map_err(|error| Error::file("read", path, error)),
    }
}

/// Makes the folders above `path`, for their owner alone, and gives the nearest.
pub(crate) fn make_parents(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    Ok(folder)
}

/// Puts a whole, durable file in place of whatever is at `path`.
pub(crate) fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    staged(path, bytes, mode)
        .and_then(|file| Ok(file.persist(path)?))
        .map(drop)
        .map_err(|error| Error::file("write", path, error))
}

/// The same, but a file that another process has just made is left as it is.
pub(crate) fn create(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    match staged(path, bytes, mode).and_then(|file| Ok(file.persist_noclobber(path)?)) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            Err(Error::file("write", path, error))
        }
        _ => Ok(()),
    }
}

fn staged(path: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(make_parents(path)?)?;
    file.write_all(bytes)?;
    file.as_file()
        .set_permissions(Permissions::from_mode(mode))?;
    file.as_file().sync_all()?;
    Ok(file)
}
