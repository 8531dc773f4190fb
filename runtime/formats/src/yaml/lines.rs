//! Where each key of a document is.

use rustc_hash::FxHashMap;
use saltern_value::Str;

use crate::text;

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

/// The line, from 1, on which a top-level key is written in a file that may be a template, and so
/// cannot be parsed. There is none if the template makes the key up.
pub fn line_of_key(file: &[u8], key: &str) -> Option<usize> {
    const QUOTES: [char; 2] = ['"', '\''];
    let declares = |line: &str| {
        let rest = line.trim_start_matches(QUOTES).strip_prefix(key);
        rest.is_some_and(|rest| rest.trim_start_matches(QUOTES).starts_with(':'))
    };
    Some(text::decode(file).ok()?.lines().position(declares)? + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_however_the_file_was_saved() {
        let file = "\u{feff}web:\r  db: 1\r{{ name }}:\r'db':\r";
        let utf16: Vec<_> = file.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [file.as_bytes(), &utf16] {
            let lines = ["web", "db", "we", "name"].map(|key| line_of_key(bytes, key));
            assert_eq!(lines, [Some(1), Some(4), None, None]);
        }
    }
}
