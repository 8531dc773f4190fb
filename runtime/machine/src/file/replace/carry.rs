//! Moving trees aside and back, and dropping them. Each can be done again after a kill at any point.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::OFlags;
use rustix::io::Errno;

use crate::file::disk::{self, NewFile, Ownership};
use crate::file::name::random_name;
use crate::file::place::{Lost, Place};
use crate::file::walk::{check_depth, check_loose};
use crate::file::{Kind, Target, Xattrs};
use crate::{Error, Machine, Result, users};

/// Takes a warning for the user.
pub(super) type Warn<'a> = &'a dyn Fn(&str);

/// The place of a path that was resolved before. It leads nowhere if a link has come to lie on the way.
pub(super) fn locate(machine: &Machine, path: &Path) -> Result<Place> {
    match Place::find(&machine.author, path, false) {
        Ok(place) if place.links.is_empty() => Ok(place),
        Ok(_) | Err(Lost::Untrusted(_)) => Ok(Place::nowhere(path)),
        Err(Lost::System(error)) => Err(Error::io("reach", path.display(), error)),
    }
}

/// Moves all that is at `from` to `to`, into a folder that is there. Where no rename can do that, as
/// between mounts or out of an overlay's lower layer, it goes piece by piece.
pub(super) fn carry(machine: &Machine, from: &Place, to: &Place, warn: Warn) -> Result<()> {
    let Some(found) = &from.found else {
        return Ok(());
    };
    let fail = |error| to.error(&format!("move {} to", from.asked.display()), error);
    let is_folder = found.kind == Kind::Directory;
    if to.found.is_some() && !(is_folder && to.kind() == Some(Kind::Directory)) {
        if are_alike(from, to)? {
            return disk::remove(Target::noted(from), found.kind).map_err(fail);
        }
        spare(to, warn)?;
        return carry(machine, from, &locate(machine, &to.path)?, warn);
    }
    if to.found.is_none() {
        match disk::rename(Target::noted(from), Target::noted(to)) {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::XDEV) => {
                copy(machine, from, to)?;
            }
            renamed => return renamed.map_err(fail),
        }
    }
    if is_folder {
        for child in from.children()? {
            let new = locate(machine, &to.path.join(child.name()))?;
            carry(machine, &child, &new, warn)?;
        }
    }
    disk::remove(Target::noted(from), found.kind).map_err(fail)
}

/// Whether one is another name for the other, or a copy of it.
fn are_alike(one: &Place, other: &Place) -> Result<bool> {
    Ok(match one.found.as_ref().zip(other.found.as_ref()) {
        Some((found, twin)) if found.is_same(twin) => true,
        Some((found, twin)) if found.kind == twin.kind => match found.kind {
            Kind::File => one.content()?.equals(&other.content()?)?,
            Kind::Symlink => found.target == twin.target,
            _ => false,
        },
        _ => false,
    })
}

/// Copies a file, a link, or a folder without what it holds.
pub(super) fn copy(machine: &Machine, from: &Place, to: &Place) -> Result<()> {
    let found = from.existing("copy")?;
    let ownership = Ownership::of(found);
    let make = || match (found.kind, &found.target) {
        (_, Some(target)) => disk::symlink(machine, Target::noted(to), target, ownership),
        (Kind::Directory, _) => disk::make_directory(
            machine,
            Target::noted(to),
            ownership,
            Some(&Xattrs::of(from)?),
        ),
        (Kind::File, _) => NewFile {
            fill: &|file: &mut File| io::copy(&mut from.open(OFlags::RDONLY)?, file).map(drop),
            ownership,
            xattrs: Some(&Xattrs::of(from)?),
            modified: Some(found.modified),
        }
        .install(machine, Target::noted(to)),
        (kind, _) => Err(io::Error::other(format!("it is a {}", kind.noun()))),
    };
    make().map_err(|error| to.error(&format!("copy {} to", from.asked.display()), error))
}

/// Gives another name to something that is in the way, and may be somebody's only copy.
pub(super) fn spare(place: &Place, warn: Warn) -> Result<()> {
    let rename = || {
        let spared = place.sibling(random_name("saltern-spared-")?)?;
        disk::rename(Target::noted(place), Target::noted(&spared)).map(|()| spared.path)
    };
    let spared = rename().map_err(|error| place.error("move aside", error))?;
    warn(&format!(
        "{} was changed by someone else during a replacement that was taken back. It is now {}: remove it if it is of no use.",
        place.path.display(),
        spared.display()
    ));
    Ok(())
}

/// Removes all at and below `place`. It enters no mount.
pub(super) fn discard(place: &Place, depth: usize) -> Result<()> {
    let Some(found) = &place.found else {
        return Ok(());
    };
    let fail = |error| place.error("remove", error);
    if found.kind == Kind::Directory {
        check_depth(place, depth)?;
        check_loose(place, "remove")?;
        if found.mode & 0o700 != 0o700 && users::current_uid() != 0 {
            let open = Ownership {
                mode: 0o700,
                ..Ownership::of(found)
            };
            disk::set_ownership(Target::noted(place), open).map_err(fail)?;
        }
        let children = place.children()?;
        (children.iter()).try_for_each(|child| discard(child, depth + 1))?;
    }
    disk::remove(Target::noted(place), found.kind).map_err(fail)
}
