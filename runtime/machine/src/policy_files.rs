//! Loading the policy from disk.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use saltern_policy::Policy;

use crate::guarded::check_guarded;
use crate::{Content, Error, Result};

/// The policy's files, as they were when they were read. They can be handed to another process.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct PolicyFiles(Vec<(PathBuf, Vec<u8>)>);

impl PolicyFiles {
    /// Reads what [`load_policy`] does, and parses nothing yet.
    pub fn read(config_dir: &Path) -> Result<Self> {
        read_folder(&config_dir.join("policy.d"))
    }

    /// The policy that they make up.
    pub fn parse(&self) -> Result<Policy> {
        let files = self
            .0
            .iter()
            .map(|(path, bytes)| (path.as_path(), bytes.as_slice()));
        Policy::parse(files)
            .map_err(|error| Error::failed(format!("The policy is not valid: {error}")))
    }
}

/// Reads `policy.d/*.yaml` under the minion's config folder, in name order. With no such folder the
/// policy is the default one. Anything else that is amiss is an error, never a wider policy.
pub fn load_policy(config_dir: &Path) -> Result<Policy> {
    PolicyFiles::read(config_dir)?.parse()
}

fn read_folder(folder: &Path) -> Result<PolicyFiles> {
    let unreadable = |path: &Path, error| {
        Error::failed(Error::io("read the policy", path.display(), error).to_string())
    };
    let listing = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !folder.is_symlink() => {
            return Ok(PolicyFiles::default());
        }
        listing => listing.and_then(|listing| {
            listing
                .map(|entry| Ok(entry?.path()))
                .collect::<io::Result<Vec<_>>>()
        }),
    };
    let mut paths = listing.map_err(|error| unreadable(folder, error))?;
    // Editors keep their locks and swap files under hidden names.
    paths.retain(|path| {
        !path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    });
    let has = |path: &Path, wanted: &str| {
        path.extension()
            .is_some_and(|extension| extension == wanted)
    };
    if let Some(path) = paths.iter().find(|path| has(path, "yml")) {
        return Err(Error::failed(format!(
            "The policy file {} would not be read: rename it to end in .yaml",
            path.display()
        )));
    }
    paths.retain(|path| has(path, "yaml"));
    paths.sort();

    let guarded = |path: &Path| {
        check_guarded(
            "The policy",
            path,
            &fs::metadata(path).map_err(|error| unreadable(path, error))?,
        )
    };
    guarded(folder)?;
    let mut files = Vec::new();
    for path in paths {
        guarded(&path)?;
        let bytes = Content::host_file(&path)?.bytes_for_host()?.into_owned();
        if bytes.trim_ascii().is_empty() {
            tracing::warn!(
                "The policy file {} is empty, so it limits nothing. Restore its rules, or remove it.",
                path.display()
            );
        }
        files.push((path, bytes));
    }
    Ok(PolicyFiles(files))
}
