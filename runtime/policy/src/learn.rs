//! The smallest policy under which a job would run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::bounds::{Bounds, Entry, Holder, Key, NO_PACKAGE, Section};
use crate::capability::Kind;
use crate::denial::yaml_list;
use crate::manifest::is_name;
use crate::signing::{Extra, SignRule};
use crate::{Access, Capability, Module, Origin, Policy, Signing};

/// Something that a job asked for at least once, whether it was a change or not. The journal stores it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Use {
    /// The name and digest of a third-party module that it was asked for by, or on behalf of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<(String, String)>,
    /// Whether that is a library.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_library: bool,
    /// The kind of access.
    pub capability: Capability,
    /// What it was on.
    pub object: String,
    /// What was to be done to a service.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verb: Option<crate::Verb>,
    /// What the key at `object` was to sign.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed: Option<Signed>,
}

/// A [`Signing`], as far as `sign` can tell them apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Signed {
    /// A certificate for these names and this many days, and what else it has.
    Leaf(Vec<String>, u64, #[serde(default)] Vec<Extra>),
    /// What no entry of `sign` allows.
    Other,
}

impl From<Signing<'_>> for Signed {
    fn from(signing: Signing<'_>) -> Self {
        match signing {
            Signing::Leaf {
                names,
                days,
                extras,
            } if !names.is_empty() => Self::Leaf(names.to_vec(), days, extras.to_vec()),
            _ => Self::Other,
        }
    }
}

impl Policy {
    /// The YAML of the policy that allows just what a job `used`. Its `tenant` keeps the user and the
    /// trees that it has in this policy.
    pub fn learn(&self, tenant: Option<&str>, used: &[Use]) -> String {
        let mut modules = BTreeMap::<_, Vec<&Use>>::new();
        for item in used {
            if let Some(module) = &item.module {
                let requests = modules.entry((module, item.is_library)).or_default();
                requests.push(item);
            }
        }
        let mut yaml = String::new();
        let tree = self.trusts_tree.then_some("tree").into_iter();
        let trusted: Vec<_> = tree
            .chain(self.trusted.keys().map(String::as_str))
            .collect();
        if !trusted.is_empty() {
            let _ = writeln!(yaml, "trust: {}", yaml_list(trusted));
        }
        if let Some(name) = tenant {
            let known = self.tenant(name).cloned().unwrap_or_default();
            let _ = writeln!(yaml, "tenants:\n  {}:", scalar(name));
            if let Some(user) = &known.user {
                let _ = writeln!(yaml, "    user: {}", scalar(user));
            }
            for (key, roots) in [
                ("file_roots", &known.file_roots),
                ("pillar_roots", &known.pillar_roots),
            ] {
                let _ = writeln!(
                    yaml,
                    "    {key}: {}",
                    yaml_list(roots.iter().filter_map(|root| root.to_str()))
                );
            }
            let user = known.user.as_deref();
            yaml += &lists(Holder::Tenant { name, user }, used.iter().collect(), "    ");
        } else {
            yaml += &lists(Holder::Minion, used.iter().collect(), "");
        }
        let entry = |(((name, digest), is_library), requests): ((&(String, String), _), _)| {
            let module = match is_library {
                true => self.library(name, digest, None),
                false => Module {
                    name: name.clone(),
                    digest: digest.clone(),
                    origin: match is_name(name) {
                        true => Origin::ThirdParty { signer: None },
                        false => Origin::Python {
                            signer: None,
                            is_tenants: self.is_tenants_file(name),
                        },
                    },
                },
            };
            self.learned_entry(&module, requests)
        };
        let entries: String = modules.into_iter().map(entry).collect();
        if !entries.is_empty() {
            let _ = write!(yaml, "modules:\n{entries}");
        }
        yaml
    }

