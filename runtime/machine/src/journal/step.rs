//! What the journal holds of a change to a file: enough to tell whether it still stands, and to undo it.

use std::{fmt, io};

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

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
    #[serde(default, skip_serializing_if = "Xattrs::is_empty")]
    pub xattrs: Xattrs,
}

impl Step {
    pub fn set(place: &Place, before: Option<Node>, after: Option<Node>) -> Self {
        Self::Set {
            path: path_to_text(&place.path),
            before,
            after,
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
            xattrs: Xattrs::default(),
        }
    }

    /// What is known of it without opening it.
    pub fn of(found: &Metadata) -> Self {
        let is_file = found.kind == Kind::File;
        Self {
            size: is_file.then_some(found.size),
            modified: is_file.then_some(found.modified),
            target: found.target.as_deref().map(path_to_text),
            ..Self::new(found.kind, Ownership::of(found))
        }
    }

    /// A file that is about to be written.
    pub fn file(ownership: Ownership, content: &Content) -> Result<Self> {
        let sha256 = Some(content.hash_for_host(Algorithm::Sha256)?);
        Ok(Self {
            size: Some(content.size()),
            sha256,
            ..Self::new(Kind::File, ownership)
        })
    }

    /// What is at `place` and is about to go, with its bytes saved in the journal if they fit.
    pub fn keeping(call: &Call, place: &Place) -> Result<Option<Self>> {
        let Some(found) = &place.found else {
            return Ok(None);
        };
        let mut node = Self::of(found);
        node.xattrs =
            Xattrs::of(place).map_err(|error| place.error("read the attributes of", error))?;
        let journal = &call.machine().journal;
        if found.kind == Kind::File && journal.has_room_for(found.size) {
            // A user may remove a file that they may not read. Undo then lists it as lost.
            let is_barred = |error: io::Error| error.kind() == io::ErrorKind::PermissionDenied;
            let content = match place.content() {
                Err(_) if place.open(OFlags::RDONLY).is_err_and(is_barred) => {
                    return Ok(Some(node));
                }
                content => content?,
            };
            node.size = Some(content.size());
            node.sha256 = Some(content.hash_for_host(Algorithm::Sha256)?);
            node.kept_at = Some(journal.keep(&content)?);
        }
        Ok(Some(node))
    }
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
