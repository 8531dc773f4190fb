//! One entry of the roster.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use saltern_value::Dict;

/// A target, with the flags, the master's options and `roster_defaults` already laid under its entry.
///
/// The roster has checked that no field can pass for an option of `ssh`: `host` and the users do not
/// start with a dash, and hold no space, quote or control character.
#[derive(Clone, Debug)]
pub struct Host {
    /// Its name in the roster, which is its minion id.
    pub id: String,
    /// A name or an address, without brackets. It may be an alias in `~/.ssh/config`.
    pub host: String,
    /// Who logs in. With none, `ssh` decides.
    pub user: Option<String>,
    /// With none, `ssh` decides.
    pub port: Option<u16>,
    /// The password of `user`, for logging in and for sudo.
    pub passwd: Option<Password>,
    /// The roster's `priv`. `ssh` tries the agent and the keys in its config too.
    pub private_key: Option<PathBuf>,
    /// The passphrase of `private_key`.
    pub priv_passwd: Option<Password>,
    /// Whether `ssh` leaves out the agent's other keys.
    pub identities_only: bool,
    /// How long connecting may take.
    pub timeout: Duration,
    /// How a dead connection is noticed.
    pub keepalive: Option<Keepalive>,
    /// Each is the value of one `-R`.
    pub remote_port_forwards: Vec<String>,
    /// Each is the value of one `-o`, on one line.
    pub ssh_options: Vec<String>,
    /// Whether jobs run through sudo.
    pub sudo: bool,
    /// Whom sudo runs them as, if not root.
    pub sudo_user: Option<String>,
    /// Whether sudo there asks for a terminal.
    pub tty: bool,
    /// The target's folder for the binary, if not the usual one. It is an absolute path.
    pub thin_dir: Option<String>,
    /// Whether that folder is removed after the job.
    pub wipe: bool,
    /// The `PATH` of its jobs, in which `$PATH` stands for the login's.
    pub set_path: Option<String>,
    /// The umask of its jobs.
    pub cmd_umask: Option<u32>,
    /// The roster's `ssh_pre_hook`: a command for the login's shell, which must succeed before each job.
    pub pre_hook: Option<String>,
    /// Options for its minion: the master's `ssh_minion_opts`, and the entry's `minion_opts` over those.
    pub minion_opts: Dict,
    /// Grains to lay over those that it finds.
    pub grains: Dict,
    /// What it gives to the mine, in place of what its pillar or the master's options say.
    pub mine_functions: Option<Dict>,
}

impl Host {
    /// The entry `id: host`, where nothing else is set.
    pub fn new(id: impl Into<String>, host: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            host: host.into(),
            user: Some("root".into()),
            port: None,
            passwd: None,
            private_key: None,
            priv_passwd: None,
            identities_only: false,
            timeout: Duration::from_secs(65),
            keepalive: Some(Keepalive::default()),
            remote_port_forwards: Vec::new(),
            ssh_options: Vec::new(),
            sudo: false,
            sudo_user: None,
            tty: false,
            thin_dir: None,
            wipe: false,
            set_path: None,
            cmd_umask: None,
            pre_hook: None,
            minion_opts: Dict::new(),
            grains: Dict::new(),
            mine_functions: None,
        }
    }
}

/// The probes that `ssh` sends over a silent connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Keepalive {
    /// `ServerAliveInterval`, in seconds.
    pub interval: u32,
    /// `ServerAliveCountMax`.
    pub count_max: u32,
}

impl Default for Keepalive {
    fn default() -> Self {
        Self {
            interval: 60,
            count_max: 3,
        }
    }
}

/// A password or a passphrase. It cannot be printed by accident.
#[derive(Clone)]
pub struct Password(String);

impl Password {
    /// Wraps the text.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The text, for whoever asks for the password.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Password(..)")
    }
}
