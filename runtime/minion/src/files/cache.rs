//! Copies of sources under the cache folder, which the host writes for itself.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};
use saltern_machine::Machine;
use saltern_machine::file::make_host_folder;
use url::Url;

use crate::error::{Error, Result};

const STAGED: &str = ".saltern-staged";

/// A place below `folder`, from parts that may each have slashes but cannot leave it.
pub(crate) fn path(folder: &Path, parts: &[&str]) -> Result<PathBuf> {
    let names = parts.iter().flat_map(|part| part.split('/'));
    names
        .filter(|name| !matches!(*name, "" | "."))
        .try_fold(folder.to_owned(), |path, name| match name {
            ".." => Err(Error::Failed(format!(
                "{} may not have a .. part",
                parts.join("/")
            ))),
            _ => Ok(path.join(name)),
        })
}

/// The place of a download.
pub(super) fn url_path(folder: &Path, saltenv: &str, url: &Url) -> Result<PathBuf> {
    let server = &url[url::Position::BeforeHost..url::Position::AfterPort];
    let file = match url.query() {
        Some(query) => format!("{}-{}", url.path(), query.replace('/', "%2F")),
        None if url.path().ends_with('/') => format!("{}index", url.path()),
        None => url.path().into(),
    };
    path(folder, &["extrn_files", saltenv, server, &file])
}

/// Makes a private file at `path` once `fill` has succeeded, and leaves nothing otherwise. Until
/// then the file has no name, so a killed download leaves nothing either.
pub(crate) fn store(
    machine: &Machine,
    path: &Path,
    fill: impl FnOnce(&mut File) -> Result<()>,
) -> Result<()> {
    // Whoever tidies up after a killed job must not meet a name that a living one uses.
    let staged = path.with_file_name(format!("{STAGED}-{}", std::process::id()));
    store_by(&staged, || machine.expect_temporary(&staged), path, fill)
}

/// As [`store`], outside any job, for a file that is made again whenever it is missing or damaged.
/// That attempt clears what a killed one left.
pub(crate) fn store_derived(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let _ = fs::remove_file(path);
    store_by(&path.with_file_name(STAGED), || (), path, fill)
}

/// Where the file cannot get its name at once, `announce` is called and it goes by `staged`.
fn store_by(
    staged: &Path,
    announce: impl FnOnce(),
    path: &Path,
    fill: impl FnOnce(&mut File) -> Result<()>,
) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let file = make_host_folder(folder).and_then(|()| tempfile::tempfile_in(folder));
    let mut file = file.map_err(|error| cannot("write", path, error))?;
    fill(&mut file)?;
    if link(&file, path).is_ok() {
        return Ok(());
    }
    announce();
    publish(file, folder, staged, path).map_err(|error| cannot("write", path, error))
}

/// Writers take turns at the temporary name.
fn publish(mut file: File, folder: &Path, staged: &Path, path: &Path) -> io::Result<()> {
    let turn = File::open(folder)?;
    turn.lock()?;
    let _ = fs::remove_file(staged);
    let result = link(&file, staged)
        .or_else(|_| copy(&mut file, staged))
        .and_then(|()| fs::rename(staged, path))
        .inspect_err(|_| _ = fs::remove_file(staged));
    // A child that is between fork and exec shares the lock, so closing would not be enough.
    turn.unlock().and(result)
}

/// Names an unnamed file. That takes /proc, and a file system that has such files.
fn link(file: &File, path: &Path) -> rustix::io::Result<()> {
    let unnamed = format!("/proc/self/fd/{}", file.as_raw_fd());
    rustix::fs::linkat(CWD, unnamed, CWD, path, AtFlags::SYMLINK_FOLLOW)
}

fn copy(file: &mut File, path: &Path) -> io::Result<()> {
    let mut copy = (File::options().write(true).create_new(true).mode(0o600)).open(path)?;
    file.rewind()?;
    io::copy(file, &mut copy)?;
    copy.sync_all()
}

pub(crate) fn cannot(action: &str, path: &Path, cause: io::Error) -> Error {
    Error::failed(saltern_machine::Error::io(action, path.display(), cause))
}

/// A URL without its password.
pub(crate) fn shown(url: &str) -> Cow<'_, str> {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.into();
    };
    match rest[..rest.find('/').unwrap_or(rest.len())].rfind('@') {
        Some(at) => format!("{scheme}://<redacted>{}", &rest[at..]).into(),
        None => url.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_stays_in_the_cache() {
        let url = Url::parse("http://me:secret@localhost:8080/a/../b.tgz?v=../../1").unwrap();
        let place = url_path(Path::new("/cache"), "base", &url).unwrap();
        assert_eq!(
            place,
            Path::new("/cache/extrn_files/base/localhost:8080/b.tgz-v=..%2F..%2F1")
        );
        assert!(url_path(Path::new("/cache"), "../..", &url).is_err());
        assert_eq!(
            shown(url.as_str()),
            "http://<redacted>@localhost:8080/b.tgz?v=../../1"
        );
    }
}
