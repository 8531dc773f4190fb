//! Adding to the end of a file, at a cost that does not grow with the file.

use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::fs::OFlags;
use saltern_policy::{Capability, Request};

use super::guard::{Reach, check_change};
use super::judge::ceilings;
use super::place::Place;
use super::{Kind, Metadata, WriteOptions, Xattrs, open, write};
use crate::journal::{Node, Step};
use crate::{Builder, Call, Content, Result};

/// A file up to this size is judged and replaced whole, since a key in DER shows only when complete.
const SMALL: u64 = 1 << 20;

/// How much of a larger file's end is judged with the new bytes: a key or a secret may span both.
const OVERLAP: u64 = 64 << 10;

/// Adds to the file at `path`, following links. Needs `read` and `write`.
///
/// A large file grows in place, and its old bytes are not kept for undo. If it is small, or the rules
/// might have something to say, this is a [`write()`] of the whole.
pub fn append(call: &Call, path: &Path, bytes: &[u8]) -> Result<()> {
    let place = Place::reach(call, Capability::Write, path, true)?;
    check_change(call, Capability::Write, &place, Reach::Itself)?;
    call.check(&Request::path(Capability::Read, &place.path))?;
    let found = place.existing("append to")?;
    if !may_grow(call, &place, found, bytes)? {
        let mut whole = Builder::default();
        whole.append(call, &open(call, path)?)?;
        whole.write(call, bytes)?;
        let options = WriteOptions {
            follow: true,
            ..WriteOptions::default()
        };
        return write(call, path, &whole.finish()?, &options).map(drop);
    }
    call.charge_disk(&place.path, bytes.len() as u64)?;
    let before = Node::of(found);
    let after = Node {
        size: Some(found.size + bytes.len() as u64),
        ..Node::new(Kind::File, before.ownership)
    };
    let grow = || {
        let mut file = place.open(OFlags::WRONLY | OFlags::APPEND)?;
        let written = file.write_all(bytes).and_then(|()| file.sync_data());
        written.inspect_err(|_| _ = file.set_len(found.size))
    };
    call.change(
        &Request::path(Capability::Write, &place.path),
        vec![Step::set(&place, Some(before), Some(after))],
        || grow().map_err(|error| place.error("append to", error)),
    )
}

/// Whether it is a large, ordinary file with one name, whose mode and ACL would still be allowed.
fn may_grow(call: &Call, place: &Place, found: &Metadata, bytes: &[u8]) -> Result<bool> {
    let is_plain = found.kind == Kind::File && found.links == 1 && found.mode & 0o6000 == 0;
    if !is_plain || found.size <= SMALL {
        return Ok(false);
    }
    let unreadable = |error| place.error("read", error);
    let seam = || -> io::Result<_> {
        let mut seam = vec![0; OVERLAP as usize];
        let file = place.open(OFlags::RDONLY)?;
        file.read_exact_at(&mut seam, found.size - OVERLAP)?;
        seam.extend(bytes);
        Ok(Some(Content::from_bytes(seam)))
    };
    let rules = ceilings(call, place, Kind::File, found.mode, &|| {
        seam().map_err(unreadable)
    })?;
    let has_acl = Xattrs::of(place).map_err(unreadable)?.has_acl();
    Ok((rules.iter()).all(|rule| found.mode & rule.forbidden == 0 && !(rule.bars_acls && has_acl)))
}
