//! How much a journal holds. Each job adds what it writes, so that none has to measure all the others.
//!
//! The file is not synced, and may be lost or wrong. Each pass of pruning sets it right.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;

use saltern_store::Folder;

use crate::call::BLOCK;

const NAME: &str = "tally";

/// The first word of its one line. The totals follow, at a fixed width.
const FORMAT: &str = "1";

/// In bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    /// The jobs' entries, each job's [`in_blocks`].
    pub lines: u64,
    /// Their old bytes.
    pub data: u64,
}

/// What a file of `length` bytes takes of a disk.
pub(super) fn in_blocks(length: u64) -> u64 {
    length.next_multiple_of(BLOCK)
}

/// The file, which is locked until this is dropped. Where there are no locks, it goes without.
pub(super) struct Tally(File);

impl Tally {
    /// Waits for it, and makes it if need be.
    pub fn take(folder: &Folder) -> io::Result<Self> {
        let file = folder.file(NAME).open_in_place()?;
        let _ = file.lock();
        Ok(Self(file))
    }

    /// The same, unless another job has it.
    pub fn try_take(folder: &Folder) -> io::Result<Option<Self>> {
        let file = folder.file(NAME).open_in_place()?;
        let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        Ok((!is_taken).then(|| Self(file)))
    }

    pub fn get(&self) -> Option<Totals> {
        read(&self.0)
    }

    pub fn set(&self, Totals { lines, data }: Totals) -> io::Result<()> {
        let line = format!("{FORMAT} {lines:020} {data:020}\n");
        self.0.write_all_at(line.as_bytes(), 0)
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        // A program that is being started may share the descriptor.
        let _ = self.0.unlock();
    }
}

/// The totals, if they are known.
pub(super) fn peek(folder: &Folder) -> Option<Totals> {
    read(&folder.file(NAME).open().ok()?)
}

/// Has the journal measured anew by the next job. It needs no room.
pub(super) fn forget(folder: &Folder) -> io::Result<()> {
    folder.file(NAME).remove().map(drop)
}

/// Adds `more`, and gives the new totals. If there were none, it starts from what `measure` gives.
pub(super) fn add(
    folder: &Folder,
    more: Totals,
    measure: impl FnOnce() -> io::Result<Totals>,
) -> io::Result<Totals> {
    let tally = Tally::take(folder)?;
    let old = tally.get().map_or_else(measure, Ok)?;
    let new = Totals {
        lines: old.lines.saturating_add(more.lines),
        data: old.data.saturating_add(more.data),
    };
    tally.set(new).map(|()| new)
}

fn read(file: &File) -> Option<Totals> {
    let mut line = [0; 64];
    let length = file.read_at(&mut line, 0).ok()?;
    let mut words = str::from_utf8(&line[..length]).ok()?.split_whitespace();
    words.next().filter(|format| *format == FORMAT)?;
    let mut number = || words.next()?.parse().ok();
    Some(Totals {
        lines: number()?,
        data: number()?,
    })
}
