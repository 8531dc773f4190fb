//! How the configuration of a proxy minion differs from a minion's.

use std::path::{Path, PathBuf};

use saltern_value::{Dict, Value, list};

use crate::files::Reader;
use crate::{Config, Error, known, paths};

/// The option that makes a proxy of a minion.
const ID: &str = "proxyid";

/// The defaults that are not a minion's. As in Salt, the proxies of a machine share one key.
pub(crate) fn default(id: &str, name: &str) -> Option<Value> {
    Some(match name {
        "append_minionid_config_dirs" => {
            list!["cachedir", "default_include", "extension_modules"].into()
        }
        "cachedir" => "/var/cache/salt/proxy".into(),
        "extension_modules" => "/var/cache/salt/proxy/extmods".into(),
        "log_file" => format!("/var/log/salt/proxy-{id}").into(),
        "pki_dir" => "/etc/salt/pki/proxy".into(),
        "sock_dir" => "/var/run/salt/proxy".into(),
        _ => return None,
    })
}

/// What holds where the files say nothing, and a proxy module may look for among the options.
const SWITCHES: [&str; 3] = [
    "proxy_always_alive",
    "proxy_keep_alive",
    "proxy_merge_grains_in_module",
];

/// What a proxy's job may write among its config. Any other option there could widen what it reaches.
const SAVED: &[(&str, &[&str])] = &[
    ("_schedule.conf", &["schedule"]),
    ("beacons.conf", &["beacons"]),
    ("grains", &[]),
];

impl Config {
    /// Reads `proxy` in `folder`, then `proxy.d/*.conf` and `proxy.d/ID/*.conf`, as [`Config::load`] reads
    /// a minion's files.
    pub fn load_proxy(folder: Option<&Path>, id: &str, overrides: &Dict) -> Result<Self, Error> {
        let file = paths::main_file(folder, "proxy");
        if matches!(id, "" | "." | "..") || id.contains(['/', '*', '?', '[']) {
            let cause = "a proxy's id names its folders, so it must be a plain file name";
            return Err(Error::new(Path::new(id), cause));
        }
        let mut reader = Reader::new(Some("proxy.d/*.conf".into()), known::objection);
        reader.saved = SAVED;
        let set = reader.read_all(&file)?;
        let shared = (set.get("default_include").filter(Value::is_true))
            .map_or("proxy.d/*.conf".into(), |it| PathBuf::from(it.to_string()));
        let own = (shared.with_file_name(id)).join(shared.file_name().unwrap_or_default());
        let own = Value::from(&*own.to_string_lossy());
        set.update(&reader.include(Some(own.clone()), &file, None)?);
        set.insert("default_include", own);
        set.insert("id", id);
        set.insert(ID, id);
        for switch in SWITCHES.into_iter().filter(|it| !set.contains(*it)) {
            set.insert(switch, true);
        }
        if !set.contains("proxy_keep_alive_interval") {
            set.insert("proxy_keep_alive_interval", 1);
        }
        Self::settle(set, overrides, file, reader)
    }

    /// Whether it is a proxy minion's.
    pub fn is_proxy(&self) -> bool {
        proxy_id(&self.set).is_some()
    }
}

pub(crate) fn proxy_id(set: &Dict) -> Option<Value> {
    set.get(ID).filter(Value::is_true)
}

/// The file of static grains, for the config `file` that has set these options.
pub(crate) fn grains_file(file: &Path, set: &Dict) -> PathBuf {
    match proxy_id(set) {
        Some(id) => file.with_file_name(format!("proxy.d/{id}/grains")),
        None => file.with_file_name("grains"),
    }
}
