//! How much a journal holds. Each job adds what it writes, so that none has to measure all the others.
//!
//! The file has a line of totals, and then one for each job that has old bytes, in the order in which
//! those go. It is not synced, and may be lost or wrong. Each pass of pruning sets it right.

use std::fs::{File, TryLockError};
use std::io;
use std::iter::Sum;
use std::os::unix::fs::FileExt;

use saltern_store::Folder;

use super::stored::{Stored, stored};
use crate::call::BLOCK;

const NAME: &str = "tally";

/// The first word of its first line. The totals follow, at a fixed width.
const FORMAT: &str = "1";
const FIRST_LINE: usize = 44;

/// The empty file whose time is that of the last pass.
pub(super) const STAMP: &str = "pruned";

/// In bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    /// The jobs' entries, each job's [`in_blocks`].
    pub lines: u64,
    /// Their old bytes.
    pub data: u64,
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, more| Self {
            lines: sum.lines.saturating_add(more.lines),
            data: sum.data.saturating_add(more.data),
        })
    }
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

    /// The jobs that have old bytes.
    pub fn keepers(&self) -> io::Result<Vec<String>> {
        let mut bytes = vec![0; self.0.metadata()?.len() as usize];
        self.0.read_exact_at(&mut bytes, 0)?;
        let text = String::from_utf8_lossy(&bytes);
        let jids = text.lines().skip(1).filter(|it| super::is_jid(it));
        Ok(jids.map(str::to_owned).collect())
    }

    /// What is only partly written counts as unknown.
    pub fn set(&self, totals: Totals, keepers: &[String]) -> io::Result<()> {
        let lines = keepers.iter().flat_map(|jid| [jid.as_str(), "\n"]);
        let text = first_line(totals) + &lines.collect::<String>();
        (self.0.write_all_at(text.as_bytes(), 0))
            .and_then(|()| self.0.set_len(text.len() as u64))
            .inspect_err(|_| _ = self.0.set_len(0))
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

/// Counts what a job is about to write, and gives the new totals. `keeper` is that job, if these are its
/// first old bytes.
pub(super) fn add(folder: &Folder, more: Totals, keeper: Option<&str>) -> io::Result<Totals> {
    let tally = Tally::take(folder)?;
    let old = match tally.get() {
        Some(old) => old,
        None => {
            // Only a pass lists the keepers.
            folder.file(STAMP).remove()?;
            stored(folder)?.iter().map(Stored::size).sum()
        }
    };
    let new = [old, more].into_iter().sum();
    tally.0.write_all_at(first_line(new).as_bytes(), 0)?;
    if let Some(jid) = keeper {
        let end = tally.0.metadata()?.len();
        tally.0.write_all_at(format!("{jid}\n").as_bytes(), end)?;
    }
    Ok(new)
}

fn first_line(Totals { lines, data }: Totals) -> String {
    format!("{FORMAT} {lines:020} {data:020}\n")
}

fn read(file: &File) -> Option<Totals> {
    let mut line = [0; FIRST_LINE];
    let length = file.read_at(&mut line, 0).ok()?;
    let mut words = str::from_utf8(&line[..length]).ok()?.split_whitespace();
    words.next().filter(|format| *format == FORMAT)?;
    let mut number = || words.next()?.parse().ok();
    Some(Totals {
        lines: number()?,
        data: number()?,
    })
}
