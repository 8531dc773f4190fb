//! The functions of `file` that work on the copies which `backup: minion` keeps in the minion's cache.

use std::path::{Path, PathBuf};

use saltern_machine::file::backup::{self, Backup};
use saltern_machine::file::path_from_text;
use saltern_value::{Dict, Value, dict};

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::Result;

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "list_backups(path, limit=)",
        "A file's backups by their IDs. The newest is 0.",
        |caller, args| Ok(describe(backup::list(&caller.call, &path(args))?, args).into()),
    )
    .needs(&["read {path}"])
    .alias("list_backup"),
    native(
        "restore_backup(path, backup_id)",
        "Gives a file the contents of one of its backups, and backs up those that it has.",
        |caller, args| {
            with_backup(caller, args, |path, found| {
                found.restore(&caller.call)?;
                Ok(format!(
                    "Successfully restored {} to {}",
                    found.location.display(),
                    path.display()
                ))
            })
        },
    )
    .needs(&["write {path}"]),
    native(
        "delete_backup(path, backup_id)",
        "Removes one of a file's backups.",
        |caller, args| {
            with_backup(caller, args, |_, found| {
                found.delete(&caller.call)?;
                Ok(format!("Successfully removed {}", found.location.display()))
            })
        },
    )
    .needs(&["write {path}"])
    .alias("remove_backup"),
];

fn path(args: &Args) -> PathBuf {
    path_from_text(&args.text("path", ""))
}

fn describe(backups: Vec<Backup>, args: &Args) -> Dict {
    let limit = args.text("limit", "").parse().unwrap_or(usize::MAX);
    let describe = |backup: Backup| {
        dict! {
            "Backup Time" => backup.time.strftime("%a %b %d %Y %H:%M:%S.%6f").to_string(),
            "Size" => Value::Int(backup.size.into()),
            "Location" => backup.location.display().to_string(),
        }
    };
    (0..)
        .map(Value::Int)
        .zip(backups.into_iter().take(limit).map(describe))
        .collect()
}

fn with_backup(
    caller: &Caller,
    args: &Args,
    act: impl FnOnce(&Path, &Backup) -> Result<String>,
) -> Result<Value> {
    let (path, id) = (path(args), args.text("backup_id", ""));
    let backups = backup::list(&caller.call, &path)?;
    let (result, comment) = match id.parse().map(|index: usize| backups.get(index)) {
        Ok(Some(found)) => (true, act(&path, found)?),
        Ok(None) => (
            false,
            format!("backup_id '{id}' does not exist for {}", path.display()),
        ),
        Err(_) => (false, format!("Invalid backup_id '{id}'")),
    };
    Ok(dict! { "result" => result, "comment" => comment }.into())
}
