//! Salt's `archive` module.
//!
//! Archives are read here, in the sandbox, and unpacked through the host's `file` interface. So
//! no program runs, and every entry meets the grant and the policy's rules.

mod cache;
mod extracted;
mod format;
mod layout;
mod options;
mod survey;
mod unpack;

saltern_sdk::module! {
    /// Tar and zip archives.
    name = "archive",
    functions = [extracted::extracted],
}
