//! Asking for the files that a job is expected to open, before it does.
//!
//! The answers wait in memory, where nothing can see them. Only opening a file, which is checked as ever,
//! puts one to use. So a wrong guess costs the master a request, and has no other effect.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use saltern_machine::Machine;

use super::description::{Description, FileName};
use super::{Awaited, FileMaster, FileQuestion};

/// How far ahead of the job descriptions are asked for, in files.
const REACH: usize = 128;

/// How far ahead bytes are.
const BYTES_REACH: usize = 64;

/// The most bytes that are asked for ahead.
const MOST_BYTES: usize = 8 << 20;

/// What a master sends in one part, by default. A longer file is not fetched ahead.
const PART: usize = 1 << 20;

pub(super) struct Ahead {
    master: Arc<dyn FileMaster>,
    machine: Arc<Machine>,
    /// The files in their likely order.
    expected: Vec<FileName>,
    /// Where each is in that, or last is.
    positions: HashMap<FileName, usize>,
    /// What has been asked and is not used yet.
    descriptions: HashMap<FileName, Asked>,
    /// By position: a file's bytes and about how many they are, or `None` if they are not needed.
    bytes: BTreeMap<usize, Option<(Awaited, usize)>>,
    /// It starts anew from nothing when answers are dropped, so that those cost at most twice the rest.
    reach: usize,
}

/// A description that has been asked for.
pub(super) struct Asked {
    pub answer: Awaited,
    /// When that was, among the job's changes.
    pub moment: u64,
}

/// The descriptions that the job has used. `None` where the master has no such file.
pub(super) type Settled = HashMap<FileName, Option<Description>>;

impl Ahead {
    pub fn new(master: Arc<dyn FileMaster>, machine: Arc<Machine>) -> Self {
        Self {
            master,
            machine,
            expected: Vec::new(),
            positions: HashMap::new(),
            descriptions: HashMap::new(),
            bytes: BTreeMap::new(),
            reach: REACH,
        }
    }

    pub fn expects(&self, name: &FileName) -> bool {
        self.positions.contains_key(name)
    }

    /// Adds files that are likely to be opened in this order, and asks about the first.
    pub fn expect(&mut self, names: impl IntoIterator<Item = FileName>, settled: &Settled) {
        let first = self.expected.len();
        for name in names {
            self.positions.insert(name.clone(), self.expected.len());
            self.expected.push(name);
        }
        self.ask_from(first, REACH, settled);
    }

    /// The description of `name`, which is asked for now if it has not been, with those that follow it.
    pub fn take_description(&mut self, name: &FileName, settled: &Settled) -> Asked {
        let asked = self.descriptions.remove(name);
        let own = asked.unwrap_or_else(|| self.ask(name));
        if let Some(&position) = self.positions.get(name) {
            self.ask_from(position + 1, self.reach, settled);
        }
        self.reach = REACH.min(self.reach + 2);
        own
    }

    /// Drops the descriptions, which may no longer be true. Bytes stay: each is held against a digest.
    pub fn doubt(&mut self) {
        self.descriptions.clear();
        self.reach = 0;
    }

    /// The first part of `name`, if that has been asked for.
    pub fn take_bytes(&mut self, name: &FileName) -> Option<Awaited> {
        let (bytes, _) = self.bytes.get_mut(self.positions.get(name)?)?.take()?;
        Some(bytes)
    }

    /// Asks for the bytes of the files after `name`, as far as they are described and the cache `lacks` them.
    pub fn fetch_after(
        &mut self,
        name: &FileName,
        settled: &Settled,
        lacks: impl Fn(&FileName, &Description) -> bool,
    ) {
        let Some(&position) = self.positions.get(name) else {
            return;
        };
        (self.bytes).retain(|other, _| other.abs_diff(position) <= BYTES_REACH);
        let mut held: usize = self.bytes.values().flatten().map(|(_, size)| size).sum();
        let following = self.expected.iter().enumerate().skip(position + 1);
        for (position, name) in following.take(BYTES_REACH) {
            if self.bytes.contains_key(&position) {
                continue;
            }
            let arrived = || Description::read(&self.descriptions.get(name)?.answer.peek()?).ok();
            let Some(description) = settled.get(name).cloned().or_else(arrived) else {
                continue;
            };
            let size = (description.as_ref()).map_or(0, |it| it.size.unwrap_or(PART));
            if size <= PART && held + size > MOST_BYTES {
                break;
            }
            let is_needed = size <= PART && description.is_some_and(|it| lacks(name, &it));
            let ask = || {
                (
                    self.master.ask_ahead(FileQuestion::Part, name.part(0)),
                    size,
                )
            };
            self.bytes.insert(position, is_needed.then(ask));
            held += if is_needed { size } else { 0 };
        }
    }

    fn ask_from(&mut self, first: usize, count: usize, settled: &Settled) {
        for name in self.expected[first..].iter().take(count) {
            if !settled.contains_key(name) && !self.descriptions.contains_key(name) {
                self.descriptions.insert(name.clone(), self.ask(name));
            }
        }
    }

    fn ask(&self, name: &FileName) -> Asked {
        Asked {
            moment: self.machine.footprint().moment(),
            answer: self
                .master
                .ask_ahead(FileQuestion::Description, name.load()),
        }
    }
}
