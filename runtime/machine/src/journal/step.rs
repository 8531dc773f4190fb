//! What the journal holds of a change to a file: enough to tell whether it still stands, and to undo it.

use std::fmt;

use rustix::fs::{IFlags, OFlags};
use serde::{Deserialize, Serialize};

use super::appended::Tail;
use super::kept::{Old, Unkept};
use crate::file::Xattrs;
use crate::file::disk::Ownership;
use crate::file::place::Place;
use crate::file::{Kind, Metadata, path_to_text};
use crate::{Algorithm, Call, Content, Result};

/// One change to the tree. Paths are resolved, and spelt by [`path_to_text`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(
    clippy::large_enum_variant,
    reason = "nearly every step is the large one"
)]
pub(crate) enum Step {
    Set {
        path: String,
        before: Option<Node>,
        after: Option<Node>,
        /// The number of the folder that holds it.
        #[serde(skip_serializing_if = "Option::is_none")]
        within: Option<u64>,
        #[serde(skip)]
        place: Option<Place>,
    },
    Move {
        from: String,
        to: String,
        node: Node,
    },
}

/// Something on disk. What is `None` was not recorded, and matches anything.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Node {
    pub kind: Kind,
    pub ownership: Ownership,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Where its bytes start in the job's data file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_at: Option<u64>,
    /// Where they start in the file of its atomic run, which holds what the journal does not keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_at: Option<u64>,
    /// How it ends, if it was made by an append.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tail: Option<Tail>,
    #[serde(default, skip_serializing_if = "Xattrs::is_empty")]
    pub xattrs: Xattrs,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inode: Option<u64>,
    /// How many names it has, or 0 if that was not recorded.
    #[serde(default)]
    pub links: u64,
    /// What [`flags`] gave.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub flags: u32,
    /// Whether the change gave it an ACL, of which its mode may show nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_new_acl: bool,
    /// Why its bytes are not in the journal, though they were replaced or removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unkept: Option<Unkept>,
    /// Whether an atomic run had made it, where there was nothing, so that undo does without it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_interim: bool,
    /// Its bytes, until the journal has decided on them.
    #[serde(skip)]
    pub old: Option<Old>,
    /// Whether it goes to make room for a successor, and not to free its space.
    #[serde(skip)]
    pub gives_way: bool,
}

impl Step {
    pub fn set(place: &Place, before: Option<Node>, after: Option<Node>) -> Self {
        Self::Set {
            path: path_to_text(&place.path),
            before,
            after,
            within: place.folder_metadata().map(|folder| folder.inode),
            place: Some(place.clone()),
        }
    }

    /// The paths that it touches, the one that it ends at last.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        match self {
            Self::Set { path, .. } => [None, Some(path)],
            Self::Move { from, to, .. } => [Some(from), Some(to)],
        }
        .into_iter()
        .flatten()
    }

    /// Whether a link may lead elsewhere after it.
    pub fn may_change_link(&self) -> bool {
        match self {
            Self::Set { before, after, .. } => {
                (before.iter().chain(after)).any(|node| node.kind == Kind::Symlink)
            }
            Self::Move { node, .. } => node.kind != Kind::File,
        }
    }

    /// Before and after, in words that give nothing of a file's bytes away.
    pub fn describe(&self) -> (String, String) {
        let words =
            |node: &Option<Node>| node.as_ref().map_or("absent".to_owned(), Node::to_string);
        match self {
            Self::Set { before, after, .. } => (words(before), words(after)),
            Self::Move { from, node, .. } => (format!("at {from}"), node.to_string()),
        }
    }
}

impl Node {
    pub fn new(kind: Kind, ownership: Ownership) -> Self {
        Self {
            kind,
            ownership,
            size: None,
            modified: None,
            sha256: None,
            target: None,
            kept_at: None,
            held_at: None,
            tail: None,
            xattrs: Xattrs::default(),
            inode: None,
            links: 0,
            flags: 0,
            has_new_acl: false,
            unkept: None,
            is_interim: false,
            old: None,
            gives_way: false,
        }
    }

    /// What is known of it without opening it.
    pub fn of(found: &Metadata) -> Self {
        let is_file = found.kind == Kind::File;
        Self {
            size: is_file.then_some(found.size),
            modified: Some(found.modified),
            inode: Some(found.inode),
            links: found.links,
            target: found.target.as_deref().map(path_to_text),
            ..Self::new(found.kind, Ownership::of(found))
        }
    }

    /// A file that is about to be written.
    pub fn file(ownership: Ownership, content: &Content) -> Result<Self> {
        let sha256 = content.hash_for_host(Algorithm::Sha256)?;
        Ok(Self::hashed(ownership, content.size(), sha256))
    }

    /// The same, where its digest is known.
    pub fn hashed(ownership: Ownership, size: u64, sha256: String) -> Self {
        Self {
            size: Some(size),
            sha256: Some(sha256),
            ..Self::new(Kind::File, ownership)
        }
    }

    /// What is at `place`, with the attributes that a change could cost it.
    pub fn in_full(place: &Place) -> Result<Option<Self>> {
        let Some(found) = &place.found else {
            return Ok(None);
        };
        let xattrs =
            Xattrs::of(place).map_err(|error| place.error("read the attributes of", error))?;
        Ok(Some(Self {
            xattrs,
            ..Self::of(found)
        }))
    }

    /// What is at `place` and is about to go. [`Call::change`] saves its bytes, if they are to be kept.
    pub fn keeping(call: &Call, place: &Place) -> Result<Option<Self>> {
        let Some(mut node) = Self::in_full(place)? else {
            return Ok(None);
        };
        node.flags = flags(place);
        if node.size > Some(call.machine().journal.retention.max_file) {
            node.unkept = Some(Unkept::Large);
        } else if node.kind == Kind::File {
            match Old::of(place)? {
                Ok(old) => node.old = Some(old),
                Err(why) => node.unkept = Some(why),
            }
        }
        Ok(Some(node))
    }
}

/// What `chattr` has set on the file or folder at `place`, of the flags that let it be removed.
pub(super) fn flags(place: &Place) -> u32 {
    const CHOSEN: IFlags = (IFlags::SYNC.union(IFlags::DIRSYNC))
        .union(IFlags::NODUMP)
        .union(IFlags::NOATIME)
        .union(IFlags::NOCOW);
    let is_plain = matches!(place.kind(), Some(Kind::File | Kind::Directory));
    let file = is_plain.then(|| place.open(OFlags::RDONLY).ok()).flatten();
    let found = file.and_then(|file| rustix::fs::ioctl_getflags(file).ok());
    found.map_or(0, |found| (found & CHOSEN).bits())
}

fn is_zero(flags: &u32) -> bool {
    *flags == 0
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ownership { mode, uid, gid } = self.ownership;
        match (&self.target, self.size) {
            (Some(target), _) => write!(out, "link {uid}:{gid} to {target}"),
            (None, Some(size)) => write!(out, "file {mode:04o} {uid}:{gid}, {size} bytes"),
            (None, None) => write!(out, "{} {mode:04o} {uid}:{gid}", self.kind.noun()),
        }
    }
}
