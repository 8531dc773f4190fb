//! The flat roster: which targets there are, and how each is reached.

#![expect(clippy::disallowed_methods, reason = "these are the operator's files")]

mod keys;
mod render;
mod select;

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use saltern_config::{Config, sdb};
use saltern_formats::yaml::line_of_key;
use saltern_minion::is_core_grain;
use saltern_value::{Dict, Value, dict};

use crate::master::{self, is_on};
use crate::{Host, SettingError};
pub use select::Target;

/// The master's options that give a key of the roster its default, and those keys.
pub(crate) const DEFAULTS: [(&str, &str); 17] = [
    ("ssh_user", "user"),
    ("ssh_port", "port"),
    ("ssh_passwd", "passwd"),
    ("ssh_priv", "priv"),
    ("ssh_priv_passwd", "priv_passwd"),
    ("ssh_identities_only", "identities_only"),
    ("ssh_timeout", "timeout"),
    ("ssh_keepalive_interval", "keepalive_interval"),
    ("ssh_keepalive_count_max", "keepalive_count_max"),
    ("ssh_keepalive", "keepalive"),
    ("ssh_remote_port_forwards", "remote_port_forwards"),
    ("ssh_options", "ssh_options"),
    ("ssh_sudo", "sudo"),
    ("ssh_sudo_user", "sudo_user"),
    ("ssh_wipe", "wipe"),
    ("ssh_minion_opts", "minion_opts"),
    ("ssh_grains", "grains"),
];

/// What salt-ssh adds to `ssh_timeout`, where the master's `timeout` is not set.
const MASTERS_TIMEOUT: f64 = 5.0;

/// The roster's entries, in its order.
pub struct Roster {
    file: PathBuf,
    /// A wrong entry stops only the runs that are aimed at it.
    entries: Vec<(String, Result<Host, SettingError>)>,
    /// What the flags and the master's options give a host that has no entry.
    usual: keys::Draft,
    /// The master's `ssh_list_nodegroups`.
    groups: Dict,
    /// See [`Self::labels`].
    labels: BTreeSet<String>,
    warnings: BTreeSet<String>,
}

impl Roster {
    /// Reads the master's `roster_file`, or else `roster` beside its config, which need not exist.
    pub fn load(config: &Config) -> Result<Self, SettingError> {
        if let Some(kind) = config
            .get("roster")
            .filter(|it| it.is_true() && it.as_str() != Some("flat"))
        {
            return Err(SettingError(format!(
                "Saltern does not support the roster '{kind}': it reads only a flat one. A host there may be an alias of ~/.ssh/config"
            )));
        }
        let named = master::path(config, "roster_file");
        let file = (named.clone()).unwrap_or_else(|| config.conf_dir().join("roster"));
        let bytes = match std::fs::read(&file) {
            Err(error) if named.is_none() && error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| {
                SettingError(format!(
                    "cannot read the roster {}: {error}",
                    file.display()
                ))
            })?,
        };
        let map = |option| match config.get(option).unwrap_or_default() {
            Value::None => Ok(Dict::new()),
            Value::Dict(map) => Ok(map),
            _ => Err(SettingError(format!("the option {option} must be a map"))),
        };
        let mut roster = Self {
            entries: Vec::new(),
            usual: usual(config)?,
            groups: map("ssh_list_nodegroups")?,
            labels: BTreeSet::new(),
            warnings: BTreeSet::new(),
            file,
        };
        let mut defaults = roster.usual.clone();
        let usual_keys = map("roster_defaults")?;
        roster.lay(&mut defaults, &usual_keys, || "roster_defaults".into())?;
        roster.labels.extend(labels(&usual_keys.into()));
        for (id, entry) in render::entries(config, &roster.file, &bytes)?.iter() {
            roster.labels.extend(labels(&entry));
            let id = id.to_string();
            let file = roster.file.display().to_string();
            let place = || match line_of_key(&bytes, &id) {
                Some(line) => format!("{file}:{line}: {id}"),
                None => format!("{file}: {id}"),
            };
            let mut draft = defaults.clone();
            let wrong = |cause| SettingError(format!("{}: {cause}", place()));
            let host = (as_keys(config, &entry).map_err(wrong))
                .and_then(|keys| roster.lay(&mut draft, &keys, place))
                .and_then(|()| draft.finish(&id).map_err(wrong));
            roster.entries.push((id, host));
        }
        Ok(roster)
    }

    /// Sets `keys` over what `draft` has. Finding their `place` takes a while.
    fn lay(
        &mut self,
        draft: &mut keys::Draft,
        keys: &Dict,
        place: impl Fn() -> String,
    ) -> Result<(), SettingError> {
        for (key, value) in keys.iter() {
            match draft.set(&key.to_str(), &value) {
                Ok(warning) => self.warnings.extend(warning),
                Err(cause) => return Err(SettingError(format!("{}: {cause}", place()))),
            }
        }
        Ok(())
    }

    /// The file that was read, if there is one.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The hosts whose entries are right.
    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.entries.iter().flat_map(|(_, host)| host)
    }

    /// The grains that the operator has made up, and gives in any entry, even a wrong one.
    pub(crate) fn labels(&self) -> &BTreeSet<String> {
        &self.labels
    }

    /// What has no effect, and the entries that are wrong.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let wrong = (self.entries.iter()).filter_map(|(_, host)| host.as_ref().err());
        (self.warnings.iter().cloned()).chain(wrong.map(SettingError::to_string))
    }
}

