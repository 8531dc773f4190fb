//! What a file holds.

use saltern_sdk::content::{self, Algorithm};
use saltern_sdk::file::{self, Kind};
use saltern_sdk::regex::{Regex, glob_matches};
use saltern_sdk::sources::{self, Candidate};
use saltern_sdk::{Bytes, Error, Needs, Result, Value, function, json, needs};

use super::stat::look;
use crate::args::absolute;
use crate::manage::HIDDEN;
use crate::text::lines;

/// Whoever calls these by name has asked for the bytes, a private key's included.
const BYTES: Needs = needs![read("{path}"), read_key("{path}")];

/// A file's text as far as it is UTF-8, or `None` if there is no file.
pub fn lossy_text(path: &str) -> Result<Option<String>> {
    if look(path, true)?.is_none_or(|found| found.kind != Kind::File) {
        return Ok(None);
    }
    Ok(file::read(&absolute(path)?)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// A file's text.
#[function(needs(BYTES))]
fn read(
    /// The file's path.
    path: String,
    /// Return bytes.
    binary: bool,
) -> Result<Value> {
    let bytes = file::open(&absolute(&path)?)?.to_bytes()?;
    if binary {
        return Ok(json!(Bytes(bytes)));
    }
    let text = String::from_utf8(bytes)
        .map_err(|cause| format!("{path} is not UTF-8: {cause}. Use binary=True."))?;
    Ok(text.into())
}

/// Some of a file's bytes.
#[function(needs(BYTES))]
fn seek_read(
    /// The file's path.
    path: String,
    /// How many, at most.
    size: u64,
    /// How many to skip.
    offset: u64,
) -> Result<Bytes> {
    file::open(&absolute(&path)?)?.read(offset, size).map(Bytes)
}

/// A file's digest, in hex.
#[function(needs(read("{path}")))]
fn get_hash(
    /// The file's path.
    path: String,
    /// The hash function.
    #[arg(default = "sha256")]
    form: Algorithm,
) -> Result<String> {
    file::open(&absolute(&path)?)?.hash(form)
}

/// A file's digest, in hex, or `File not found`.
#[function(needs(read("{path}")))]
fn get_sum(
    /// The file's path.
    path: String,
    /// The hash function.
    #[arg(default = "sha256")]
    form: Algorithm,
) -> Result<String> {
    match get_hash(path, form) {
        Err(Error::NotFound(_)) => Ok("File not found".into()),
        sum => sum,
    }
}

/// Whether a file has a digest.
#[function(needs(read("{path}")))]
fn check_hash(
    /// The file's path.
    path: String,
    /// The digest in hex, with or without `sha256:` or the like before it.
    file_hash: String,
) -> Result<bool> {
    let checksum = Candidate::new(&path, Some(&file_hash))
        .checksum(&path)?
        .ok_or("file_hash is empty")?;
    Ok(get_hash(path, checksum.algorithm)? == checksum.digest)
}

/// The `hash_type` and `hsum` that a `source_hash` stands for.
#[function(needs(source("{source_hash}")))]
fn get_source_sum(
    /// The destination, whose name a file of checksums may list.
    #[arg(default = "")]
    file_name: String,
    /// The source, likewise.
    #[arg(default = "")]
    source: String,
    /// A digest, or the URL of a file of checksums.
    source_hash: String,
    /// The name to look for in that file, if not one of those.
    source_hash_name: Option<String>,
) -> Result<Value> {
    let mut candidate = Candidate::new(&source, Some(&source_hash));
    candidate.hash_name = source_hash_name.as_deref();
    let checksum = candidate
        .checksum(&file_name)?
        .ok_or("source_hash is empty")?;
    Ok(json!({"hash_type": checksum.algorithm.name(), "hsum": checksum.digest}))
}

/// The diff between two files or sources.
#[function(needs(source("{file1}", "{file2}")))]
fn get_diff(
    /// The path or URL of the old one.
    file1: String,
    /// The path or URL of the new one.
    file2: String,
    /// The environment of `salt://` URLs.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
    /// Name them in the diff's header.
    #[arg(default = true)]
    show_filenames: bool,
    /// Show the diff, not only that there is one.
    #[arg(default = true)]
    show_changes: bool,
) -> Result<String> {
    let (old, new) = (
        sources::fetch(&file1, None)?.content,
        sources::fetch(&file2, None)?.content,
    );
    let label = |url: &str| {
        if show_filenames {
            Candidate::new(url, None).shown()
        } else {
            String::new()
        }
    };
    let diff = content::diff(&old, &new, &label(&file1), &label(&file2))?;
    Ok(if show_changes || diff.is_empty() {
        diff
    } else {
        HIDDEN.into()
    })
}

/// Whether a file holds some text.
#[function(needs(BYTES))]
fn contains(
    /// The file's path.
    path: String,
    /// The text. Blanks around it do not count.
    text: String,
) -> Result<bool> {
    Ok(lossy_text(&path)?.is_some_and(|whole| whole.contains(text.trim())))
}

/// Whether a regular expression matches in one of a file's lines.
#[function(needs(BYTES))]
fn contains_regex(
    /// The file's path.
    path: String,
    /// A Python regular expression.
    regex: String,
    /// Characters to strip from the start of each line first.
    #[arg(default = "")]
    lchar: String,
) -> Result<bool> {
    let (regex, text) = (Regex::new(&regex)?, lossy_text(&path)?.unwrap_or_default());
    let mut lines = lines::split(&text).map(|line| line.trim_start_matches(|c| lchar.contains(c)));
    lines.try_fold(false, |found, line| Ok(found || regex.is_match(line)?))
}

/// Whether a glob matches the whole of a file.
#[function(needs(BYTES))]
fn contains_glob(
    /// The file's path.
    path: String,
    /// The glob, such as `*text*`.
    glob_expr: String,
) -> Result<bool> {
    Ok(lossy_text(&path)?.is_some_and(|text| glob_matches(&glob_expr, &text)))
}
