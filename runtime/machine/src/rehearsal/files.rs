//! The files that one state of a rehearsal changed, for review.
//!
//! Each is looked at before its first change and after the state's end. So what the state took back, and
//! its temporary names, come to nothing.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use saltern_policy::{Capability, Request};
use saltern_value::{Dict, Value, dict};

use crate::file::place::Place;
use crate::file::{Kind, Metadata, path_from_text, path_to_text};
use crate::journal::Step;
use crate::{Call, Content, Machine};

/// The most files of one state that get a diff, and the largest that does.
const MAX_DIFFS: usize = 100;
const MAX_SIZE: u64 = 256 << 10;

/// Each path, and what was there.
#[derive(Debug, Default)]
pub(super) struct Touched(BTreeMap<PathBuf, Before>);

#[derive(Debug)]
struct Before {
    seen: Option<Seen>,
    /// Whether it is among the first, whose bytes are kept.
    is_read: bool,
}

#[derive(Debug)]
struct Seen {
    found: Metadata,
    bytes: Option<Vec<u8>>,
}

impl Touched {
    /// Looks at what `step` is about to change.
    pub fn add(&mut self, machine: &Machine, step: &Step) {
        match step {
            Step::Set { path, .. } => self.look(machine, path_from_text(path)),
            Step::Move { from, to, .. } => {
                let mut moves = vec![[from, to].map(|it| path_from_text(it))];
                while let Some([from, to]) = moves.pop() {
                    let folder =
                        find(machine, &from).filter(|it| it.kind() == Some(Kind::Directory));
                    let children = folder.and_then(|it| it.children().ok()).unwrap_or_default();
                    moves.extend((children.iter()).map(|it| [it.path.clone(), to.join(it.name())]));
                    self.look(machine, from);
                    self.look(machine, to);
                }
            }
        }
    }

    fn look(&mut self, machine: &Machine, path: PathBuf) {
        let is_read = self.0.len() < MAX_DIFFS;
        self.0.entry(path).or_insert_with_key(|path| Before {
            seen: Seen::at(machine, path, is_read),
            is_read,
        });
    }

    /// An entry for each that is now otherwise.
    pub fn report(self, author: &Call, shows_diffs: bool) -> Vec<Dict> {
        let machine = author.machine();
        let entry = |(path, before): (PathBuf, Before)| {
            let (old, new) = (before.seen, Seen::at(machine, &path, before.is_read));
            let action = match (&old, &new) {
                (None, Some(_)) => "add",
                (Some(_), None) => "remove",
                (Some(old), Some(new)) if old.differs_from(new) => "change",
                _ => return None,
            };
            let describe = |seen: &Option<Seen>| seen.as_ref().map(|it| it.describe(machine));
            let entry = dict! {
                "path" => path_to_text(&path),
                "action" => action,
                "old" => describe(&old),
                "new" => describe(&new),
            };
            if let Some(new) = new.filter(|_| shows_diffs)
                && let Some(diff) = diff(author, &path, old, new)
            {
                entry.insert("diff", diff);
            }
            Some(entry)
        };
        self.0.into_iter().filter_map(entry).collect()
    }
}

impl Seen {
    fn at(machine: &Machine, path: &Path, is_read: bool) -> Option<Self> {
        let place = find(machine, path)?;
        let found = place.found.clone()?;
        let read = || Some(place.content().ok()?.bytes_for_host().ok()?.into_owned());
        let is_read = is_read && found.kind == Kind::File && found.size <= MAX_SIZE;
        let bytes = is_read.then(read).flatten();
        Some(Self { found, bytes })
    }

    fn differs_from(&self, other: &Self) -> bool {
        let (old, new) = (&self.found, &other.found);
        let marks = |it: &Metadata| (it.kind, it.mode, it.uid, it.gid, it.target.clone());
        let stamp = |it: &Metadata| (it.inode, it.size, it.modified);
        marks(old) != marks(new)
            || match self.bytes.as_ref().zip(other.bytes.as_ref()) {
                Some((old, new)) => old != new,
                None => old.kind == Kind::File && stamp(old) != stamp(new),
            }
    }

    fn describe(&self, machine: &Machine) -> Value {
        let found = &self.found;
        let (uid, gid) = (found.uid.to_string(), found.gid.to_string());
        let entry = dict! {
            "kind" => found.kind.noun(),
            "mode" => format!("{:04o}", found.mode),
            "user" => machine.user(&uid).map_or(uid, |user| user.name),
            "group" => machine.group(&gid).map_or(gid, |group| group.name),
        };
        if let Some(target) = &found.target {
            entry.insert("target", path_to_text(target));
        } else if found.kind == Kind::File {
            entry.insert("size", found.size);
        }
        entry.into()
    }

    /// Its text, if its mode lets anybody read that.
    fn public_text(self) -> Option<Content> {
        let mut bytes = self.bytes.filter(|_| self.found.mode & 0o004 != 0)?;
        // Salt's diffs run a last line without an end into the next.
        bytes.extend(bytes.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
        Some(Content::from_bytes(bytes))
    }
}

fn find(machine: &Machine, path: &Path) -> Option<Place> {
    let place = Place::find(&machine.author, path, false).ok();
    // A link that has taken the place of a folder above leads to some other file.
    place.filter(|place| place.path == path)
}

/// The hunks, with secrets masked. The real run shows no new file, and some states show no diff. So this
/// shows only what every user of the machine could read.
fn diff(author: &Call, path: &Path, old: Option<Seen>, new: Seen) -> Option<String> {
    let old = match old.filter(|old| old.found.kind == Kind::File) {
        Some(old) => old.public_text()?,
        None => Content::from_bytes([]),
    };
    let new = new.public_text()?;
    let is_open = |folder: &Path| folder.metadata().is_ok_and(|it| it.mode() & 0o001 != 0);
    let may_see = path.ancestors().skip(1).all(is_open)
        && author.allows(&Request::path(Capability::Read, path));
    let diff = may_see.then(|| old.diff(author, &new, ["", ""]))?.ok()?;
    Some(diff[diff.find("@@")?..].to_owned())
}
