//! Where files come from.
//!
//! A [`FileServer`] is what `salt://` names: the [`Roots`] on this machine, or a master's [`RemoteFiles`].
//! [`Sources`] fetches a state's `source:` in any of its forms, with a call's authority.

mod cache;
mod download;
mod kept;
mod remote;
mod roots;
mod sources;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use saltern_machine::{Error, Result};
use saltern_sandbox::{SourceEntry, SourceKind};

pub use self::kept::{Archive, Keeper, Kept};
pub use self::remote::{
    Awaited, FileMaster, FileName, FileQuestion, MODULES_PREFIX, RemoteFiles, Reply,
};
pub use self::roots::Roots;
pub use self::sources::{Origins, Sources, check_source};

/// The largest file that is read whole, to be rendered.
const MAX_TEXT: u64 = 64 << 20;

/// What `salt://` names: a tree of files for each environment.
///
/// A path is relative. One that leaves its tree names nothing.
pub trait FileServer: Send + Sync {
    /// The environments, in the order of the configuration.
    fn environments(&self) -> Vec<String>;

    /// A regular file, if there is one.
    fn open(&self, saltenv: &str, path: &str) -> Result<Option<Served>>;

    /// Everything below a folder, sorted by its path from there. The empty path is the whole tree.
    fn list(&self, saltenv: &str, folder: &str) -> Result<Vec<SourceEntry>>;

    /// For each of some `folders` of modules, such as `_states`, the paths of the files below it.
    fn modules(&self, saltenv: &str, folders: &[String]) -> Result<Vec<Vec<String>>> {
        listed_files(self, saltenv, folders)
    }

    /// Says what is likely to be opened soon: of each list, the first that exists. It is only a hint.
    fn expect(&self, _candidates: &mut dyn Iterator<Item = Vec<FileName>>) {}

    /// The path from its root of a file that lies on this machine, in one of an environment's roots.
    fn relative(&self, _saltenv: &str, _absolute: &Path) -> Option<String> {
        None
    }
}

/// The files below each of `folders`, by a listing of each.
fn listed_files(
    server: &(impl FileServer + ?Sized),
    saltenv: &str,
    folders: &[String],
) -> Result<Vec<Vec<String>>> {
    let files_in = |folder: &String| {
        let entries = server.list(saltenv, folder)?.into_iter();
        let files = entries.filter(|entry| matches!(entry.kind, SourceKind::File(_)));
        Ok(files.map(|entry| entry.path).collect())
    };
    folders.iter().map(files_in).collect()
}

/// The environment and the path in what follows `salt://`. Without the former, it is `saltenv`.
fn split_url<'a>(rest: &'a str, saltenv: &'a str) -> (&'a str, &'a str) {
    let (path, saltenv) = rest.split_once("?saltenv=").unwrap_or((rest, saltenv));
    (saltenv, path.trim_start_matches(['|', '/']))
}

/// Whether a relative path cannot lead out of its folder by its own parts.
fn stays_inside(path: &str) -> bool {
    !path.starts_with('/') && !path.split('/').any(|part| part == "..")
}

/// An open file of a [`FileServer`].
pub struct Served {
    /// Open for reading.
    pub file: File,
    /// Where it lies on this machine.
    pub path: PathBuf,
    /// Its permission bits at the source.
    pub mode: u32,
}

impl Served {
    /// It as a template called `name`.
    pub fn template(&self, name: &str) -> Result<saltern_render::Source> {
        tracing::debug!("Loading the template {name} from {}", self.path.display());
        let mut source = saltern_render::Source::new(name, self.read()?);
        source.path = Some(self.path.to_string_lossy().into());
        Ok(source)
    }

    /// All of its bytes.
    pub fn read(&self) -> Result<Vec<u8>> {
        let cannot =
            |cause: String| Error::failed(format!("Cannot read {}: {cause}", self.path.display()));
        let expected = self
            .file
            .metadata()
            .map_or(0, |found| found.len().min(MAX_TEXT));
        let mut bytes = Vec::with_capacity(expected as usize + 1);
        let size = (&self.file).take(MAX_TEXT + 1).read_to_end(&mut bytes);
        if size.map_err(|error| cannot(error.to_string()))? as u64 > MAX_TEXT {
            return Err(cannot(format!(
                "a file to render may have {} MiB",
                MAX_TEXT >> 20
            )));
        }
        Ok(bytes)
    }
}
