//! Telling whether a change to one path still stands.

use std::path::Path;

use super::observe::Observed;
use crate::Result;
use crate::file::{Kind, Xattrs};
use crate::journal::identity::Identity;
use crate::journal::{Node, Status};

/// A [`Step::Set`](crate::journal::Step::Set) that is to be undone.
pub(super) struct Change<'a> {
    pub text: &'a String,
    pub path: &'a Path,
    pub before: Option<&'a Node>,
    pub after: Option<&'a Node>,
    /// The folder that it was made in.
    pub above: Option<Identity>,
    /// The folder that it left at the path.
    pub own: Option<Identity>,
    pub status: Status,
}

impl Change<'_> {
    /// Whether it was one of mode, owner or time, which left the same inode in place and kept no bytes.
    pub fn is_in_place(&self) -> bool {
        self.before.zip(self.after).is_some_and(|(before, after)| {
            (before.kind, &before.target, before.size) == (after.kind, &after.target, after.size)
                && before.inode == after.inode
                && before.kept_at.or(before.held_at).is_none()
                && after.sha256.is_none()
        })
    }

    /// Whether `now` is what was there before it.
    pub fn is_undone(&self, now: &Observed) -> Result<bool> {
        let stands = match (self.before, self.after, &now.node) {
            (Some(before), Some(after), Some(_)) if after.has_new_acl => Xattrs::of(&now.place)
                .is_ok_and(|found| !before.xattrs.differences(&found).is_empty()),
            (Some(before), Some(after), Some(now)) if self.is_in_place() => {
                before.modified != after.modified && now.modified != before.modified
            }
            // One link may have taken the place of another with the same text.
            (Some(before), _, Some(now)) if before.kind == Kind::Symlink => {
                before.modified.is_some() && now.modified != before.modified
            }
            // A hard link may have taken the place of a copy.
            (Some(before), Some(after), Some(now)) => {
                after.inode.is_some() && after.inode != before.inode && now.inode == after.inode
            }
            _ => false,
        };
        Ok(!stands && now.is(self.before)?)
    }

    /// Whether `now` is what it left.
    pub fn stands(&self, now: &Observed) -> Result<bool> {
        // Making a folder and changing an owner take several system calls, and may have stopped between two.
        let halfway = (self.after.zip(now.node.as_ref()))
            .filter(|(after, _)| self.status == Status::Interrupted && after.sha256.is_none())
            .map(|(after, now)| Node {
                ownership: now.ownership,
                ..after.clone()
            });
        now.is(halfway.as_ref().or(self.after))
    }
}
