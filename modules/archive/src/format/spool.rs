//! Keeping what is decompressed, so that the next pass over an archive need not do that again.

use std::cell::Cell;
use std::io::{self, Read};

use saltern_sdk::Content;
use saltern_sdk::content::Builder;

use super::CHUNK;

/// Passes a stream on, and has the host keep a copy while it has room and one is wanted.
pub struct Spool<'a, R> {
    stream: R,
    is_wanted: &'a Cell<bool>,
    copy: Option<Builder>,
    pending: Vec<u8>,
}

impl<'a, R> Spool<'a, R> {
    pub fn new(stream: R, is_wanted: &'a Cell<bool>) -> Self {
        Self {
            stream,
            is_wanted,
            copy: is_wanted.get().then(Builder::new),
            pending: Vec::new(),
        }
    }

    /// All that was read, if all of it could be kept.
    pub fn finish(mut self) -> Option<Content> {
        self.flush();
        Builder::finish(self.copy?).ok()
    }

    fn flush(&mut self) {
        let keeps = |copy: &Builder| self.is_wanted.get() && copy.write_if_room(&self.pending);
        self.copy = self.copy.take().filter(keeps);
        self.pending.clear();
    }
}

impl<R: Read> Read for Spool<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(buffer)?;
        if self.copy.is_some() {
            self.pending.extend_from_slice(&buffer[..length]);
            if self.pending.len() >= CHUNK {
                self.flush();
            }
        }
        Ok(length)
    }
}
