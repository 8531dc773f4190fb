//! The digests by which both ends know a file.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

use openssl::sha::{Sha256, sha256};

/// The SHA-256 of an open file, in hex. Its position stays.
pub(crate) fn digest(file: &File) -> io::Result<String> {
    let (mut hasher, mut buffer, mut offset) = (Sha256::new(), vec![0; 128 << 10], 0);
    loop {
        match file.read_at(&mut buffer, offset)? {
            0 => return Ok(hex::encode(hasher.finish())),
            count => {
                hasher.update(&buffer[..count]);
                offset += count as u64;
            }
        }
    }
}

/// Whether a name has the form of a [`digest`].
pub(crate) fn is_digest(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A name that changes when the file does, and takes no reading of it.
pub(crate) fn stamp(file: &File) -> io::Result<String> {
    let it = file.metadata()?;
    let facts = (it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec());
    Ok(hex::encode(&sha256(format!("{facts:?}").as_bytes())[..16]))
}

/// Up to `most` bytes from `offset` on. Threads may share the file.
pub(crate) fn read_part(file: &File, offset: u64, most: usize) -> io::Result<Vec<u8>> {
    let left = file.metadata()?.len().saturating_sub(offset);
    let mut part = vec![0; left.min(most as u64) as usize];
    file.read_exact_at(&mut part, offset).map(|()| part)
}
