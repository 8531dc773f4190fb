//! Looking at files.

use std::path::{Path, PathBuf};

use saltern_policy::Capability;

use super::place::Place;
use super::{Kind, Metadata, check_shared};
use crate::{Call, Content, Result};

/// What is at `path`, if anything. Needs `stat`.
pub fn stat(call: &Call, path: &Path, follow: bool) -> Result<Option<Metadata>> {
    Ok(Place::checked(call, Capability::Stat, path, follow)?.found)
}

/// `path` with every link followed. Its end need not exist. Needs `stat`.
pub fn resolve(call: &Call, path: &Path) -> Result<PathBuf> {
    Ok(Place::checked(call, Capability::Stat, path, true)?.path)
}

/// The names in a folder, in order, and what each is. Needs `read`. A tenant is not told of a neighbour's.
pub fn list(call: &Call, path: &Path) -> Result<Vec<(PathBuf, Kind)>> {
    let place = Place::checked(call, Capability::Read, path, true)?;
    let children = call.trial().children(&place)?;
    super::survey::note(call, &place, Some(&children));
    Ok(children
        .iter()
        .filter(|child| !call.is_hidden(&child.path))
        .filter_map(|child| Some((child.name().into(), child.kind()?)))
        .collect())
}

/// A regular file's contents. Needs `read`.
pub fn open(call: &Call, path: &Path) -> Result<Content> {
    Ok(open_under(call, Capability::Read, path)?.1)
}

/// The resolved path and contents of a key file, for the host to sign with. Needs `use-key`.
pub fn open_key(call: &Call, path: &Path) -> Result<(PathBuf, Content)> {
    open_under(call, Capability::UseKey, path)
}

fn open_under(call: &Call, capability: Capability, path: &Path) -> Result<(PathBuf, Content)> {
    let place = Place::checked(call, capability, path, true)?;
    check_shared(call, capability, &place)?;
    if place.found.is_none() {
        call.missed();
    }
    let content = place.content()?;
    Ok((place.path, content))
}
