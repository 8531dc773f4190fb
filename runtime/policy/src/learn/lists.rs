//! The lists of one section that allow some requests.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use super::folders::Folders;
use super::{Signed, Use};
use crate::bounds::{Bounds, Entry, Holder, Key, NO_PACKAGE, Section};
use crate::capability::Kind;
use crate::services::short_name;
use crate::signing::SignRule;
use crate::{Capability, Verb};

pub(super) struct Lists<'a> {
    holder: Holder<'a>,
    bounds: Bounds,
}

impl<'a> Lists<'a> {
    /// With `folders`, a folder that is the holder's own stands for the paths in it.
    pub fn of(holder: Holder<'a>, requests: &[&Use], folders: Option<Folders<'_>>) -> Self {
        let keys = Key::ALL.iter().filter(|key| !key.is_for_modules());
        let bounds = Bounds {
            lists: keys.map(|key| (*key, Vec::new())).collect(),
            sign: Some(sign_rules(requests)),
        };
        let mut lists = Self { holder, bounds };

        // What includes others goes first: a write allows reading, and any path allows looking at its folders.
        let rank = |item: &Use| match item.capability {
            Capability::Stat | Capability::ListPackages | Capability::RefreshPackages => 3,
            Capability::Read | Capability::UseKey | Capability::Source => 2,
            Capability::ReadKey => 1,
            _ => 0,
        };
        let mut requests = requests.to_vec();
        requests.sort_by_key(|item| (rank(item), Reverse(&item.object)));
        for peers in requests.chunk_by(|a, b| rank(a) == rank(b)) {
            if let Some(folders) = &folders {
                lists.add_folders(peers, folders);
            }
            peers.iter().for_each(|item| lists.add(item));
        }
        lists
    }

    fn allows(&self, item: &Use) -> bool {
        let section = Section {
            holder: self.holder,
            bounds: &self.bounds,
            rerouted: &[],
        };
        section.allows(&item.access().request())
    }

    fn add_folders(&mut self, requests: &[&Use], folders: &Folders<'_>) {
        for key in [Key::Write, Key::Read] {
            let is_wanted = |it: &&&Use| {
                it.capability.key() == Some(key)
                    && it.capability != Capability::Stat
                    && !self.allows(it)
            };
            let paths = requests.iter().filter(is_wanted);
            let paths = paths.map(|it| Path::new(&it.object)).collect();
            for folder in folders.holding(key, &paths) {
                self.push(key, &format!("{}/**", folder.display()));
            }
        }
    }

    fn add(&mut self, item: &Use) {
        let Some(key) = item.capability.key().filter(|_| !self.allows(item)) else {
            return;
        };
        let is_tenants = matches!(self.holder, Holder::Tenant { .. });
        let text = match (item.capability, key.kind()) {
            (Capability::Service | Capability::ServiceStatus, _) => return self.add_service(item),
            (Capability::ListPackages | Capability::RefreshPackages, _) => NO_PACKAGE,
            _ if is_tenants && key.is_machine_wide() => return,
            (Capability::Script, _) => "*",
            (_, Kind::Key) if item.object.is_empty() => "*",
            // The host holds a tenant to its own table, and to list that is only the first step.
            (_, Kind::Command) if is_tenants && item.object.starts_with("crontab ") => "crontab **",
            _ => &item.object,
        };
        self.push(key, text);
    }

    fn add_service(&mut self, item: &Use) {
        let name = short_name(&item.object);
        let list = self.bounds.lists.entry(Key::Services).or_default();
        let known = list.iter().position(|entry| entry.text == name);
        let known = known
            .and_then(|at| list.remove(at).verbs)
            .unwrap_or_default();
        let verb = match item.capability {
            Capability::ServiceStatus => Some(Verb::Status),
            _ => item.verb,
        };
        let others = known.into_iter().filter(|it| *it != Verb::Status);
        if let Ok(mut entry) = Entry::parse(Kind::Name, name) {
            entry.verbs = verb.map(|verb| others.chain([verb]).collect());
            list.push(entry);
        }
    }

    /// What no entry can spell, such as a key that has no path, is never a matter for the lists.
    fn push(&mut self, key: Key, text: &str) {
        let list = self.bounds.lists.entry(key).or_default();
        list.extend(Entry::parse(key.kind(), text));
    }

    /// Its keys, an item to a line.
    pub fn yaml(&self, indent: &str) -> String {
        let mut yaml = String::new();
        let mut put = |key: &str, items: BTreeSet<String>, even_if_empty: bool| {
            if !items.is_empty() || even_if_empty {
                let end = if items.is_empty() { " []" } else { "" };
                let _ = writeln!(yaml, "{indent}{key}:{end}");
            }
            for item in items {
                let _ = writeln!(yaml, "{indent}  - {item}");
            }
        };
        let runs_anything = (self.bounds.list(Key::Commands).iter()).any(|it| it.pattern.is_any());
        for (key, entries) in &self.bounds.lists {
            // Left out, a key of the top level allows everything, and `environment` follows `commands`.
            let is_open =
                matches!(self.holder, Holder::Minion) || *key == Key::Environment && runs_anything;
            put(
                key.name(),
                entries.iter().map(Entry::yaml).collect(),
                is_open,
            );
        }
        let rules = self.bounds.sign.iter().flatten();
        put("sign", rules.map(SignRule::to_string).collect(), false);
        yaml
    }
}

/// A rule for each certificate from a key that the job neither wrote nor used for anything else.
fn sign_rules(requests: &[&Use]) -> Vec<SignRule> {
    let is_wider =
        |item: &&&Use| item.capability == Capability::Write || item.signed == Some(Signed::Other);
    let wider = BTreeSet::from_iter(requests.iter().filter(is_wider).map(|item| &item.object));
    let leaves = requests.iter().filter_map(|item| match &item.signed {
        Some(Signed::Leaf(names, days, extras)) if !wider.contains(&item.object) => {
            Some(SignRule::just(item.object.as_ref(), names, *days, extras))
        }
        _ => None,
    });
    leaves.collect()
}
