//! Runs jobs on machines that have only sshd, as salt-ssh does.
//!
//! A [`Host`] is one entry of the roster, and [`Options`] are the settings that all of them share.

mod host;
mod options;

pub use host::{Host, Keepalive, Password};
pub use options::{HostKeys, Options};
