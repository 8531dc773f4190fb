//! A daemon's policy, which outlasts a mistake in the files.

use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use saltern_policy::Policy;
use serde::{Deserialize, Serialize};

use super::{PolicyFiles, cut};
use crate::file::disk::Ownership;
use crate::file::make_host_folder;
use crate::guarded::check_guarded;
use crate::{Error, Result};

const FORMAT: u32 = 1;

/// The policy as it last was when it was valid. A copy in the cache serves after a restart, since a
/// crash that damages a file also restarts the daemon.
#[derive(Debug)]
pub struct LastGoodPolicy {
    config_dir: PathBuf,
    copy: PathBuf,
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
        let copy = cache_dir.join("saltern/last-good-policy.json");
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
        let _ = fs::remove_file(&self.copy);
        if !self.files.0.is_empty()
            && let Err(error) = self.write()
        {
            tracing::warn!("{}", Error::io("write", self.copy.display(), error));
        }
    }

    fn write(&self) -> io::Result<()> {
        let folder = self.copy.parent().unwrap_or(&self.copy);
        make_host_folder(folder)?;
        let saved = Saved {
            format: FORMAT,
            config_dir: self.config_dir.clone(),
            files: self.files.clone(),
        };
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(&saved)?)?;
        file.as_file().sync_data()?;
        file.persist(&self.copy)?;
        File::open(folder)?.sync_all()
    }
}

fn restore(copy: &Path, config_dir: &Path) -> Option<PolicyFiles> {
    let file = File::open(copy).ok()?;
    check_guarded("The copy", copy, Ownership::from(&file.metadata().ok()?)).ok()?;
    let saved: Saved = serde_json::from_reader(BufReader::new(file)).ok()?;
    (saved.format == FORMAT && saved.config_dir == config_dir).then_some(saved.files)
}
