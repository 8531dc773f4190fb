//! The master's options, as far as salt-ssh reads them.

use std::path::{Path, PathBuf};

use saltern_config::Config;
use saltern_pattern::nearest;
use saltern_value::{Dict, Value};

use crate::roster::DEFAULTS;
use crate::{Foreign, HostKeys, Options};

/// What is wrong with the options or the roster. It names the place, the cause and the fix.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingError(pub(crate) String);

/// The options that a minion lacks, besides the defaults of the roster's keys.
const OWN: [&str; 12] = [
    "ignore_host_keys",
    "known_hosts_file",
    "no_host_keys",
    "saltern_ssh_binaries",
    "saltern_ssh_time_limit",
    "ssh_config_file",
    "ssh_key_deploy",
    "ssh_list_nodegroups",
    "ssh_max_procs",
    "ssh_use_home_key",
    "roster_defaults",
    "roster_file",
];

/// How the options start that shape a run. The others are for a master's daemon, which may share the file.
const OF_A_RUN: [&str; 7] = [
    "gpg_", "jinja_", "pillar", "render", "saltern_", "ssh_", "state_",
];

/// Reads `master` in `folder`, or where salt-ssh would look, and lays `overrides` over it.
pub fn load_config(
    folder: Option<&Path>,
    overrides: &Dict,
) -> Result<Config, saltern_config::Error> {
    Config::load_master(folder, overrides, objection)
}

fn objection(name: &str, value: &Value) -> Option<String> {
    let own = || OWN.into_iter().chain(DEFAULTS.map(|(option, _)| option));
    match Foreign::find(name) {
        Some(_) if (name, value.as_str()) == ("master_job_cache", Some("local_cache")) => {
            return None;
        }
        Some(verdict @ Foreign::Needless(_)) if value.is_true() => {
            return Some(verdict.about(&format!("'{name}'")));
        }
        Some(_) => return None,
        None if own().any(|own| own == name) => return None,
        // It is the daemon's, and no slip for `render_dirs`.
        None if name == "runner_dirs" => return None,
        None => {}
    }
    if let Some(meant) = nearest(name, own(), ..=2) {
        return Some(format!(
            "'{name}' is not an option. Did you mean '{meant}'?"
        ));
    }
    let is_of_a_run = OF_A_RUN.iter().any(|start| name.starts_with(start));
    let is_daemons =
        !is_of_a_run && saltern_config::is_known(name) && !saltern_config::is_honoured(name);
    match saltern_config::objection(name, value).filter(|_| !is_daemons) {
        None if name.starts_with("ssh_") && !saltern_config::is_known(name) => {
            Some(format!("'{name}' is not an option, so it has no effect"))
        }
        objection => objection,
    }
}

/// Refuses the options without which targets would get the wrong states, files or pillar.
pub fn check_tree_options(config: &Config) -> Result<(), SettingError> {
    let refuse = |verdict: Foreign, what: String| {
        let file = config.get("conf_file").unwrap_or_default();
        Err(SettingError(format!("{file}: {}", verdict.about(&what))))
    };
    for (name, value) in config.settled().iter() {
        if let Some(verdict @ Foreign::Unsupported(_)) = Foreign::find(&name.to_str())
            && value.is_true()
        {
            return refuse(verdict, format!("the option {name}"));
        }
    }
    if config.get("fileserver_followsymlinks") == Some(false.into()) {
        let verdict = Foreign::Unsupported("the links in file_roots are followed");
        return refuse(verdict, "fileserver_followsymlinks: False".into());
    }
    let backends = config.get("fileserver_backend").unwrap_or_default();
    let mut backends = backends.one_or_many().into_iter().filter(Value::is_true);
    match backends.find(|backend| backend.as_str() != Some("roots")) {
        Some(backend) => refuse(
            Foreign::Unsupported(
                "files come only from file_roots. Check the tree out, and name it there",
            ),
            format!("the fileserver_backend {backend}"),
        ),
        None => Ok(()),
    }
}

impl Options {
    /// The settings of the job `jid`.
    pub fn read(config: Config, jid: String) -> Self {
        let host_keys = if is_on(&config, "no_host_keys") {
            HostKeys::Any
        } else if is_on(&config, "ignore_host_keys") {
            HostKeys::AcceptNew
        } else {
            HostKeys::Known
        };
        Self {
            host_keys,
            known_hosts_file: path(&config, "known_hosts_file"),
            ssh_config_file: path(&config, "ssh_config_file"),
            jid,
            config,
        }
    }
}

pub(crate) fn is_on(config: &Config, option: &str) -> bool {
    config.get(option).is_some_and(|flag| flag.is_true())
}

pub(crate) fn path(config: &Config, option: &str) -> Option<PathBuf> {
    Some(expand(&config.get(option).filter(Value::is_true)?.to_str()))
}

/// The absolute form of a path that may start with `~/`.
pub(crate) fn expand(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => std::path::absolute(path).unwrap_or_else(|_| path.into()),
    }
}
