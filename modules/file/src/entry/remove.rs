//! `file.absent`, and the states that only look: `file.exists` and `file.missing`.

use saltern_sdk::file::{self, Kind};
use saltern_sdk::{Outcome, Result, bail, context, function, path, replace, state};

use crate::args::absolute;

/// Reads the path of something to remove. A final `/` would lead through a link.
fn removable(name: &str) -> Result<String> {
    let path = absolute(name)?;
    if path::normalize(&path) == "/" {
        bail!("Refusing to make \"/\" absent");
    }
    Ok(path.trim_end_matches('/').to_owned())
}

/// Removes a file, a link, or a folder with all in it.
#[state(needs(write("{name}/**")))]
fn absent(
    /// Its path.
    name: String,
) -> Result<Outcome> {
    let path = removable(&name)?;
    let (title, word) = match file::kind(&path, false)? {
        None => return Ok(Outcome::succeeded(format!("File {name} is not present"))),
        Some(Kind::Directory) => ("Directory", "directory"),
        Some(_) => ("File", "file"),
    };
    let (would, done) = (
        format!("{title} {name} is set for removal"),
        format!("Removed {word} {name}"),
    );
    if context::is_test() {
        replace::plan_remove(&path)?;
    }
    Ok(Outcome::applying(would, done, || file::remove_tree(&path))?.change("removed", name))
}

/// Removes a file, a link, or a folder with all in it. Returns whether there was one.
#[function(needs(write("{path}/**")))]
fn remove(
    /// Its path.
    path: String,
) -> Result<bool> {
    let path = removable(&path)?;
    let is_there = file::kind(&path, false)?.is_some();
    if is_there {
        file::remove_tree(&path)?;
    }
    Ok(is_there)
}

/// Fails unless something is at a path.
#[state(needs(stat("{name}")))]
fn exists(
    /// The path.
    name: String,
) -> Result<Outcome> {
    let path = absolute(&name)?;
    if !file::exists(&path)? {
        bail!("Specified path {path} does not exist");
    }
    Ok(Outcome::succeeded(format!("Path {path} exists")))
}

/// Fails if something is at a path.
#[state(needs(stat("{name}")))]
fn missing(
    /// The path.
    name: String,
) -> Result<Outcome> {
    let path = absolute(&name)?;
    if file::exists(&path)? {
        bail!("Specified path {path} exists");
    }
    Ok(Outcome::succeeded(format!("Path {path} is missing")))
}
