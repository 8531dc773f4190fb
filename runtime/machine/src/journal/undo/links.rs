//! Making the names of a file one file again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::observe::Observed;
use super::{Undo, Undone, Verdict};
use crate::Result;
use crate::file::Kind;
use crate::journal::Node;

/// An old file's number, which may have been used twice, and its size and time.
type Key = (Option<u64>, Option<u64>, Option<i64>);

#[derive(Default)]
pub(super) struct Links {
    copies: Vec<Restored>,
    /// The latest of `copies` for each old file.
    latest: HashMap<Key, usize>,
    /// The names of the files in each folder that was searched, by number.
    listed: HashMap<PathBuf, HashMap<u64, PathBuf>>,
}

/// A file that was made again from its old bytes.
struct Restored {
    path: PathBuf,
    /// How many names the old file had.
    wanted: u64,
    /// The row of the report for each name that it has.
    rows: Vec<usize>,
}

/// Another name of an old file.
pub(super) struct Twin {
    pub found: Observed,
    /// Which of the copies it is, unless it is the old file itself.
    copy: Option<usize>,
}

fn key(node: &Node) -> Key {
    (node.inode, node.size, node.modified)
}

impl Undo<'_> {
    /// Finds another name of the file `node` that was at `path`: one that this undo has put back, or
    /// one in the same folder. Nothing short of searching the whole disk would find the others.
    pub(super) fn twin(&mut self, path: &Path, node: &Node) -> Result<Option<Twin>> {
        let Some((inode, folder)) = node.inode.zip(path.parent()).filter(|_| node.links > 1) else {
            return Ok(None);
        };
        if let Some(&copy) = self.links.latest.get(&key(node)) {
            let found = self.observe(&self.links.copies[copy].path)?;
            if found.is(Some(node))? {
                let copy = Some(copy);
                return Ok(Some(Twin { found, copy }));
            }
        }
        if !self.links.listed.contains_key(folder) {
            let files = self.observe(folder)?.place.children().unwrap_or_default();
            let files = files.iter().filter_map(|file| {
                let found = file
                    .found
                    .as_ref()
                    .filter(|it| it.kind != Kind::Directory)?;
                Some((found.inode, folder.join(file.name())))
            });
            self.links.listed.insert(folder.into(), files.collect());
        }
        let Some(other) = self.links.listed[folder].get(&inode) else {
            return Ok(None);
        };
        let found = self.observe(other)?;
        let is_twin = other != path
            && self.may_write(other)
            && found.inode() == Some(inode)
            && found.is(Some(node))?;
        Ok(is_twin.then_some(Twin { found, copy: None }))
    }
}

impl Links {
    /// The file `node` is back at `path`, as a name of `twin` or else as a copy. The report's `row` says so.
    pub fn add(&mut self, path: &Path, node: &Node, twin: Option<&Twin>, row: usize) {
        match twin.map(|twin| twin.copy) {
            Some(None) => {}
            Some(Some(copy)) => {
                let copy = &mut self.copies[copy];
                copy.wanted = copy.wanted.max(node.links);
                copy.rows.push(row);
            }
            None => {
                self.latest.insert(key(node), self.copies.len());
                self.copies.push(Restored {
                    path: path.to_owned(),
                    wanted: node.links,
                    rows: vec![row],
                });
            }
        }
    }

    /// Corrects the rows of the copies that have not got all their names back.
    pub fn amend(&self, report: &mut [Undone]) {
        for copy in self
            .copies
            .iter()
            .filter(|it| (it.rows.len() as u64) < it.wanted)
        {
            for &row in &copy.rows {
                let row = &mut report[row];
                row.verdict = Verdict::Partial;
                row.detail += "; it had hard links elsewhere, and is now a copy of them";
            }
        }
    }
}
