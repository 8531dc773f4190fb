//! Whoever can change an action's folder has the owner's authority. So only the owner may be able to.

#![expect(clippy::disallowed_methods, reason = "the operator names this folder")]

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use saltern_policy::{Action, Policy};

use super::Wish;

/// The real path of an action's folder, or why it cannot be used for `wish`.
pub(super) fn check(policy: &Policy, action: &Action, wish: Wish) -> Result<PathBuf, String> {
    let sls = action.folder.join(wish.sls()).with_extension("sls");
    if !sls.is_file() {
        return Err(format!("there is no {}", sls.display()));
    }
    let real = |path: &Path| fs::canonicalize(path).map_err(|error| unreadable(path, &error));
    let (mut pending, mut seen) = (vec![action.folder.clone()], HashSet::new());
    while let Some(named) = pending.pop() {
        let path = real(&named)?;
        for path in [&named, &path] {
            (path.ancestors()).try_for_each(|part| check_part(policy, part, part != path))?;
        }
        if path.is_dir() && seen.insert(path.clone()) {
            let entries = fs::read_dir(&path).map_err(|error| unreadable(&path, &error))?;
            pending.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
    real(&action.folder)
}

fn check_part(policy: &Policy, path: &Path, is_above: bool) -> Result<(), String> {
    let is_owners = |uid| uid == 0 || uid == rustix::process::geteuid().as_raw();
    let found = fs::symlink_metadata(path).map_err(|error| unreadable(path, &error))?;
    // In a sticky folder, such as /tmp, others cannot replace what is the owner's.
    let is_sticky = is_above && found.mode() & 0o1000 != 0;
    let is_open = found.mode() & 0o022 != 0 && !found.is_symlink() && !is_sticky;
    let shown = path.display();
    if !is_owners(found.uid()) || is_open {
        return Err(format!(
            "another user can change {shown}. Give it to root, and take away the group's and others' right to write"
        ));
    }
    match policy.writers_of(path).next() {
        Some(_) => Err(format!("a tenant's write list covers {shown}")),
        None => Ok(()),
    }
}

fn unreadable(path: &Path, error: &std::io::Error) -> String {
    format!("{} cannot be read: {error}", path.display())
}
