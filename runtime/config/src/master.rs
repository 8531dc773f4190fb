//! The master's config file, which salt-ssh reads in place of the minion's.

use std::path::Path;

use saltern_value::Dict;

use crate::files::{Judge, Reader};
use crate::{Config, Error, hostname, paths};

/// The places of a master that are not a minion's.
const PLACES: [(&str, &str); 3] = [
    ("pki_dir", "/etc/salt/pki/master"),
    ("cachedir", "/var/cache/salt/master"),
    ("extension_modules", "/var/cache/salt/master/extmods"),
];

impl Config {
    /// As [`Config::load`], for `master` and `master.d`. It is `judge` that gives the warnings, since
    /// most of a master's options are for its daemon.
    pub fn load_master(
        folder: Option<&Path>,
        overrides: &Dict,
        judge: Judge,
    ) -> Result<Self, Error> {
        let file = paths::main_file(folder, "master");
        let mut reader = Reader::new(Some("master.d/*.conf".into()), judge);
        let set = match folder {
            Some(folder) if !folder.is_dir() => {
                return Err(Error::new(&file, "there is no such folder"));
            }
            Some(_) => reader.read_all(&file)?,
            None => reader.read_usual(&file)?,
        };
        set.update(overrides);
        set.insert("file_client", "local");
        set.insert("__cli", "salt-ssh");
        if !set.contains("id") {
            set.insert("id", format!("{}_master", hostname()));
        }
        let root = match rustix::process::geteuid().is_root() || set.contains("root_dir") {
            true => "/".into(),
            false => paths::user_root(),
        };
        for (name, place) in PLACES {
            if !set.get(name).is_some_and(|given| given.is_true()) {
                set.insert(
                    name,
                    &*paths::under(&root, Path::new(place)).to_string_lossy(),
                );
            }
        }
        Self::checked(&set, file, reader.warnings)
    }
}
