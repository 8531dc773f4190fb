//! Writing many files, in groups that share a sync.

use super::WriteOptions;
use crate::host::file as host;
use crate::{Content, Result};

/// The most files that the host takes at once.
const MOST: usize = 64;

/// The bytes at which a batch is full. Those that are in memory count against the call's limit.
const FULL: u64 = 4 << 20;

/// A file that waits in a [`Batch`].
pub struct Writing {
    /// Where it goes.
    pub path: String,
    /// Its bytes.
    pub content: Content,
    /// How it is written.
    pub options: WriteOptions,
    /// Its time of modification in Unix seconds, if not the present.
    pub modified: Option<f64>,
}

/// Files that are yet to be written. Together, new ones cost far less than a [`write`](super::write) each.
#[derive(Default)]
#[must_use]
pub struct Batch {
    files: Vec<Writing>,
    bytes: u64,
}

impl Batch {
    /// Adds a file. Once it [is full](Self::is_full), call [`Self::write`] first.
    pub fn push(&mut self, file: Writing) {
        self.bytes += file.content.size();
        self.files.push(file);
    }

    /// Whether it is time to write.
    pub fn is_full(&self) -> bool {
        self.files.len() >= MOST || self.bytes >= FULL
    }

    /// Whether a file waits for `path`.
    pub fn has(&self, path: &str) -> bool {
        self.files.iter().any(|file| file.path == path)
    }

    /// Writes the files in turn, and gives each back with its mode or its error. Needs `write`.
    pub fn write(&mut self) -> Result<Vec<(Writing, Result<u32>)>> {
        let files = std::mem::take(self).files;
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let lent = files.iter().map(|file| host::Writing {
            path: file.path.clone(),
            content: &file.content,
            options: file.options.clone(),
            modified: file.modified,
        });
        let results = host::write_all(&Vec::from_iter(lent))?;
        Ok(files.into_iter().zip(results).collect())
    }
}
