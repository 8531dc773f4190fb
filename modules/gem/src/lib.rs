//! The `gem` module: Ruby's packages, and where they come from.

mod functions;
mod program;
mod requirement;
mod states;

saltern_sdk::module! {
    /// Installs and removes gems, with `gem`.
    name = "gem",
    functions = [
        states::installed,
        states::removed,
        states::sources_add,
        states::sources_remove,
        functions::install,
        functions::uninstall,
        functions::update,
        functions::version,
        functions::list,
        functions::list_upgrades,
        functions::sources_list,
        functions::sources_add,
        functions::sources_remove,
    ],
}
