//! Zip's members.

use std::io::Read;

use saltern_sdk::path::from_bytes;
use saltern_sdk::{Content, Result};
use zip::read::ZipFile;
use zip::{ExtraField, HasZipMetadata, System, ZipArchive};

use super::{Input, Kind, Member, Visitor, damaged};

/// The longest text of a link that Linux takes.
const MAX_TARGET: u64 = 4096;

/// The record that ends an archive, with the longest comment.
const MAX_END: u64 = 22 + 0xffff;

/// Whether `content` ends as a zip archive does.
pub fn ends(content: &Content) -> Result<bool> {
    let tail = content.read(content.size().saturating_sub(MAX_END), MAX_END)?;
    Ok(tail.windows(4).any(|bytes| bytes == b"PK\x05\x06"))
}

pub fn visit(input: Input, password: Option<&str>, visitor: Visitor) -> Result<()> {
    let mut archive = ZipArchive::new(input).map_err(damaged)?;
    for index in 0..archive.len() {
        let entry = match password {
            Some(password) => archive.by_index_decrypt(index, password.as_bytes()),
            None => archive.by_index(index),
        };
        let mut entry = entry.map_err(damaged)?;
        let mut member = member(&entry);
        if let Kind::Symlink(target) = &mut member.kind {
            let mut bytes = Vec::new();
            entry
                .by_ref()
                .take(MAX_TARGET)
                .read_to_end(&mut bytes)
                .map_err(damaged)?;
            *target = from_bytes(&bytes);
        }
        visitor(member, &mut entry)?;
    }
    Ok(())
}

/// The members, without the texts of links.
pub fn members(input: Input) -> Result<Vec<Member>> {
    each_header(input, member)
}

pub fn is_encrypted(input: Input) -> Result<bool> {
    Ok(each_header(input, |entry| entry.encrypted())?.contains(&true))
}

fn each_header<'a, T>(input: Input<'a>, take: impl Fn(&ZipFile<Input<'a>>) -> T) -> Result<Vec<T>> {
    let mut archive = ZipArchive::new(input).map_err(damaged)?;
    let count = 0..archive.len();
    let header = |index| archive.by_index_raw(index).map(|entry| take(&entry));
    count.map(header).collect::<Result<_, _>>().map_err(damaged)
}

fn member(entry: &ZipFile<Input>) -> Member {
    let data = entry.get_metadata();
    let is_unix = data.system == System::Unix;
    // Elsewhere than on Unix, where a name is its bytes, one that is not UTF-8 is in code page 437.
    let mut name = match is_unix || str::from_utf8(entry.name_raw()).is_ok() {
        true => from_bytes(entry.name_raw()),
        false => entry.name().to_owned(),
    };
    if data.system == System::Dos && !name.contains('/') {
        name = name.replace('\\', "/");
    }
    let modified = entry.extra_data_fields().find_map(|field| match field {
        ExtraField::ExtendedTimestamp(times) => times.mod_time().map(f64::from),
        _ => None,
    });
    Member {
        kind: match name.ends_with('/') {
            true => Kind::Folder,
            false if entry.is_symlink() => Kind::Symlink(String::new()),
            false => Kind::File,
        },
        name,
        size: entry.size(),
        // Like unzip, this drops setuid and its kin. Without a mode, the umask decides.
        mode: Some(data.external_attributes >> 16 & 0o777).filter(|mode| *mode != 0),
        owner: None,
        modified,
    }
}
