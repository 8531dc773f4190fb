//! The disk as a dry run of undo would have left it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::journal::Node;

/// What a dry run has pretended to do, laid over the disk.
#[derive(Default)]
pub(super) struct Preview {
    pub set: HashMap<PathBuf, Option<Node>>,
    /// Each move, from where to where, in order.
    moves: Vec<(PathBuf, PathBuf)>,
}

impl Preview {
    pub fn rename(&mut self, from: &Path, to: &Path) {
        self.set.retain(|path, _| !path.starts_with(to));
        self.set = self
            .set
            .drain()
            .map(|(path, node)| (rebased(&path, from, to).unwrap_or(path), node))
            .collect();
        self.set.insert(from.to_owned(), None);
        self.moves.push((from.to_owned(), to.to_owned()));
    }

    /// Where the thing that would be at `path` really is, unless all that was there has been moved away.
    pub fn on_disk(&self, path: &Path) -> Option<PathBuf> {
        self.moves
            .iter()
            .rev()
            .try_fold(path.to_owned(), |path, (from, to)| {
                rebased(&path, to, from).or_else(|| (!path.starts_with(from)).then_some(path))
            })
    }

    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.set.contains_key(folder))
    }

    pub fn is_gone(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|folder| matches!(self.set.get(folder), Some(None)))
    }
}

pub(super) fn rebased(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(
        to.components()
            .chain(path.strip_prefix(from).ok()?.components())
            .collect(),
    )
}
