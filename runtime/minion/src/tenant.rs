//! What a tenant's job gets in place of the minion's own options and folders.

use std::path::{Path, PathBuf};

use saltern_machine::cell::Hold;
use saltern_policy::{Tenant, UnknownTenant};
use saltern_store::Folder;
use saltern_value::{Dict, Value, dict, list};

use crate::error::{Error, Result};
use crate::{Config, Minion};

/// The options that a tenant inherits. Any other may hold a secret, or describes the minion's own tree.
const SHARED: [&str; 5] = [
    "id",
    "enable_fqdns_grains",
    "hash_type",
    "saltern_limits",
    "test",
];

/// Salt's defaults, with the tenant's own trees and cache. The cache also stands for the config
/// folder, so that no `grains` file, keyring or key of the minion's is found there.
pub(crate) fn config(minion: &Config, tenant: &Tenant, cache_dir: &Path) -> Config {
    let text = |path: &Path| Value::from(&*path.to_string_lossy());
    let roots = |roots: &[PathBuf]| dict! { "base" => roots.iter().map(|root| text(root)).collect::<Value>() };
    let options: Dict = SHARED
        .into_iter()
        .filter_map(|name| Some((name, minion.get(name)?)))
        .collect();
    options.update(&dict! {
        "file_client" => "local",
        "file_roots" => roots(&tenant.file_roots),
        "pillar_roots" => roots(&tenant.pillar_roots),
        "cachedir" => text(cache_dir),
        "pki_dir" => text(&cache_dir.join("pki")),
        // Both would run with the host's authority, and a tenant has no key of its own.
        "renderer_blacklist" => list!["gpg", "nacl"],
    });
    Config::from_options(cache_dir, &options)
}

/// The folder that holds each tenant's cache.
pub(crate) fn tenants_dir(minion: &Config) -> Folder {
    Folder::ambient(minion.cachedir()).part("saltern/tenants")
}

impl Minion {
    /// Holds this whole process to the limits of `tenant`, for good. It is for a process that runs one job.
    /// Without it they still hold for that job's module calls, programs and writes, but not for its templates.
    pub fn hold(&self, tenant: &str) -> Result<Hold> {
        let share = self.policy.share(tenant);
        let share = share.ok_or_else(|| Error::failed(UnknownTenant(tenant.to_owned())))?;
        let turns = Folder::ambient(self.config.cachedir())
            .part("saltern")
            .file("turns");
        Hold::begin(share, turns).map_err(Error::failed)
    }

    /// The folder for what the jobs of `tenant`, or the minion's own, may keep.
    pub(crate) fn cache(&self, tenant: Option<&str>) -> Result<Folder> {
        match tenant {
            None => Ok(Folder::ambient(self.config.cachedir())),
            Some(name) if self.policy.tenant(name).is_some() => Ok(self.tenants_dir().part(name)),
            Some(name) => Err(Error::failed(UnknownTenant(name.to_owned()))),
        }
    }

    /// The folder that holds each tenant's cache.
    pub(crate) fn tenants_dir(&self) -> Folder {
        tenants_dir(&self.config)
    }

    /// The folders of its configuration, keys, cache, states, pillar and actions.
    pub fn own_folders(&self) -> Vec<PathBuf> {
        let config = &self.config;
        [
            config.conf_dir().to_owned(),
            config.pki_dir(),
            config.cachedir(),
        ]
        .into_iter()
        .chain(config.tree_folders())
        .chain(self.policy.actions().map(|action| action.folder.clone()))
        .collect()
    }
}
