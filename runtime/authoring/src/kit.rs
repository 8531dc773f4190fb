//! The SDKs and the WIT, which the binary carries so that a module builds anywhere.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::files;

/// Each file by its path in Saltern's checkout. `build.rs` has the list.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));

/// Brings these parts of the kit up to date in a project's `.saltern`, and returns that folder.
///
/// A file that is right already keeps its time, so that nothing is compiled again.
pub(crate) fn unpack(project: &Path, parts: &[&str]) -> Result<PathBuf> {
    let folder = project.join(".saltern");
    for (name, bytes) in FILES {
        let path = folder.join(name);
        if parts.iter().any(|part| Path::new(name).starts_with(part))
            && !fs::read(&path).is_ok_and(|old| old == *bytes)
        {
            files::write(&path, bytes)?;
        }
    }
    Ok(folder)
}
