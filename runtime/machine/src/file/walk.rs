//! Going through a tree, and telling what in it cannot leave its place.

use std::ffi::OsStr;
use std::io;

use rustix::fs::{self, AtFlags, Statx, StatxAttributes, StatxFlags};
use rustix::io::Errno;

use super::Kind;
use super::place::Place;
use crate::{Call, Result};

/// How deep a tree is walked. Each level holds a descriptor open.
pub(super) const MAX_DEPTH: usize = 256;

/// Visits all that `call` sees at and below `place`, a folder after what it holds.
pub(super) fn walk(
    call: &Call,
    place: &Place,
    visit: &mut dyn FnMut(&Place) -> Result<()>,
) -> Result<()> {
    descend(call, place, 0, visit)
}

fn descend(
    call: &Call,
    place: &Place,
    depth: usize,
    visit: &mut dyn FnMut(&Place) -> Result<()>,
) -> Result<()> {
    check_depth(place, depth)?;
    if place.kind() == Some(Kind::Directory) {
        for child in call.trial().children(place)? {
            descend(call, &child, depth + 1, visit)?;
        }
    }
    visit(place)
}

pub(super) fn check_depth(place: &Place, depth: usize) -> Result<()> {
    if depth <= MAX_DEPTH {
        return Ok(());
    }
    let cause = format!("it is more than {MAX_DEPTH} folders deep");
    Err(place.error("enter", io::Error::other(cause)))
}

/// Fails to `action` what the system would neither move nor remove.
pub(super) fn check_loose(place: &Place, action: &str) -> Result<()> {
    let flags = flags(place);
    if flags.contains(StatxAttributes::MOUNT_ROOT) {
        Err(place.error(action, io::Error::other("it is a mount point")))
    } else if flags.intersects(StatxAttributes::IMMUTABLE | StatxAttributes::APPEND) {
        Err(place.error(action, Errno::PERM))
    } else {
        Ok(())
    }
}

pub(super) fn is_mount(place: &Place) -> bool {
    flags(place).contains(StatxAttributes::MOUNT_ROOT)
}

/// Whether the folders of two places are known to lie in different mounts.
pub(super) fn are_apart(one: &Place, other: &Place) -> bool {
    let mount = |place| {
        let found = statx(place, OsStr::new(""))?;
        Some((found.stx_mnt_id, found.stx_dev_major, found.stx_dev_minor))
    };
    (mount(one).zip(mount(other))).is_some_and(|(one, other)| one != other)
}

fn flags(place: &Place) -> StatxAttributes {
    statx(place, place.name()).map_or(StatxAttributes::empty(), |found| found.stx_attributes)
}

fn statx(place: &Place, name: &OsStr) -> Option<Statx> {
    let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH;
    fs::statx(place.folder().ok()?, name, flags, StatxFlags::MNT_ID).ok()
}
