//! A daemon's policy, which outlasts a mistake in the files.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use saltern_policy::Policy;
use saltern_store::{Folder, OwnFile};
use serde::{Deserialize, Serialize};

use super::{PolicyFiles, cut};
use crate::file::disk::Ownership;
use crate::guarded::check_guarded;
use crate::{Error, Result};

const FORMAT: u32 = 1;

/// The policy as it last was when it was valid. A copy in the cache serves after a restart, since a
/// crash that damages a file also restarts the daemon.
#[derive(Debug)]
pub struct LastGoodPolicy {
    config_dir: PathBuf,
    copy: OwnFile,
    files: PolicyFiles,
    policy: Policy,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    config_dir: PathBuf,
    files: PolicyFiles,
}

impl LastGoodPolicy {
    /// The policy under `config_dir`; or, if that is not valid, the last that a daemon had from there.
    /// It writes nothing until [`Self::save`].
    pub fn open(config_dir: &Path, cache_dir: &Path) -> Result<Self> {
        let copy = Folder::ambient(cache_dir)
            .part("saltern")
            .file("last-good-policy.json");
        let kept = restore(&copy, config_dir);
        let parsed = |files: PolicyFiles| -> Result<_> { Ok((files.parse()?, files)) };
        let found = PolicyFiles::read(config_dir).and_then(|files| {
            (kept.iter()).try_for_each(|kept| cut::check_against(&files, kept))?;
            parsed(files)
        });
        let (policy, files) = found.or_else(|error| {
            let kept = kept.and_then(|files| parsed(files).ok());
            (kept.inspect(|_| tracing::error!("Keeping the last good policy. {error}")))
                .ok_or(error)
        })?;
        Ok(Self {
            config_dir: config_dir.to_owned(),
            copy,
            files,
            policy,
        })
    }

    /// Reads the files again. After an error, it is as it was.
    pub fn reload(&mut self) -> Result<()> {
        let files = PolicyFiles::read(&self.config_dir)?;
        if files != self.files {
            cut::check_against(&files, &self.files)?;
            (self.policy, self.files) = (files.parse()?, files);
            self.save();
        }
        Ok(())
    }

    /// Its files, for a worker.
    pub fn files(&self) -> &PolicyFiles {
        &self.files
    }

    /// The policy that they make up.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Makes the copy for the next daemon.
    ///
    /// An older copy may be wider, so it goes even if no new one can be written. Nor is there one of
    /// no files: a first policy with a mistake in it must not start a daemon that has no bounds.
    pub fn save(&self) {
        if restore(&self.copy, &self.config_dir).as_ref() == Some(&self.files) {
            return;
        }
        let _ = self.copy.remove();
        if !self.files.0.is_empty()
            && let Err(error) = self.write()
        {
            tracing::warn!("{}", Error::io("write", self.copy.path().display(), error));
        }
    }

    fn write(&self) -> io::Result<()> {
        let saved = Saved {
            format: FORMAT,
            config_dir: self.config_dir.clone(),
            files: self.files.clone(),
        };
        self.copy.write(&serde_json::to_vec(&saved)?, 0o600)
    }
}

fn restore(copy: &OwnFile, config_dir: &Path) -> Option<PolicyFiles> {
    let file = copy.open().ok()?;
    check_guarded(
        "The copy",
        &copy.path(),
        Ownership::from(&file.metadata().ok()?),
    )
    .ok()?;
    let saved: Saved = serde_json::from_reader(BufReader::new(file)).ok()?;
    (saved.format == FORMAT && saved.config_dir == config_dir).then_some(saved.files)
}
