//! Writing through the old inode, for a file that is itself a mount and so cannot be renamed over.
//!
//! No such write is atomic. The old and the new bytes are set aside first: if it fails, the old go back,
//! and if the job is killed, the next run puts in the rest of the new.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use super::disk::{NewFile, Ownership, set_ownership, set_times, swapped};
use super::leftovers::Leftover;
use super::place::Place;
use super::xattrs::remove_acl;
use super::{Target, path_from_text, path_to_text};
use crate::{Machine, users};

/// A write in place that is about to begin.
#[derive(Serialize, Deserialize)]
pub(super) struct Overwrite {
    pub path: String,
    /// The file's device and inode.
    identity: (u64, u64),
    ownership: Ownership,
    /// The copies of its bytes, which are gone once the write is over.
    old: String,
    new: String,
}

pub(super) fn write(machine: &Machine, place: Target, wanted: &NewFile) -> io::Result<()> {
    let mut file = place.open(OFlags::RDWR)?;
    let found = place.found.as_ref().ok_or(io::ErrorKind::NotFound)?;
    let leftovers = &machine.leftovers;
    let (mut old, mut new) = (leftovers.spare_file()?, leftovers.spare_file()?);
    io::copy(&mut file, &mut old)?;
    (wanted.fill)(new.as_file_mut())?;
    leftovers.note(&Leftover::Overwrite(Overwrite {
        path: path_to_text(&place.path),
        identity: (found.device, found.inode),
        ownership: wanted.ownership,
        old: path_to_text(old.path()),
        new: path_to_text(new.path()),
    }))?;

    let was = Ownership::of(found);
    set_ownership(place, meanwhile(was, wanted.ownership))?;
    if wanted.xattrs.is_some_and(|kept| !kept.has_acl()) {
        remove_acl(&file)?;
    }
    let mut fill = |from: &File, ownership| {
        pour(from, &mut file)
            .and_then(|()| set_ownership(place.beside(&afresh(&place)?), ownership))
    };
    fill(new.as_file(), wanted.ownership).inspect_err(|_| _ = fill(old.as_file(), was))?;
    (wanted.modified).map_or(Ok(()), |modified| set_times(place, None, modified))
}

impl Overwrite {
    /// Completes the write, unless it was over, or someone else has changed the file since.
    pub fn resume(&self, place: Target) -> io::Result<()> {
        let [old, new] = [&self.old, &self.new].map(|copy| path_from_text(copy));
        let identity = place.found.as_ref().map(|it| (it.device, it.inode));
        if identity != Some(self.identity) || !old.try_exists()? || !new.try_exists()? {
            return Ok(());
        }
        let (mut file, new) = (place.open(OFlags::RDWR)?, File::open(new)?);
        if is_blend(&file, &File::open(old)?, &new)? {
            pour(&new, &mut file)?;
            set_ownership(place, self.ownership)?;
            let path = place.path.display();
            tracing::warn!("A job was killed while it wrote {path}. That write is now complete");
        }
        Ok(())
    }
}

/// While a file holds some old bytes and some new, it lets in only those who may see both.
fn meanwhile(old: Ownership, new: Ownership) -> Ownership {
    let mode = old.mode & new.mode;
    if (old.uid, old.gid) == (new.uid, new.gid) {
        return Ownership { mode, ..old };
    }
    Ownership {
        mode: mode & 0o604,
        uid: users::current_uid(),
        ..old
    }
}

/// The same file, with the owner that it has now.
fn afresh(place: &Place) -> io::Result<Place> {
    let now = place.sibling(place.name())?;
    match now.found.as_ref().zip(place.found.as_ref()) {
        Some((found, before)) if found.is_same(before) => Ok(now),
        _ => Err(swapped()),
    }
}

fn pour(mut from: &File, file: &mut File) -> io::Result<()> {
    from.rewind()?;
    file.rewind()?;
    let size = io::copy(&mut from, file)?;
    file.set_len(size)?;
    file.sync_all()
}

/// Whether a write that was cut short could have left `file`: it has the old or the new byte at each
/// place, and is no shorter than both.
fn is_blend(file: &File, old: &File, new: &File) -> io::Result<bool> {
    let mut streams = [file, old, new].map(|file| BufReader::new(file).bytes());
    loop {
        let [found, old, new] = streams.each_mut().map(|bytes| bytes.next().transpose());
        let (found, old, new) = (found?, old?, new?);
        let is_either = found == old || found == new;
        if !is_either || found.is_none() {
            return Ok(is_either);
        }
    }
}
