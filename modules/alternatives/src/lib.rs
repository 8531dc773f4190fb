//! The `alternatives` module: which of several programs a shared name such as `editor` leads to.

mod functions;
mod states;

saltern_sdk::module! {
    /// Registers and chooses alternatives, with `update-alternatives`.
    name = "alternatives",
    functions = [
        states::install,
        states::remove,
        states::set,
        states::auto,
        functions::display,
        functions::show_link,
        functions::show_current,
        functions::check_exists,
        functions::check_installed,
        functions::install,
        functions::remove,
        functions::set,
        functions::auto,
    ],
}
