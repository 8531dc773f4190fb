//! Reading a stored library.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use saltern_store::Folder;

use crate::format::{self, Header};
use crate::index::{self, Index};
use crate::{Distribution, LibraryError, Plugin};

const ENDING: &str = ".library";

/// An open library. It stays as it was opened, even if its file is replaced or removed.
///
/// Paths in it are relative, as from the top of a `site-packages` folder: `salt/utils/files.py`.
#[derive(Clone)]
pub struct Library(Arc<Inner>);

struct Inner {
    name: String,
    digest: String,
    header: Header,
    index: Index,
    file: File,
}

impl Library {
    /// The libraries' files in a folder, by name. A folder that cannot be read has none.
    pub fn list(folder: &Path) -> Vec<PathBuf> {
        let mut names = Folder::ambient(folder).names();
        names.retain(|name| name.ends_with(ENDING) && !name.starts_with('.'));
        names.iter().map(|name| folder.join(name)).collect()
    }

    /// The name of the library in such a file.
    pub fn name_in(path: &Path) -> &str {
        let stem = path.file_stem().and_then(|it| it.to_str());
        (stem.unwrap_or_default().split('@').next()).unwrap_or_default()
    }

    /// Opens one. That reads its index, and none of its files.
    #[expect(clippy::disallowed_methods, reason = "the operator may link to one")]
    pub fn open(path: &Path) -> Result<Self, LibraryError> {
        let file = File::open(path).map_err(LibraryError::unreadable(path))?;
        Self::from_file(Self::name_in(path), file)
    }

    /// Whether the one in this file has plug-ins that give grains. That is far cheaper than to open it.
    #[expect(clippy::disallowed_methods, reason = "the operator may link to one")]
    pub fn has_grains(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| format::has_grains(&file))
    }

    pub(crate) fn from_file(name: &str, file: File) -> Result<Self, LibraryError> {
        let (header, index) = format::read_front(name, &file)?;
        Ok(Self(Arc::new(Inner {
            name: name.to_owned(),
            digest: index.digest(),
            header,
            index,
            file,
        })))
    }

    /// What the operator and the policy call it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// `sha256:` and a hash that depends only on its files' paths and bytes.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// The name of its file, once it is installed.
    pub fn file_name(&self) -> String {
        let hash = self.digest().trim_start_matches("sha256:");
        format!("{}@{hash:.16}{ENDING}", self.name())
    }

    /// The minisign public key that was found to have signed all of its wheels, as it was installed.
    pub fn signing_key(&self) -> Option<&str> {
        self.0.header.signing_key.as_deref()
    }

    /// The files that Salt's loader would find. Those of extensions come before Salt's own.
    pub fn plugins(&self) -> &[Plugin] {
        &self.0.header.plugins
    }

    /// The projects in it, by name.
    pub fn distributions(&self) -> &[Distribution] {
        &self.0.header.distributions
    }

    /// The files of native code that were left out.
    pub fn native_files(&self) -> &[String] {
        &self.0.header.native_files
    }

    /// The top packages that those files belong to.
    pub fn native_packages(&self) -> BTreeSet<&str> {
        let files = self.native_files().iter();
        files
            .filter_map(|path| path.split(['/', '.']).next())
            .collect()
    }

    /// Whether others may import all of it. An extension that is confined could otherwise gain their
    /// authority, by holding a package that they import if it is there.
    pub fn is_shared(&self, is_trusted: bool) -> bool {
        is_trusted || self.has_salt() || self.plugins().is_empty()
    }

    /// Whether it holds Salt's own package.
    pub fn has_salt(&self) -> bool {
        self.hash("salt/__init__.py").is_some()
    }

    /// The paths of all its files, in order.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.index.paths()
    }

    /// The names in a folder, each with its size unless it is a folder. The top is `""`.
    pub fn entries(&self, folder: &str) -> Option<Vec<(&str, Option<u64>)>> {
        self.0.index.entries(folder)
    }

    /// A file's SHA-256 in hex, if there is such a file.
    pub fn hash(&self, path: &str) -> Option<&str> {
        Some(self.0.index.get(path)?.hash)
    }

    /// A file's bytes, which are checked against the index.
    pub fn read(&self, path: &str) -> Result<Vec<u8>, LibraryError> {
        let Some(entry) = self.0.index.get(path) else {
            let (name, path) = (self.name().to_owned(), path.to_owned());
            return Err(LibraryError::NoSuchFile { name, path });
        };
        let problem = match format::read_at(&self.0.file, entry.start, entry.size) {
            Ok(bytes) if index::hash(&bytes) == entry.hash => return Ok(bytes),
            Ok(_) => format!("{path} is not as it was installed"),
            Err(error) => format!("{path} cannot be read: {error}"),
        };
        Err(LibraryError::damaged(self.name(), problem))
    }

    /// Writes it as it is stored.
    pub fn copy_to(&self, out: &mut impl Write) -> io::Result<()> {
        const PIECE: u64 = 1 << 20;
        let end = self.0.index.end();
        (0..end).step_by(PIECE as usize).try_for_each(|start| {
            out.write_all(&format::read_at(
                &self.0.file,
                start,
                PIECE.min(end - start),
            )?)
        })
    }

    /// Reads every file, to find any damage.
    pub fn verify(&self) -> Result<(), LibraryError> {
        self.paths().try_for_each(|path| self.read(path).map(drop))
    }
}

/// Two are equal if one can stand in for the other.
impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.digest()) == (other.name(), other.digest())
            && self.0.header == other.0.header
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.file_name())
    }
}
