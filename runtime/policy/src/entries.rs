//! The entries of `modules`, and those that a job has installed since they were read.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use crate::Policy;
use crate::bounds::Entry;
use crate::policy::ModuleEntry;

#[derive(Clone, Debug, Default)]
pub(crate) struct Entries {
    pub written: BTreeMap<String, ModuleEntry>,
    adopted: Next,
}

/// Calls under way borrow from an entry, so a later one is chained on instead of replacing it.
type Next = OnceLock<Box<Adopted>>;

#[derive(Clone, Debug)]
struct Adopted {
    name: String,
    entry: ModuleEntry,
    next: Next,
}

impl Entries {
    /// The latest entry for `name`.
    pub fn get(&self, name: &str) -> Option<&ModuleEntry> {
        let adopted = self.chain().filter(|it| it.name == name).last();
        adopted
            .map(|it| &it.entry)
            .or_else(|| self.written.get(name))
    }

    /// Those that were adopted, the earliest first.
    pub fn adopted(&self) -> impl Iterator<Item = &ModuleEntry> {
        self.chain().map(|it| &it.entry)
    }

    fn chain(&self) -> impl Iterator<Item = &Adopted> {
        std::iter::successors(self.adopted.get(), |it| it.next.get()).map(|it| &**it)
    }
}

impl Policy {
    /// Takes the entry for `name` from a `newer` policy, so that what has just been installed under that name
    /// can be used. Nothing else of a policy changes once it is read.
    pub fn adopt(&self, name: &str, newer: &Self) {
        let Some(entry) = newer.modules.get(name) else {
            return;
        };
        let mut link = Box::new(Adopted {
            name: name.to_owned(),
            entry: entry.clone(),
            next: Next::new(),
        });
        let end = || (self.modules.chain().last()).map_or(&self.modules.adopted, |it| &it.next);
        // Another thread may get there first.
        while let Err(refused) = end().set(link) {
            link = refused;
        }
    }

    /// Whether `trust` lists the library `name`, whichever one that is.
    pub fn trusts_library(&self, name: &str) -> bool {
        self.trusted.contains_key(name)
    }

    /// The keys of the entry for `name`, each with its list as a line of YAML.
    pub fn lists_of(&self, name: &str) -> Vec<(&'static str, String)> {
        let lists = (self.modules.get(name).into_iter()).flat_map(|entry| &entry.bounds.lists);
        let line = |list: &[Entry]| Vec::from_iter(list.iter().map(Entry::yaml)).join(", ");
        let lines = lists.map(|(key, list)| (key.name(), format!("[{}]", line(list))));
        lines.collect()
    }
}
