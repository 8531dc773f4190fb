//! Whether an entry is about a path.

use std::path::Path;

use super::{Entry, Step};
use crate::file::path_from_text;

impl Entry {
    /// Whether it is about `path` or something below that. A move of a folder is about all that it held, and
    /// a command about each path among its words.
    pub fn concerns(&self, path: &Path) -> bool {
        let in_step = |step: &Step| {
            let is_move = matches!(step, Step::Move { .. });
            let mut paths = step.paths().map(|it| path_from_text(it));
            paths.any(|own| own.starts_with(path) || is_move && path.starts_with(own))
        };
        let object = self.action.subject();
        let words = object.split(|c: char| c.is_whitespace() || "'\"=<>;|&()".contains(c));
        self.steps.iter().any(in_step)
            || (words.chain([object.as_str()])).any(|it| Path::new(it).starts_with(path))
    }
}
