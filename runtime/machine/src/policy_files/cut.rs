//! Telling a file that was cut short, where what is left is still a policy, and a wider one.
//!
//! A missing line break at the end is not enough, since many editors write none.

use std::path::Path;

use super::PolicyFiles;
use crate::{Error, Result};

/// A full disk or a crash leaves a whole number of these.
const BLOCK: usize = 512;

/// Refuses a file that ends where a block does, within a line that could have gone on.
pub(super) fn check_end(path: &Path, bytes: &[u8]) -> Result<()> {
    let is_open = bytes.last().is_some_and(|last| !b"\n\0}".contains(last));
    match is_open && bytes.len().is_multiple_of(BLOCK) {
        true => Err(cut_short(path)),
        false => Ok(()),
    }
}

/// Refuses a file that is the start of what it was, ends within one of its lines, and lacks later ones.
pub(super) fn check_against(files: &PolicyFiles, earlier: &PolicyFiles) -> Result<()> {
    for (path, bytes) in &files.0 {
        let old = earlier.0.iter().find(|(known, _)| known == path);
        let lost = old.and_then(|(_, old)| old.strip_prefix(&bytes[..]));
        if let Some([next, rest @ ..]) = lost
            && !bytes.is_empty()
            && !bytes.ends_with(b"\n")
            && !b"\r\n".contains(next)
            && rest.trim_ascii_end().contains(&b'\n')
        {
            return Err(cut_short(path));
        }
    }
    Ok(())
}

fn cut_short(path: &Path) -> Error {
    Error::failed(format!(
        "The policy {} ends within a line, as if it was cut short. \
         Restore it, or if it is whole end it with a line break",
        path.display()
    ))
}
