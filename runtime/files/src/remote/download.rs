//! Fetching one of a master's files into the cache.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;

use saltern_machine::{Content, Result};
use saltern_store::OwnFile;

use super::description::{Description, FileName};
use super::{Awaited, FileMaster, FileQuestion};
use crate::cache;

/// How many parts of one file are asked for at once.
const PARTS: usize = 4;

/// Writes the parts of `name` to `file`, which is to become `place`. The `first` has been asked for.
pub(super) fn fill(
    master: &dyn FileMaster,
    (name, wanted): (&FileName, &Description),
    first: Awaited,
    (file, place): (&mut File, &OwnFile),
) -> Result<()> {
    let mut asked = VecDeque::from([(0, first)]);
    let mut offset = 0;
    loop {
        let part = asked.pop_front().filter(|(start, _)| *start == offset);
        let part = match part.and_then(|(_, part)| part.wait()) {
            Some(part) if part.as_dict().is_some() => part,
            _ => {
                asked.clear();
                master.answer(FileQuestion::Part, name.part(offset))?
            }
        };
        let data = part.get("data").unwrap_or_default();
        let Some(bytes) = data.as_bytes().filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        file.write_all(bytes)
            .map_err(|error| cache::cannot("write", place, error))?;
        offset += bytes.len();
        // Either spares the round trip for an empty part.
        let is_whole = match wanted.size {
            Some(size) => size == offset,
            None => offset == bytes.len() && wanted.fits(&Content::from_bytes(bytes)),
        };
        if is_whole {
            return Ok(());
        }
        // All parts but the last have one length.
        let starts = (offset..wanted.size.unwrap_or(0)).step_by(bytes.len());
        for start in starts.take(PARTS).skip(asked.len()) {
            asked.push_back((
                start,
                master.ask_ahead(FileQuestion::Part, name.part(start)),
            ));
        }
    }
}
