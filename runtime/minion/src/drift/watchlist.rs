//! The paths that the last highstate managed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use saltern_config::Config;
use saltern_formats::msgpack;
use saltern_machine::file::{Look, Sightings, path_from_text, path_to_text};
use saltern_machine::journal::Written;
use saltern_store::OwnFile;
use saltern_value::{Dict, Value, dict, list};

use super::baseline::{Baseline, number};
use super::{FORMAT, folder, known};
use crate::caller::Caller;
use crate::error::{Error, Result};

/// The kernel tells nobody of a change in these.
const UNWATCHABLE: [&str; 2] = ["/proc", "/sys"];

/// The resolved paths that are watched. It holds no states, so that the daemon stays small.
#[derive(Debug, Default)]
pub struct Watchlist {
    /// The ID of the highstate's job.
    pub jid: String,
    paths: BTreeMap<PathBuf, Managed>,
    /// The states whose paths another job has changed since, each with words for that job.
    pub(crate) released: BTreeMap<usize, String>,
}

#[derive(Debug, Default)]
struct Managed {
    /// When it was last known to be right.
    look: Look,
    owners: Vec<usize>,
}

impl Watchlist {
    /// Where it is kept. The file is replaced whenever it changes.
    pub fn file(config: &Config) -> OwnFile {
        folder(config).file("watchlist")
    }

    /// It is empty if no highstate has left one.
    pub fn read(config: &Config) -> Result<Self> {
        let file = Self::file(config);
        let bytes = (file.read()).map_err(|error| Error::file("read", &file.path(), error))?;
        let Some(bytes) = bytes else {
            return Ok(Self::default());
        };
        let stored = known(msgpack::decode(&bytes).ok(), &file)?;
        let map = |key| {
            stored
                .get(key)
                .and_then(Value::into_dict)
                .unwrap_or_default()
        };
        let path = |(path, entry): (Value, Value)| {
            let [own, names, owners] = <[Value; 3]>::try_from(entry.items()?).ok()?;
            let digest = |value: Value| value.as_int()?.try_into().ok();
            let (own, names) = (digest(own)?, digest(names));
            let managed = Managed {
                look: Look { own, names },
                owners: owners.items()?.iter().filter_map(number).collect(),
            };
            Some((path_from_text(&path.to_str()), managed))
        };
        let release = |(state, job): (Value, Value)| Some((number(&state)?, job.to_string()));
        Ok(Self {
            jid: stored.get("jid").unwrap_or_default().to_string(),
            paths: map("paths").iter().filter_map(path).collect(),
            released: map("released").iter().filter_map(release).collect(),
        })
    }

    pub(crate) fn write(&self, config: &Config) -> Result<()> {
        let entry = |(path, Managed { look, owners }): (&PathBuf, &Managed)| {
            (
                path_to_text(path),
                list![look.own, look.names, owners.clone()],
            )
        };
        let stored = dict! {
            "format" => FORMAT,
            "jid" => &self.jid,
            "paths" => self.paths.iter().map(entry).collect::<Dict>(),
            "released" => self.released.clone().into_iter().collect::<Dict>(),
        };
        let (file, bytes) = (Self::file(config), msgpack::encode(&stored.into()));
        let written = file.write(&bytes.map_err(Error::failed)?, 0o600);
        written.map_err(|error| Error::file("write", &file.path(), error))
    }

    /// Its paths at and below `top`.
    pub fn below<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let from = (Bound::Included(top), Bound::Unbounded);
        let paths = self.paths.range::<Path, _>(from).map(|(path, _)| path);
        paths.take_while(move |path| path.starts_with(top))
    }

    /// How one of its paths looked when it was last known to be right.
    pub fn look(&self, path: &Path) -> Option<Look> {
        Some(self.paths.get(path)?.look)
    }

    /// The same for all of them.
    pub(crate) fn looks(&self) -> Vec<(PathBuf, Look)> {
        let look = |(path, managed): (&PathBuf, &Managed)| (path.clone(), managed.look);
        self.paths.iter().map(look).collect()
    }

    /// How `path` looks now, if it is one of its paths and has changed since then.
    pub fn change(&self, path: &Path) -> Option<Look> {
        let right = self.look(path)?;
        Some(right.again(path)).filter(|now| *now != right)
    }

    pub(crate) fn owners(&self, path: &Path) -> &[usize] {
        self.paths.get(path).map_or(&[], |it| &it.owners)
    }

    /// Its paths that have changed, and that a job's writing may account for.
    pub(crate) fn touched_by(&self, written: &Written) -> BTreeMap<PathBuf, Look> {
        let is_listed = |folder: &&Path| self.look(folder).is_some_and(|it| it.names.is_some());
        let mut reached = BTreeSet::new();
        for path in written.paths() {
            reached.extend(self.below(path).map(PathBuf::as_path));
            reached.extend(path.parent().filter(is_listed));
        }
        let changed = |path: &Path| Some((path.to_owned(), self.change(path)?));
        reached.into_iter().filter_map(changed).collect()
    }

    /// Takes in what a run has `seen`. The states that `are_right` have left their paths as they should be.
    pub(crate) fn update(
        &mut self,
        caller: &Caller,
        baseline: &Baseline,
        seen: Sightings,
        are_right: &BTreeSet<usize>,
    ) {
        let job = &caller.job;
        let state = |(tag, paths): (std::sync::Arc<str>, _)| Some((baseline.state(&tag)?, paths));
        let mut owned: BTreeMap<_, _> = seen.paths.into_iter().filter_map(state).collect();
        owned.retain(|state, _| are_right.contains(state));
        for managed in self.paths.values_mut() {
            managed.owners.retain(|state| !owned.contains_key(state));
        }
        #[expect(clippy::disallowed_methods, reason = "the cache may lie behind a link")]
        let cache = job.cache.path().canonicalize().ok();
        let is_watchable = |path: &PathBuf| {
            !UNWATCHABLE.iter().any(|top| path.starts_with(top))
                && cache.as_ref().is_none_or(|cache| !path.starts_with(cache))
        };
        for (state, paths) in owned {
            for path in paths.into_iter().filter(is_watchable) {
                self.paths.entry(path).or_default().owners.push(state);
            }
        }
        self.paths.retain(|_, managed| !managed.owners.is_empty());
        self.released.retain(|state, _| !are_right.contains(state));

        // What the run's commands and reactions have made of a path that was right is right too.
        for (path, (before, after)) in &seen.effects {
            if let Some(managed) = self.paths.get_mut(path).filter(|it| it.look == *before) {
                managed.look = *after;
            }
        }
        let journal = job.minion.journal(None, job.jid());
        let written = journal.map(|it| it.written()).unwrap_or_default();
        for (path, mut look) in seen.looks {
            let Some(managed) = self.paths.get_mut(&path) else {
                continue;
            };
            if !managed.owners.iter().all(|it| are_right.contains(it)) {
                continue;
            }
            // The look comes first, so that an edit cannot slip in between and pass for the run's own.
            let now = Look::at(&path, false);
            let effect = seen.effects.get(&path).map(|(_, after)| *after);
            if let Some(after) = effect.filter(|it| it.own == now.own) {
                look = after;
            } else if now.own != look.own && written.stands(&caller.call, &path) {
                look.own = now.own;
                // A state has no need to list a folder that it makes, even if it keeps that clean.
                look.names = look.names.or_else(|| Look::at(&path, true).names);
            }
            managed.look = look;
        }
    }
}
