//! Which paths each state manages, and how they looked to it.
//!
//! A state manages what it looks at and is meant to change, by the manifest of a function that it runs.
//! So that shows even if it changes nothing.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::place::Place;
use super::xattrs::{ACL, DEFAULT_ACL};
use super::{Kind, Metadata};
use crate::Call;

/// The most paths that are noted for one state.
const MAX_PATHS: usize = 50_000;

/// The room for a folder's ACL, which is that of a block of its file system.
const ACL_SIZE: usize = 4096;

/// Digests that tell whether a path has changed. They say nothing of what is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Look {
    /// Of the thing itself. The default is that of nothing that can be seen.
    pub own: u64,
    /// Of the names in it, if it is a folder that a state has listed.
    pub names: Option<u64>,
}

impl Look {
    /// How the resolved `path` looks now. The host asks this for itself, so nothing is checked.
    pub fn at(path: &Path, with_names: bool) -> Self {
        let found = rustix::fs::lstat(path).ok().map(|it| Metadata::new(&it));
        let is_direct = |folder: &Path| folder.canonicalize().is_ok_and(|real| real == folder);
        let names = || {
            let entries = path.read_dir().into_iter().flatten().flatten();
            let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
            names.sort();
            names_digest(names.iter().map(|name| &**name))
        };
        let is_folder = found.as_ref().is_some_and(|it| it.kind == Kind::Directory);
        Self {
            own: match found {
                Some(_) if !path.parent().is_none_or(is_direct) => digest([b"behind a link"]),
                found => own_digest(path, found.as_ref()),
            },
            names: (with_names && is_folder).then(names),
        }
    }

    /// How the path that looked so looks now.
    pub fn again(&self, path: &Path) -> Self {
        Self::at(path, self.names.is_some())
    }
}

/// It leaves out the device, whose number may change with a reboot.
fn own_digest(path: &Path, found: Option<&Metadata>) -> u64 {
    let Some(found) = found else {
        return digest([b"absent"]);
    };
    let mut numbers = vec![found.inode];
    numbers.extend([found.mode, found.uid, found.gid].map(u64::from));
    let mut acls = Vec::new();
    if found.kind == Kind::Directory {
        // A folder's times move with what it holds, so they cannot stand for its attributes.
        for name in [ACL, DEFAULT_ACL] {
            let mut acl = [0; ACL_SIZE];
            let length = rustix::fs::lgetxattr(path, name, &mut acl[..]).unwrap_or(0);
            acls.extend_from_slice(&acl[..length]);
        }
    } else {
        numbers.extend([found.size, found.changed.cast_unsigned()]);
    }
    let numbers: Vec<_> = numbers.into_iter().flat_map(u64::to_le_bytes).collect();
    digest([numbers, acls])
}

fn names_digest<'a>(sorted: impl Iterator<Item = &'a OsStr>) -> u64 {
    digest(sorted.map(OsStr::as_bytes))
}

fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u64 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part);
        hasher.update([0]);
    }
    (hasher.finalize().iter()).fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// What the states of a run have seen.
#[derive(Debug, Default)]
pub struct Sightings {
    /// The resolved paths that each manages, by the name that [`Call::surveyed`] gave it. The links that
    /// lead to one are among them.
    pub paths: HashMap<Arc<str>, BTreeSet<PathBuf>>,
    /// How each path looked to the first of them, before that one had read it.
    pub looks: HashMap<PathBuf, Look>,
    /// How each path that changed during [`Survey::witness`] looked before the first time, and after the last.
    pub effects: HashMap<PathBuf, (Look, Look)>,
}

/// Collects [`Sightings`].
#[derive(Debug, Default)]
pub struct Survey {
    seen: Mutex<Sightings>,
    /// The paths that are managed, whether or not a state of this run looks at them.
    known: Vec<(PathBuf, Look)>,
}

impl Survey {
    /// For a run of only some of the states that manage the `known` paths.
    pub fn beside(known: Vec<(PathBuf, Look)>) -> Self {
        let seen = Mutex::default();
        Self { seen, known }
    }

    /// Does `work`, and notes which managed paths change meanwhile. That shows what a program does to them.
    pub fn witness<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut looks = self.seen.lock().looks.clone();
        for (path, known) in &self.known {
            let look = looks.entry(path.clone()).or_insert(*known);
            look.names = look.names.or(known.names);
        }
        for (path, look) in &mut looks {
            *look = look.again(path);
        }
        let done = work();
        for (path, before) in looks {
            let after = before.again(&path);
            if after != before {
                let effects = &mut self.seen.lock().effects;
                effects.entry(path).or_insert((before, after)).1 = after;
            }
        }
        done
    }

    /// What has been seen since this was last called.
    pub fn take(&self) -> Sightings {
        std::mem::take(&mut self.seen.lock())
    }
}

/// Notes that `call` has looked at `place`, and found these `children` there if it listed them.
pub(super) fn note(call: &Call, place: &Place, children: Option<&[Place]>) {
    let Some((survey, state)) = call.survey() else {
        return;
    };
    let is_own = |path: &PathBuf| call.grant().is_meant_to_change(path);
    if !is_own(&place.path) && !is_own(&place.asked) {
        return;
    }
    let Sightings { paths, looks, .. } = &mut *survey.seen.lock();
    let paths = paths.entry(state.clone()).or_default();
    if paths.len() >= MAX_PATHS {
        return call.note(&format!(
            "This state manages more than {MAX_PATHS} paths. Only so many are watched for drift."
        ));
    }
    for link in &place.links {
        paths.insert(link.clone());
        (looks.entry(link.clone())).or_insert_with(|| Look::at(link, false));
    }
    paths.insert(place.path.clone());
    let look = looks.entry(place.path.clone()).or_insert_with(|| Look {
        own: own_digest(&place.path, place.found.as_ref()),
        names: None,
    });
    let names = || children.map(|all| names_digest(all.iter().map(Place::name)));
    look.names = look.names.or_else(names);
}
