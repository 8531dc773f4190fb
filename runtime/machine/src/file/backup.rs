//! Salt's `backup: minion`.

use std::io;
use std::path::Path;

use super::disk::{self, NewFile, Ownership};
use super::make_host_folder;
use super::place::{Lost, Place};
use crate::{Call, Error, Result};

/// Copies the file at `place` under the backup folder, by the name that `file.list_backups` expects.
pub(super) fn keep(call: &Call, place: &Place) -> Result<()> {
    let (found, content) = (place.existing("back up")?, place.content()?);
    call.charge_disk(&place.path, content.size())?;
    let mut path = call.machine().settings.backup_dir.clone();
    path.extend(place.path.iter().skip(1));
    path.as_mut_os_string().push(
        jiff::ZonedDateTime::now()
            .strftime("_%a_%b_%d_%H:%M:%S_%6f_%Y")
            .to_string(),
    );

    let copy = || {
        // The original's folders may be all that kept it private.
        make_host_folder(path.parent().unwrap_or(Path::new("/")))?;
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
        .install(call.machine(), &copy)
    };
    copy().map_err(|error| {
        Error::io(
            &format!("back up {} as", place.path.display()),
            path.display(),
            error,
        )
    })
}
