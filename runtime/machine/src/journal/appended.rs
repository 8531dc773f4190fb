//! What the journal holds of an append. It keeps no old bytes: undo cuts the new ones off.

use std::io;
use std::os::unix::fs::FileExt;

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Node, Step};
use crate::file::disk::{self, Ownership};
use crate::file::place::Place;
use crate::file::{Kind, Metadata, Target, Xattrs};

/// The end of a file that has grown in place: the new bytes, and some of the old.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tail {
    length: u64,
    sha256: String,
}

impl Step {
    /// `added` bytes at the end of `found`, which then ends in `tail` and has `ownership`.
    pub fn append(
        place: &Place,
        (found, xattrs): (&Metadata, &Xattrs),
        ownership: Ownership,
        tail: &[u8],
        added: usize,
    ) -> Self {
        let (length, size) = (tail.len() as u64, found.size + added as u64);
        let (sha256, is_whole) = (digest(tail), length == size);
        let before = Node {
            sha256: is_whole.then(|| digest(&tail[..tail.len() - added])),
            xattrs: xattrs.clone(),
            ..Node::of(found)
        };
        let after = Node {
            size: Some(size),
            sha256: is_whole.then(|| sha256.clone()),
            tail: Some(Tail { length, sha256 }),
            ..Node::new(Kind::File, ownership)
        };
        Self::set(place, Some(before), Some(after))
    }
}

impl Tail {
    /// Whether the file at `place` ends in it.
    pub fn ends(&self, place: &Place) -> io::Result<bool> {
        let file = place.open(OFlags::RDONLY)?;
        let Some(start) = file.metadata()?.len().checked_sub(self.length) else {
            return Ok(false);
        };
        let mut bytes = vec![0; self.length as usize];
        file.read_exact_at(&mut bytes, start)?;
        Ok(digest(&bytes) == self.sha256)
    }
}

/// Makes the file at `place` what it was `before` an append. It stays the same file.
pub(super) fn cut_back(place: Target, before: &Node) -> io::Result<()> {
    let file = place.open(OFlags::WRONLY)?;
    let grown = file.metadata()?.len();
    if place.found.as_ref().map(|found| found.size) != Some(grown) {
        return Err(io::Error::other("a program has just written to it"));
    }
    file.set_len(before.size.unwrap_or(grown))?;
    file.sync_data()?;
    disk::set_ownership(place, before.ownership)?;
    before.xattrs.apply(&file, before.ownership.mode)?;
    (before.modified).map_or(Ok(()), |modified| disk::set_times(place, None, modified))
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
