//! The disk as it is, or as some changes would leave it. So one reader both loads the policy and
//! judges a change to it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;

use crate::file::Metadata;
use crate::file::disk::Ownership;
use crate::file::place::MAX_LINKS;
use crate::{Content, Result};

/// A device and an inode.
type Identity = (u64, u64);

/// For a link, and for a folder that a dry run takes to appear in time.
const USUAL: Ownership = Ownership {
    mode: 0o755,
    uid: 0,
    gid: 0,
};

/// What is to become of a resolved path.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    /// Nothing is there, or below.
    Gone,
    File(Content, Ownership),
    /// A new folder, unless something is there.
    Folder(Ownership),
    Link(PathBuf),
    /// It is what this other resolved path is now, as after a rename or a hard link.
    Like(PathBuf),
    /// What is there gets this mode and owner, under each of its names.
    Owned(Identity, Ownership),
}

impl Change {
    /// A new mode and owner for what was `found`. What does not exist yet is taken for a folder.
    pub fn owned(found: Option<&Metadata>, ownership: Ownership) -> Self {
        found.map_or(Self::Folder(ownership), |found| {
            Self::Owned((found.device, found.inode), ownership)
        })
    }
}

/// What is at a path.
pub(super) struct Thing {
    pub form: Form,
    pub ownership: Ownership,
    identity: Option<Identity>,
}

pub(super) enum Form {
    Folder,
    Link(PathBuf),
    /// A regular file, which is now at this path.
    Stored(PathBuf),
    /// One that is yet to be written.
    Planned(Content),
    Other,
}

impl Thing {
    fn planned(form: Form, ownership: Ownership) -> Self {
        Self {
            form,
            ownership,
            identity: None,
        }
    }

    fn on_disk(path: &Path) -> io::Result<Option<Self>> {
        let found = match fs::symlink_metadata(path) {
            Err(error) if is_absence(&error) => return Ok(None),
            found => found?,
        };
        let form = match found.file_type() {
            kind if kind.is_dir() => Form::Folder,
            kind if kind.is_symlink() => Form::Link(fs::read_link(path)?),
            kind if kind.is_file() => Form::Stored(path.to_owned()),
            _ => Form::Other,
        };
        Ok(Some(Self {
            form,
            ownership: Ownership::from(&found),
            identity: Some((found.dev(), found.ino())),
        }))
    }

    /// Its bytes, if it is a regular file.
    pub fn content(&self) -> Option<Result<Content>> {
        match &self.form {
            Form::Stored(path) => Some(Content::host_file(path)),
            Form::Planned(content) => Some(Ok(content.clone())),
            _ => None,
        }
    }
}

/// Where a reader of the [`Disk`] has been.
#[derive(Debug, Default)]
pub(super) struct Trail {
    /// Each link that it followed, and each real path that it came to.
    paths: Vec<PathBuf>,
    identities: Vec<Identity>,
}

impl Trail {
    /// Whether the reader might find something else after this change.
    pub fn is_crossed_by(&self, (at, change): &(PathBuf, Change)) -> bool {
        (self.paths.iter()).any(|path| path.starts_with(at) || at.starts_with(path))
            || matches!(change, Change::Owned(identity, _) if self.has_met(*identity))
    }

    /// Whether the reader came to this file, by any name.
    pub fn has_met(&self, identity: Identity) -> bool {
        self.identities.contains(&identity)
    }
}

pub(super) struct Disk<'a> {
    /// The earliest first.
    changes: &'a [(PathBuf, Change)],
    pub trail: Trail,
}

impl<'a> Disk<'a> {
    pub fn with(changes: &'a [(PathBuf, Change)]) -> Self {
        Self {
            changes,
            trail: Trail::default(),
        }
    }

