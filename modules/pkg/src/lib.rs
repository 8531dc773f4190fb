//! The `pkg`, `pkgrepo` and `debconf` modules.

mod debconf;
mod dnf_options;
mod downloaded;
mod groups;
mod hold;
mod info;
mod install;
mod installed;
mod latest;
mod query;
mod remove;
mod repo;
mod report;
mod requirement;
mod scope;
mod tools;
mod upgrade;
mod verify;
mod wanted;

saltern_sdk::module! {
    /// Packages and their repositories, with apt or dnf. A package's scripts run as root, and cannot be undone.
    name = "pkg",
    functions = [
        installed::installed,
        latest::latest,
        downloaded::downloaded,
        remove::removed,
        remove::purged,
        upgrade::uptodate,
        groups::group_installed,
        hold::held,
        hold::unheld,
        install::install,
        remove::remove,
        remove::purge,
        remove::autoremove,
        upgrade::upgrade,
        upgrade::update,
        upgrade::list_upgrades,
        upgrade::refresh_db,
        hold::hold,
        hold::unhold,
        hold::list_holds,
        hold::get_selections,
        hold::set_selections,
        query::version,
        query::version_cmp,
        query::list_pkgs,
        query::latest_version,
        query::upgrade_available,
        query::list_repo_pkgs,
        query::list_downloaded,
        info::info_installed,
        query::normalize_name,
        query::file_list,
        query::file_dict,
        query::owner,
        query::which,
        query::parse_arch,
        tools::show,
        tools::services_need_restart,
        tools::download,
        verify::verify,
        verify::modified,
        groups::group_list,
        groups::group_info,
        groups::group_diff,
        groups::group_install,
        repo::managed,
        repo::absent,
        repo::list_repos,
        repo::get_repo,
        repo::mod_repo,
        repo::del_repo,
        repo::keys::get_repo_keys,
        repo::keys::add_repo_key,
        repo::keys::del_repo_key,
        debconf::answers_set,
        debconf::answers_set_from_file,
        debconf::get_selections,
        debconf::show,
        debconf::set,
        debconf::set_file,
    ],
}
