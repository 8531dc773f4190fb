//! Making a content a piece at a time.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use super::{Content, Data, Source};
use crate::{Call, Error, Result};

/// Past this many bytes, a builder moves to a file that has no name.
const IN_MEMORY: usize = 1 << 20;

/// Collects a module's bytes into a [`Content`] of any size.
#[derive(Default)]
pub struct Builder {
    pending: Vec<u8>,
    spilled: Option<File>,
    size: u64,
    has_key: bool,
}

impl Builder {
    /// Adds bytes.
    pub fn write(&mut self, call: &Call, bytes: &[u8]) -> Result<()> {
        if self.spilled.is_none() && self.pending.len() + bytes.len() <= IN_MEMORY {
            self.pending.extend(bytes);
        } else {
            let machine = call.machine();
            call.charge_disk(
                machine.settings.temp_dir.path(),
                (self.pending.len() + bytes.len()) as u64,
            )?;
            let mut spill = || {
                let file = match &mut self.spilled {
                    Some(file) => file,
                    None => self.spilled.insert(machine.unnamed_file()?),
                };
                file.write_all(&std::mem::take(&mut self.pending))?;
                file.write_all(bytes)
            };
            spill().map_err(|error| {
                Error::io(
                    "write a temporary file in",
                    machine.settings.temp_dir.path().display(),
                    error,
                )
            })?;
        }
        self.size += bytes.len() as u64;
        Ok(())
    }

    /// Adds bytes that the module can do without, if there is room to spare, and says whether it did.
    pub fn write_if_room(&mut self, call: &Call, bytes: &[u8]) -> bool {
        let folder = call.machine().settings.temp_dir.path();
        call.has_spare_room(folder, self.size + bytes.len() as u64)
            && self.write(call, bytes).is_ok()
    }

    /// Adds a content. If that holds a private key which the module has not seen, the whole is one.
    pub fn append(&mut self, call: &Call, content: &Content) -> Result<()> {
        content.check_movable(call)?;
        self.has_key |= !matches!(content.0.source, Source::Module) && content.holds_key()?;
        content.chunks(0).try_for_each(|chunk| {
            self.write(call, &chunk.map_err(|error| content.unreadable(error))?)
        })
    }

    /// How many bytes of the host's memory it takes.
    pub fn resident(&self) -> u64 {
        self.pending.len() as u64
    }

    /// All that was added.
    pub fn finish(self) -> Result<Content> {
        let data = match self.spilled {
            // A write that failed halfway has left bytes that were never counted, or lost some that were.
            Some(file) if file.metadata().is_ok_and(|found| found.len() == self.size) => {
                Data::File {
                    file,
                    size: self.size,
                    path: None,
                }
            }
            None if self.pending.len() as u64 == self.size => Data::Memory(self.pending),
            _ => {
                return Err(Error::failed(
                    "Cannot finish a content after a write to it has failed",
                ));
            }
        };
        let content = Content::new(data, Source::Module);
        match self.has_key {
            true => content.into_key(),
            false => Ok(content),
        }
    }
}

impl Content {
    /// Marks a new content as key material. Its form must say so too: saved and opened again, it would
    /// otherwise be an ordinary file, which a module may read.
    fn into_key(self) -> Result<Self> {
        let is_known = self.holds_key()?;
        match Arc::into_inner(self.0) {
            Some(inner) if is_known => Ok(Self::new(inner.data, Source::Key(None))),
            _ => Err(Error::failed(
                "Cannot put a private key behind these bytes: it would no longer be known for a key. \
                 Put the key first, or join it in PEM to a text",
            )),
        }
    }
}
