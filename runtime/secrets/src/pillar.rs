//! Picking the secrets out of a pillar: by the names of its keys, and by the policy's list.

use std::collections::{HashMap, HashSet};

use saltern_pattern::{fnmatch, is_glob};
use saltern_value::{Dict, Str, Value};

use crate::Secrets;
use crate::known::{Evidence, Known};
use crate::names::{self, Name};
use crate::shapes::is_number;

impl Secrets {
    /// Adds the values whose keys name a credential, at any depth, and the credentials inside others.
    pub fn learn(&self, pillar: &Dict) {
        Walk::new(&mut self.0.write()).run(pillar.clone().into(), "".into(), Evidence::None);
    }

    /// Adds what `pillar` has at `pattern`, whatever the keys are called, and says whether that is anything.
    ///
    /// A pattern is keys with `:` between them. Each may be a glob, and `**` stands for any number of them.
    pub fn learn_listed(&self, pillar: &Dict, pattern: &str) -> bool {
        let mut steps: Vec<_> = pattern.split(':').collect();
        // `db:*` means what `db` does: a branch, in which a host's name is still no secret.
        while steps.last().is_some_and(|step| matches!(*step, "*" | "**")) {
            steps.pop();
        }
        let mut found = vec![(Str::from(""), Value::from(pillar.clone()))];
        for step in steps {
            found = follow(found, step);
        }
        let mut known = self.0.write();
        let mut walk = Walk::new(&mut known);
        for (name, value) in found {
            walk.run(value, name, Evidence::Listed);
        }
        walk.found
    }
}

/// A value, and the key that it is under.
type Entry = (Str, Value);

/// What one step of a pattern leads to.
fn follow(mut from: Vec<Entry>, step: &str) -> Vec<Entry> {
    if step == "**" {
        let (mut seen, mut at) = (HashSet::new(), 0);
        while let Some(entry) = from.get(at).cloned() {
            if entry.1.id().is_none_or(|id| seen.insert(id)) {
                from.extend(children(&entry));
            }
            at += 1;
        }
        return from;
    }
    let mut found = Vec::new();
    for entry in &from {
        // As in `pillar.get`, this takes an index, or a key that is a number.
        found.extend(entry.1.traverse(step, "").map(|value| (step.into(), value)));
        let inner = children(entry);
        if entry.1.as_dict().is_some() {
            found.extend(
                inner
                    .into_iter()
                    .filter(|(name, _)| is_glob(step) && fnmatch(name, step)),
            );
            continue;
        }
        // A list's items have no names: `*` is each of them, and a key is looked for in each map.
        for item in inner {
            let keyed = children(&item)
                .into_iter()
                .filter(|_| item.1.as_dict().is_some());
            found.extend(keyed.filter(|(name, _)| fnmatch(name, step)));
            found.extend((step == "*").then_some(item));
        }
    }
    found
}

/// The entries of a map, or the items of a list under the list's own name.
fn children((name, value): &Entry) -> Vec<Entry> {
    match value {
        Value::Dict(map) => map.iter().map(|(key, item)| (key.to_str(), item)).collect(),
        _ => (value.items().into_iter().flatten())
            .map(|item| (name.clone(), item))
            .collect(),
    }
}

/// Whether `value`, or an item or entry of it, shows that its `name` means a setting here.
fn is_usual_setting(name: &Str, value: &Value) -> bool {
    let inner = children(&(name.clone(), value.clone()))
        .into_iter()
        .map(|(_, item)| item);
    let mut all = inner.chain([value.clone()]);
    all.any(|it| {
        it.as_str()
            .is_some_and(|text| names::is_usual_setting(name, text))
    })
}

/// One pass over a pillar, or a branch of it.
struct Walk<'a> {
    known: &'a mut Known,
    /// A pillar repeats its keys, so each is judged once.
    names: HashMap<Str, Name>,
    /// Lists and maps may be shared, and may hold themselves.
    visited: HashSet<(usize, Evidence)>,
    found: bool,
}

impl<'a> Walk<'a> {
    fn new(known: &'a mut Known) -> Self {
        Self {
            known,
            names: HashMap::new(),
            visited: HashSet::new(),
            found: false,
        }
    }

