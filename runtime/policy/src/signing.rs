//! What a certificate authority's key may sign.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::bounds::{Key, Section};
use crate::denial::{yaml_list, yaml_scalar};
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
        /// What it has beyond a plain server certificate.
        extras: &'a [Extra],
    },
    /// A certificate for a certificate authority.
    Authority,
    /// A request, a revocation list, or any other data.
    Other,
}

/// What a certificate may have only where its entry of `sign` says so. The names are OpenSSL's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Extra {
    /// A serial number that the host did not choose.
    Serial,
    /// A field of the subject, such as `O`, and its value.
    Subject(String, String),
    /// A key usage or an extended one, such as `clientAuth`.
    Usage(String),
    /// An extension, such as `crlDistributionPoints`.
    Extension(String),
}

impl Extra {
    /// Whether this one, of an entry, allows that of a certificate. It may have wildcards.
    fn covers(&self, asked: &Self) -> bool {
        let matches = |pattern: &str, text: &str| glob(&wildcards(pattern), text.as_bytes());
        let names = |own: &str, name: &str| matches(&own.to_lowercase(), &name.to_lowercase());
        match (self, asked) {
            (Self::Serial, Self::Serial) => true,
            (Self::Subject(own, pattern), Self::Subject(field, value)) => {
                names(own, field) && matches(pattern, value)
            }
            (Self::Usage(own), Self::Usage(name))
            | (Self::Extension(own), Self::Extension(name)) => names(own, name),
            _ => false,
        }
    }
}

impl fmt::Display for Extra {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Serial => out.write_str("a serial number of its own choice"),
            Self::Subject(field, value) => write!(out, "{field}={value} in the subject"),
            Self::Usage(name) => write!(out, "the usage {name}"),
            Self::Extension(name) => write!(out, "the extension {name}"),
        }
    }
}

/// One item of `sign`. It prints as YAML.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SignRule {
    pub ca: PathBuf,
    pub names: Vec<String>,
    pub max_days: Option<u64>,
    pub extras: Vec<Extra>,
}

impl fmt::Display for SignRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ca = yaml_scalar(&self.ca.to_string_lossy());
        let names = yaml_list(self.names.iter().map(String::as_str));
        write!(out, "{{ca: {ca}, names: {names}")?;
        if let Some(days) = self.max_days {
            write!(out, ", max_days: {days}")?;
        }
        let mut subject = BTreeMap::<&str, BTreeSet<&str>>::new();
        let mut lists = subject.clone();
        for extra in &self.extras {
            let (list, item) = match extra {
                Extra::Serial => {
                    out.write_str(", serial: true")?;
                    continue;
                }
                Extra::Subject(field, value) => (subject.entry(field), value),
                Extra::Usage(name) => (lists.entry("usages"), name),
                Extra::Extension(name) => (lists.entry("extensions"), name),
            };
            list.or_default().insert(item);
        }
        let pair = |(key, items)| format!("{}: {}", yaml_scalar(key), yaml_list(items));
        if !subject.is_empty() {
            let fields: Vec<_> = subject.into_iter().map(pair).collect();
            write!(out, ", subject: {{{}}}", fields.join(", "))?;
        }
        (lists.into_iter()).try_for_each(|list| write!(out, ", {}", pair(list)))?;
        out.write_str("}")
    }
}

impl SignRule {
    /// The narrowest one that allows a certificate.
    pub fn just(ca: &Path, names: &[String], days: u64, extras: &[Extra]) -> Self {
        Self {
            ca: ca.to_owned(),
            names: names.to_vec(),
            max_days: Some(days.max(1)),
            extras: extras.to_vec(),
        }
    }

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
        let Signing::Leaf {
            names,
            days,
            extras,
        } = signing
        else {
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
        let is_listed = |asked: &&Extra| self.extras.iter().any(|own| own.covers(asked));
        if let Some(extra) = extras.iter().find(|extra| !is_listed(extra)) {
            return Some(format!("may not sign a certificate with {extra}"));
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

    /// Whether a certificate from `key` must say what it is for. It must under `sign`, but for an entry
    /// that allows it with every usage.
    pub fn needs_purpose(&self, key: &Path, signing: Signing<'_>) -> bool {
        let every = Extra::Usage("*".into());
        let lifts =
            |rule: &SignRule| rule.extras.contains(&every) && rule.objection(signing).is_none();
        self.sections().any(|section| {
            section.sign_rules(key).next().is_some() && !section.sign_rules(key).any(lifts)
        })
    }
}

impl Section<'_> {
    /// The rule that refuses to sign this with `key`, and what would allow it.
    pub(crate) fn signing_objection(
        &self,
        key: &Path,
        signing: Signing<'_>,
    ) -> Option<(String, String)> {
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
            Signing::Leaf {
                names,
                days,
                extras,
            } => {
                let rule = SignRule::just(key, names, days, extras);
                format!("add to {}: {rule}", self.path_of("sign"))
            }
            _ => format!(
                "list {ca} under {}, and not under sign",
                self.path_of("use_keys")
            ),
        };
        Some((format!("{} {objection}", self.subject()), remedy))
    }
}
