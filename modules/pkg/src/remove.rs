//! Removing and purging.

use std::collections::BTreeSet;

use saltern_sdk::pkg::{self, Action, Change, Manager, Options, Presence, Target, Transaction};
use saltern_sdk::{
    Args, Map, Needs, Outcome, Result, Value, bail, context, function, needs, state,
};

use crate::report::{self, Done, join, transition};
use crate::wanted::{Naming, Packages, Wanted};

const REMOVE: Needs = needs![
    list_packages(),
    uninstall("{name|split|package}", "{pkgs[]|package}")
];

#[derive(Args)]
struct RemoveArgs {
    #[arg(flatten)]
    packages: Packages,
    /// Whether to compare versions without their epochs.
    ignore_epoch: Option<bool>,
    #[arg(flatten)]
    _naming: Naming,
}

/// What a removal finds.
#[derive(Default)]
struct Plan {
    targets: Vec<Target>,
    /// The packages that the targets stand for.
    names: BTreeSet<String>,
    /// What was named and is not there.
    absent: BTreeSet<String>,
}

impl RemoveArgs {
    fn plan(&self, purge: bool) -> Result<Plan> {
        let mut plan = Plan::default();
        for wanted in self.packages.list()? {
            let requirement = wanted.requirement(self.ignore_epoch)?;
            let Wanted { name, .. } = wanted;
            if requirement.is_some() && name.contains('*') {
                bail!("A version cannot be given for the pattern {name}");
            }
            let mut found = Vec::new();
            for entry in pkg::installations(&name)?
                .into_iter()
                .filter(|entry| purge || entry.presence != Presence::Residual)
            {
                let version = std::slice::from_ref(&entry.version);
                if requirement.as_ref().map_or(Ok(true), |needed| {
                    needed.find(version).map(|found| found.is_some())
                })? {
                    found.push(entry);
                }
            }
            match requirement {
                _ if found.is_empty() => drop(plan.absent.insert(name)),
                Some(_) => plan.targets.extend(found.iter().map(|entry| Target {
                    name: name.clone(),
                    version: Some(entry.version.clone()),
                })),
                None => plan.targets.push(Target {
                    name,
                    version: None,
                }),
            }
            plan.names.extend(found.into_iter().map(|entry| entry.name));
        }
        Ok(plan)
    }

    fn converge(&self, purge: bool) -> Result<Outcome> {
        let verb = if purge { "purge" } else { "remove" };
        let plan = self.plan(purge)?;
        let names = join(&plan.names);
        if plan.targets.is_empty() {
            let mut other_version = false;
            for name in &plan.absent {
                other_version |= !pkg::versions(name)?.is_empty();
            }
            return Ok(Outcome::succeeded(match (purge, other_version) {
                (true, _) => "None of the targeted packages are installed or partially installed",
                (_, true) => {
                    "All specified packages (matching specified versions) are already absent"
                }
                _ => "All specified packages are already absent",
            }));
        }
        if context::is_test() {
            let changes = plan
                .names
                .iter()
                .map(|name| (name.clone(), transition("", &format!("{verb}d"))));
            return Ok(Outcome::pending(format!(
                "The following packages will be {verb}d: {names}."
            ))
            .with_changes(changes.collect()));
        }
        let done = commit(plan.targets, purge)?;
        if let Some(failure) = done.failure() {
            return Ok(failure);
        }
        let left = self.plan(purge)?.names;
        let outcome = if !left.is_empty() {
            Outcome::failed(format!(
                "The following packages failed to {verb}: {}.",
                join(left)
            ))
        } else if plan.absent.is_empty() {
            Outcome::succeeded(format!("All targeted packages were {verb}d."))
        } else {
            let absent = join(plan.absent);
            Outcome::succeeded(format!(
                "The following packages were not installed: {absent} The following packages were {verb}d: {names}."
            ))
        };
        Ok(outcome.with_changes(done.changes))
    }
}

/// A purge with apt reports the installed packages apart from those that had only their configuration.
fn commit(targets: Vec<Target>, purge: bool) -> Result<Done> {
    if targets.is_empty() {
        return Ok(Done::default());
    }
    let mut transaction = Transaction::new(Action::Remove(targets));
    if !purge || pkg::current_manager()? != Manager::Apt {
        return Ok(Done::of(pkg::commit(&transaction)?, "removing"));
    }
    transaction.options = Options::PURGE;
    let before = pkg::installations("*")?
        .into_iter()
        .filter(|entry| entry.presence == Presence::Residual);
    let mut done = Done::of(pkg::commit(&transaction)?, "removing");
    let mut residues = Vec::new();
    for entry in before {
        if pkg::installations(&entry.name)?.is_empty() {
            residues.push(Change {
                name: entry.name,
                old: Some(entry.version),
                new: None,
            });
        }
    }
    let parts = [
        ("removed", report::changes(&residues)),
        ("installed", done.changes),
    ];
    done.changes = parts
        .into_iter()
        .map(|(key, changes)| (key.to_owned(), changes.into()))
        .collect();
    Ok(done)
}

/// Keeps packages uninstalled. Their configuration stays. A name may have `*` in it.
#[state(needs(REMOVE), watch = removed)]
fn removed(args: RemoveArgs) -> Result<Outcome> {
    args.converge(false)
}

/// Keeps packages uninstalled, and their configuration gone. A name may have `*` in it.
#[state(needs(REMOVE), watch = purged)]
fn purged(args: RemoveArgs) -> Result<Outcome> {
    args.converge(true)
}

/// Removes packages, and returns the old version of each.
#[function(needs(REMOVE))]
fn remove(args: RemoveArgs) -> Result<Map> {
    commit(args.plan(false)?.targets, false)?.into_result()
}

/// Removes packages with their configuration.
#[function(needs(REMOVE))]
fn purge(args: RemoveArgs) -> Result<Map> {
    commit(args.plan(true)?.targets, true)?.into_result()
}

/// Removes the dependencies that nothing needs any more.
#[function(needs(list_packages(), uninstall("*")))]
fn autoremove(
    /// Only return their names.
    list_only: bool,
    /// Remove their configuration too.
    purge: bool,
) -> Result<Value> {
    let mut transaction = Transaction::new(Action::Autoremove);
    transaction.options.set(Options::PURGE, purge);
    if list_only {
        let names: BTreeSet<_> = pkg::simulate(&transaction)?
            .into_iter()
            .map(|change| change.name)
            .collect();
        return Ok(names.into_iter().collect());
    }
    Done::of(pkg::commit(&transaction)?, "removing")
        .into_result()
        .map(Value::from)
}
