//! What a certificate authority's key may sign.

use std::path::{Path, PathBuf};

use crate::bounds::{Key, Section};
use crate::denial::yaml_list;
use crate::pattern::{glob, wildcards};
use crate::{Capability, Denial, Grant, Reason, Request};

/// Something that is about to be signed with a key from disk.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Signing<'a> {
    /// A certificate that cannot itself sign certificates.
    Leaf {
        /// Its common names, and the value of each of its alternative names.
        names: &'a [String],
        /// How many days from now it stays valid, rounded up.
        days: u64,
    },
    /// A certificate for a certificate authority.
    Authority,
    /// A request, a revocation list, or any other data.
    Other,
}

/// One item of `sign`.
#[derive(Clone, Debug)]
pub(crate) struct SignRule {
    pub ca: PathBuf,
    pub names: Vec<String>,
    pub max_days: Option<u64>,
}

impl SignRule {
    fn has_name(&self, name: &str) -> bool {
        // A wildcard stands within one label of a host name, never for a URI or an address that ends like one.
        let host = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.*".contains(c));
        let same = |(pattern, label): (&str, &str)| {
            glob(
                &wildcards(&pattern.to_ascii_lowercase()),
                label.to_ascii_lowercase().as_bytes(),
            )
        };
        self.names.iter().any(|pattern| {
            pattern == "*"
                || pattern == name
                || host
                    && pattern.split('.').count() == name.split('.').count()
                    && pattern.split('.').zip(name.split('.')).all(same)
        })
    }

    /// Why the rule does not allow `signing`, as words that follow the holder's name.
    fn objection(&self, signing: Signing<'_>) -> Option<String> {
        let Signing::Leaf { names, days } = signing else {
            return Some("may sign only certificates with it, and never a CA".to_owned());
        };
        if names.is_empty() {
            return Some("may not sign a certificate that has no name".to_owned());
        }
        if let Some(name) = names.iter().find(|name| !self.has_name(name)) {
            return Some(format!(
                "may sign only {}, and not {name}",
                self.names.join(", ")
            ));
        }
        let most = self.max_days.filter(|&most| days > most)?;
        Some(format!("may sign for at most {most} days, and not {days}"))
    }
}

impl Grant {
    /// Decides whether the key at the resolved path `key`, which the call may use, may sign this.
    pub fn check_signing(&self, key: &Path, signing: Signing<'_>) -> Result<(), Box<Denial>> {
        let objection = |section: Section<'_>| section.signing_objection(key, signing);
        let Some((rule, remedy)) = self.sections().find_map(objection) else {
            return Ok(());
        };
        let request = Request::path(Capability::UseKey, key);
        Err(self
            .deny(&request, Reason::Bounds, rule)
            .with_remedy(remedy))
    }
}

impl Section<'_> {
    /// The rule that refuses to sign this with `key`, and what would allow it.
    fn signing_objection(&self, key: &Path, signing: Signing<'_>) -> Option<(String, String)> {
        let objections: Option<Vec<_>> = self
            .sign_rules(key)
            .map(|rule| rule.objection(signing))
            .collect();
        let objection = match objections?.into_iter().next() {
            Some(objection) => objection,
            None => {
                // Where `sign` is set, a key that it does not name must be the holder's own.
                let request = Request::path(Capability::UseKey, key);
                let own = [Key::Write, Key::UseKeys, Key::ReadKeys]
                    .iter()
                    .any(|&list| self.lists(list, &request));
                if own || self.bounds.sign.is_none() && self.is_unbounded(Key::UseKeys) {
                    return None;
                }
                "has no entry for that key under sign".to_owned()
            }
        };
        let ca = key.display();
        let remedy = match signing {
            Signing::Leaf { names, days } => {
                let names = yaml_list(names.iter().map(String::as_str));
                format!(
                    "add to {}: {{ca: {ca}, names: {names}, max_days: {days}}}",
                    self.path_of("sign")
                )
            }
            _ => format!(
                "list {ca} under {}, and not under sign",
                self.path_of("use_keys")
            ),
        };
        Some((format!("{} {objection}", self.subject()), remedy))
    }
}
