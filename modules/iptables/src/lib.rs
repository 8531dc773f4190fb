//! The `iptables` module: the kernel's packet filter, and the file that restores it at boot.

mod chains;
mod functions;
mod program;
mod rule;
mod rules;
mod saved;

saltern_sdk::module! {
    /// Keeps firewall rules, chains and policies, with `iptables` and `ip6tables`.
    name = "iptables",
    functions = [
        rules::append,
        rules::insert,
        rules::delete,
        chains::chain_present,
        chains::chain_absent,
        chains::set_policy,
        chains::flush,
        functions::version,
        functions::build_rule,
        functions::check,
        functions::check_chain,
        functions::get_policy,
        functions::append,
        functions::insert,
        functions::delete,
        functions::new_chain,
        functions::delete_chain,
        functions::set_policy,
        functions::flush,
        functions::save,
    ],
}
