//! The options of dnf's that a call may give.
//!
//! dnf runs as root, and some of its options name a program's folder, a file to write or a server to
//! trust. So each is refused unless it is listed here.

use std::io;

/// The options that every command of dnf's takes.
const GENERAL: [&str; 4] = ["exclude", "disableexcludes", "releasever", "setopt"];
/// Those that only a transaction takes.
const SWITCHES: [&str; 8] = [
    "allowerasing",
    "best",
    "bugfix",
    "enhancement",
    MINIMAL,
    "nobest",
    "security",
    "skip-broken",
];
const FILTERS: [&str; 4] = ["advisory", "bz", "cve", "sec-severity"];
/// Those that can bring in what the machine's configuration keeps out.
const WIDENING: [&str; 3] = ["disableexcludes", "releasever", "setopt"];

/// A command of its own to dnf.
pub(super) const MINIMAL: &str = "minimal";

/// What `setopt` may set, for all repositories or for one.
const KEYS: [&str; 27] = [
    "best",
    "clean_requirements_on_remove",
    "cost",
    "deltarpm",
    "exclude",
    "exclude_from_weak",
    "excludepkgs",
    "fastestmirror",
    "includepkgs",
    "install_weak_deps",
    "installonly_limit",
    "ip_resolve",
    "keepcache",
    "max_parallel_downloads",
    "metadata_expire",
    "minrate",
    "module_hotfixes",
    "multilib_policy",
    "obsoletes",
    "priority",
    "protect_running_kernel",
    "retries",
    "skip_if_unavailable",
    "strict",
    "throttle",
    "timeout",
    "tsflags",
];

pub(super) fn check((name, value): &(String, String)) -> io::Result<()> {
    let name = name.as_str();
    let key = value
        .split('=')
        .next()
        .and_then(|key| key.rsplit('.').next());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-._:~^*?[],= ".contains(c);
    let fault = if SWITCHES.contains(&name) {
        (!value.is_empty()).then(|| "it takes no value".to_owned())
    } else if !GENERAL.contains(&name) && !FILTERS.contains(&name) {
        Some("it is not supported".to_owned())
    } else if name == "setopt" && !key.is_some_and(|key| KEYS.contains(&key)) {
        // The value may be a password.
        Some(format!(
            "setting {:?} is not supported. Put it in dnf's configuration, or use one of {}",
            key.unwrap_or_default(),
            KEYS.join(", ")
        ))
    } else if value.is_empty() {
        Some("it needs a value".to_owned())
    } else {
        let stray = value.chars().find(|&c| !is_plain(c));
        stray.map(|stray| format!("its value contains {stray:?}"))
    };
    fault.map_or(Ok(()), |fault| {
        Err(io::Error::other(format!(
            "cannot give dnf {name:?}: {fault}"
        )))
    })
}

pub(super) fn widens((name, value): &(String, String)) -> bool {
    WIDENING.contains(&name.as_str()) && value != "obsoletes=False"
}

pub(super) fn is_general(name: &str) -> bool {
    GENERAL.contains(&name)
}

/// As a word of dnf's command line.
pub(super) fn spell((name, value): &(String, String)) -> String {
    match value.as_str() {
        "" => format!("--{name}"),
        _ => format!("--{name}={value}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_options_pass() {
        let passes = |name: &str, value: &str| check(&(name.into(), value.into())).is_ok();
        assert!(passes("exclude", "kernel*,db"));
        assert!(passes("setopt", "epel.priority=5"));
        assert!(passes("security", ""));
        for (name, value) in [
            ("installroot", "a"),
            ("setopt", "pluginpath=a.timeout"),
            ("setopt", "epel.gpgcheck=0"),
            ("releasever", "../9"),
            ("exclude", ""),
            ("security", "no"),
        ] {
            assert!(!passes(name, value), "{name} {value}");
        }
    }
}
