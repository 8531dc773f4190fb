//! Functions about names and attributes, whatever a file holds.

pub mod attributes;
pub mod copy;
pub mod folders;
pub mod links;
pub mod marks;
pub mod remove;
pub mod rename;
pub mod tidy;
mod tree;

use saltern_sdk::file::{self, Attributes};
use saltern_sdk::{Result, context, replace};

/// Moves `path` to `backup`, in place of anything there, within a replacement. A dry run only judges.
pub fn move_aside(path: &str, backup: &str) -> Result<()> {
    rename::refuse_nested(path, backup)?;
    replace::plan_rename(path, backup)?;
    replace::make_room(backup)?;
    if context::is_test() {
        return Ok(());
    }
    file::rename(path, backup)
}

/// Fills in the owner that Salt gives links and copies: the minion's user, and the user's own group.
fn with_default_owner(attributes: Attributes) -> Attributes {
    let user = file::find_user(
        &attributes
            .user
            .clone()
            .unwrap_or_else(|| context::current().uid.to_string()),
    );
    let own_group = || {
        let gid = user.as_ref()?.gid.to_string();
        Some(file::find_group(&gid).map_or(gid, |group| group.name))
    };
    let group = attributes.group.or_else(own_group);
    Attributes {
        user: attributes.user.or(user.map(|user| user.name)),
        group,
        mode: attributes.mode,
    }
}
