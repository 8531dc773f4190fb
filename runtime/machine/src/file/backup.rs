//! Salt's `backup: minion`.

use std::io;
use std::path::PathBuf;

use super::Target;
use super::disk::{self, NewFile, Ownership};
use super::place::{Lost, Place};
use crate::{Call, Error, Result};

/// Copies the file at `place` under the backup folder, by the name that `file.list_backups` expects.
pub(super) fn keep(call: &Call, place: &Place) -> Result<()> {
    let (found, content) = (place.existing("back up")?, place.content()?);
    call.charge_disk(&place.path, content.size())?;
    let mut name: PathBuf = place.path.iter().skip(1).collect();
    name.as_mut_os_string().push(
        jiff::ZonedDateTime::now()
            .strftime("_%a_%b_%d_%H:%M:%S_%6f_%Y")
            .to_string(),
    );

    let backups = &call.machine().settings.backup_dir;
    let path = backups.path().join(&name);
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
