//! Runs jobs on machines that have only sshd, as salt-ssh does.
//!
//! A [`Host`] is one entry of the [`Roster`], and [`Options`] are the settings that all of them share.

mod foreign;
mod host;
mod master;
mod options;
mod roster;

pub use foreign::Foreign;
pub use host::{Host, Keepalive, Password};
pub use master::{SettingError, check_tree_options, load_config};
pub use options::{HostKeys, Options};
pub use roster::{Roster, Target, usual_key};
