//! Times, modes and owners.

use saltern_sdk::file::{self, Attributes, Kind, Owner};
use saltern_sdk::{
    Arg, Args, Mode, Outcome, Result, ResultExt, Value, bail, context, function, path, state,
};

use crate::args::absolute;

#[derive(Args)]
struct Times {
    /// The path. If nothing is there, an empty file is made.
    name: String,
    /// When it was last read, in Unix seconds. By default, now.
    atime: Option<Seconds>,
    /// When it last changed, likewise.
    mtime: Option<Seconds>,
}

/// A time since 1970.
#[derive(Clone, Copy)]
struct Seconds(f64);

impl Arg for Seconds {
    const TYPE: &'static str = f64::TYPE;

    fn from_value(value: Value) -> Result<Self> {
        f64::from_value(value)
            .map(Self)
            .context("atime and mtime must be integers")
    }
}

/// Makes an empty file, or sets the times of what is there, on every run.
#[state(
    name = "touch",
    needs(
        write("{name}"),
        stat("{name|dirname}"),
        parents("{name}", when = "makedirs")
    )
)]
fn touched(
    #[arg(flatten)] times: Times,
    /// Make missing folders above it.
    makedirs: bool,
) -> Result<Outcome> {
    let path = absolute(&times.name)?;
    let (key, would, done) = match file::kind(&path, true)? {
        None => (
            "new",
            format!("File {path} is set to be created"),
            format!("Created empty file {path}"),
        ),
        Some(kind) => {
            let what = if kind == Kind::Directory {
                "directory"
            } else {
                "file"
            };
            (
                "touched",
                format!("Times set to be updated on file {path}"),
                format!("Updated times on {what} {path}"),
            )
        }
    };
    if context::is_test() {
        return Ok(Outcome::pending(would).change(key, path));
    }
    if makedirs {
        file::make_parents(&path, &Attributes::UNCHANGED)?;
    } else if !file::is_directory(path::dirname(&path))? {
        bail!("Directory not present to touch file {path}");
    }
    touch(times)?;
    Ok(Outcome::succeeded(done).change(key, path))
}

/// Makes an empty file, or sets the times of what is there.
#[function(needs(write("{name}")))]
fn touch(args: Times) -> Result<bool> {
    let path = absolute(&args.name)?;
    if !file::exists(&path)? {
        file::write_bytes(&path, "")?;
    }
    let [atime, mtime] = [args.atime, args.mtime].map(|time| Some(time?.0));
    file::set_times(&path, atime, mtime).map(|()| true)
}

/// Sets a mode, and returns it.
#[function(needs(write("{path}"), setuid("{path}")))]
fn set_mode(
    /// The path.
    path: String,
    /// The mode.
    mode: Mode,
) -> Result<Mode> {
    file::set_attributes(
        &absolute(&path)?,
        &Attributes::UNCHANGED.with_mode(Some(mode.0)),
        true,
    )
    .map(|()| mode)
}

fn set_owner(path: &str, attributes: &Attributes, follow: bool) -> Result<()> {
    attributes.check_owner()?;
    file::set_attributes(&absolute(path)?, attributes, follow)
}

/// Sets an owner and a group.
#[function(needs(write("{path}"), chown("{path}")))]
fn chown(
    /// The path.
    path: String,
    #[arg(flatten)] owner: Owner,
) -> Result<()> {
    set_owner(&path, &owner.with_mode(None), true)
}

/// Sets an owner and a group, of a link itself instead of its target.
#[function(needs(write("{path}"), chown("{path}")))]
fn lchown(
    /// The path.
    path: String,
    #[arg(flatten)] owner: Owner,
) -> Result<()> {
    set_owner(&path, &owner.with_mode(None), false)
}

/// Sets a group.
#[function(needs(write("{path}"), chown("{path}")))]
fn chgrp(
    /// The path.
    path: String,
    /// The group, by name or number.
    group: String,
) -> Result<()> {
    set_owner(
        &path,
        &Attributes {
            group: Some(group),
            ..Attributes::UNCHANGED
        },
        true,
    )
}
