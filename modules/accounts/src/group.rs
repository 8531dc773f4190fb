//! The execution functions of `group`.

use saltern_sdk::accounts::{self, Group, Options};
use saltern_sdk::{Args, Error, Result, Value, function, json};

use crate::{CHANGES_GROUP, READS, split_names};

pub fn describe(group: &Group) -> Value {
    json!({"name": group.name, "passwd": "x", "gid": group.gid, "members": group.members})
}

/// The group of this very name: the host would take a number for a gid.
pub fn named(name: &str) -> Result<Option<Group>> {
    Ok(accounts::find_group(name)?.filter(|group| group.name == name))
}

fn existing(name: &str) -> Result<Group> {
    named(name)?.ok_or_else(|| Error::NotFound(format!("Group '{name}' does not exist")))
}

/// A group's entry, or an empty map.
#[function(name = "group.info", needs(READS))]
fn info(
    /// The group.
    name: String,
) -> Result<Value> {
    Ok(named(&name)?.as_ref().map_or(json!({}), describe))
}

/// The entry of every group.
#[function(name = "group.getent", needs(READS))]
fn getent(
    /// Nothing is cached, so this changes nothing.
    #[arg(name = "refresh")]
    _refresh: bool,
) -> Result<Vec<Value>> {
    Ok(accounts::list_groups()?.iter().map(describe).collect())
}

/// A group and its number.
#[derive(Args)]
pub struct Numbered {
    /// The group.
    pub name: String,
    /// Its number.
    pub gid: Option<u32>,
    /// For a new group, take a number from the system's range.
    pub system: bool,
    /// Allow a number that another group has.
    pub non_unique: bool,
    /// The group must be one of `/etc/group`, and no directory's.
    pub local: bool,
}

impl Numbered {
    pub fn options(&self) -> Options {
        Options::empty()
            .with(Options::SYSTEM, self.system)
            .with(Options::NON_UNIQUE, self.non_unique)
    }
}

/// Adds a group.
#[function(name = "group.add", needs(CHANGES_GROUP))]
fn add(args: Numbered) -> Result<bool> {
    accounts::add_group(&args.name, args.gid, args.options()).map(|()| true)
}

/// Changes a group's number.
#[function(name = "group.chgid", needs(CHANGES_GROUP))]
fn chgid(args: Numbered) -> Result<bool> {
    let gid = args.gid.ok_or("Argument 'gid' is required")?;
    if existing(&args.name)?.gid != gid {
        accounts::set_gid(&args.name, gid, args.options())?;
    }
    Ok(true)
}

/// Removes a group.
#[function(name = "group.delete", needs(CHANGES_GROUP))]
fn delete(
    /// The group.
    name: String,
    /// Always so: only a group of `/etc/group` is removed.
    #[arg(name = "local")]
    _local: bool,
) -> Result<bool> {
    accounts::remove_group(&name).map(|()| true)
}

#[derive(Args)]
struct Membership {
    /// The group.
    name: String,
    /// The user.
    username: String,
}

impl Membership {
    fn set(self, is_member: bool) -> Result<bool> {
        crate::take_turn()?;
        let mut members = existing(&self.name)?.members;
        if members.contains(&self.username) != is_member {
            members.retain(|member| *member != self.username);
            members.extend(is_member.then_some(self.username));
            accounts::set_members(&self.name, &members)?;
        }
        Ok(true)
    }
}

/// Adds a user to a group.
#[function(name = "group.adduser", needs(CHANGES_GROUP))]
fn adduser(args: Membership) -> Result<bool> {
    args.set(true)
}

/// Takes a user out of a group.
#[function(name = "group.deluser", needs(CHANGES_GROUP))]
fn deluser(args: Membership) -> Result<bool> {
    args.set(false)
}

/// Sets all of a group's members.
#[function(name = "group.members", needs(CHANGES_GROUP))]
fn members(
    /// The group.
    name: String,
    /// The users, as a list or between commas.
    members_list: Vec<String>,
) -> Result<bool> {
    crate::take_turn()?;
    accounts::set_members(&name, &split_names(&members_list)).map(|()| true)
}
