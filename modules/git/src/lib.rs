//! The `git` module: repositories, their checkouts and their settings.

mod actions;
mod checkout;
mod config;
mod latest;
mod login;
mod queries;
mod remote;
mod repository;
mod revision;
mod states;
mod update;

saltern_sdk::module! {
    /// Clones, updates and configures repositories, with `git`.
    name = "git",
    functions = [
        latest::latest,
        states::cloned,
        states::detached,
        states::present,
        config::set_state,
        config::unset_state,
        config::config_get,
        config::config_get_regexp,
        config::config_set,
        config::config_unset,
        queries::version,
        queries::revision,
        queries::rev_parse,
        queries::describe,
        queries::current_branch,
        queries::list_branches,
        queries::list_tags,
        queries::remotes,
        queries::remote_get,
        queries::remote_refs,
        queries::status,
        actions::init,
        actions::clone,
        actions::fetch,
        actions::pull,
        actions::push,
        actions::checkout,
        actions::merge,
        actions::reset,
        actions::add,
        actions::commit,
        actions::remote_set,
    ],
}
