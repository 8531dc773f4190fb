//! Salt's `user`, `group` and `shadow` modules.

mod gecos;
mod group;
mod group_states;
mod password;
mod present;
mod shadow;
mod system;
mod user;

use saltern_sdk::{Needs, Result, needs, run};

const READS: Needs = needs![list_accounts()];
const CHANGES_USER: Needs = needs![READS, user("{name}")];
const CHANGES_GROUP: Needs = needs![READS, group("{name}")];

saltern_sdk::module! {
    /// Users, their passwords, and groups.
    name = "accounts",
    functions = [
        present::present, user::absent, group_states::present, group_states::absent,
        user::add, user::chfullname, user::chgid, user::chgroups, user::chhome, user::chhomephone,
        user::chother, user::chroomnumber, user::chshell, user::chuid, user::chworkphone,
        user::delete, user::getent, user::info, user::list_groups, user::list_users,
        user::primary_group, user::rename,
        group::add, group::adduser, group::chgid, group::delete, group::deluser, group::getent,
        group::info, group::members,
        shadow::default_hash, shadow::del_password, shadow::gen_password, shadow::info,
        shadow::list_users, shadow::lock_password, shadow::set_date, shadow::set_expire,
        shadow::set_inactdays, shadow::set_maxdays, shadow::set_mindays, shadow::set_password,
        shadow::set_warndays, shadow::unlock_password,
    ],
}

/// Keeps other calls from the accounts until this one ends. The tools set a whole list of members
/// or of groups, which must not have changed since it was read.
fn take_turn() -> Result<()> {
    run::take_turn("the accounts")
}

/// Names given as a list, or between commas.
fn split_names(names: &[String]) -> Vec<String> {
    let names = names.iter().flat_map(|item| item.split(',')).map(str::trim);
    names
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}
