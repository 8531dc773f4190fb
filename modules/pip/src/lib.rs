//! The `pip` and `virtualenv` modules: Python's packages, and the environments that hold them.

mod functions;
mod install;
mod paths;
mod program;
mod requirement;
mod states;
mod virtualenv;

saltern_sdk::module! {
    /// Installs and removes Python packages with pip, and makes virtual environments.
    name = "pip",
    functions = [
        states::installed,
        states::removed,
        states::uptodate,
        functions::install,
        functions::uninstall,
        functions::upgrade,
        functions::version,
        functions::list,
        functions::freeze,
        functions::is_installed,
        functions::list_upgrades,
        functions::upgrade_available,
        virtualenv::managed,
        virtualenv::create,
        paths::get_site_packages,
        paths::get_distribution_path,
    ],
}
