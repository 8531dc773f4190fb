//! `group.present` and `group.absent`.

use std::collections::BTreeSet;

use saltern_sdk::accounts::{self, Group};
use saltern_sdk::{Arg, Args, Map, Outcome, Result, Status, ValueExt, bail, context, json, state};

use crate::CHANGES_GROUP;
use crate::group::{Numbered, describe, named};
use crate::system::{GROUPS, LOCAL};

#[derive(Args)]
struct Present {
    #[arg(flatten)]
    group: Numbered,
    /// Users who must be members.
    addusers: Option<Vec<String>>,
    /// Users who must not.
    delusers: Option<Vec<String>>,
    /// All of the members, in place of those two.
    members: Option<Vec<String>>,
}

impl Present {
    /// The members that a group which has `current` should have.
    fn members(&self, current: &[String]) -> Vec<String> {
        let is_unwanted = |user: &String| self.delusers.iter().flatten().any(|other| other == user);
        let added = self
            .addusers
            .iter()
            .flatten()
            .filter(|user| !current.contains(user));
        let kept = current
            .iter()
            .chain(added)
            .filter(|user| !is_unwanted(user));
        self.members
            .clone()
            .unwrap_or_else(|| kept.cloned().collect())
    }
}

/// Keeps a group in place, with its number and members.
#[state(name = "group.present", needs(CHANGES_GROUP, LOCAL))]
fn present(args: Present) -> Result<Outcome> {
    if args.members.is_some() && (args.addusers.is_some() || args.delusers.is_some()) {
        bail!(
            "Error: Conflicting options \"members\" with \"addusers\" and/or \"delusers\" can not be used together. "
        );
    }
    if args
        .addusers
        .iter()
        .flatten()
        .any(|user| args.delusers.iter().flatten().any(|other| other == user))
    {
        bail!("Error. Same user(s) can not be added and deleted simultaneously");
    }
    crate::take_turn()?;
    match named(&args.group.name)? {
        Some(group) => {
            if args.group.local {
                GROUPS.require(&group.name)?;
            }
            update(&args, &group)
        }
        None => create(&args),
    }
}

fn create(args: &Present) -> Result<Outcome> {
    let Numbered {
        name,
        gid,
        non_unique,
        ..
    } = &args.group;
    if context::is_test() {
        return Ok(Outcome::pending(format!("Group {name} set to be added")));
    }
    if let Some(gid) = gid.filter(|_| !non_unique)
        && let Some(other) = accounts::find_group(&gid.to_string())?
        && other.gid == gid
    {
        bail!(
            "Group {name} is not present but gid {gid} is already taken by group {}",
            other.name
        );
    }
    accounts::add_group(name, *gid, args.group.options())?;
    let members = args.members(&[]);
    if !members.is_empty()
        && let Err(error) = accounts::set_members(name, &members)
    {
        let comment = format!(
            "Group {name} has been created but, some changes could not be applied: {}",
            error.message()
        );
        return Ok(Outcome::failed(comment).change("Failed", json!({"members": members})));
    }
    let entry = Map::from_value(named(name)?.as_ref().map(describe).into())?;
    Ok(Outcome::succeeded(format!("New group {name} created")).with_changes(entry))
}

fn update(args: &Present, group: &Group) -> Result<Outcome> {
    let name = &group.name;
    let gid = args.group.gid.filter(|gid| *gid != group.gid);
    let members = args.members(&group.members);
    let (old, new) = (
        BTreeSet::from_iter(&group.members),
        BTreeSet::from_iter(&members),
    );
    let mut plan = Map::from_iter(gid.map(|gid| ("gid".into(), gid.into())));
    let differences = match &args.members {
        Some(all) if !all.is_empty() && old != new => vec![("members", json!(all))],
        _ => vec![
            ("addusers", json!(&new - &old)),
            ("delusers", json!(&old - &new)),
        ],
    };
    plan.extend(
        differences
            .into_iter()
            .filter(|(_, users)| users.is_true())
            .map(|(key, users)| (key.into(), users)),
    );
    if plan.is_empty() {
        return Ok(Outcome::succeeded(format!(
            "Group {name} is present and up to date"
        )));
    }

    let lines = String::from_iter(
        plan.iter()
            .map(|(key, value)| format!("{key}: {}\n", value.to_text())),
    );
    let comment = format!("The following group attributes are set to be changed:\n{lines}");
    let apply = || {
        gid.map_or(Ok(()), |gid| {
            accounts::set_gid(name, gid, args.group.options())
        })?;
        if old == new {
            Ok(())
        } else {
            accounts::set_members(name, &members)
        }
    };
    Ok(match Outcome::applying(&comment, &comment, apply) {
        Ok(outcome) if outcome.status == Status::Pending => outcome,
        Ok(outcome) => outcome.change("Final", "All changes applied successfully"),
        Err(saltern_sdk::Error::Failed(reason)) => Outcome::failed(format!(
            "{comment}Some changes could not be applied: {reason}"
        ))
        .change("Failed", plan),
        Err(other) => return Err(other),
    })
}

/// Keeps a group away.
#[state(name = "group.absent", needs(CHANGES_GROUP, LOCAL))]
fn absent(
    /// The group.
    name: String,
    /// Count only the groups of `/etc/group`, and no directory's.
    local: bool,
) -> Result<Outcome> {
    if named(&name)?.is_none() || local && !GROUPS.has(&name)? {
        return Ok(Outcome::succeeded("Group not present"));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!("Group {name} is set for removal")));
    }
    accounts::remove_group(&name)?;
    Ok(Outcome::succeeded(format!("Removed group {name}")).change(name, ""))
}
