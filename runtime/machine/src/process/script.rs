//! The temporary file of a script.
//!
//! It is locked while its job needs it. One that is not locked was left by a job that was killed, and
//! the next script in that folder clears it.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::OFlags;
use tempfile::TempPath;

const PREFIX: &str = ".saltern-script-";

/// Only a script with this mode is ever cleared. It has another before it is locked, and if it is kept.
const IN_USE: u32 = 0o500;

/// A script that is removed when this is dropped.
pub(super) struct Script {
    path: TempPath,
    /// Open for reading only, since a file that is open for writing cannot be run.
    locked: File,
}

impl Script {
    pub fn write(folder: &Path, suffix: &str, body: &[u8], owner: Option<u32>) -> io::Result<Self> {
        clear_abandoned(folder);
        let mut file = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(suffix)
            .tempfile_in(folder)?;
        let locked = open(file.path())?;
        if identity(&locked)? != identity(file.as_file())? {
            return Err(io::Error::other("something else took the script's place"));
        }
        // Where there are no locks, nothing is cleared either.
        let _ = locked.try_lock_shared();
        file.as_file()
            .set_permissions(Permissions::from_mode(IN_USE))?;
        file.write_all(body)?;
        std::os::unix::fs::fchown(&file, owner, None)?;
        let path = file.into_temp_path();
        Ok(Self { path, locked })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Leaves it for a program in the background, which may need it at any time.
    pub fn keep(self) -> io::Result<()> {
        self.locked.set_permissions(Permissions::from_mode(0o700))?;
        Ok(self.path.keep().map(drop)?)
    }
}

fn clear_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry
                .metadata()
                .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o7777 == IN_USE)
            && open(&entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|found| (found.dev(), found.ino()))
}

/// Whoever can write to the folder may have put a link or a pipe there.
fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
    File::options()
        .read(true)
        .custom_flags(flags.bits() as i32)
        .open(path)
}
