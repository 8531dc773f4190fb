//! Looking at a path as undo has left it so far.

use std::path::Path;

use saltern_policy::{Capability, Reason, Request};

use super::Undo;
use crate::file::Kind;
use crate::file::place::{Lost, Place};
use crate::journal::Node;
use crate::{Algorithm, Content, Error, Result};

pub(super) struct Observed {
    pub place: Place,
    /// What a dry run has only pretended to make has no inode.
    pub node: Option<Node>,
}

impl Undo<'_> {
    /// What is at `path` now, or would be by this point of a dry run.
    pub(super) fn observe(&self, path: &Path) -> Result<Observed> {
        let grant = self.call.grant();
        let found = match self.preview.on_disk(path) {
            Some(on_disk) => Place::find(grant, &on_disk, false),
            None => Ok(Place::nowhere(path)),
        };
        let place = match found {
            Ok(place) if place.links.is_empty() => place,
            // The link may be one that this dry run has already taken away.
            _ if self.preview.covers(path) => Place::nowhere(path),
            Err(Lost::System(error)) => return Err(Error::io("reach", path.display(), error)),
            _ => {
                let request = Request::path(Capability::Write, path);
                let rule = "a folder above it has been replaced by a link";
                return Err(self.call.refuse(grant.deny(&request, Reason::Link, rule)));
            }
        };
        let node = match self.preview.set.get(path) {
            Some(node) => node.clone(),
            None if self.preview.is_gone(path) => None,
            None => place.found.as_ref().map(Node::of),
        };
        Ok(Observed { place, node })
    }

    pub(super) fn is_empty(&self, path: &Path, place: &Place) -> Result<bool> {
        let gone = |child: &Place| {
            self.observe(&path.join(child.name()))
                .is_ok_and(|child| child.node.is_none())
        };
        // In a dry run, the folder may be one that is only pretended.
        Ok(place.kind() != Some(Kind::Directory) || place.children()?.iter().all(gone))
    }
}

impl Observed {
    pub fn is_folder(&self) -> bool {
        (self.node.as_ref()).is_some_and(|node| node.kind == Kind::Directory)
    }

    pub fn inode(&self) -> Option<u64> {
        self.node.as_ref()?.inode
    }

    /// Whether it has the kind, mode, owner and contents that were recorded of `expected`.
    pub fn is(&self, expected: Option<&Node>) -> Result<bool> {
        let (Some(now), Some(expected)) = (&self.node, expected) else {
            return Ok(self.node.is_none() && expected.is_none());
        };
        let same = (now.kind, now.ownership, now.size, &now.target)
            == (
                expected.kind,
                expected.ownership,
                expected.size,
                &expected.target,
            );
        // A folder's time moves with what it holds.
        let time = expected.modified.filter(|_| expected.kind == Kind::File);
        if !same || time.is_some_and(|time| now.modified != Some(time)) {
            return Ok(false);
        }
        let hash = |content: Content| content.hash_for_host(Algorithm::Sha256);
        Ok(match (&expected.sha256, &now.sha256) {
            (None, _) => true,
            (Some(expected), Some(now)) => expected == now,
            (Some(expected), None) => *expected == hash(self.place.content()?)?,
        })
    }
}
