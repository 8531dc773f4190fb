//! The kernel's lists of mounts and of swap areas.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use crate::{Error, Result};

/// A mount. `wit/mount.wit` describes the fields.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the WIT has them")]
pub struct Entry {
    pub id: u64,
    pub parent: u64,
    pub major: u32,
    pub minor: u32,
    pub root: PathBuf,
    pub point: PathBuf,
    pub options: Vec<String>,
    pub fstype: String,
    pub source: String,
    pub super_options: Vec<String>,
}

/// A swap area that is in use.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the WIT has them")]
pub struct Swap {
    pub path: PathBuf,
    pub kind: String,
    pub size: u64,
    pub used: u64,
    pub priority: i32,
}

pub(super) fn mounts() -> Result<Vec<Entry>> {
    mounts_in("/proc/self/mountinfo")
}

pub(crate) fn mounts_in(list: &str) -> Result<Vec<Entry>> {
    let bytes = read(list)?;
    Ok(bytes
        .split(|&byte| byte == b'\n')
        .filter_map(mount)
        .collect())
}

fn mount(line: &[u8]) -> Option<Entry> {
    let fields: Vec<_> = line.split(|&byte| byte == b' ').collect();
    let [id, parent, device, root, point, options, rest @ ..] = &fields[..] else {
        return None;
    };
    let dash = rest.iter().position(|field| *field == b"-")?;
    let [_, fstype, source, super_options, ..] = &rest[dash..] else {
        return None;
    };
    let device = text(device);
    let (major, minor) = device.split_once(':')?;
    let list = |field: &[u8]| field.split(|&byte| byte == b',').map(text).collect();
    Some(Entry {
        id: text(id).parse().ok()?,
        parent: text(parent).parse().ok()?,
        major: major.parse().ok()?,
        minor: minor.parse().ok()?,
        root: unescape(root).into(),
        point: unescape(point).into(),
        options: list(options),
        fstype: text(fstype),
        source: text(source),
        super_options: list(super_options),
    })
}

pub(super) fn swaps() -> Result<Vec<Swap>> {
    let swap = |line: &[u8]| {
        let mut fields = line
            .split(u8::is_ascii_whitespace)
            .filter(|it| !it.is_empty());
        Some(Swap {
            path: unescape(fields.next()?).into(),
            kind: text(fields.next()?),
            size: text(fields.next()?).parse().ok()?,
            used: text(fields.next()?).parse().ok()?,
            priority: text(fields.next()?).parse().ok()?,
        })
    };
    match read("/proc/swaps") {
        // A kernel that cannot swap has no such file.
        Err(error) if error.is_not_found() => Ok(Vec::new()),
        bytes => Ok(bytes?
            .split(|&byte| byte == b'\n')
            .filter_map(swap)
            .collect()),
    }
}

fn read(path: &str) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::io("read", path, error))
}

fn text(field: &[u8]) -> String {
    unescape(field).to_string_lossy().into_owned()
}

/// The kernel writes a blank as `\040`.
fn unescape(mut field: &[u8]) -> OsString {
    let mut bytes = Vec::with_capacity(field.len());
    loop {
        field = match *field {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                bytes.push((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'));
                &field[4..]
            }
            [byte, ..] => {
                bytes.push(byte);
                &field[1..]
            }
            [] => return OsString::from_vec(bytes),
        };
    }
}
