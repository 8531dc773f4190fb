//! Telling a folder from another that has taken its place.

use std::ffi::OsStr;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{self, AtFlags, StatxFlags};
use saltern_policy::Grant;
use serde::{Deserialize, Serialize};

use super::{Node, Step};
use crate::file::place::Place;
use crate::file::{Kind, path_from_text};

/// Which folder it is. A device's number does not outlast a reboot, and an inode's is used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub inode: u64,
    /// When it was made, in Unix nanoseconds, if its file system records that.
    #[serde(skip_serializing_if = "Option::is_none")]
    born: Option<i64>,
}

impl Identity {
    /// That of what is at `place` now.
    pub fn of(place: &Place) -> Option<Self> {
        Self::at(place, place.name())
    }

    /// That of the folder which holds `place`.
    pub fn above(place: &Place) -> Option<Self> {
        Self::at(place, OsStr::new("."))
    }

    fn at(place: &Place, name: &OsStr) -> Option<Self> {
        let (folder, flags) = (place.folder().ok()?, AtFlags::SYMLINK_NOFOLLOW);
        let Ok(found) = fs::statx(folder, name, flags, StatxFlags::INO | StatxFlags::BTIME) else {
            let inode = place.sibling(name).ok()?.found?.inode;
            return Some(Self { inode, born: None });
        };
        let born = found.stx_btime.tv_sec.saturating_mul(1_000_000_000);
        let born = born.saturating_add(found.stx_btime.tv_nsec.into());
        Some(Self {
            inode: found.stx_ino,
            born: (found.stx_mask & StatxFlags::BTIME.bits() != 0).then_some(born),
        })
    }

    /// Whether it is known to have been made before `time`.
    pub fn is_older_than(self, time: SystemTime) -> bool {
        let nanos = time
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_nanos();
        self.born
            .is_some_and(|born| i128::from(born) < nanos as i128)
    }

    /// The folder that a change met, from its number before the change and what was `seen` after it.
    pub fn recorded(inode: Option<u64>, seen: Option<Self>) -> Option<Self> {
        let seen = seen.filter(|seen| inode.is_none_or(|inode| inode == seen.inode));
        seen.or(inode.map(|inode| Self { inode, born: None }))
    }

    /// Whether `found` agrees with all that is known of it.
    pub fn fits(self, found: Self) -> bool {
        self.inode == found.inode && self.born.is_none_or(|born| found.born == Some(born))
    }
}

/// The folders that a step has left. They are looked at afterwards, since an overlay makes a folder
/// anew when it first changes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Left {
    /// The one in which undo would put something back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub above: Option<Identity>,
    /// The one that the step made, changed or moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own: Option<Identity>,
}

impl Left {
    pub fn by(step: &Step, grant: &Grant) -> Self {
        let is_folder = |node: &&Node| node.kind == Kind::Directory;
        let find = |path: &String| Place::find(grant, &path_from_text(path), false).ok();
        match step {
            Step::Set { place, after, .. } => Self {
                above: place.as_ref().and_then(Identity::above),
                own: (after.as_ref().filter(is_folder)).and_then(|_| Identity::of(place.as_ref()?)),
            },
            Step::Move { from, to, node } => Self {
                above: find(from).and_then(|place| Identity::above(&place)),
                own: (Some(node).filter(is_folder)).and_then(|_| Identity::of(&find(to)?)),
            },
        }
    }
}
