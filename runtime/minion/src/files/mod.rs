//! Where files come from: the file server, downloads and local paths.

pub(crate) mod cache;
pub(crate) mod download;
mod proxy;
mod remote;
mod roots;
mod sources;

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use saltern_sandbox::SourceEntry;

pub(crate) use self::remote::RemoteFiles;
pub(crate) use self::roots::Roots;
pub(crate) use self::sources::Sources;
use crate::error::{Error, Result};

/// The largest file that is read whole, to be rendered.
const MAX_TEXT: u64 = 64 << 20;

/// What `salt://` names: a tree of files for each environment.
///
/// A path is relative. One that leaves its tree names nothing.
pub(crate) trait FileServer: Send + Sync {
    /// The environments, in the order of the configuration.
    fn environments(&self) -> Vec<String>;

    /// A regular file, if there is one.
    fn open(&self, saltenv: &str, path: &str) -> Result<Option<Served>>;

    /// Everything below a folder, sorted by its path from there. The empty path is the whole tree.
    fn list(&self, saltenv: &str, folder: &str) -> Result<Vec<SourceEntry>>;
}

/// Whether a relative path cannot lead out of its folder by its own parts.
fn stays_inside(path: &str) -> bool {
    !path.starts_with('/') && !path.split('/').any(|part| part == "..")
}

/// An open file of a [`FileServer`].
pub(crate) struct Served {
    pub(crate) file: File,
    /// Where it lies on this machine.
    pub(crate) path: PathBuf,
    /// Its permission bits at the source.
    pub(crate) mode: u32,
}

impl Served {
    /// It as a template called `name`.
    pub(crate) fn template(&self, name: &str) -> Result<saltern_render::Source> {
        let mut source = saltern_render::Source::new(name, self.read()?);
        source.path = Some(self.path.to_string_lossy().into());
        Ok(source)
    }

    /// All of its bytes.
    pub(crate) fn read(&self) -> Result<Vec<u8>> {
        let cannot =
            |cause: String| Error::Failed(format!("Cannot read {}: {cause}", self.path.display()));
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
