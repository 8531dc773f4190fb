//! The command line of `ssh`, and what its complaints mean.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::failure::quote;
use crate::{Failure, Host, HostKeys, Options};

/// `ssh`, to run `remote` on `host`.
///
/// Of two values for an option it takes the first, and then those of its config files. So the roster's
/// `ssh_options` come before ours, and ours are few.
pub(super) fn command(options: &Options, host: &Host, has_tty: bool, remote: &str) -> Command {
    let mut ssh = Command::new("ssh");
    // Ctrl-C must leave the connection up, for the target to report what it has done.
    ssh.process_group(0);
    ssh.args([if has_tty { "-tt" } else { "-T" }, "-x", "-e", "none"]);
    if let Some(file) = &options.ssh_config_file {
        ssh.arg("-F").arg(file);
    }
    if let Some(key) = &host.private_key {
        ssh.arg("-i").arg(key);
    }
    for forward in &host.remote_port_forwards {
        ssh.args(["-R", forward]);
    }
    for setting in host.ssh_options.iter().chain(&settings(options, host)) {
        ssh.args(["-o", setting]);
    }
    if let Some(user) = &host.user {
        ssh.args(["-l", user]);
    }
    ssh.args(["--", &host.host, remote]);
    ssh
}

fn settings(options: &Options, host: &Host) -> Vec<String> {
    // At this level it shows no banner.
    let mut fixed = vec!["LogLevel=ERROR", "RemoteCommand=none"];
    fixed.extend_from_slice(match options.host_keys {
        HostKeys::Known => &["StrictHostKeyChecking=yes"],
        HostKeys::AcceptNew => &["StrictHostKeyChecking=accept-new"],
        HostKeys::Any => &[
            "StrictHostKeyChecking=no",
            "UserKnownHostsFile=/dev/null",
            "GlobalKnownHostsFile=/dev/null",
        ],
    });
    fixed.extend_from_slice(match (&host.passwd, &host.priv_passwd) {
        (Some(_), _) => &[
            "BatchMode=no",
            "PasswordAuthentication=yes",
            "NumberOfPasswordPrompts=1",
        ],
        (None, Some(_)) => &[
            "BatchMode=no",
            "PasswordAuthentication=no",
            "KbdInteractiveAuthentication=no",
        ],
        (None, None) => &["BatchMode=yes"],
    });
    fixed.extend(host.identities_only.then_some("IdentitiesOnly=yes"));
    let mut all = Vec::from_iter(fixed.into_iter().map(str::to_owned));
    all.push(format!("ConnectTimeout={}", host.timeout.as_secs().max(1)));
    all.extend(host.port.map(|port| format!("Port={port}")));
    if let Some(keepalive) = host.keepalive {
        all.push(format!("ServerAliveInterval={}", keepalive.interval));
        all.push(format!("ServerAliveCountMax={}", keepalive.count_max));
    }
    all.extend(options.known_hosts_file.iter().map(|file| {
        let file = file.to_string_lossy().replace('%', "%%");
        format!("UserKnownHostsFile=\"{file}\"")
    }));
    all
}

/// What `ssh` has failed at, if its standard error tells. It has no other way to say, and is not translated.
pub(super) fn diagnose(stderr: &str) -> Option<Failure> {
    type Make = fn(String) -> Failure;
    const SIGNS: [(&str, Make); 18] = [
        (
            "has changed and you have requested",
            Failure::ChangedHostKey,
        ),
        (
            "was revoked and you have requested",
            Failure::ChangedHostKey,
        ),
        ("host key is known for", Failure::UnknownHostKey),
        // The target's own ssh is strict, and has said more than this.
        ("Host key verification failed", Failure::UnknownJumpKey),
        ("Permission denied (", Failure::Login),
        ("Too many authentication failures", Failure::Login),
        ("command-line", misuse),
        ("Bad configuration option", misuse),
        ("Bad owner or permissions", misuse),
        ("Can't open user config file", misuse),
        ("ssh: ", Failure::Unreachable),
        ("open failed", Failure::Unreachable),
        ("during banner exchange", Failure::Unreachable),
        ("kex_exchange_identification", Failure::Unreachable),
        ("closed by remote host", Failure::Lost),
        ("Connection closed by", Failure::Lost),
        ("Connection reset by", Failure::Lost),
        ("client_loop", Failure::Lost),
    ];
    SIGNS.iter().find_map(|(sign, make)| {
        let line = stderr.lines().find(|line| line.contains(sign))?;
        Some(make(quote(line)))
    })
}

fn misuse(line: String) -> Failure {
    Failure::Controller(format!("ssh does not take its settings: {line}"))
}
