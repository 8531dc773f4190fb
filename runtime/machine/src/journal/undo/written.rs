//! What a job has left at each path that it changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::observe::Observed;
use crate::Call;
use crate::file::path_from_text;
use crate::file::place::Place;
use crate::journal::{Job, Node, Step};

/// The paths that a job has changed itself, and not through a program.
#[derive(Debug, Default)]
pub struct Written(BTreeMap<PathBuf, Option<Node>>);

impl Job {
    /// What it has written so far.
    pub fn written(&self) -> Written {
        let mut left = BTreeMap::new();
        let changes = self.entries.iter().filter(|entry| entry.is_change());
        for step in changes.flat_map(|entry| &entry.steps) {
            match step {
                Step::Set { path, after, .. } => {
                    left.insert(path_from_text(path), after.clone());
                }
                Step::Move { from, to, node } => {
                    left.insert(path_from_text(from), None);
                    left.insert(path_from_text(to), Some(node.clone()));
                }
            }
        }
        Written(left)
    }
}

impl Written {
    /// The paths, resolved.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    /// Whether `path` is one of them, and is still as the job left it.
    pub fn stands(&self, call: &Call, path: &Path) -> bool {
        let compare = || {
            let left = self.0.get(path)?;
            let place = Place::find(call.grant(), path, false).ok()?;
            let node = place.found.as_ref().map(Node::of);
            Observed { place, node }.is(left.as_ref()).ok()
        };
        compare() == Some(true)
    }
}
