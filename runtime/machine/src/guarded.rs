//! Whether a file that the host obeys is safe from other users.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::file::disk::Ownership;
use crate::{Error, Result, users};

const STICKY: u32 = 0o1000;

impl From<&Metadata> for Ownership {
    fn from(found: &Metadata) -> Self {
        Self {
            mode: found.mode() & 0o7777,
            uid: found.uid(),
            gid: found.gid(),
        }
    }
}

/// Refuses what anyone but root and the current user could change. The error begins with `what`.
pub(crate) fn check_guarded(what: &str, path: &Path, found: Ownership) -> Result<()> {
    let Ownership { mode, uid, gid } = found;
    // Many systems give each user a group of their own, and a umask that lets it write.
    let own_group = || {
        let both = users::user(&uid.to_string()).zip(users::group(&gid.to_string()));
        both.is_some_and(|(user, group)| user.name == group.name && group.members.is_empty())
    };
    let shown = path.display();
    if uid != 0 && uid != users::current_uid() {
        return Err(Error::failed(format!(
            "{what} {shown} belongs to another user, who could change it. Run: chown root {shown}"
        )));
    }
    if mode & 0o002 != 0 || mode & 0o020 != 0 && (uid == 0 || !own_group()) {
        return Err(Error::failed(format!(
            "{what} {shown} is writable by others. Run: chmod go-w {shown}"
        )));
    }
    Ok(())
}

/// Refuses a file that anyone but root and the current user could change, or put another in the
/// place of. So its path must be absolute, and lead through no link and no folder of theirs.
pub fn check_guarded_path(file: &Path) -> Result<()> {
    let refuse = |path: &Path, why| Err(Error::failed(format!("{} {why}", path.display())));
    if !file.is_absolute() {
        return refuse(file, "is not an absolute path");
    }
    let steps: Vec<_> = file.ancestors().enumerate().collect();
    // From the top, so that what has been looked at stays as it was.
    for (height, path) in steps.into_iter().rev() {
        let found = fs::symlink_metadata(path)
            .map_err(|error| Error::io("look at", path.display(), error))?;
        match height {
            _ if found.is_symlink() => return refuse(path, "is a link. Give the real path"),
            0 if !found.is_file() => return refuse(path, "is not a file"),
            0 => check_guarded("the file", path, (&found).into())?,
            // Nobody else can move our folder out of /tmp, but they could link a file of root's into it.
            2.. if found.uid() == 0 && found.mode() & STICKY != 0 => {}
            _ => check_guarded("the folder", path, (&found).into())?,
        }
    }
    Ok(())
}