    /// A library's digest is in the file that its installer wrote. No job can tell what changes nothing,
    /// so `probes` stay as they are.
    fn learned_entry(&self, module: &Module, requests: Vec<&Use>) -> String {
        let mut keys = String::new();
        if !module.origin.is_library() {
            let _ = writeln!(keys, "    digest: {}", module.digest);
        }
        keys += &lists(Holder::ThirdParty(module), requests, "    ");
        let known = self.modules.get(&module.name);
        if let Some(entry) = known.filter(|entry| !entry.probes.is_empty()) {
            let probes = entry.probes.iter().map(|it| it.entry.text.as_str());
            let _ = writeln!(keys, "    probes: {}", yaml_list(probes));
        }
        match keys.is_empty() {
            true => keys,
            false => format!("  {}:\n{keys}", scalar(&module.name)),
        }
    }
}

/// The keys of one section.
fn lists(holder: Holder<'_>, mut requests: Vec<&Use>, indent: &str) -> String {
    // At the top level a key that is left out allows everything, so each is written.
    let is_top = matches!(holder, Holder::Minion);
    let keys = Key::ALL.iter().filter(|key| !key.is_for_modules());
    let mut bounds = Bounds {
        lists: keys.map(|key| (*key, Vec::new())).collect(),
        sign: Some(sign_rules(&requests)),
    };

    // What includes others goes first: a write allows reading, and any path allows looking at its folders.
    requests.sort_by_key(
        |&Use {
             capability, object, ..
         }| {
            let rank = match capability {
                Capability::Stat | Capability::ListPackages | Capability::RefreshPackages => 3,
                Capability::Read | Capability::UseKey | Capability::Source => 2,
                Capability::ReadKey => 1,
                _ => 0,
            };
            (rank, Reverse(object))
        },
    );
    for Use {
        capability, object, ..
    } in requests
    {
        let access = Access::new(*capability, object);
        let section = Section {
            holder,
            bounds: &bounds,
            rerouted: &[],
        };
        let Some(key) = capability
            .key()
            .filter(|_| !section.allows(&access.request()))
        else {
            continue;
        };
        let text = match (capability, key.kind()) {
            (Capability::ListPackages | Capability::RefreshPackages, _) => NO_PACKAGE,
            (Capability::Script, _) => "*",
            (_, Kind::Key) if object.is_empty() => "*",
            _ => object,
        };
        // What no entry can spell, such as a key that has no path, is never a matter for the lists.
        bounds
            .lists
            .entry(key)
            .or_default()
            .extend(Entry::parse(key.kind(), text));
    }

    let mut yaml = String::new();
    for (key, entries) in &bounds.lists {
        let mut texts: Vec<_> = entries.iter().map(|entry| entry.text.as_str()).collect();
        texts.sort_unstable();
        // Left out, `environment` would follow a `commands` that allows everything.
        if !texts.is_empty()
            || is_top
            || *key == Key::Environment && !bounds.list(Key::Commands).is_empty()
        {
            let _ = writeln!(
                yaml,
                "{indent}{}:{}",
                key.name(),
                if texts.is_empty() { " []" } else { "" }
            );
        }
        for text in texts {
            let _ = writeln!(yaml, "{indent}  - {}", scalar(text));
        }
    }
    for (index, rule) in bounds.sign.iter().flatten().enumerate() {
        if index == 0 {
            let _ = writeln!(yaml, "{indent}sign:");
        }
        let _ = writeln!(yaml, "{indent}  - {rule}");
    }
    yaml
}

/// A rule for each certificate from a key that the job neither wrote nor used for anything else.
fn sign_rules(requests: &[&Use]) -> Vec<SignRule> {
    let is_wider =
        |item: &&&Use| item.capability == Capability::Write || item.signed == Some(Signed::Other);
    let wider: BTreeSet<_> = requests
        .iter()
        .filter(is_wider)
        .map(|item| &item.object)
        .collect();
    let leaves = requests.iter().filter_map(|item| match &item.signed {
        Some(Signed::Leaf(names, days, extras)) if !wider.contains(&item.object) => {
            Some(SignRule::just(item.object.as_ref(), names, *days, extras))
        }
        _ => None,
    });
    BTreeSet::from_iter(leaves).into_iter().collect()
}

fn scalar(text: &str) -> String {
    let list = yaml_list([text]);
    list[1..list.len() - 1].to_owned()
}
