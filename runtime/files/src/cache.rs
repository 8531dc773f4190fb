//! Where the copies of sources lie. The places are those of Salt's cache.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use saltern_machine::{Algorithm, Content, Error, Machine, Result};
use saltern_store::{Folder, OwnFile};
use url::Url;

/// The most bytes that a file's name may have.
const NAME_MAX: usize = 255;

/// The copy of a file of the file server.
pub(crate) fn served(cache: &Folder, saltenv: &str, path: &str) -> Result<OwnFile> {
    Ok(environment(cache, "files", saltenv)?.file(name(&[path])?))
}

/// The copy of a download.
pub(crate) fn download(cache: &Folder, saltenv: &str, url: &Url) -> Result<OwnFile> {
    let server = &url[url::Position::BeforeHost..url::Position::AfterPort];
    let file = match url.query() {
        Some(query) => format!("{}-{}", url.path(), query.replace('/', "%2F")),
        None if url.path().ends_with('/') => format!("{}index", url.path()),
        None => url.path().into(),
    };
    let parts = file.split('/').map(shortened).collect::<Result<Vec<_>>>()?;
    Ok(environment(cache, "extrn_files", saltenv)?.file(name(&[server, &parts.join("/")])?))
}

/// The copy of a file of this machine.
pub(crate) fn local(cache: &Folder, path: &str) -> Result<OwnFile> {
    Ok(cache.part("localfiles").file(name(&[path])?))
}

/// The copies of an environment's files, and of this machine's.
pub(crate) fn list(cache: &Folder, saltenv: &str) -> Result<Vec<PathBuf>> {
    let mut folders = vec![
        environment(cache, "files", saltenv)?,
        cache.part("localfiles"),
    ];
    let mut copies = Vec::new();
    while let Some(folder) = folders.pop() {
        for name in folder.names() {
            match folder.file(&name).metadata() {
                Ok(found) if found.is_dir() => folders.push(folder.part(name)),
                Ok(_) => copies.push(folder.path().join(name)),
                Err(_) => {}
            }
        }
    }
    copies.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    Ok(copies)
}

/// A name that is too long for a file, as that of a signed URL is, ends in its digest.
fn shortened(name: &str) -> Result<String> {
    if name.len() <= NAME_MAX {
        return Ok(name.into());
    }
    let digest = Content::from_bytes(name).hash_for_host(Algorithm::Sha256)?;
    let start = &name[..name.floor_char_boundary(NAME_MAX / 2)];
    Ok(format!("{start}-{digest}"))
}

/// The folder of one environment's copies, which the operator may have moved to another disk.
fn environment(cache: &Folder, kind: &str, saltenv: &str) -> Result<Folder> {
    Ok(cache.part(kind).part(name(&[saltenv])?))
}

/// Joins parts that may each have slashes. None may name the copy of another source.
fn name(parts: &[&str]) -> Result<PathBuf> {
    let names = parts.iter().flat_map(|part| part.split('/'));
    match names.clone().any(|name| name == "..") {
        true => Err(Error::failed(format!(
            "{} may not have a .. part",
            parts.join("/")
        ))),
        false => Ok(names.filter(|name| !matches!(*name, "" | ".")).collect()),
    }
}

/// Makes a private `copy` once `fill` has succeeded, and leaves nothing otherwise.
pub(crate) fn store<T>(
    machine: &Machine,
    copy: &OwnFile,
    fill: impl FnOnce(&mut File) -> Result<T>,
) -> Result<T> {
    let fail = |error| cannot("write", copy, error);
    let mut draft = copy.draft().map_err(fail)?;
    let filled = fill(&mut draft.file)?;
    machine.publish(draft).map_err(fail).map(|()| filled)
}

pub(crate) fn open(copy: &OwnFile) -> Result<Content> {
    let file = copy.open().map_err(|error| cannot("read", copy, error))?;
    Content::host_open(file, &copy.path())
}

pub(crate) fn cannot(action: &str, copy: &OwnFile, cause: io::Error) -> Error {
    Error::io(action, copy.path().display(), cause)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn a_place_stays_in_the_cache() {
        let url = Url::parse("http://me:secret@localhost:8080/a/../b.tgz?v=../../1").unwrap();
        let cache = Folder::ambient("/cache");
        assert_eq!(
            download(&cache, "base", &url).unwrap().path(),
            Path::new("/cache/extrn_files/base/localhost:8080/b.tgz-v=..%2F..%2F1")
        );
        assert!(download(&cache, "../..", &url).is_err());
        assert_eq!(
            saltern_secrets::without_login(url.as_str()),
            "http://<redacted>@localhost:8080/b.tgz?v=../../1"
        );
    }
}
