//! Users and groups, changed through shadow's tools, which hold the locks and know the system's defaults.

mod groups;
mod passwords;
mod users;

use saltern_policy::{Capability, Request};

pub use self::groups::{add_group, find_group, list_groups, remove_group, set_gid, set_members};
pub use self::passwords::{Aging, Password, PasswordChange, change_password, find_password};
pub use self::users::{
    Settings, User, add_user, change_user, find_user, list_users, remove_user, rename_user,
};
use crate::process::{Tool, Tools};
use crate::rehearsal::Leash;
use crate::{Call, Error, Result};

/// How to add, change or remove an account.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Take a number from the system's range.
    pub system: bool,
    /// Allow a number that another account has.
    pub non_unique: bool,
    /// Make, move or remove the home folder too.
    pub home: bool,
    /// Whether to make a group of the user's name, if not as `login.defs` says.
    pub own_group: Option<bool>,
    /// Leave the user out of `lastlog` and `faillog`.
    pub no_log_init: bool,
    /// Remove a user who is logged in.
    pub force: bool,
}

/// `text`, if it can be neither an option nor more than one field or item in the account files.
fn valid_name(text: &str) -> Result<&str> {
    let is_separator = |c: char| c.is_control() || ":,/".contains(c);
    if text.is_empty()
        || text.trim() != text
        || text.starts_with(['-', '+'])
        || text.contains(is_separator)
    {
        return Err(Error::failed(format!(
            "{text:?} is not the name of an account: it may have no : , / or control character, no space at an end, and no - or + in front"
        )));
    }
    Ok(text)
}

/// `text`, if it is one field of one line. It may be a password, so it is not quoted.
fn valid_field<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    if text.contains(|c: char| c.is_control() || c == ':') {
        return Err(Error::failed(format!(
            "The {what} may have no colon, newline or other control character"
        )));
    }
    Ok(text)
}

/// A list for a tool's argument.
fn joined(names: &[String]) -> Result<String> {
    Ok(names
        .iter()
        .map(|name| valid_name(name))
        .collect::<Result<Vec<_>>>()?
        .join(","))
}

/// The flags whose condition holds.
fn flags<const N: usize>(table: [(bool, &str); N]) -> impl Iterator<Item = &str> {
    table
        .into_iter()
        .filter_map(|(wanted, flag)| wanted.then_some(flag))
}

/// Runs a tool as the effect `what` on an account.
fn change(
    call: &Call,
    capability: Capability,
    name: &str,
    what: &str,
    tool: &Tool<'_>,
) -> Result<()> {
    let request = Request::name(capability, valid_name(name)?);
    call.effect(&request, |effect| {
        effect.after(what);
        // In a plan it changes the copy of the files, so that later states find the account.
        (tool.clone().leash(Leash::Short).read())
            .map(|_| call.assume(&request, what, None))
            .map_err(|error| Error::failed(format!("Cannot {what} {capability} {name}: {error}")))
    })
}

/// The fields of each entry of a database, from every source that NSS lets us list.
fn getent(call: &Call, database: &str) -> Result<Vec<Vec<String>>> {
    call.check(&Request::bare(Capability::ListAccounts))?;
    let text = Tools::new(call).tool("getent").args([database]).read();
    let text = text.map_err(|error| Error::io("list", database, error))?;
    Ok(text
        .lines()
        .map(|line| line.split(':').map(str::to_owned).collect())
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_become_an_option_a_field_or_a_line() {
        assert_eq!(
            joined(&["www-data".into(), "host$".into(), "domain users".into()]).unwrap(),
            "www-data,host$,domain users"
        );
        for name in ["", "-o", "a,root", "a:b", "a\nroot", "../a"] {
            assert!(valid_name(name).is_err());
        }
        assert!(valid_field("hash", "$6$a/b.").is_ok());
        assert!(valid_field("hash", "x\nroot:y").is_err());
    }
}
