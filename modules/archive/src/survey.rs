//! What the folder already has of an archive.

use std::collections::BTreeSet;

use saltern_sdk::{Result, file, path};

use crate::format::Kind;
use crate::layout::Layout;

/// How the folder differs from the archive.
#[derive(Default)]
pub struct Survey {
    /// Whether any member is not there.
    pub missing: bool,
    /// Relative paths that hold something of another kind.
    pub misfits: Vec<String>,
}

impl Survey {
    pub fn of(root: &str, layout: &Layout) -> Result<Self> {
        let mut survey = Self::default();
        // What is missing or of the wrong kind has nothing of the archive's below it.
        let mut dead_ends = BTreeSet::new();
        for (relative, kind) in &layout.kinds {
            let is_cut_off = dead_ends.contains(path::dirname(relative));
            let found = if is_cut_off {
                None
            } else {
                file::kind(&path::join(root, relative), false)?
            };
            match (kind, found) {
                (Kind::Folder, Some(file::Kind::Directory))
                | (Kind::Symlink(_), Some(file::Kind::Symlink))
                | (Kind::File | Kind::Hardlink(_), Some(file::Kind::File)) => continue,
                (_, Some(_)) => survey.misfits.push(relative.clone()),
                (_, None) => survey.missing = true,
            }
            dead_ends.insert(relative.as_str());
        }
        Ok(survey)
    }
}
