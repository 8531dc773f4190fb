//! Files, folders and links: the host's operations, and what most states want on top of them.

mod batch;
mod encoding;
mod exposed;
mod glob;
mod owner;
mod text;

use crate::{Content, Error, Result, ResultExt, path};

pub use crate::host::file::{
    Acl, AclSubject, Attributes, Entry, FileSystem, Group, Kind, Metadata, User, WriteOptions,
    append, find_group, find_user, fit_mode, get_acl, hardlink, list, make_directory, make_parents,
    open, plan_acl, plan_append, plan_attributes, plan_write, protect, remove, remove_tree, rename,
    resolve, set_acl, set_attributes, set_times, stat, statvfs, symlink, take_turn, write,
    write_sysfs,
};
pub use crate::host::file::{Change, changes};
pub use batch::{Batch, Writing};
pub use encoding::{Encoding, Unencodable};
pub use glob::glob;
pub use owner::Owner;
pub use text::Text;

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

/// As [`stat`], but as for Python's `os.path.exists`, what cannot be reached is not there. A denial
/// is still an error.
pub fn look(path: &str, follow: bool) -> Result<Option<Metadata>> {
    match stat(path, follow) {
        Err(Error::Failed(_) | Error::NotFound(_)) => Ok(None),
        seen => seen,
    }
}

/// Whether something is at `path`, following links. Needs `stat`.
pub fn exists(path: &str) -> Result<bool> {
    Ok(stat(path, true)?.is_some())
}

/// What kind of thing is at `path`, if anything. Needs `stat`.
pub fn kind(path: &str, follow: bool) -> Result<Option<Kind>> {
    Ok(stat(path, follow)?.map(|found| found.kind))
}

/// Whether a folder is at `path`, following links. Needs `stat`.
pub fn is_directory(path: &str) -> Result<bool> {
    Ok(kind(path, true)? == Some(Kind::Directory))
}

/// A file's bytes, or `None` if it is missing. Needs `read`. If the call may write the file, it
/// [takes its turn](take_turn) first, so what it writes back undoes no other edit.
pub fn read(path: &str) -> Result<Option<Vec<u8>>> {
    take_turn(path)?;
    open(path)
        .optional()?
        .map(|content| content.to_bytes())
        .transpose()
}

/// A UTF-8 file's text, or `None` if it is missing. To edit a file, use [`Text`]. Needs `read`.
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

/// The paths and kinds of all that is below `folder`, to `max_depth` levels, following no link.
/// A folder comes before what it holds. Needs `read` on all of it.
pub fn walk(folder: &str, max_depth: Option<usize>) -> Result<Vec<(String, Kind)>> {
    let mut found = Vec::new();
    let mut folders = vec![(folder.to_owned(), 0)];
    while let Some((folder, depth)) = folders.pop() {
        if max_depth.is_some_and(|max| depth >= max) {
            continue;
        }
        // Another program may remove a folder while we walk.
        for entry in list(&folder).optional()?.unwrap_or_default() {
            let path = path::join(&folder, &entry.name);
            if entry.kind == Kind::Directory {
                folders.push((path.clone(), depth + 1));
            }
            found.push((path, entry.kind));
        }
    }
    Ok(found)
}
