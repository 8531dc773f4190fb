//! Runs jobs on machines that have only sshd, as salt-ssh does.
//!
//! A [`Host`] is one entry of the [`Roster`], and [`Options`] are the settings that all of them share.
//! A [`Controller`] takes a [`Job`] to a host, where an [`Agent`] carries it out.

mod agent;
mod controller;
mod digest;
mod failure;
mod foreign;
mod host;
mod master;
mod options;
mod roster;
mod wire;

pub use agent::Agent;
pub use controller::{Answer, Controller, Job, serve_as_askpass};
pub use failure::Failure;
pub use foreign::Foreign;
pub use host::{Host, Keepalive, Password};
pub use master::{SettingError, check_tree_options, load_config};
pub use options::{HostKeys, Options};
pub use roster::{Roster, Target, usual_key};
