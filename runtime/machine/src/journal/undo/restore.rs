//! Putting one thing back, and checking that all of it is.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use rustix::fs::OFlags;
use sha2::{Digest, Sha256};

use super::Undo;
use crate::file::disk::{self, NewFile, Ownership};
use crate::file::place::Place;
use crate::file::{Kind, Target, Xattrs, path_from_text};
use crate::journal::Node;
use crate::journal::appended::cut_back;
use crate::journal::step::flags;

/// How the old thing gets back.
#[derive(Clone, Copy)]
pub(super) enum Way<'a> {
    /// The same inode gets its old mode, owner, time and attributes.
    InPlace,
    /// The same, and what was appended to it is cut off.
    Cut,
    /// It is linked to another name that it has.
    Link(&'a Place),
    /// It is made again.
    Anew,
}

impl Way<'_> {
    pub fn keeps_inode(self) -> bool {
        matches!(self, Self::InPlace | Self::Cut)
    }
}

impl Undo<'_> {
    pub(super) fn restore(&self, place: Target, node: Option<&Node>, way: Way) -> io::Result<()> {
        let machine = self.call.machine();
        let Some(node) = node else {
            return (place.kind()).map_or(Ok(()), |kind| disk::remove(place, kind));
        };
        match (way, &node.target) {
            (Way::InPlace, _) => self.adjust(place, node),
            (Way::Cut, _) => cut_back(place, node),
            (Way::Link(twin), _) => disk::hardlink(machine, place, twin),
            (Way::Anew, Some(target)) => {
                disk::symlink(machine, place, &path_from_text(target), node.ownership)?;
                if let Some((time, link)) = node.modified.zip(place.sibling(place.name()).ok()) {
                    // The check afterwards says so if this fails.
                    let _ = disk::set_times(place.beside(&link), None, time);
                }
                Ok(())
            }
            (Way::Anew, None) if node.kind == Kind::Directory => {
                disk::make_directory(machine, place, node.ownership, Some(&node.xattrs))
            }
            (Way::Anew, None) => {
                let file = NewFile {
                    fill: &|file: &mut File| self.copy_kept(node, file),
                    ownership: node.ownership,
                    xattrs: Some(&node.xattrs),
                    modified: node.modified,
                };
                file.install(machine, place)
            }
        }
    }

    /// The attributes come after the owner, since a change of owner drops a file's capabilities.
    fn adjust(&self, place: Target, node: &Node) -> io::Result<()> {
        disk::set_ownership(place, node.ownership)?;
        if self.knows_attributes(true)
            && node.kind != Kind::Symlink
            && !node.xattrs.differences(&Xattrs::of(&place)?).is_empty()
        {
            (node.xattrs).restore(&place.open(OFlags::RDONLY)?, node.ownership.mode)?;
        }
        match node.modified {
            Some(time) if place.found.as_ref().is_some_and(|it| it.modified != time) => {
                disk::set_times(place, None, time)
            }
            _ => Ok(()),
        }
    }

    /// Copies old bytes out of the job's data file, unless they are damaged.
    fn copy_kept(&self, node: &Node, file: &mut File) -> io::Result<()> {
        let damaged = || io::Error::other("the journal's copy of it is damaged");
        let size = node.size.ok_or_else(damaged)?;
        if size == 0 {
            return Ok(());
        }
        let (kept, held) = (self.data.as_ref(), self.atomic.as_ref());
        let found = kept.zip(node.kept_at).or(held.zip(node.held_at));
        let (mut data, start) = found.ok_or_else(damaged)?;
        let mut copy = |out: &mut dyn io::Write| {
            data.seek(SeekFrom::Start(start))?;
            io::copy(&mut data.take(size), out)
        };
        let mut hasher = Sha256::new();
        copy(&mut hasher)?;
        if node.sha256 != Some(hex::encode(hasher.finalize())) {
            return Err(damaged());
        }
        copy(file).map(drop)
    }

    /// Format 1 has the attributes only of what was replaced or removed.
    pub(super) fn knows_attributes(&self, in_place: bool) -> bool {
        self.job.header.format > 1 || !in_place
    }

    /// What the thing on disk at `place` has otherwise than `node`, besides its bytes and other names.
    pub(super) fn shortfall(&self, place: &Place, node: &Node, in_place: bool) -> Vec<String> {
        let compare = || {
            let place = place.sibling(place.name())?;
            let found = place.found.as_ref().ok_or(io::ErrorKind::NotFound)?;
            let mut missed = Vec::new();
            if Ownership::of(found) != node.ownership {
                missed.push("its mode or owner".to_owned());
            }
            if node.kind == Kind::Symlink
                && !in_place
                && node.modified.is_some_and(|it| it != found.modified)
            {
                missed.push("its time".into());
            }
            if node.flags != 0 && node.flags & !flags(&place) != 0 {
                missed.push("the flags that chattr gave it".into());
            }
            if self.knows_attributes(in_place) {
                missed.extend(node.xattrs.differences(&Xattrs::of(&place)?));
            }
            io::Result::Ok(missed)
        };
        compare().unwrap_or_else(|error| vec![format!("what could not be checked ({error})")])
    }
}
