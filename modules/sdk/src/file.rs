//! Files, folders and links: the host's operations, and shortcuts for small files.

use crate::{Content, Error, Result, ResultExt};

pub use crate::host::file::{
    Attributes, Entry, Group, Kind, Metadata, User, WriteOptions, find_group, find_user, hardlink,
    list, make_directory, make_parents, open, plan_attributes, plan_write, remove, remove_tree,
    rename, resolve, set_attributes, set_times, stat, symlink, write,
};

impl Attributes {
    /// Leaves the mode and owner as they are, or to the host.
    pub const UNCHANGED: Self = Self {
        mode: None,
        user: None,
        group: None,
    };
}

impl Default for Attributes {
    fn default() -> Self {
        Self::UNCHANGED
    }
}

/// Keeps the mode and owner, and follows a link.
impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            attributes: Attributes::UNCHANGED,
            follow: true,
            backup: false,
            check: false,
        }
    }
}

/// Whether something is at `path`, following links. Needs `stat`.
pub fn exists(path: &str) -> Result<bool> {
    Ok(stat(path, true)?.is_some())
}

/// A file's bytes, or `None` if it is missing. Needs `read`.
pub fn read(path: &str) -> Result<Option<Vec<u8>>> {
    open(path)
        .optional()?
        .map(|content| content.to_bytes())
        .transpose()
}

/// A UTF-8 file's text, or `None` if it is missing. Needs `read`.
pub fn read_text(path: &str) -> Result<Option<String>> {
    let text = read(path)?.map(String::from_utf8).transpose();
    text.map_err(|error| Error::Failed(format!("{path} is not UTF-8: {error}")))
}

/// Makes or replaces a file, keeping its mode and owner. Needs `write`.
pub fn write_bytes(path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
    write(
        path,
        &Content::from_bytes(bytes.as_ref())?,
        &WriteOptions::default(),
    )
    .map(drop)
}
