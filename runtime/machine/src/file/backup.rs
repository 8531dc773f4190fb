//! Salt's `backup: minion`.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use saltern_policy::{Capability, Request};
use saltern_store::OwnFile;

use super::disk::{self, NewFile, Ownership};
use super::place::{Lost, Place};
use super::{Target, WriteOptions};
use crate::{Call, Content, Error, Result};

/// What follows a file's name in that of a backup.
const STAMP: &str = "_%a_%b_%d_%H:%M:%S_%6f_%Y";

/// A copy of what a file once held.
pub struct Backup {
    /// When it was made, in local time.
    pub time: DateTime,
    /// Its length in bytes.
    pub size: u64,
    /// Where it is.
    pub location: PathBuf,
    file: OwnFile,
    /// The resolved path of the file that it is a copy of. The rights to that are the rights to this.
    original: PathBuf,
}

/// The backups of a file, the newest first. Needs `read`.
pub fn list(call: &Call, path: &Path) -> Result<Vec<Backup>> {
    let original = super::resolve(call, path)?;
    call.check(&Request::path(Capability::Read, &original))?;
    let (Some(parent), Some(base)) = (original.parent(), original.file_name()) else {
        return Ok(Vec::new());
    };
    let folder = call
        .machine()
        .settings
        .backup_dir
        .part(PathBuf::from_iter(parent.iter().skip(1)));
    let backup = |name: String| {
        let time =
            DateTime::strptime(STAMP, name.as_bytes().strip_prefix(base.as_bytes())?).ok()?;
        let file = folder.file(name);
        let (size, location) = (file.metadata().ok()?.len(), file.path());
        Some(Backup {
            time,
            size,
            location,
            file,
            original: original.clone(),
        })
    };
    let mut all = Vec::from_iter(folder.names().into_iter().filter_map(backup));
    all.sort_by_key(|backup| std::cmp::Reverse(backup.time));
    Ok(all)
}

impl Backup {
    /// Gives the file these contents again, and backs up those that it has. Needs `write`.
    pub fn restore(&self, call: &Call) -> Result<()> {
        let fail = |error| Error::io("read", self.location.display(), error);
        let file = self.file.open().map_err(fail)?;
        let mode = file.metadata().map_err(fail)?.mode();
        let content = Content::host_open(file, &self.location)?;
        let mut options = WriteOptions {
            backup: true,
            follow: true,
            ..WriteOptions::default()
        };
        // A file that has gone comes back no more readable than it was.
        if super::stat(call, &self.original, true)?.is_none() {
            options.attributes.mode = Some(mode & 0o777);
        }
        super::write(call, &self.original, &content, &options).map(drop)
    }

    /// Removes it for good. Needs `write`.
    pub fn delete(&self, call: &Call) -> Result<()> {
        let request = Request::path(Capability::Write, &self.original);
        call.check(&request)?;
        call.refuse_in_test(&request)?;
        let removed = self.file.remove().map(drop);
        removed.map_err(|error| Error::io("remove", self.location.display(), error))
    }
}

/// Copies the file at `place` under the backup folder, by Salt's name for a backup.
pub(super) fn keep(call: &Call, place: &Place) -> Result<()> {
    let (found, content) = (place.existing("back up")?, place.content()?);
    let mut name: PathBuf = place.path.iter().skip(1).collect();
    name.as_mut_os_string()
        .push(jiff::ZonedDateTime::now().strftime(STAMP).to_string());

    let backups = &call.machine().settings.backup_dir;
    let path = backups.path().join(&name);
    call.charge_cache(&path, content.size())?;
    let copy = || {
        // The original's folders may be all that kept it private.
        backups.part(name.parent().unwrap_or(&name)).make()?;
        let copy =
            Place::find(&call.machine().author, &path, false).map_err(|lost| match lost {
                Lost::System(error) => error,
                Lost::Untrusted(rule) => io::Error::other(rule),
            })?;
        let ownership = Ownership {
            mode: found.mode & 0o777,
            ..Ownership::of(found)
        };
        NewFile {
            fill: &disk::filling(&content),
            ownership,
            xattrs: None,
            modified: None,
        }
        .install(call.machine(), Target::hosts_own(&copy))
    };
    copy().map_err(|error| {
        Error::io(
            &format!("back up {} as", place.path.display()),
            path.display(),
            error,
        )
    })
}
