//! The installed packages at one moment.

use std::collections::{BTreeMap, BTreeSet};

use super::backend::Layout;
use super::{Change, Installation, Presence, Selection};

/// The entries of a package database, sorted by name and then version.
pub(super) struct Database {
    entries: Vec<Installation>,
    architecture: String,
    separator: char,
}

impl Database {
    /// Takes entries with bare names, and adds the architecture to those that are foreign.
    pub fn new(mut entries: Vec<Installation>, architecture: String, layout: &Layout) -> Self {
        let mut database = Self {
            entries: Vec::new(),
            architecture,
            separator: layout.separator,
        };
        for entry in entries
            .iter_mut()
            .filter(|entry| !database.is_native(&entry.architecture))
        {
            entry.name = database.qualify(&entry.name, &entry.architecture);
        }
        entries.sort_by(|a, b| {
            a.name
                .cmp(&b.name)
                .then_with(|| (layout.compare)(&a.version, &b.version))
        });
        database.entries = entries;
        database
    }

    /// As it would be after `changes`.
    pub fn after(mut self, changes: &[Change]) -> Self {
        for Change { name, new, .. } in changes {
            let start = self.entries.partition_point(|entry| entry.name < *name);
            let end = self.entries.partition_point(|entry| entry.name <= *name);
            let installed = new.clone().map(|version| Installation {
                name: name.clone(),
                version,
                architecture: self.architecture.clone(),
                presence: Presence::Installed,
                selection: Selection::Install,
                provides: String::new(),
                half_installed: false,
            });
            self.entries.splice(start..end, installed);
        }
        self
    }

    fn is_native(&self, architecture: &str) -> bool {
        architecture == self.architecture
            || ["all", "any", "noarch", "(none)", ""].contains(&architecture)
    }

    /// The name of a package that was built for `architecture`.
    pub fn qualify(&self, name: &str, architecture: &str) -> String {
        if self.is_native(architecture) {
            name.to_owned()
        } else {
            format!("{name}{}{architecture}", self.separator)
        }
    }

    /// `name` without an architecture that is not foreign, unless a package has that in its very name,
    /// as some kernel modules have.
    pub fn normalize<'a>(&self, name: &'a str) -> &'a str {
        let is_whole = || {
            (self
                .entries
                .binary_search_by(|entry| entry.name.as_str().cmp(name)))
            .is_ok()
        };
        match name.rsplit_once(self.separator) {
            Some((bare, architecture))
                if !architecture.is_empty() && self.is_native(architecture) && !is_whole() =>
            {
                bare
            }
            _ => name,
        }
    }

    /// The entries for a name in which `*` stands for any text.
    pub fn matching<'a>(&'a self, pattern: &'a str) -> impl Iterator<Item = &'a Installation> {
        let pattern = self.normalize(pattern);
        let prefix = pattern.split('*').next().unwrap_or_default();
        let start = self
            .entries
            .partition_point(|entry| entry.name.as_str() < prefix);
        (self.entries[start..].iter())
            .take_while(move |entry| entry.name.starts_with(prefix))
            .filter(move |entry| wildcard_matches(pattern, &entry.name))
    }

    /// The newest installed version of a package.
    pub fn version(&self, name: &str) -> Option<String> {
        self.matching(name)
            .filter(|entry| entry.presence != Presence::Residual)
            .last()
            .map(|entry| entry.version.clone())
    }

    /// What differs in `after`. A package that is left half set up has not been installed.
    pub fn changes(&self, after: &Self) -> Vec<Change> {
        let (old, new) = (self.versions(), after.versions());
        let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
        (names.into_iter())
            .filter(|name| old.get(*name) != new.get(*name))
            .map(|&name| Change {
                name: name.to_owned(),
                old: old.get(name).map(|versions| versions.join(",")),
                new: new.get(name).map(|versions| versions.join(",")),
            })
            .collect()
    }

    fn versions(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for entry in self
            .entries
            .iter()
            .filter(|entry| entry.presence == Presence::Installed)
        {
            versions
                .entry(entry.name.as_str())
                .or_default()
                .push(entry.version.as_str());
        }
        versions
    }
}

fn wildcard_matches(pattern: &str, name: &str) -> bool {
    if pattern.contains('*') {
        pattern == "*" || saltern_pattern::fnmatch(name, pattern)
    } else {
        pattern == name
    }
}
