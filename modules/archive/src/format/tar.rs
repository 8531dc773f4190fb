//! Tar's members.

use std::io::{self, Read};

use saltern_sdk::Result;
use saltern_sdk::path::from_bytes;
use tar::{Entry, EntryType, Header};

use super::{Kind, Member, Visitor, compression, damaged, sparse};

/// Whether `head` is a header with the right checksum.
pub fn is_header(head: &[u8]) -> bool {
    let Ok(block) = <&[u8; 512]>::try_from(head) else {
        return false;
    };
    let header = Header::from_byte_slice(block);
    let mut summed = header.clone();
    summed.set_cksum();
    header
        .cksum()
        .is_ok_and(|stored| summed.cksum().is_ok_and(|sum| sum == stored))
}

pub fn visit(mut plain: impl Read, visitor: Visitor) -> Result<()> {
    let mut first = Vec::new();
    plain
        .by_ref()
        .take(512)
        .read_to_end(&mut first)
        .map_err(damaged)?;
    // A volume's label has no size, which the library demands.
    if is_header(&first) && Header::from_byte_slice(&first).entry_type().as_byte() == b'V' {
        first.clear();
    }
    let mut archive = tar::Archive::new(first.chain(plain));
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let Some(mut member) = member(&entry)? else {
            continue;
        };
        let records = extend(&mut member, &mut entry).map_err(damaged)?;
        match records.size {
            Some(size) => {
                let mut whole = records.expand(entry, size).map_err(damaged)?;
                visitor(Member { size, ..member }, &mut whole)
            }
            None => visitor(member, &mut entry),
        }?;
    }
    // A compressed stream's checksum follows tar's padding. Anything may follow that, such as a signature.
    match io::copy(&mut archive.into_inner().take(16 << 20), &mut io::sink()) {
        Err(error) if !compression::is_unknown(&error) => Err(damaged(error)),
        _ => Ok(()),
    }
}

/// What an entry's header says, unless it is about the whole archive.
fn member(entry: &Entry<impl Read>) -> Result<Option<Member>> {
    let (header, name) = (entry.header(), from_bytes(&entry.path_bytes()));
    let target = || from_bytes(&entry.link_name_bytes().unwrap_or_default());
    let kind = match header.entry_type() {
        EntryType::XGlobalHeader => return Ok(None),
        // An incremental archive lists a folder with what it held.
        other if matches!(other.as_byte(), b'5' | b'D') => Kind::Folder,
        EntryType::Regular if name.ends_with('/') => Kind::Folder,
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => Kind::File,
        EntryType::Symlink => Kind::Symlink(target()),
        EntryType::Link => Kind::Hardlink(target()),
        _ => Kind::Special,
    };
    let account = |name: Option<&[u8]>, id: io::Result<u64>| {
        (from_bytes(name.unwrap_or_default()), id.unwrap_or(0))
    };
    Ok(Some(Member {
        name,
        kind,
        size: entry.size(),
        mode: Some(header.mode().map_err(damaged)? & 0o7777),
        owner: Some([
            account(header.username_bytes(), header.uid()),
            account(header.groupname_bytes(), header.gid()),
        ]),
        modified: header.mtime().ok().map(|time| time.cast_signed() as f64),
    }))
}

/// Takes in the pax records that the library leaves to us.
fn extend(member: &mut Member, entry: &mut Entry<impl Read>) -> io::Result<sparse::Records> {
    let mut sparse = sparse::Records::default();
    // The library cannot read a record with a newline in it, such as an extended attribute's.
    for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
        let value = record.value_bytes();
        match (record.key().unwrap_or_default(), &mut member.owner) {
            ("uname", Some([(user, _), _])) => *user = from_bytes(value),
            ("gname", Some([_, (group, _)])) => *group = from_bytes(value),
            ("mtime", _) => member.modified = from_bytes(value).parse().ok(),
            (key, _) if let Some(key) = key.strip_prefix("GNU.sparse.") => {
                sparse.take(key, value)?
            }
            _ => {}
        }
    }
    if let Some(name) = &sparse.name {
        member.name = from_bytes(name);
    }
    Ok(sparse)
}
