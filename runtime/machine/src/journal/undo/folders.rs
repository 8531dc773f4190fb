//! Knowing the folders that a job met, and those that an undo has made in their place.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Undo;
use super::observe::Observed;
use super::preview::rebased;
use crate::Result;
use crate::file::place::Place;
use crate::file::{Kind, Target, disk};
use crate::journal::identity::Identity;
use crate::journal::reader::header;
use crate::journal::{self, Node, Step};

/// For the number of a folder that was removed, the folders that were made for it.
type Successors = HashMap<u64, Vec<Identity>>;

#[derive(Default)]
pub(super) struct Folders {
    made: Successors,
    /// The same of earlier undos, which are read only if a folder is in doubt.
    made_earlier: OnceCell<Successors>,
    /// The times that the folders in `made` get, once they are filled.
    times: Vec<(PathBuf, i64)>,
}

impl Folders {
    /// The folder at `place` has been made for `node`.
    pub fn add(&mut self, place: &Place, node: &Node) {
        if let Some((inode, new)) = node.inode.zip(Identity::of(place)) {
            self.made.entry(inode).or_default().push(new);
        }
        (self.times).extend(node.modified.map(|time| (place.path.clone(), time)));
    }

    pub fn rename(&mut self, from: &Path, to: &Path) {
        for (path, _) in &mut self.times {
            if let Some(moved) = rebased(path, from, to) {
                *path = moved;
            }
        }
    }
}

impl Undo<'_> {
    /// Whether `now` is a folder, and another than `expected`.
    pub(super) fn is_other_folder(&self, now: &Observed, expected: Option<Identity>) -> bool {
        now.is_folder() && now.inode().is_some() && !self.is(Identity::of(&now.place), expected)
    }

    /// Whether `path`, which was observed as `now`, still lies in the folder `expected`.
    pub(super) fn lies_in(
        &self,
        path: &Path,
        now: &Observed,
        expected: Option<Identity>,
    ) -> Result<bool> {
        Ok(match path.parent().filter(|_| self.call.is_test()) {
            Some(parent) => {
                let parent = self.observe(parent)?;
                parent.is_folder() && !self.is_other_folder(&parent, expected)
            }
            None => now.place.folder().is_ok() && self.is(Identity::above(&now.place), expected),
        })
    }

    fn is(&self, found: Option<Identity>, expected: Option<Identity>) -> bool {
        let (Some(found), Some(expected)) = (found, expected) else {
            return expected.is_none();
        };
        let reaches = |maps: &[&Successors]| {
            let (mut known, mut next) = (vec![expected], 0);
            while let Some(folder) = known.get(next).copied() {
                if folder.fits(found) {
                    return true;
                }
                for new in maps
                    .iter()
                    .filter_map(|map| map.get(&folder.inode))
                    .flatten()
                {
                    if !known.contains(new) {
                        known.push(*new);
                    }
                }
                next += 1;
            }
            false
        };
        let Folders {
            made, made_earlier, ..
        } = &self.folders;
        reaches(&[made]) || reaches(&[made, made_earlier.get_or_init(|| self.made_earlier())])
    }

    fn made_earlier(&self) -> Successors {
        let folder = &self.call.machine().settings.journal_dir;
        let mut jids = journal::jobs(folder).unwrap_or_default();
        jids.retain(|jid| header(folder, jid).is_some_and(|it| it.function == super::FUNCTION));
        let jobs = jids.iter().flat_map(|jid| journal::read(folder, jid));
        let mut made = Successors::new();
        for entry in jobs.flat_map(|job| job.entries) {
            for (step, left) in entry.steps.iter().zip(&entry.left) {
                if let Step::Set {
                    before: None,
                    after: Some(node),
                    ..
                } = step
                    && let Some((inode, new)) = node.inode.zip(left.own)
                {
                    made.entry(inode).or_default().push(new);
                }
            }
        }
        made
    }

    /// Gives the folders that were made again their old times, which is no part of any verdict.
    pub(super) fn date_folders(&self) {
        for (path, time) in &self.folders.times {
            if let Ok(now) = self.observe(path)
                && now.place.kind() == Some(Kind::Directory)
            {
                let _ = disk::set_times(Target::remade(&now.place), None, *time);
            }
        }
    }
}
