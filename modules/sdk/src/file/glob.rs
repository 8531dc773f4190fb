//! Finding paths by a pattern.

use super::{Kind, list, look};
use crate::regex::glob_matches;
use crate::{Result, ResultExt, bail, path};

/// The paths that an absolute pattern matches, as Python's `glob` finds them: a wildcard matches no
/// leading dot. Needs `read` on all below the pattern's fixed part.
pub fn glob(pattern: &str) -> Result<Vec<String>> {
    if !pattern.starts_with('/') {
        bail!("The glob {pattern} is not an absolute path");
    }
    let mut paths = vec![String::from("/")];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let mut below = Vec::new();
        for folder in &paths {
            below.extend(
                names(folder, part)?
                    .iter()
                    .map(|name| path::join(folder, name)),
            );
        }
        paths = below;
    }
    let mut existing = Vec::new();
    for path in paths {
        if look(&path, false)?.is_some() {
            existing.push(path);
        }
    }
    Ok(existing)
}

/// The names that one part of a pattern stands for in `folder`.
fn names(folder: &str, part: &str) -> Result<Vec<String>> {
    if !part.contains(['*', '?', '[']) {
        return Ok(vec![part.to_owned()]);
    }
    if look(folder, true)?.is_none_or(|found| found.kind != Kind::Directory) {
        return Ok(Vec::new());
    }
    let matches = |name: &String| {
        (part.starts_with('.') || !name.starts_with('.')) && glob_matches(part, name)
    };
    let entries = list(folder).optional()?.unwrap_or_default();
    Ok(entries
        .into_iter()
        .map(|entry| entry.name)
        .filter(matches)
        .collect())
}
