//! Salt's `file` module.

mod args;
mod manage;

saltern_sdk::module! {
    /// Files, folders and links.
    name = "file",
    functions = [manage::managed::managed],
}