/// salt-ssh's own key, which `--key-deploy` makes where no other is named.
pub fn usual_key(config: &Config) -> PathBuf {
    config.pki_dir().join("ssh/salt-ssh.rsa")
}

fn usual(config: &Config) -> Result<keys::Draft, SettingError> {
    let mut draft = keys::Draft::default();
    let home_key = is_on(config, "ssh_use_home_key").then(|| master::expand("~/.ssh/id_rsa"));
    let mut keys = home_key.into_iter().chain([usual_key(config)]);
    draft.host.private_key = keys.find(|key| key.is_file());
    for (option, key) in DEFAULTS {
        if let Some(value) = config.get(option).filter(|value| !value.is_none()) {
            let set = draft.set_option(key, &value);
            set.map_err(|cause| SettingError(format!("{option} {cause}")))?;
        }
    }
    let extra = config.get("timeout").and_then(|it| it.as_float());
    let extra = Duration::try_from_secs_f64(extra.unwrap_or(MASTERS_TIMEOUT)).unwrap_or_default();
    draft.host.timeout = draft.host.timeout.saturating_add(extra);
    if is_on(config, "rand_thin_dir") {
        let name = RandomState::new().hash_one(());
        draft.host.thin_dir = Some(format!("/var/tmp/.saltern-{name:016x}"));
        draft.host.wipe = true;
    }
    Ok(draft)
}

/// The names of an `entry`'s grains, but for those that any machine has.
fn labels(entry: &Value) -> Vec<String> {
    let maps = ["grains", "minion_opts:grains"].into_iter();
    let maps = maps.filter_map(|path| entry.traverse(path, ":")?.into_dict());
    let names = maps.flat_map(|map| map.keys()).map(|it| it.to_string());
    names.filter(|name| !is_core_grain(name)).collect()
}

/// An entry in its long form, with the values of its `sdb://` URIs.
fn as_keys(config: &Config, entry: &Value) -> Result<Dict, String> {
    let look_up = |text: &str| {
        let uri = sdb::Uri::parse(text);
        let profile = uri.and_then(|uri| config.get(uri.profile));
        let is_built_in = |it: &Value| sdb::driver(it).is_some_and(|name| sdb::is_built_in(&name));
        match (uri, profile.filter(is_built_in)) {
            (Some(uri), Some(profile)) => match sdb::get(uri, &profile)? {
                Value::None => Err(format!("{text} has no value")),
                value => Ok(value),
            },
            _ => Err(format!(
                "{text} needs a profile in the master's config, with the driver env or yaml"
            )),
        }
    };
    match sdb::replace(entry, &look_up)? {
        Value::Dict(keys) => Ok(keys),
        host @ Value::Str(_) => Ok(dict! { "host" => host }),
        _ => Err("an entry must be an address, or have keys such as `host`".into()),
    }
}
