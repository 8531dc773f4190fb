//! Groups.

use saltern_policy::{Capability, Request};

use super::{Options, change, flags, getent, joined};
use crate::process::Tools;
use crate::users::{self, Group};
use crate::{Call, Result};

/// A group, by name or number. Needs `list-accounts`.
pub fn find_group(call: &Call, name: &str) -> Result<Option<Group>> {
    call.check(&Request::bare(Capability::ListAccounts))?;
    Ok(users::group(name))
}

/// Every group. Needs `list-accounts`.
pub fn list_groups(call: &Call) -> Result<Vec<Group>> {
    let group = |fields: Vec<String>| {
        let [name, _, gid, members] = fields.try_into().ok()?;
        let members = members.split_terminator(',').map(str::to_owned).collect();
        Some(Group {
            name,
            gid: gid.parse().ok()?,
            members,
        })
    };
    Ok(getent(call, "group")?
        .into_iter()
        .filter_map(group)
        .collect())
}

/// Adds a group. Needs `group`.
pub fn add_group(call: &Call, name: &str, gid: Option<u32>, options: Options) -> Result<()> {
    let tools = Tools::new(call);
    let number = gid.map(|gid| number(call, gid, options)).transpose()?;
    let tool = tools
        .tool("groupadd")
        .args(number.into_iter().flatten())
        .args(flags([(options.system, "--system")]));
    change(call, Capability::Group, name, "add", &tool.args([name]))
}

/// Changes a group's number. Needs `group`.
pub fn set_gid(call: &Call, name: &str, gid: u32, options: Options) -> Result<()> {
    let tools = Tools::new(call);
    let tool = tools
        .tool("groupmod")
        .args(number(call, gid, options)?)
        .args([name]);
    change(call, Capability::Group, name, "renumber", &tool)
}

/// Sets all of a group's members. Needs `group`.
pub fn set_members(call: &Call, name: &str, members: &[String]) -> Result<()> {
    let tools = Tools::new(call);
    let tool = tools
        .tool("gpasswd")
        .args(["--members", &joined(members)?, name]);
    change(call, Capability::Group, name, "set the members of", &tool)
}

/// Removes a group. Needs `group`.
pub fn remove_group(call: &Call, name: &str) -> Result<()> {
    change(
        call,
        Capability::Group,
        name,
        "remove",
        &Tools::new(call).tool("groupdel").args([name]),
    )
}

/// Joining a group, or taking its number, gives all that it may do.
pub(super) fn check_joining(call: &Call, group: &str) -> Result<()> {
    let name = users::group(group).map_or_else(|| group.to_owned(), |found| found.name);
    call.check_bounds(&Request::name(Capability::Group, &name))
}

fn number(call: &Call, gid: u32, options: Options) -> Result<Vec<String>> {
    if options.non_unique && users::group_numbered(gid).is_some() {
        check_joining(call, &gid.to_string())?;
    }
    let non_unique = flags([(options.non_unique, "--non-unique")]).map(str::to_owned);
    Ok(non_unique.chain([format!("--gid={gid}")]).collect())
}
