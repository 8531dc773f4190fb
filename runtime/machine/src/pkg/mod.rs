//! The system's packages, through apt and dpkg or through dnf and rpm.
//!
//! [`Packages`] checks each name and grant, and leaves the rest to the machine's back end.

mod activity;
mod apt;
mod assumed;
mod backend;
mod database;
mod dnf;
mod dpkg;
mod names;
mod settings;
mod transaction;
mod types;
mod version;

use std::cmp::Ordering;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use saltern_policy::{Capability, Request};

pub use self::activity::manager_at_work;
use self::backend::Backend;
use self::database::Database;
pub use self::types::*;
use crate::process::{Tools, failed};
use crate::{Call, Result};

/// What tells that a file has changed: its inode, length and times.
type Stamp = Option<(u64, u64, i64, i64)>;

/// What a job knows of the packages.
#[derive(Default)]
pub(crate) struct Cache {
    backend: OnceLock<Result<&'static dyn Backend>>,
    database: Mutex<Option<(Vec<Stamp>, Arc<Database>)>>,
    refreshed: AtomicBool,
    /// What a plan takes as done.
    assumed: Mutex<Vec<Change>>,
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Cache").finish_non_exhaustive()
    }
}

/// The machine's packages, as one call may see and change them. `wit/pkg.wit` has the contract.
pub struct Packages<'a> {
    call: &'a Call,
    cache: &'a Cache,
    backend: &'static dyn Backend,
    tools: Tools<'a>,
}

/// Whether the call's job has refreshed the index.
pub fn refreshed(call: &Call) -> bool {
    call.machine().packages.refreshed.load(Relaxed)
}

impl<'a> Packages<'a> {
    /// Fails on a machine that has neither package manager.
    pub fn new(call: &'a Call) -> Result<Self> {
        let cache = &call.machine().packages;
        let backend = cache
            .backend
            .get_or_init(|| backend::detect().map_err(failed))
            .clone()?;
        Ok(Self {
            call,
            cache,
            backend,
            tools: Tools::new(call),
        })
    }

    /// The machine's package manager.
    pub fn manager(&self) -> Manager {
        self.backend.layout().manager
    }

    /// The order of two versions.
    pub fn compare_versions(&self, a: &str, b: &str) -> Ordering {
        (self.backend.layout().compare)(a, b)
    }

    /// `name` without its architecture, if that is the machine's.
    pub fn normalize(&self, name: &str) -> Result<String> {
        Ok(self.database()?.normalize(name).to_owned())
    }

    /// The database's entries for a name in which `*` stands for any text.
    pub fn installations(&self, name: &str) -> Result<Vec<Installation>> {
        Ok(self.listing()?.matching(name).cloned().collect())
    }

    /// The installed packages that provide `name`.
    pub fn providers(&self, name: &str) -> Result<Vec<String>> {
        let database = self.listing()?;
        names::package(name)
            .and_then(|()| self.backend.providers(&self.tools, &database, name))
            .map_err(failed)
    }

    /// What the index has of some names, in which `*` stands for any text.
    pub fn offers(&self, patterns: &[String], from: &Repositories) -> Result<Vec<Offer>> {
        let database = self.listing()?;
        patterns
            .iter()
            .try_for_each(|name| names::pattern(name))
            .map_err(failed)?;
        self.check_repositories(from)?;
        if patterns.is_empty() {
            return Ok(Vec::new());
        }
        self.backend
            .offers(&self.tools, &database, patterns, from)
            .map_err(failed)
    }

