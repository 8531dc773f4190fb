//! What advice on a policy must know of the machine, which this crate does not look at itself.

use std::io;
use std::path::{Path, PathBuf};

/// The machine that a policy is for.
pub trait Surroundings {
    /// The minion's own folders: its config, keys, cache, states and pillar.
    fn own_folders(&self) -> &[PathBuf];

    /// The number and the home folder of the user called `name`, if there is one.
    fn user(&self, name: &str) -> Option<(u32, PathBuf)>;

    /// Where the links in the path of `folder` lead.
    fn resolve(&self, folder: &Path) -> PathBuf {
        folder.to_owned()
    }

    /// The number of the user who owns `folder`, and the paths of what lies in it.
    fn list(&self, folder: &Path) -> io::Result<(u32, Vec<PathBuf>)>;
}
