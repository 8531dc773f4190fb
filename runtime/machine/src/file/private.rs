//! Folders that the host keeps for itself.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

/// Makes a folder for the host, and any that are missing above it, for no other user to enter. It
/// is neither checked nor journaled.
pub fn make_host_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
