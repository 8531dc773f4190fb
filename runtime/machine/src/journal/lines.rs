//! A job's file of events. Lines for which the disk has no room can wait in memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};

use saltern_policy::Retention;
use saltern_store::Folder;

use super::retention::room_left;
use super::room::{Disk, lacks_room};
use super::stored::SPONSORED;
use super::tally::{self, Totals, in_blocks};
use super::{Event, Header, Requester, order};

/// The most bytes of lines that wait.
const MAX_WAITING: usize = 16 << 20;

#[derive(Debug)]
pub(super) struct Lines {
    folder: Folder,
    header: Header,
    retention: Retention,
    /// The journal of the tenant for whom the job runs an action.
    sponsor: Option<Folder>,
    open: Option<Open>,
    /// Each line, and the change that it begins, in words.
    waiting: VecDeque<(Vec<u8>, Option<String>)>,
    waiting_bytes: usize,
    /// How many changes found no room in memory either.
    dropped: usize,
}

#[derive(Debug)]
struct Open {
    file: File,
    length: u64,
    order: Option<File>,
    /// How much of it the journal's tally has.
    counted: u64,
    /// What a tenant's journal had left for entries when this last grew.
    room: Option<u64>,
}

impl Lines {
    pub fn new(
        folder: Folder,
        header: Header,
        retention: Retention,
        sponsor: Option<Folder>,
    ) -> Self {
        Self {
            folder,
            header,
            retention,
            sponsor,
            open: None,
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            dropped: 0,
        }
    }

    /// Whether the job has had anything to record.
    pub fn is_begun(&self) -> bool {
        self.open.is_some() || !self.waiting.is_empty()
    }

    /// How many more bytes of entries a tenant's journal takes, if the job has written any.
    pub fn room(&self) -> Option<u64> {
        self.open.as_ref()?.room
    }

    /// The file, made if need be.
    pub fn file(&mut self) -> io::Result<&File> {
        Ok(&self.opened()?.file)
    }

    /// Writes the lines that wait, and then `event`. With `may_wait`, a lack of room is no error.
    pub fn append(&mut self, event: &Event, may_wait: bool) -> io::Result<()> {
        let line = line(event)?;
        match self.catch_up().and_then(|()| self.write(&line)) {
            Err(error) if may_wait && lacks_room(&error) => {
                let change = match event {
                    Event::Begin { action, .. } => {
                        Some(format!("{} {}", action.capability, action.object))
                    }
                    Event::Also(also) => Some(format!("and {} beside it", also.name)),
                    _ => None,
                };
                if self.waiting_bytes < MAX_WAITING {
                    self.waiting_bytes += line.len();
                    self.waiting.push_back((line, change));
                } else {
                    self.dropped += usize::from(change.is_some());
                }
                Ok(())
            }
            written => written,
        }
    }

    /// The changes that are not on disk: those that are known, and the number of all.
    pub fn unrecorded(&self) -> (Vec<&str>, usize) {
        let known: Vec<_> = (self.waiting.iter())
            .filter_map(|(_, change)| change.as_deref())
            .collect();
        let count = known.len() + self.dropped;
        (known, count)
    }

    /// The lines that wait, if there is a file for them to follow.
    pub fn waiting(&self) -> Option<Vec<u8>> {
        let lines = self.waiting.iter().flat_map(|(line, _)| line).copied();
        self.open.as_ref().map(|_| lines.collect())
    }

    pub fn sync(&self) -> io::Result<()> {
        (self.open.iter()).try_for_each(|open| open.file.sync_data())
    }

    /// Makes all durable, and lets others prune the job.
    pub fn close(&mut self) -> io::Result<()> {
        let Some(open) = &self.open else {
            return Ok(());
        };
        if let Some(order) = &open.order {
            let _ = order.sync_data();
        }
        let _ = open.file.unlock();
        self.sync()
    }

    fn catch_up(&mut self) -> io::Result<()> {
        while let Some(first) = self.waiting.pop_front() {
            if let Err(error) = self.write(&first.0) {
                self.waiting.push_front(first);
                return Err(error);
            }
            self.waiting_bytes -= first.0.len();
        }
        Ok(())
    }

    /// Each block is counted before it is written, so that a job which is killed is counted too.
    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        let open = self.opened()?;
        let (counted, needed) = (open.counted, in_blocks(open.length + line.len() as u64));
        if needed > counted {
            let (totals, retention) = (self.count(counted, needed)?, self.retention);
            let open = self.opened()?;
            open.counted = needed;
            if let Some(totals) = totals {
                open.room = Some(room_left(totals, retention, Disk::of(&open.file)?));
            }
        }
        self.opened()?.write(line)
    }

    /// Has the file's growth counted. For a tenant that must work, and gives its journal's totals.
    fn count(&self, from: u64, to: u64) -> io::Result<Option<Totals>> {
        let lines = to - from;
        let add = |folder| tally::add(folder, Totals { lines, data: 0 }, None);
        match &self.sponsor {
            Some(sponsor) => {
                add(sponsor)?;
                let hole = super::file(sponsor, &self.header.jid, SPONSORED);
                hole.open_in_place()?.set_len(to).map(|()| None)
            }
            None if self.header.tenant.is_some() => add(&self.folder).map(Some),
            None => {
                let _ = add(&self.folder);
                Ok(None)
            }
        }
    }

    fn opened(&mut self) -> io::Result<&mut Open> {
        match &mut self.open {
            Some(open) => Ok(open),
            none => Ok(none.insert(Open::new(&self.folder, &mut self.header)?)),
        }
    }
}

impl Open {
    fn new(folder: &Folder, header: &mut Header) -> io::Result<Self> {
        let log = super::file(folder, &header.jid, "jsonl");
        let file = log.start_log()?;
        // The lock keeps other jobs from pruning it. Where there are no locks, it goes without.
        let _ = file.lock();
        let order;
        (header.order, order) = order::next(folder);
        header.by = header.by.take().map(Requester::looked_up);
        let mut open = Self {
            file,
            length: 0,
            order,
            counted: 0,
            room: None,
        };
        // Left behind, it would be in the way of the next attempt.
        (open.write(&line(header)?)).inspect_err(|_| _ = log.remove())?;
        Ok(open)
    }

    /// A line that is cut short is taken away, or else ended, so that the next one is readable.
    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        let Err(error) = self.file.write_all(line) else {
            self.length += line.len() as u64;
            return Ok(());
        };
        if self.file.set_len(self.length).is_err() {
            let _ = self.file.write_all(b"\n");
            self.length = self.file.metadata()?.len();
        }
        Err(error)
    }
}

fn line(value: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
