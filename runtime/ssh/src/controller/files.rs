//! The file server: what lies in the file roots, and is not the controller's own.

#![expect(
    clippy::disallowed_methods,
    reason = "it only learns where the operator's paths lead"
)]

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use saltern_config::Config;
use saltern_files::{FileServer, Roots, Served};
use saltern_minion::Visit;
use saltern_sandbox::{SourceEntry, SourceKind};
use saltern_value::{Dict, Value, dict, list};

use crate::Host;
use crate::digest::{digest, read_part, stamp};
use crate::master::expand;

/// The most of a file that one reply holds.
pub(super) const PART: usize = 1 << 20;

/// What a config folder holds that no target may read. A project often has it all in its file root.
const PRIVATE_NAMES: [&str; 6] = [
    "master", "master.d", "roster", "roster.d", "Saltfile", "gpgkeys",
];

/// The options that name more such things.
const PRIVATE_OPTIONS: [&str; 7] = [
    "ssh_priv",
    "pki_dir",
    "cachedir",
    "roster_file",
    "rosters",
    "gpg_keydir",
    "log_file",
];

/// Those that no option names.
const PRIVATE_PATHS: [&str; 4] = ["Saltfile", "~/.gnupg", "~/.salt", "~/.ssh"];

/// Where a repository keeps a copy of each of its files.
const HISTORIES: [&str; 3] = [".git", ".hg", ".svn"];

const MODULE_ENDINGS: [&str; 3] = [".py", ".wasm", ".minisig"];

/// An error is a message for the target.
type Result<T> = std::result::Result<T, String>;

pub(super) struct Files {
    roots: Roots,
    /// Files and folders that are not served, each as it is named and by its real path.
    private: Vec<PathBuf>,
    /// By each file's stamp.
    digests: Mutex<HashMap<String, String>>,
}

impl Files {
    pub(super) fn new(config: &Config, roster: &[Host]) -> Self {
        let without = |roots: &str| config.with(&dict! { roots => Dict::new() }).tree_folders();
        let real = |paths: Vec<PathBuf>| {
            Vec::from_iter(paths.iter().filter_map(|path| fs::canonicalize(path).ok()))
        };
        let (served, mut private) = (real(without("pillar_roots")), without("file_roots"));
        if let Some(both) = real(private.clone()).iter().find(|it| served.contains(it)) {
            let both = both.display();
            tracing::warn!("Every target can read the pillar in {both}, which is a file root too");
        }
        private.extend(PRIVATE_NAMES.map(|name| config.conf_dir().join(name)));
        private.extend(PRIVATE_PATHS.map(expand));
        let named = PRIVATE_OPTIONS.iter().filter_map(|name| config.get(name));
        let named = named.filter(Value::is_true).flat_map(|it| it.one_or_many());
        private.extend(named.map(|path| expand(&path.to_str())));
        private.extend(roster.iter().filter_map(|host| host.private_key.clone()));
        private.sort();
        private.dedup();
        private.retain(|path| {
            fs::canonicalize(path).is_ok_and(|it| !served.iter().any(|root| root.starts_with(&it)))
        });
        private.extend(real(private.clone()));
        let above = private.iter().flat_map(|path| path.ancestors());
        let histories = above.flat_map(|folder| HISTORIES.map(|name| folder.join(name)));
        private.extend(real(BTreeSet::from_iter(histories).into_iter().collect()));
        Self {
            roots: Roots::trusted(config.file_roots()),
            private,
            digests: Mutex::default(),
        }
    }

    pub(super) fn environments(&self) -> Vec<String> {
        self.roots.environments()
    }

    /// Answers `command`, if it is one of the file server's.
    pub(super) fn answer(&self, command: &str, load: &Value) -> Option<Result<Value>> {
        let text = |key| load.get(key).and_then(|it| it.as_str().map(str::to_owned));
        let [saltenv, path, folder] =
            ["saltenv", "path", "prefix"].map(|it| text(it).unwrap_or_default());
        let paths = |wanted: fn(&SourceKind) -> bool| {
            let entries = self.list(&saltenv, &folder)?.into_iter();
            Ok(entries
                .filter(|it| wanted(&it.kind))
                .map(|it| it.path)
                .collect())
        };
        Some(match command {
            "_file_hash_and_stat" => self.describe(&saltenv, &path),
            "_serve_file" => self.part(&saltenv, &path, offset(load)),
            "_file_list" if folder == saltern_files::MODULES_PREFIX => self.module_files(&saltenv),
            "_file_list" => paths(|kind| matches!(kind, SourceKind::File(_))),
            "_dir_list" => paths(|kind| matches!(kind, SourceKind::Directory)),
            "_symlink_list" => self.list(&saltenv, &folder).map(|entries| {
                let links = entries.into_iter().filter_map(|entry| match entry.kind {
                    SourceKind::Symlink(target) => Some((entry.path, target)),
                    _ => None,
                });
                links.collect::<Dict>().into()
            }),
            _ => return None,
        })
    }

