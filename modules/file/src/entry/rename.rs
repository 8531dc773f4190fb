//! `file.rename` and `file.move`.

use saltern_sdk::file::{self, Attributes, Kind, Metadata};
use saltern_sdk::{
    Outcome, Result, ResultExt, Value, bail, context, function, json, path, replace, state,
};

use super::tree::TreeCopy;
use crate::args::{absolute, normalized};

/// Fails if one path is or holds the other: making room at `path` would destroy `source`.
pub fn refuse_nested(source: &str, path: &str) -> Result<()> {
    let (from, to) = (entry(source)?, entry(path)?);
    if path::below(&from, &to)
        .or(path::below(&to, &from))
        .is_some()
    {
        bail!("\"{source}\" and \"{path}\" are the same, or one holds the other");
    }
    Ok(())
}

/// `path` with the links among its folders followed, where it is not a link itself.
fn entry(path: &str) -> Result<String> {
    if file::kind(path, false)? == Some(Kind::Symlink) {
        Ok(path::normalize(path))
    } else {
        file::resolve(path)
    }
}

/// Renames, or between mounts copies and removes, wholly or not at all. With `clear`, what is at `path`
/// makes room. Missing folders above it are made. A dry run only judges.
fn relocate(source: &str, found: &Metadata, path: &str, clear: bool) -> Result<()> {
    let has_folder = file::is_directory(path::dirname(path))?;
    let mut is_near = replace::plan_rename(source, path)?;
    let copy = TreeCopy {
        source,
        found,
        path,
        top: &Attributes::of(found),
        is_mode_asked: false,
        owner: None,
    };
    let is_one_step = has_folder && !clear && is_near;
    let mut steps = || {
        if !has_folder && !context::is_test() {
            file::make_parents(path, &Attributes::UNCHANGED)?;
            is_near = replace::plan_rename(source, path)?;
        }
        if !is_near {
            copy.plan()?;
            replace::plan_remove(source)?;
        }
        if clear {
            replace::make_room(path)?;
        }
        match is_near {
            _ if context::is_test() => Ok(()),
            true => file::rename(source, path),
            false => copy.make().and_then(|()| file::remove_tree(source)),
        }
    };
    match is_one_step {
        true => steps(),
        false => replace::all_or_nothing(steps),
    }
}

/// Moves a file or a folder, if it is still at `source`.
#[state(
    name = "rename",
    needs(
        write("{source}/**", "{name}/**"),
        link("{name}/**"),
        chown("{name}/**"),
        setuid("{name}/**"),
        stat("{name|dirname}"),
        parents("{name}", when = "makedirs"),
    )
)]
fn renamed(
    /// The new path.
    name: String,
    /// The old path.
    source: String,
    /// Replace what is at the new path.
    force: bool,
    /// Make missing folders above it.
    makedirs: bool,
) -> Result<Outcome> {
    let (path, source) = (normalized(&name)?, normalized(&source)?);
    let Some(found) = file::stat(&source, false)? else {
        return Ok(Outcome::succeeded(format!(
            "Source file \"{source}\" has already been moved out of place"
        )));
    };
    let in_the_way = file::kind(&path, false)?;
    if in_the_way.is_some() && !force {
        return Ok(Outcome::succeeded(format!(
            "The target file \"{path}\" exists and will not be overwritten"
        )));
    }
    refuse_nested(&source, &path)?;
    if !makedirs && !context::is_test() && !file::is_directory(path::dirname(&path))? {
        bail!(
            "The target directory {} is not present",
            path::dirname(&path)
        );
    }
    let clear =
        in_the_way.is_some_and(|kind| kind == Kind::Directory || found.kind == Kind::Directory);
    relocate(&source, &found, &path, clear)
        .context(format_args!("Failed to move \"{source}\" to \"{path}\""))?;
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "File \"{source}\" is set to be moved to \"{path}\""
        )));
    }
    Ok(Outcome::succeeded(format!("Moved \"{source}\" to \"{path}\"")).change(path, source))
}

/// Renames a file or a folder within one file system.
#[function(needs(write("{src}/**", "{dst}/**"), link("{dst}/**")))]
fn rename(
    /// The old path.
    src: String,
    /// The new path.
    dst: String,
) -> Result<bool> {
    file::rename(&absolute(&src)?, &absolute(&dst)?).map(|()| true)
}

/// Moves a file or a folder, also between file systems.
#[function(
    name = "move",
    needs(
        write("{src}/**", "{dst}/**"),
        link("{dst}/**"),
        chown("{dst}/**"),
        setuid("{dst}/**"),
        stat("{dst|dirname}")
    )
)]
fn move_to(
    /// The old path.
    src: String,
    /// The new path, or a folder to move it into.
    dst: String,
    /// Only rename, as `file.rename`.
    disallow_copy_and_unlink: bool,
) -> Result<Value> {
    if disallow_copy_and_unlink {
        return rename(src, dst).map(Value::from);
    }
    let (source, mut path) = (normalized(&src)?, absolute(&dst)?);
    let Some(found) = file::stat(&source, false)? else {
        bail!("Unable to move '{src}' to '{dst}': it does not exist")
    };
    if file::is_directory(&path)? {
        path = path::join(&path, path::basename(&source));
        if file::kind(&path, false)?.is_some() {
            bail!("Unable to move '{src}' to '{dst}': {path} already exists");
        }
    }
    if found.kind == Kind::Directory {
        refuse_nested(&source, &path)?;
    }
    if !file::is_directory(path::dirname(&path))? {
        bail!(
            "Unable to move '{src}' to '{dst}': the folder {} does not exist",
            path::dirname(&path)
        );
    }
    relocate(&source, &found, &path, false)?;
    Ok(json!({"result": true, "comment": format!("'{src}' moved to '{dst}'")}))
}
