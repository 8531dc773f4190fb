//! Paths as text, without losing the bytes that are not UTF-8.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// A stray byte stands as the private-use character this far above it.
const ESCAPE: u32 = 0x10_ff00;

/// `path` as the WIT and the journal spell it.
pub fn path_to_text(path: &Path) -> String {
    let escape = |byte: &u8| char::from_u32(ESCAPE + u32::from(*byte));
    let mut text = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if escaped_byte(character).is_some() {
                text.extend(character.to_string().as_bytes().iter().filter_map(escape));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

/// The inverse of [`path_to_text`].
pub fn path_from_text(text: &str) -> PathBuf {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

/// ASCII is never escaped, so no character can smuggle in a `/`.
fn escaped_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPE)?)
        .ok()
        .filter(|byte| !byte.is_ascii())
}

/// `prefix`, and an ending that nobody can guess.
pub(crate) fn random_name(prefix: &str) -> io::Result<String> {
    let mut bytes = [0; 8];
    rustix::rand::getrandom(&mut bytes[..], rustix::rand::GetRandomFlags::empty())?;
    Ok(format!("{prefix}{}", hex::encode(bytes)))
}

/// A short name that is always the same for `path`, so that a write clears what a killed one left.
pub(crate) fn temporary_name(path: &Path) -> String {
    use sha2::{Digest, Sha256};
    format!(
        ".saltern-{}",
        hex::encode(&Sha256::digest(path.as_os_str().as_bytes())[..8])
    )
}
