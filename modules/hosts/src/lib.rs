//! The `hosts` module: the table of host names, and mail aliases.

mod aliases;
mod functions;
mod states;
mod table;

use saltern_sdk::{Result, ValueExt, context};

saltern_sdk::module! {
    /// Manages `/etc/hosts` and `/etc/aliases`, or the files that the settings `hosts.file` and
    /// `aliases.file` name.
    name = "hosts",
    functions = [
        states::present,
        states::absent,
        states::only,
        functions::list_hosts,
        functions::get_ip,
        functions::get_alias,
        functions::has_pair,
        functions::set_host,
        functions::add_host,
        functions::rm_host,
        functions::set_comment,
        aliases::present,
        aliases::absent,
        aliases::list_aliases,
        aliases::get_target,
        aliases::has_target,
        aliases::set_target,
        aliases::rm_alias,
    ],
}

/// The file that a setting names.
fn configured(setting: &str, default: &str) -> Result<String> {
    Ok(context::config(setting)?.map_or_else(|| default.into(), |path| path.to_text()))
}
