//! The sorted list of a library's files.

use std::ops::Range;

use sha2::{Digest, Sha256};

const HASH_LENGTH: usize = 64;

/// The index's text, and where its lines are. A folder is there only as the start of its files' paths.
pub(crate) struct Index {
    text: String,
    rows: Vec<Row>,
    end: u64,
}

struct Row {
    /// Where its line starts in the text.
    line: usize,
    path: Range<usize>,
    start: u64,
    size: u64,
}

/// What the index says of a file.
pub(crate) struct Entry<'a> {
    pub(crate) hash: &'a str,
    /// Where its bytes are in the library.
    pub(crate) start: u64,
    pub(crate) size: u64,
}

/// The SHA-256 of some bytes, in hex.
pub(crate) fn hash(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

impl Index {
    /// The line for a file.
    pub(crate) fn line(path: &str, hash: &str, size: u64) -> String {
        format!("{hash} {size} {path}\n")
    }

    /// Reads sorted lines. The first file's bytes are at `start`.
    pub(crate) fn parse(text: String, mut start: u64) -> Option<Self> {
        let (mut rows, mut at, mut previous) = (Vec::new(), 0, "");
        for line in text.split_terminator('\n') {
            let (size, path) = line
                .get(HASH_LENGTH..)?
                .strip_prefix(' ')?
                .split_once(' ')?;
            if path <= previous {
                return None;
            }
            let (size, end) = (size.parse().ok()?, at + line.len());
            rows.push(Row {
                line: at,
                path: end - path.len()..end,
                start,
                size,
            });
            (start, at, previous) = (start.checked_add(size)?, end + 1, path);
        }
        Some(Self {
            text,
            rows,
            end: start,
        })
    }

    pub(crate) fn digest(&self) -> String {
        format!("sha256:{}", hash(self.text.as_bytes()))
    }

    /// Where the last file's bytes end.
    pub(crate) fn end(&self) -> u64 {
        self.end
    }

    pub(crate) fn paths(&self) -> impl ExactSizeIterator<Item = &str> {
        self.rows.iter().map(|row| self.path(row))
    }

    pub(crate) fn get(&self, path: &str) -> Option<Entry<'_>> {
        let found = self.rows.binary_search_by(|row| self.path(row).cmp(path));
        let row = &self.rows[found.ok()?];
        Some(Entry {
            hash: &self.text[row.line..][..HASH_LENGTH],
            start: row.start,
            size: row.size,
        })
    }

    /// The names in a folder, each with its size unless it is a folder.
    pub(crate) fn entries(&self, folder: &str) -> Option<Vec<(&str, Option<u64>)>> {
        let prefix = match folder {
            "" => String::new(),
            _ => format!("{folder}/"),
        };
        let mut rest = &self.rows[self.rows.partition_point(|row| self.path(row) < &*prefix)..];
        let mut entries = Vec::new();
        while let Some(row) = rest.first()
            && let Some(below) = self.path(row).strip_prefix(&prefix)
        {
            let taken = if let Some((name, _)) = below.split_once('/') {
                entries.push((name, None));
                let inner = &self.path(row)[..=prefix.len() + name.len()];
                rest.partition_point(|row| self.path(row).starts_with(inner))
            } else {
                entries.push((below, Some(row.size)));
                1
            };
            rest = &rest[taken..];
        }
        (folder.is_empty() || !entries.is_empty()).then_some(entries)
    }

    fn path(&self, row: &Row) -> &str {
        &self.text[row.path.clone()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(paths: &[&str]) -> Option<Index> {
        let lines = paths.iter().map(|it| Index::line(it, &hash(b"x"), 1));
        Index::parse(lines.collect(), 0)
    }

    #[test]
    fn a_folder_is_told_from_its_neighbours() {
        let index = index(&["a-1/x", "a.py", "a/b/c", "a/b/d e", "a/f", "ab/g"]).unwrap();
        let top = [("a-1", None), ("a.py", Some(1)), ("a", None), ("ab", None)];
        assert_eq!(index.entries("").unwrap(), top);
        assert_eq!(index.entries("a").unwrap(), [("b", None), ("f", Some(1))]);
        assert!(index.entries("a/f").is_none() && index.get("a/b").is_none());
        assert_eq!(index.get("a/b/d e").unwrap().start, 3);
    }

    #[test]
    fn paths_are_sorted_and_unique() {
        assert!(index(&["b", "a"]).is_none() && index(&["a", "a"]).is_none());
    }
}
