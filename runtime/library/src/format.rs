//! The stored format.
//!
//! ```text
//! saltern-library 1 HEADER_BYTES INDEX_BYTES [grains]
//! the header, as JSON
//! the index: a line "SHA256 SIZE PATH" for each file, sorted by path
//! the files' bytes, in that order
//! ```
//!
//! The digest is that of the index. The header holds what installing found out, so that no job has to.
//! Most jobs look for a grain that is not there, so the first line says whether a library gives any.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use crate::index::Index;
use crate::{LibraryError, Plugin};

const MAGIC: &str = "saltern-library";
const VERSION: u64 = 1;
/// How the first line ends if the library has files of grains.
const GRAINS: &str = " grains";
/// No first line is longer.
const FIRST_LINE: u64 = 80;

/// One of the projects in a library, as `pip list` would show it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Distribution {
    /// Its name, such as `saltext.vault`.
    pub name: String,
    /// Its version.
    pub version: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) signing_key: Option<String>,
    pub(crate) distributions: Vec<Distribution>,
    pub(crate) plugins: Vec<Plugin>,
    pub(crate) native_files: Vec<String>,
}

/// Writes all that comes before the files' bytes.
pub(crate) fn write_front(out: &mut impl Write, header: &Header, index: &str) -> io::Result<()> {
    let has_grains = header.plugins.iter().any(|it| it.kind == "grains");
    let mark = if has_grains { GRAINS } else { "" };
    let header = serde_json::to_string(header)? + "\n";
    let (header_size, index_size) = (header.len(), index.len());
    write!(
        out,
        "{MAGIC} {VERSION} {header_size} {index_size}{mark}\n{header}{index}"
    )
}

/// Whether the first line has the mark of grains.
pub(crate) fn has_grains(file: &File) -> bool {
    let mut line = String::new();
    let read = BufReader::new(file.take(FIRST_LINE)).read_line(&mut line);
    read.is_ok() && line.trim_end().ends_with(GRAINS)
}

/// Reads all that comes before the files' bytes, from the file of the library `name`.
pub(crate) fn read_front(name: &str, file: &File) -> Result<(Header, Index), LibraryError> {
    let damaged = |problem: &str| LibraryError::damaged(name, problem);
    let failed = |error: io::Error| LibraryError::damaged(name, error);
    let length = file.metadata().map_err(failed)?.len();
    let part = |start: u64, size: u64| {
        if start.checked_add(size).is_none_or(|end| end > length) {
            return Err(damaged("it is cut short"));
        }
        read_at(file, start, size).map_err(failed)
    };

    let top = part(0, FIRST_LINE.min(length))?;
    let top = String::from_utf8_lossy(&top);
    let line = top.lines().next().unwrap_or_default();
    let words = line.strip_prefix(MAGIC).unwrap_or_default();
    let numbers = words.split_whitespace().map_while(|it| it.parse().ok());
    let (header_size, index_size) = match numbers.collect::<Vec<u64>>()[..] {
        [VERSION, header, index] => (header, index),
        [] | [VERSION, ..] => return Err(damaged("it does not begin as a library does")),
        [version, ..] => {
            let name = name.to_owned();
            return Err(LibraryError::UnknownFormat { name, version });
        }
    };

    let header_start = line.len() as u64 + 1;
    let header = serde_json::from_slice(&part(header_start, header_size)?);
    let header = header.map_err(|_| damaged("its header cannot be read"))?;
    let index_start = header_start + header_size;
    let index = String::from_utf8(part(index_start, index_size)?).ok();
    let index = index.and_then(|text| Index::parse(text, index_start + index_size));
    let index = index.ok_or_else(|| damaged("its index cannot be read"))?;
    if index.end() != length {
        return Err(damaged("it is not as long as its index says"));
    }
    Ok((header, index))
}

/// Reads a part of a file, and moves no cursor that another thread shares.
pub(crate) fn read_at(file: &File, start: u64, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(size).map_err(io::Error::other)?];
    file.read_exact_at(&mut bytes, start).map(|()| bytes)
}