    /// The real path of `path` and what is there. A link that leads nowhere is an error.
    pub fn follow(&mut self, path: &Path) -> io::Result<Option<(PathBuf, Thing)>> {
        let (mut real, mut links) = (PathBuf::new(), 0);
        let last = self.walk(&mut real, &std::path::absolute(path)?, &mut links);
        self.trail.paths.push(real.clone());
        let thing = match (last?, look(self.changes, &real)?) {
            (_, Some(thing)) => thing,
            (Last::Plain, None) => return Ok(None),
            (Last::Link, None) => return Err(io::Error::other("it is a link that leads nowhere")),
        };
        self.trail.identities.extend(thing.identity);
        Ok(Some((real, thing)))
    }

    /// What the folder at a real path holds.
    pub fn list(&self, folder: &Path) -> io::Result<BTreeMap<OsString, Thing>> {
        let mut entries = BTreeMap::new();
        for name in possible_names(self.changes, folder)? {
            let thing = look(self.changes, &folder.join(&name))?;
            entries.extend(thing.map(|thing| (name, thing)));
        }
        Ok(entries)
    }

    /// Moves `real` along `path`.
    fn walk(&mut self, real: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<Last> {
        let mut last = Last::Plain;
        for part in path.components() {
            last = Last::Plain;
            match part {
                Component::ParentDir => _ = real.pop(),
                Component::CurDir => {}
                _ => real.push(part),
            }
            if let Some(Form::Link(target)) = look(self.changes, real)?.map(|thing| thing.form) {
                self.trail.paths.push(real.clone());
                *links += 1;
                if *links > MAX_LINKS {
                    return Err(Errno::LOOP.into());
                }
                real.pop();
                self.walk(real, &target, links)?;
                last = Last::Link;
            }
        }
        Ok(last)
    }
}

/// What the last part of a path was.
enum Last {
    Plain,
    Link,
}

/// What is at a real path after `changes`.
fn look(changes: &[(PathBuf, Change)], path: &Path) -> io::Result<Option<Thing>> {
    let Some(((at, change), earlier)) = changes.split_last() else {
        return Thing::on_disk(path);
    };
    let or_folder = |ownership| {
        let folder = Thing::planned(Form::Folder, ownership);
        Ok(Some(look(earlier, path)?.unwrap_or(folder)))
    };
    match (change, path.strip_prefix(at)) {
        (Change::Owned(identity, ownership), _) => Ok(look(earlier, path)?.map(|mut thing| {
            if thing.identity == Some(*identity) {
                thing.ownership = *ownership;
            }
            thing
        })),
        (Change::Like(other), Ok(rest)) => look(earlier, &below(other, rest)),
        (Change::File(content, ownership), _) if path == at => Ok(Some(Thing::planned(
            Form::Planned(content.clone()),
            *ownership,
        ))),
        (Change::Link(target), _) if path == at => {
            Ok(Some(Thing::planned(Form::Link(target.clone()), USUAL)))
        }
        (Change::Folder(ownership), _) if path == at => or_folder(*ownership),
        (Change::Gone | Change::File(..) | Change::Link(_), Ok(_)) => Ok(None),
        (Change::Gone, _) => look(earlier, path),
        _ if at.starts_with(path) => or_folder(USUAL),
        _ => look(earlier, path),
    }
}

/// The names that a folder holds after `changes`, among others that it once held.
fn possible_names(changes: &[(PathBuf, Change)], folder: &Path) -> io::Result<BTreeSet<OsString>> {
    let Some(((at, change), earlier)) = changes.split_last() else {
        return match fs::read_dir(folder) {
            Err(error) if is_absence(&error) => Ok(BTreeSet::new()),
            entries => entries?.map(|entry| Ok(entry?.file_name())).collect(),
        };
    };
    if let (Change::Like(other), Ok(rest)) = (change, folder.strip_prefix(at)) {
        return possible_names(earlier, &below(other, rest));
    }
    let mut names = possible_names(earlier, folder)?;
    let added = at.strip_prefix(folder).ok().and_then(|it| it.iter().next());
    names.extend(added.map(OsString::from));
    Ok(names)
}

/// Unlike `join`, this puts no slash after a file's name where `rest` is empty.
fn below(path: &Path, rest: &Path) -> PathBuf {
    path.iter().chain(rest).collect()
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
