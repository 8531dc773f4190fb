//! The functions of `cp` that take what `salt-cp` sends. They write as any state does: within the
//! policy, and through the journal.

use std::io::Read;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::MultiGzDecoder;
use saltern_machine::Content;
use saltern_machine::file::{self, Attributes, Kind, WriteOptions};
use saltern_value::{Dict, Value};

use super::Args;
use crate::caller::Caller;
use crate::error::{Error, Result};

/// The most that one chunk may unpack to. `salt-cp` sends 64 KiB.
const MAX_CHUNK: u64 = 64 << 20;

pub(super) fn recv(caller: &Caller, args: &Args) -> Result<Value> {
    let dest = destination(args);
    let is_folder = |path: &Path| Ok::<_, Error>(kind(caller, path)? == Some(Kind::Directory));
    let into_folder = is_folder(&dest)?;
    if !into_folder && !is_folder(dest.parent().unwrap_or(&dest))? {
        return Ok("Destination unavailable".into());
    }
    let written = Dict::new();
    for (source, data) in args.dict("files")?.unwrap_or_default().iter() {
        let path = match Path::new(&*source.to_str()).file_name() {
            Some(name) if into_folder => dest.join(name),
            _ => dest.clone(),
        };
        let bytes = data
            .as_bytes()
            .ok_or_else(|| Error::Arguments(format!("The contents of {source} are not text")))?;
        write(caller, &path, &Content::from_bytes(bytes), None)?;
        written.insert(file::path_to_text(&path), true);
    }
    Ok(written.into())
}

pub(super) fn recv_chunked(caller: &Caller, args: &Args) -> Result<Value> {
    let (call, dest) = (&caller.call, destination(args));
    let existing = kind(caller, &dest)?;
    let Some(chunk) = args.get("chunk") else {
        match existing {
            Some(Kind::Directory) => {}
            Some(_) => return Ok("Path exists and is a file".into()),
            None => {
                file::make_parents(call, &dest, &Attributes::default())?;
                file::make_directory(call, &dest, &Attributes::default())?;
            }
        }
        return Ok(true.into());
    };
    let bytes = unpack(&chunk, args.flag("compressed", true))?;
    let appends = args.flag("append", false);
    match existing {
        Some(_) if appends => _ = file::append(call, &dest, &bytes)?,
        _ => {
            if existing.is_none() {
                file::make_parents(call, &dest, &Attributes::default())?;
            }
            let mode = args.value("mode").as_int().filter(|_| !appends);
            let mode = mode.map(|mode| mode as u32 & 0o7777);
            write(caller, &dest, &Content::from_bytes(bytes), mode)?;
        }
    }
    Ok(true.into())
}

fn destination(args: &Args) -> PathBuf {
    file::path_from_text(&args.text("dest", ""))
}

fn kind(caller: &Caller, path: &Path) -> Result<Option<Kind>> {
    Ok(file::stat(&caller.call, path, true)?.map(|found| found.kind))
}

fn unpack(chunk: &Value, is_compressed: bool) -> Result<Vec<u8>> {
    let damaged =
        |cause: &dyn std::fmt::Display| Error::Arguments(format!("The chunk is damaged: {cause}"));
    let bytes = BASE64_STANDARD
        .decode(chunk.to_str().trim())
        .map_err(|error| damaged(&error))?;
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

fn write(caller: &Caller, path: &Path, content: &Content, mode: Option<u32>) -> Result<()> {
    let mut options = WriteOptions::default();
    (options.attributes.mode, options.follow) = (mode, true);
    Ok(file::write(&caller.call, path, content, &options).map(drop)?)
}
