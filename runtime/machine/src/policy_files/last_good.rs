//! A daemon's policy, which outlasts a mistake in the files.

use std::io::{self, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use saltern_policy::Policy;
use saltern_store::{Folder, OwnFile};
use serde::{Deserialize, Serialize};

use super::{PolicyFiles, cut};
use crate::file::disk::Ownership;
use crate::guarded::check_guarded;
use crate::{Error, Result};

const FORMAT: u32 = 1;

/// A file's times are coarse, so one that has changed more lately than this may do so again unseen.
const SETTLING: Duration = Duration::from_secs(2);

/// The policy as it last was when it was valid. A copy in the cache serves after a restart, since a
/// crash that damages a file also restarts the daemon.
#[derive(Debug)]
pub struct LastGoodPolicy {
    config_dir: PathBuf,
    copy: OwnFile,
    files: PolicyFiles,
    policy: Policy,
    /// How the files looked when they were last found valid.
    looks: Option<Vec<Look>>,
    /// What is wrong with them, which has been logged.
    fault: Option<String>,
}

/// A file's device, inode and time of last change, if it is there.
type Look = Option<(u64, u64, SystemTime)>;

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
        let fault = found.as_ref().err().map(Error::to_string);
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
            looks: None,
            fault,
        })
    }

    /// Takes up any change to the files, and says whether the policy is another now. A mistake in them is
    /// logged once. While they stay as they are, this costs one `stat` for each.
    pub fn refresh(&mut self) -> bool {
        let looks = looks(&self.config_dir);
        if looks.is_some() && looks == self.looks {
            return false;
        }
        let reloaded = self.reload();
        self.looks = looks.filter(|_| reloaded.is_ok());
        let fault = reloaded.as_ref().err().map(Error::to_string);
        if std::mem::replace(&mut self.fault, fault) != self.fault {
            match &self.fault {
                Some(fault) => tracing::error!("Keeping the last good policy. {fault}"),
                None => tracing::warn!("The policy is valid again, and in force"),
            }
        }
        reloaded.unwrap_or(false)
    }

    /// Reads the files again, and says whether they have changed. After an error, it is as it was.
    pub fn reload(&mut self) -> Result<bool> {
        let files = PolicyFiles::read(&self.config_dir)?;
        let has_changed = files != self.files;
        if has_changed {
            cut::check_against(&files, &self.files)?;
            (self.policy, self.files) = (files.parse()?, files);
            self.save();
        }
        Ok(has_changed)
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

/// Those of the config folder, of `policy.d` and of all in that, unless one has only just changed.
fn looks(config_dir: &Path) -> Option<Vec<Look>> {
    let folder = config_dir.join("policy.d");
    let files = folder.read_dir().into_iter().flatten().flatten();
    let look = |path: PathBuf| {
        let found = path.metadata().ok()?;
        let since = Duration::new(found.ctime() as u64, found.ctime_nsec() as u32);
        let changed = SystemTime::UNIX_EPOCH.checked_add(since)?;
        Some((found.dev(), found.ino(), changed))
    };
    let paths = [config_dir.to_owned(), folder].into_iter();
    let all: Vec<_> = paths.chain(files.map(|it| it.path())).map(look).collect();
    let is_settled = |time: SystemTime| time.elapsed().is_ok_and(|since| since > SETTLING);
    (all.iter().flatten().all(|it| is_settled(it.2))).then_some(all)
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
