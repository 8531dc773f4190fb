//! This machine, as advice on a policy sees it.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use saltern_machine::users;
use saltern_minion::Minion;
use saltern_policy::Surroundings;

/// The machine of a minion.
pub struct ThisMachine(Vec<PathBuf>);

impl ThisMachine {
    pub fn of(minion: &Minion) -> Self {
        Self(minion.own_folders())
    }
}

impl Surroundings for ThisMachine {
    fn own_folders(&self) -> &[PathBuf] {
        &self.0
    }

    fn user(&self, name: &str) -> Option<(u32, PathBuf)> {
        users::user(name).map(|user| (user.uid, user.home))
    }

    fn resolve(&self, folder: &Path) -> PathBuf {
        let real = |above: &Path| {
            let below = folder.strip_prefix(above).ok()?;
            Some(PathBuf::from_iter(
                above.canonicalize().ok()?.iter().chain(below),
            ))
        };
        (folder.ancestors().find_map(real)).unwrap_or_else(|| folder.to_owned())
    }

    fn list(&self, folder: &Path) -> io::Result<(u32, Vec<PathBuf>)> {
        let entries = folder.read_dir()?.map(|entry| Ok(entry?.path()));
        Ok((
            folder.metadata()?.uid(),
            entries.collect::<io::Result<_>>()?,
        ))
    }
}
