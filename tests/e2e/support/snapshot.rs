//! All that a folder holds, to compare with what it held.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Result, digest};

/// Whether it is, or lies in, one of the host's temporary names.
pub fn is_temporary(path: &Path) -> bool {
    path.to_string_lossy().contains("/.saltern-")
}

/// Each path, and what is there.
pub type Snapshot = BTreeMap<PathBuf, Entry>;

/// A file, a folder or a link.
#[derive(Debug, PartialEq)]
pub struct Entry {
    mode: String,
    owner: (u32, u32),
    /// Whether its mode keeps others out.
    pub is_private: bool,
    contents: String,
}

/// All that is below `folder`.
pub fn snapshot(folder: &Path) -> Result<Snapshot> {
    let mut all = Snapshot::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let found = path.symlink_metadata()?;
        let contents = if found.is_dir() {
            all.extend(snapshot(&path)?);
            String::new()
        } else if found.is_symlink() {
            path.read_link()?.display().to_string()
        } else {
            digest(fs::read(&path)?)
        };
        let entry = Entry {
            mode: format!("{:o}", found.mode()),
            owner: (found.uid(), found.gid()),
            is_private: found.is_symlink() || found.mode() & 0o027 == 0,
            contents,
        };
        all.insert(path, entry);
    }
    Ok(all)
}
