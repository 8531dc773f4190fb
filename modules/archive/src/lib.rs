//! Salt's `archive` module.
//!
//! Archives are read here, in the sandbox, and unpacked through the host's `file` interface. So
//! every entry meets the grant and the policy's rules. Only the functions in [`programs`] run one.

mod cache;
mod extracted;
mod format;
mod functions;
mod layout;
mod options;
mod pack;
mod programs;
mod record;
mod survey;
mod transform;
mod unpack;

saltern_sdk::module! {
    /// Tar and zip archives.
    name = "archive",
    functions = [
        extracted::extracted, functions::list, functions::is_encrypted, functions::unzip, pack::zip,
        programs::tar, programs::gzip, programs::gunzip, programs::cmd_zip, programs::cmd_unzip,
        programs::rar, programs::unrar,
    ],
}
