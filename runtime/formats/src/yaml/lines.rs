//! Where each key of a document is.

use rustc_hash::FxHashMap;
use saltern_value::Str;

/// The line of one key or list item, and of those below it. The root is the whole document.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    pub(super) line: usize,
    pub(super) children: FxHashMap<Str, Lines>,
}

impl Lines {
    /// The line on which this key or item starts, from 1.
    pub fn line(&self) -> usize {
        self.line.max(1)
    }

    /// What is under a key, given as its `str()`, or under an index of a list.
    pub fn get(&self, step: &str) -> Option<&Lines> {
        self.children.get(step)
    }

    /// The line of the key at the end of `path`. For one that is not written there (it is missing,
    /// or came by an alias), the line of the nearest that is.
    pub fn find(&self, path: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
        let mut nearest = self;
        for step in path {
            let Some(child) = nearest.get(step.as_ref()) else {
                break;
            };
            nearest = child;
        }
        nearest.line()
    }
}
