//! Why a target gave no answer.

use std::time::Duration;

/// Why a target gave no answer. What it quotes of `ssh` or of the target is short, and safe to print.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// No sshd answered.
    #[error("Cannot reach the target: {0}")]
    Unreachable(String),
    /// No key is known for the host.
    #[error(
        "The target's host key is not known. Check it and add it to known_hosts, or pass -i to accept \
         the keys of new hosts. ssh said: {0}"
    )]
    UnknownHostKey(String),
    /// The same for a host on the way, whose `ssh` gets none of our options.
    #[error(
        "A jump host's key is not known, and -i is for targets only. Log in there once with ssh, to \
         check its key. ssh said: {0}"
    )]
    UnknownJumpKey(String),
    /// The host has another key than the one that is known.
    #[error(
        "The target's host key has changed, so this may be another machine. If you know why, remove the \
         old key with `ssh-keygen -R`. ssh said: {0}"
    )]
    ChangedHostKey(String),
    /// sshd refused every key and password.
    #[error("The login was refused. Check the roster's user, priv and passwd. ssh said: {0}")]
    Login(String),
    /// The login gave no shell, or that lacks a program.
    #[error("The target's shell could not start Saltern: {0}")]
    Shell(String),
    /// sudo is missing, or refused.
    #[error("sudo failed: {0}")]
    Sudo(String),
    /// There is no room for the binary.
    #[error(
        "The target's disk has no room for Saltern. Free some, or set thin_dir to a folder on another \
         disk. The target said: {0}"
    )]
    DiskFull(String),
    /// The folder for the binary cannot be made, is open to other users, or allows no programs.
    #[error(
        "The target has no place for Saltern: {0}. Set thin_dir to a folder that only its user can write"
    )]
    Folder(String),
    /// The controller has no binary for the target's system, processor or libc.
    #[error("Saltern cannot run on the target: {0}")]
    Platform(String),
    /// The connection ended too soon.
    #[error("The connection was lost: {0}")]
    Lost(String),
    /// The target was silent for the host's `timeout`.
    #[error("The target has not answered in {} seconds. If it is only slow, raise its timeout", .0.as_secs())]
    Silent(Duration),
    /// The job ran for `saltern_ssh_time_limit`.
    #[error("The job was stopped after {} seconds, which is saltern_ssh_time_limit", .0.as_secs())]
    TimeLimit(Duration),
    /// [`Controller::stop`](crate::Controller::stop) was called.
    #[error("The job was interrupted")]
    Stopped,
    /// Saltern did not start on the target, or died there.
    #[error("Saltern failed on the target: {0}")]
    Crashed(String),
    /// The target sent what the wire does not allow.
    #[error("The target broke the protocol: {0}")]
    Protocol(String),
    /// The fault is on this machine.
    #[error("{0}")]
    Controller(String),
}

impl Failure {
    /// Whether the target was never logged in to.
    pub fn is_before_login(&self) -> bool {
        matches!(
            self,
            Self::Unreachable(_)
                | Self::UnknownHostKey(_)
                | Self::UnknownJumpKey(_)
                | Self::ChangedHostKey(_)
                | Self::Login(_)
        )
    }

    /// The controller's failure to do `action`.
    pub(crate) fn cannot(action: impl std::fmt::Display, cause: impl std::fmt::Display) -> Self {
        Self::Controller(format!("Cannot {action}: {cause}"))
    }
}

/// `text` with a `?` for each character that could drive a terminal, or reorder what it shows.
pub(crate) fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let acts = |c: char| (c.is_control() || reorders(c)) && !matches!(c, '\n' | '\t');
    text.replace("\r\n", "\n").replace(acts, "?")
}

/// The end of what somebody else has said, as one line that is safe to print.
pub(crate) fn quote(said: &str) -> String {
    const LINES: usize = 3;
    const LONGEST: usize = 300;
    let lines = said.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut last: Vec<_> = lines.rev().take(LINES).collect();
    last.reverse();
    let shorten = |line: &&str| printable(&line[..line.floor_char_boundary(LONGEST)]);
    Vec::from_iter(last.iter().map(shorten)).join(" / ")
}
