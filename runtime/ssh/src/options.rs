//! The settings that all targets share.

use std::path::PathBuf;

use saltern_config::Config;

/// The controller's settings.
#[derive(Clone, Debug)]
pub struct Options {
    /// The master's options, with the `Saltfile` and the flags laid over them. The file roots, the
    /// pillar roots, `cachedir` and `mine_functions` are here.
    pub config: Config,
    /// What is done about a host's key.
    pub host_keys: HostKeys,
    /// The master's `known_hosts_file`, in place of the user's own.
    pub known_hosts_file: Option<PathBuf>,
    /// The master's `ssh_config_file`, in place of `~/.ssh/config`.
    pub ssh_config_file: Option<PathBuf>,
    /// The id of the job, on every target.
    pub jid: String,
}

/// How far a host's key is trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostKeys {
    /// Only a known key is accepted.
    #[default]
    Known,
    /// `-i`: the key of a new host is accepted and remembered. One that has changed is refused.
    AcceptNew,
    /// `--no-host-keys`: any key is accepted, and none is remembered.
    Any,
}
