//! Saltern's own folders: its caches, its journal, its keys and its installed modules.
//!
//! A [`Folder`] is named once, by the operator or by the code, and is then passed down. An [`OwnFile`] is
//! a name within one. It is opened through the folder's cap-std `Dir`, so neither `..` nor a link leads it
//! out, whoever chose it. A [`Draft`] is the one way to write a whole file.
//!
//! Nothing here is checked against the policy or journaled. The files that states manage are `machine`'s.
//!
//! ```
//! # let scratch = tempfile::tempdir()?;
//! let cache = saltern_store::Folder::ambient(scratch.path());
//! let copy = cache.part("files").file("base/motd");
//! copy.write(b"Welcome", 0o600)?;
//! assert_eq!(copy.read()?.as_deref(), Some(&b"Welcome"[..]));
//! assert!(cache.part("files").file("../keys").write(b"", 0o600).is_err());
//! # std::io::Result::Ok(())
//! ```

mod draft;
mod file;
mod folder;

pub use draft::Draft;
pub use file::OwnFile;
pub use folder::Folder;

/// Takes the absence of a file for an answer.
fn optional<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