    /// The package files in the manager's cache.
    pub fn downloads(&self) -> Result<Vec<Download>> {
        let database = self.listing()?;
        let layout = self.backend.layout();
        let mut folders: Vec<_> = layout.caches.iter().map(PathBuf::from).collect();
        let mut downloads = Vec::new();
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let (path, Ok(metadata)) = (entry.path(), entry.metadata()) else {
                    continue;
                };
                if metadata.is_dir() && entry.file_name() != "partial" {
                    folders.push(path);
                } else if path
                    .extension()
                    .is_some_and(|extension| extension == layout.extension)
                    && let Ok(archive) = self.backend.inspect(&self.tools, &database, &path)
                {
                    downloads.push(Download {
                        archive,
                        path,
                        size: metadata.len(),
                        created: metadata.ctime(),
                    });
                }
            }
        }
        downloads.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(downloads)
    }

    /// The paths that an installed package owns.
    pub fn files(&self, name: &str) -> Result<Vec<String>> {
        self.listing()?;
        let list = names::package(name)
            .and_then(|()| self.backend.files(&self.tools, name))
            .map_err(failed)?;
        Ok(list
            .lines()
            .filter(|line| line.starts_with('/'))
            .map(str::to_owned)
            .collect())
    }

    /// The package that owns a path.
    pub fn owner(&self, path: &str) -> Result<Option<String>> {
        self.listing()?;
        match Path::new(path).is_absolute() {
            true => self.backend.owner(&self.tools, path).map_err(failed),
            false => Ok(None),
        }
    }

    /// The files of an installed package that differ from what it shipped, configuration aside.
    pub fn altered_files(&self, name: &str) -> Result<Vec<String>> {
        self.listing()?;
        let report = names::package(name)
            .and_then(|()| self.backend.verify(&self.tools, name))
            .map_err(failed)?;
        // Each line is the failed tests or `missing`, a letter for a special kind of file, and the path.
        let altered = |line: &str| {
            let (head, path) = line.split_at(line.find('/')?);
            let is_ordinary = head.split_whitespace().count() == 1;
            // Small systems are set up to leave documentation out.
            let is_left_out = head.starts_with("missing")
                && ["doc", "info", "locale", "man"]
                    .iter()
                    .any(|kind| path.starts_with(&format!("/usr/share/{kind}/")));
            (is_ordinary && !is_left_out).then(|| path.to_owned())
        };
        Ok(report.lines().filter_map(altered).collect())
    }

    /// Refreshes the index, unless it is younger than `max_age`.
    pub fn refresh(
        &self,
        max_age: Option<Duration>,
        from: &Repositories,
    ) -> Result<Vec<(String, Fetch)>> {
        let request = Request::bare(Capability::RefreshPackages);
        self.call.check(&request)?;
        self.check_repositories(from)?;
        let age = || {
            fs::metadata(self.backend.layout().index)
                .ok()?
                .modified()
                .ok()?
                .elapsed()
                .ok()
        };
        // A normal user's dry run reads the index as it is, since only root can refresh apt's.
        let can_only_look = self.call.is_test() && !rustix::process::geteuid().is_root();
        let parts = if can_only_look
            || max_age.is_some_and(|max_age| age().is_some_and(|age| age < max_age))
        {
            Vec::new()
        } else {
            // As in Salt, an index that cannot be refreshed fails one state, and the others use it as it is.
            self.cache.refreshed.store(true, Relaxed);
            self.call.effect(&request, |_| {
                self.backend.refresh(&self.tools, from).map_err(failed)
            })?
        };
        self.cache.refreshed.store(true, Relaxed);
        Ok(parts)
    }

    /// Sets what is meant to happen to a package.
    pub fn select(&self, name: &str, selection: Selection) -> Result<()> {
        names::package(name).map_err(failed)?;
        if matches!(selection, Selection::Deinstall | Selection::Purge) {
            self.call
                .check(&Request::name(Capability::Uninstall, name))?;
        }
        self.call
            .effect(&Request::name(Capability::Hold, name), |effect| {
                if let Some(entry) = self.database()?.matching(name).next() {
                    effect.before(entry.selection.word());
                }
                self.changing(|| self.backend.select(&self.tools, name, selection))
                    .map_err(failed)?;
                effect.after(selection.word());
                Ok(())
            })
    }

    /// The database, for a call that may read it.
    fn listing(&self) -> Result<Arc<Database>> {
        self.call.check(&Request::bare(Capability::ListPackages))?;
        self.database()
    }

    /// The database as it is now. Anyone may have changed it, a `cmd.run` of this job included.
    fn database(&self) -> Result<Arc<Database>> {
        let stamp = |path: &&str| {
            fs::metadata(path)
                .ok()
                .map(|file| (file.ino(), file.len(), file.mtime(), file.mtime_nsec()))
        };
        let stamps: Vec<_> = self.backend.layout().database.iter().map(stamp).collect();
        let mut cached = self.cache.database.lock();
        match &*cached {
            Some((known, database)) if *known == stamps => Ok(database.clone()),
            _ => {
                let database = self.backend.read(&self.tools).map_err(failed)?;
                let database = Arc::new(database.after(&self.cache.assumed.lock()));
                Ok(cached.insert((stamps, database)).1.clone())
            }
        }
    }

    /// Runs something that changes the database, perhaps within one tick of the file system's clock.
    fn changing<T>(&self, change: impl FnOnce() -> T) -> T {
        let result = change();
        self.cache.database.lock().take();
        result
    }
}
