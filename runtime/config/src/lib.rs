//! The minion's options, as Salt's loader reads them.
//!
//! [`Config::load`] finds the files, follows their includes, and says in [`Config::warnings`] what
//! it will not honour. Options that Salt does not know are kept, for `config.get`.
//! `options.tsv` lists those that it does know, with their types and defaults.

#![expect(clippy::disallowed_methods, reason = "these are the operator's files")]

mod config;
mod drift;
mod error;
mod files;
mod id;
mod known;
mod limits;
mod master;
mod paths;
mod proxy;
pub mod sdb;

pub use config::{Config, Roots};
pub use drift::Drift;
pub use error::{Error, Warning};
pub use files::{Judge, read_map};
pub use id::{fqdn, hostname};
pub use known::{is_honoured, is_known, objection};
pub use limits::Limits;
pub use paths::config_file;
