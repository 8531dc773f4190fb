//! Making folders, and removing empty ones.

use std::collections::BTreeSet;

use saltern_sdk::file::{self, Kind, Owner};
use saltern_sdk::{
    Mode, Outcome, Result, Value, bail, clock, context, function, json, path, state,
};

use crate::args::{absolute, normalized};
use crate::calendar::DAY;

/// Makes a folder and those above it, unless it exists.
#[function(
    alias = "makedirs_perms",
    needs(
        write("{dir_path}"),
        parents("{dir_path}"),
        chown("{dir_path}", when = "user"),
        chown("{dir_path}", when = "group"),
        setuid("{dir_path}", when = "mode"),
    )
)]
fn mkdir(
    /// The folder's path.
    #[arg(alias = "name")]
    dir_path: String,
    #[arg(flatten)] owner: Owner,
    /// The mode of each new folder.
    mode: Option<Mode>,
) -> Result<bool> {
    let (path, attributes) = (normalized(&dir_path)?, owner.with_mode(mode));
    if !file::is_directory(&path)? {
        attributes.check_owner()?;
        file::make_parents(&path, &attributes)?;
        file::make_directory(&path, &attributes)?;
    }
    Ok(true)
}

/// Makes the folders above a path. End it with `/` to make that folder too.
#[function(needs(
    parents("{path}/_"),
    chown("{path}/**", when = "user"),
    chown("{path}/**", when = "group"),
    parents("{path}")
))]
fn makedirs(
    /// The path.
    path: String,
    #[arg(flatten)] owner: Owner,
    /// The mode of each new folder.
    mode: Option<Mode>,
) -> Result<Option<String>> {
    let (mut path, attributes) = (absolute(&path)?, owner.with_mode(mode));
    if path.ends_with('/') {
        // Any name in the folder will do: only what is above it is made.
        path.push('_');
    }
    attributes.check_owner()?;
    let made = file::make_parents(&path, &attributes)?;
    Ok(made
        .is_empty()
        .then(|| format!("Directory '{}' already exists", path::dirname(&path))))
}

/// The empty folders to remove, innermost first, and the folders that stay because they are not empty.
#[derive(Default)]
struct Pruning {
    empty: Vec<String>,
    errors: Vec<[String; 2]>,
}

impl Pruning {
    /// All ages are read before anything is removed, since that makes the folder above look new.
    fn plan(root: &str, recurse: bool, older_than: Option<u32>) -> Result<Self> {
        let cutoff = older_than
            .filter(|days| *days > 0)
            .map(|days| clock::now() - f64::from(days) * DAY as f64);
        let below = if recurse {
            file::walk(root, None)?
        } else {
            Vec::new()
        };
        let folders = below
            .iter()
            .rev()
            .filter(|(_, kind)| *kind == Kind::Directory)
            .map(|(path, _)| path.as_str());
        let (mut plan, mut gone) = (Self::default(), BTreeSet::new());
        for folder in folders.chain([root]) {
            if let Some(cutoff) = cutoff
                && file::stat(folder, false)?.is_none_or(|found| found.modified >= cutoff)
            {
                continue;
            }
            if file::list(folder)?
                .iter()
                .all(|entry| gone.contains(&*path::join(folder, &entry.name)))
            {
                gone.insert(folder);
                plan.empty.push(folder.to_owned());
            } else {
                plan.errors.push([
                    folder.to_owned(),
                    format!("[Errno 39] Directory not empty: '{folder}'"),
                ]);
            }
        }
        Ok(plan)
    }

    fn apply(&self) -> Result<()> {
        self.empty
            .iter()
            .try_for_each(|folder| file::remove(folder))
    }
}

/// Removes a folder if it is empty.
#[state(needs(
    write("{name}"),
    write("{name}/**", when = "recurse"),
    write("{name}/**", when = "ignore_errors")
))]
fn pruned(
    /// The folder's path.
    name: String,
    /// First remove the empty folders below it.
    recurse: bool,
    /// The same, and succeed although some folders are not empty.
    ignore_errors: bool,
    /// Remove only folders that have not changed for this many days.
    older_than: Option<u32>,
) -> Result<Outcome> {
    let (path, recurse) = (normalized(&name)?, recurse || ignore_errors);
    if !file::is_directory(&path)? {
        return Ok(Outcome::succeeded(format!(
            "Directory {path} is not present"
        )));
    }
    let mut plan = Pruning::plan(&path, recurse, older_than)?;
    let fails = !plan.errors.is_empty() && !ignore_errors;
    if plan.empty.is_empty() && !fails {
        return Ok(Outcome::succeeded(format!(
            "Nothing to remove from directory {path}"
        )));
    }
    // What is in the way may be removed by an earlier state, so a dry run does not fail.
    if context::is_test() {
        return Ok(
            Outcome::pending(format!("Directory {path} is set for removal"))
                .change("deleted", path),
        );
    }
    plan.apply()?;
    if fails {
        let outcome = Outcome::failed(format!("Failed to remove directory {path}"));
        return Ok(outcome
            .change("deleted", plan.empty)
            .change("errors", plan.errors));
    }
    plan.empty.sort();
    Ok(match recurse {
        true => Outcome::succeeded(format!(
            "Recursively removed empty directories under {path}"
        ))
        .change("deleted", plan.empty),
        false => Outcome::succeeded(format!("Removed directory {path}")).change("deleted", path),
    })
}

/// Removes a folder if it is empty, and returns whether all went well.
#[function(needs(write("{path}"), write("{path}/**", when = "recurse")))]
fn rmdir(
    /// The folder's path.
    path: String,
    /// First remove the empty folders below it.
    recurse: bool,
    /// Return the lists `deleted` and `errors` too.
    verbose: bool,
    /// Remove only folders that have not changed for this many days.
    older_than: Option<u32>,
) -> Result<Value> {
    let path = normalized(&path)?;
    if !file::is_directory(&path)? {
        bail!("A valid directory was not specified: {path}");
    }
    let plan = Pruning::plan(&path, recurse, older_than)?;
    plan.apply()?;
    let result = plan.errors.is_empty() && (recurse || !plan.empty.is_empty());
    Ok(if verbose {
        json!({"deleted": plan.empty, "errors": plan.errors, "result": result})
    } else {
        result.into()
    })
}