    /// The paths of the files in all of an environment's folders of modules.
    fn module_files(&self, saltenv: &str) -> Result<Value> {
        let mut entries = Vec::new();
        for kind in Visit::kinds() {
            entries.extend(self.list(saltenv, &format!("_{kind}"))?);
        }
        entries.retain(|it| matches!(it.kind, SourceKind::File(_)));
        Ok(entries.into_iter().map(|it| it.path).collect())
    }

    /// The tree's modules, for [`Order::modules`](crate::wire::Order::modules). An earlier environment's wins.
    pub(super) fn modules(&self) -> Result<Dict> {
        let modules = Dict::new();
        for saltenv in self.environments().iter().rev() {
            let saltenv = if saltenv == "__env__" {
                "base"
            } else {
                saltenv
            };
            for kind in Visit::kinds() {
                let mut entries = self.list(saltenv, &format!("_{kind}"))?;
                entries.retain(|it| {
                    MODULE_ENDINGS
                        .iter()
                        .any(|ending| it.path.ends_with(ending))
                });
                for SourceEntry { path, .. } in entries {
                    if let Some(served) = self.open(saltenv, &path)? {
                        modules.insert(path, list![saltenv, self.digest(&served)?]);
                    }
                }
            }
        }
        Ok(modules)
    }

    fn open(&self, saltenv: &str, path: &str) -> Result<Option<Served>> {
        let served = self
            .roots
            .open(saltenv, path)
            .map_err(|error| error.to_string())?;
        let is_open = |served: &Served| {
            fs::canonicalize(&served.path).is_ok_and(|real| {
                // A tree may link to its operator's public key.
                real.extension().is_some_and(|it| it == "pub")
                    || !self.private.iter().any(|it| real.starts_with(it))
            })
        };
        match served {
            Some(served) if !is_open(&served) => Err(format!(
                "salt://{path} is not served: it is part of the controller's pillar, config, keys or cache, or of their history"
            )),
            served => Ok(served),
        }
    }

    /// What is below `folder`, by its path from the root.
    fn list(&self, saltenv: &str, folder: &str) -> Result<Vec<SourceEntry>> {
        let mut entries = self
            .roots
            .list(saltenv, folder)
            .map_err(|error| error.to_string())?;
        for entry in &mut entries {
            entry.path = Path::new(folder).join(&entry.path).to_string_lossy().into();
        }
        for private in self
            .private
            .iter()
            .filter_map(|it| self.roots.relative(saltenv, it))
        {
            entries.retain(|entry| !Path::new(&entry.path).starts_with(&private));
        }
        Ok(entries)
    }

    fn describe(&self, saltenv: &str, path: &str) -> Result<Value> {
        let Some(served) = self.open(saltenv, path)? else {
            return Ok(list!["", list![]].into());
        };
        let size = served
            .file
            .metadata()
            .map_err(|it| unreadable(path, &it))?
            .len();
        let hash = dict! { "hsum" => self.digest(&served)?, "hash_type" => "sha256" };
        // These are the places of the mode and the size in Python's `stat`.
        Ok(list![hash, list![served.mode, 0, 0, 0, 0, 0, size]].into())
    }

    fn part(&self, saltenv: &str, path: &str, offset: u64) -> Result<Value> {
        let part = self
            .open(saltenv, path)?
            .map(|it| read_part(&it.file, offset, PART));
        let part = part.transpose().map_err(|error| unreadable(path, &error))?;
        Ok(dict! { "data" => &part.unwrap_or_default()[..] }.into())
    }

    fn digest(&self, served: &Served) -> Result<String> {
        let find = || {
            let stamp = stamp(&served.file)?;
            let known = self.digests.lock().get(&stamp).cloned();
            let found = known.map_or_else(|| digest(&served.file), Ok)?;
            self.digests.lock().insert(stamp, found.clone());
            Ok(found)
        };
        find().map_err(|error| unreadable(&served.path.to_string_lossy(), &error))
    }
}

/// Where in a file the part begins that `load` asks for.
pub(super) fn offset(load: &Value) -> u64 {
    let offset = load.get("loc").and_then(|it| it.as_int()?.try_into().ok());
    offset.unwrap_or_default()
}

fn unreadable(path: &str, error: &std::io::Error) -> String {
    format!("The controller cannot read {path}: {error}")
}
