//! The temporary file of a script.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempPath;

use crate::Machine;
use crate::file::name::random_name;

/// Writes a script that only `owner` can run. It is removed when the result is dropped.
pub(super) fn write(
    machine: &Machine,
    folder: &Path,
    suffix: &str,
    body: &[u8],
    owner: Option<u32>,
) -> io::Result<TempPath> {
    let (folder, name) = (
        std::path::absolute(folder)?,
        random_name(".saltern-script-")? + suffix,
    );
    machine.leftovers.expect(&folder.join(&name));
    let mut file = tempfile::Builder::new()
        .prefix(&name)
        .rand_bytes(0)
        .tempfile_in(folder)?;
    (file.as_file()).set_permissions(Permissions::from_mode(0o500))?;
    file.write_all(body)?;
    std::os::unix::fs::fchown(&file, owner, None)?;
    Ok(file.into_temp_path())
}
