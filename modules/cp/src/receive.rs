//! The functions that take what `salt-cp` sends.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::MultiGzDecoder;
use saltern_sdk::file::{self, Attributes, Kind, WriteOptions};
use saltern_sdk::{Arg, Bytes, Content, Entries, Error, Map, Result, Value, function, path};

/// The most that one chunk may unpack to. `salt-cp` sends 64 KiB.
const MAX_CHUNK: u64 = 64 << 20;

/// Writes the files that salt-cp sends.
#[function(needs(write("{dest}", "{dest}/{files[]|basename}")))]
fn recv(
    /// Their contents, by their paths on the master.
    files: Entries,
    /// The file to write, or a folder to put them in.
    dest: String,
) -> Result<Value> {
    let into_folder = file::is_directory(&dest)?;
    if !into_folder && !file::is_directory(path::dirname(&dest))? {
        return Ok("Destination unavailable".into());
    }
    let mut written = Map::new();
    for (source, data) in files.0 {
        let target = match into_folder {
            true => path::join(&dest, path::basename(&source)),
            false => dest.clone(),
        };
        let bytes = Bytes::from_value(data)
            .map_err(|_| format!("The contents of {source} are not text"))?;
        write(&target, &bytes.0, None)?;
        written.insert(target, true.into());
    }
    Ok(written.into())
}

/// Writes a part of a file, or makes a folder, for salt-cp --chunked.
#[function(needs(write("{dest}"), parents("{dest}"), setuid("{dest}")))]
fn recv_chunked(
    /// The file or folder.
    dest: String,
    /// The part, in base64; or `None`, for a folder.
    chunk: Option<Bytes>,
    /// Add it to the file.
    append: bool,
    /// Whether it is in gzip.
    #[arg(default = true)]
    compressed: bool,
    /// The file's mode, as a number.
    mode: Option<u32>,
) -> Result<Value> {
    let existing = file::kind(&dest, true)?;
    let bytes = chunk
        .map(|chunk| unpack(&chunk.0, compressed))
        .transpose()?;
    if existing.is_none() {
        file::make_parents(&dest, &Attributes::UNCHANGED)?;
    }
    match (bytes, existing) {
        (None, None) => file::make_directory(&dest, &Attributes::UNCHANGED)?,
        (None, Some(Kind::Directory)) => {}
        (None, Some(_)) => return Ok("Path exists and is a file".into()),
        (Some(bytes), Some(_)) if append => _ = file::append(&dest, &bytes)?,
        (Some(bytes), _) => write(&dest, &bytes, mode.filter(|_| !append))?,
    }
    Ok(true.into())
}

fn unpack(chunk: &[u8], is_compressed: bool) -> Result<Vec<u8>> {
    let damaged =
        |cause: &dyn std::fmt::Display| Error::Failed(format!("The chunk is damaged: {cause}"));
    let bytes = (BASE64_STANDARD.decode(chunk.trim_ascii())).map_err(|error| damaged(&error))?;
    if !is_compressed || bytes.is_empty() {
        return Ok(bytes);
    }
    let mut plain = Vec::new();
    match MultiGzDecoder::new(&bytes[..])
        .take(MAX_CHUNK + 1)
        .read_to_end(&mut plain)
    {
        Ok(size) if size as u64 > MAX_CHUNK => Err(damaged(&"it unpacks to over 64 MiB")),
        Ok(_) => Ok(plain),
        Err(error) => Err(damaged(&error)),
    }
}

fn write(path: &str, bytes: &[u8], mode: Option<u32>) -> Result<()> {
    let mut options = WriteOptions::default();
    (options.attributes.mode, options.follow) = (mode.map(|mode| mode & 0o7777), true);
    file::write(path, &Content::from_bytes(bytes)?, &options).map(drop)
}
