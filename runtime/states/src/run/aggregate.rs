//! `aggregate`: one transaction for `pkg.installed` states that follow one another.
//!
//! The packages of the whole group are installed first. Then each state runs as usual, finds its work
//! done, and reports its share of the changes, so that what watches it still wakes. If the
//! transaction fails, each state thus tries by itself, and only those at fault fail.

use saltern_value::{Dict, List, Value, dict};

use super::outcome::Outcome;
use crate::Options;
use crate::plan::Chunk;
use crate::requisite::is_requisite;

/// The arguments that name packages or place a state, and so may differ within a group.
const OWN: [&str; 5] = ["name", "pkgs", "version", "order", "aggregate"];

/// The arguments that a group may have, if all of it has the same.
const SHARED: [&str; 4] = ["fromrepo", "install_recommends", "refresh", "skip_verify"];

/// Whether `chunk` may be in one transaction with `first`, or with any other if it is `first`.
pub(super) fn may_join(chunk: &Chunk, first: &Chunk, options: &Options) -> bool {
    let is_wanted = (chunk.arg("aggregate")).map_or(options.aggregates_packages, Value::is_true);
    let is_known = |key: &str| OWN.contains(&key) || SHARED.contains(&key) || is_requisite(key);
    is_wanted
        // A failure must keep what follows from being installed.
        && !(options.test || options.mock || options.failhard)
        && (&*chunk.module, &*chunk.function) == ("pkg", "installed")
        && chunk.args.keys().all(|key| key.as_str().is_some_and(is_known))
        && SHARED.iter().all(|key| chunk.arg(key) == first.arg(key))
}

/// A state that installs the packages of all of `group`, which is not empty.
pub(super) fn joined(group: &[&Chunk]) -> Chunk {
    let mut all = group[0].clone();
    let packages: Vec<_> = group.iter().flat_map(|chunk| packages(chunk)).collect();
    all.args.shift_remove("version");
    all.args.insert("pkgs".into(), List::from(packages).into());
    all
}

/// The part of `changes` that each of `group` reports. What none names, such as a dependency, goes
/// to the first that has a change.
pub(super) fn shares(group: &[&Chunk], changes: &Dict) -> Vec<Dict> {
    let rest = changes.copy();
    let share = |chunk: &&Chunk| -> Dict {
        let names = packages(chunk)
            .into_iter()
            .flat_map(|package| match package {
                Value::Dict(pinned) => pinned.keys().collect(),
                name => vec![name],
            });
        names
            .filter_map(|name| Some((name.clone(), rest.remove(&name)?)))
            .collect()
    };
    let shares: Vec<_> = group.iter().map(share).collect();
    if let Some(first) = shares.iter().find(|it| !it.is_empty()).or(shares.first()) {
        first.update(&rest);
    }
    shares
}

/// Adds a state's share to what it did by itself.
pub(super) fn credit(outcome: &mut Outcome, share: &Dict) {
    if !share.is_empty() && !outcome.changed() && !outcome.failed() {
        let names: Vec<_> = share.keys().map(|name| name.to_string()).collect();
        outcome.comment = format!(
            "The following packages were installed/updated: {}",
            names.join(", ")
        );
    }
    outcome.changes.update(share);
}

/// What a state installs, as items of `pkgs`.
fn packages(chunk: &Chunk) -> Vec<Value> {
    let given = |key| chunk.arg(key).filter(|value| !value.is_none());
    match (given("pkgs"), given("version")) {
        (Some(listed), _) => listed.one_or_many(),
        (None, Some(version)) => vec![dict! { chunk.name.clone() => version }.into()],
        (None, None) => vec![chunk.name.clone().into()],
    }
}