    fn run(&mut self, root: Value, name: Str, evidence: Evidence) {
        let mut pending = vec![((name, root), evidence)];
        while let Some((entry, evidence)) = pending.pop() {
            let (name, value) = &entry;
            if value
                .id()
                .is_some_and(|id| !self.visited.insert((id, evidence)))
            {
                continue;
            }
            match value {
                Value::Bytes(bytes) => self.found |= self.known.add(bytes, evidence),
                Value::Str(_) | Value::Int(_) | Value::Float(_) => {
                    self.scalar(name, &value.to_str(), evidence)
                }
                Value::Dict(map) => {
                    let branch = match evidence {
                        Evidence::Listed => Evidence::Likely,
                        // `token: {provider: fernet}` is a section of settings, and `tokens:` is not.
                        Evidence::Named if self.judge(name) == Name::Credentials => {
                            Evidence::Likely
                        }
                        Evidence::Named if names::is_password(name) => Evidence::Probable,
                        Evidence::Named => Evidence::Possible,
                        // Nor is all of `auth:` or `keys:` in doubt.
                        _ if matches!(
                            self.judge(name),
                            Name::Qualified | Name::Doubtful | Name::Unlikely
                        ) && evidence < Evidence::Likely =>
                        {
                            Evidence::None
                        }
                        other => other,
                    };
                    // `{name: DB_PASSWORD, value: ...}` is how lists of variables are written.
                    let label = map.get("name").or_else(|| map.get("key"));
                    let label = label.filter(|_| map.contains("value"));
                    // Beside `password`, `db` is where it is used. Alone, it says which one this is.
                    let is_named = |key: Value| self.judge(&key.to_str()) == Name::Credential;
                    let has_purposes = branch == Evidence::Likely && !map.keys().any(is_named);
                    for (key, item) in children(&entry) {
                        let key = match &label {
                            Some(label) if &*key == "value" && branch == Evidence::None => {
                                label.to_str()
                            }
                            Some(label) if &*key == "key" && item == *label => continue,
                            _ => key,
                        };
                        let mut evidence = self.under(&key, branch, name);
                        if has_purposes && names::is_purpose(&key) {
                            evidence = evidence.max(Evidence::Probable);
                        }
                        if matches!(evidence, Evidence::Named | Evidence::Possible)
                            && is_usual_setting(&key, &item)
                        {
                            evidence = Evidence::None;
                        }
                        pending.push(((key, item), evidence));
                    }
                }
                _ => pending.extend(children(&entry).into_iter().map(|item| (item, evidence))),
            }
        }
    }

    /// The evidence for a value under `key`, in a map that is itself under `parent`.
    fn under(&mut self, key: &Str, branch: Evidence, parent: &Str) -> Evidence {
        // `passwords: {db: ..., user: ...}` says whose each is.
        let says_whose = self.judge(parent) == Name::Credentials && names::is_password(parent);
        match self.judge(key) {
            Name::Credential | Name::Credentials => Evidence::Named,
            Name::Qualified => branch.max(Evidence::Probable),
            Name::Doubtful => branch.max(Evidence::Possible),
            Name::Unlikely => branch.max(Evidence::Faint),
            Name::Plain if says_whose => branch,
            Name::Plain if branch == Evidence::Likely => Evidence::Possible,
            Name::Plain => Evidence::None,
            // `password: {hash: ...}` is `password_hash`.
            Name::Other if names::is_encoding(key) && self.judge(parent) == Name::Credential => {
                Evidence::Named
            }
            Name::Other => branch,
        }
    }

    fn scalar(&mut self, name: &Str, text: &str, evidence: Evidence) {
        // Such as a cluster's `token: 3000`, which is a time.
        let is_count = is_number(text) && text.len() < if names::is_password(name) { 4 } else { 8 };
        if is_count && evidence < Evidence::Listed {
            return;
        }
        if evidence == Evidence::Listed {
            self.known.add_listed_name(name);
        } else if evidence == Evidence::None && self.judge(name) == Name::Plain {
            self.known.add_open_word(text);
        }
        self.found |= self.known.add(text.as_bytes(), evidence);
    }

    fn judge(&mut self, key: &Str) -> Name {
        *self.names.entry(key.clone()).or_insert_with(|| {
            self.known.add_open_word(key);
            names::judge(key)
        })
    }
}
