//! A refusal, with what the operator needs to understand and lift it.

use std::fmt::{self, Write};

use crate::{Capability, Verb};

/// Why a request was refused. It prints as `Denied by policy: ...`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Denial {
    /// The module that asked, or `None` for the job itself: its templates, conditions and sources.
    pub module: Option<String>,
    /// Whether that is a library.
    pub is_library: bool,
    /// What it asked to do.
    pub capability: Capability,
    /// What it asked to do that to. Empty if the capability has no object.
    pub object: String,
    /// What it asked to do to a service.
    pub verb: Option<Verb>,
    /// The kind of rule that refused.
    pub reason: Reason,
    /// That rule, as a clause: `tenant shop is limited to php-*`.
    pub rule: String,
    /// What would allow it, as an order: `set tenants.shop.packages: [php-*, nginx]`.
    pub remedy: Option<String>,
}

/// The kinds of rule that can refuse a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The function's manifest, or its caller's, does not ask for it.
    Manifest,
    /// It lies outside what the policy gives the module, the tenant or the minion's jobs.
    Bounds,
    /// The resulting file would break the profile or one of the policy's `rules`.
    Rule,
    /// The path is Saltern's own: the policy, the modules, the code cache or the journal.
    Protected,
    /// The way to the path goes through a link that cannot be trusted.
    Link,
    /// It is a change, and the call is a dry run.
    DryRun,
}

impl Denial {
    /// Adds what would allow the request.
    pub fn with_remedy(mut self: Box<Self>, remedy: impl Into<String>) -> Box<Self> {
        self.remedy = Some(remedy.into());
        self
    }

    /// Whether `enforce: false` lets the request through. It waives the operator's own limits, and
    /// never a manifest, a dry run, or the guards on links and on Saltern's files.
    pub fn is_waivable(&self) -> bool {
        matches!(self.reason, Reason::Bounds | Reason::Rule)
    }

    /// The text without its opening words.
    pub fn explanation(&self) -> String {
        let who = match &self.module {
            Some(module) => format!("{} {module}", crate::module::noun(self.is_library)),
            None => "this job".to_owned(),
        };
        let gap = if self.object.is_empty() { "" } else { " " };
        let verb = match self.verb {
            Some(verb) => format!("{verb} the service"),
            None => self.capability.verb().to_owned(),
        };
        let (object, rule) = (&self.object, &self.rule);
        let mut text = one_line(&format!("{who} may not {verb}{gap}{object}: {rule}."));
        if let Some(remedy) = &self.remedy {
            let _ = write!(text, "\nTo allow it, {}", one_line(remedy));
        }
        text
    }
}

/// Escapes control characters, so that an object's name cannot forge a line of advice.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// A control character, or one of Unicode's that end a line or turn its direction.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl fmt::Display for Denial {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Denied by policy: {}", self.explanation())
    }
}

impl std::error::Error for Denial {}

/// Writes `items` as a YAML list on one line, ready to paste into a policy.
pub(crate) fn yaml_list<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    let items: Vec<_> = items.into_iter().map(yaml_scalar).collect();
    format!("[{}]", items.join(", "))
}

/// Writes `item` so that YAML reads it as that text.
pub(crate) fn yaml_scalar(item: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-*+".contains(c);
    let word = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    if item.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && item.chars().all(plain)
        && !word.contains(&item.to_lowercase().as_str())
    {
        item.to_owned()
    } else if item.contains(is_unprintable) {
        // JSON escapes only ASCII's.
        let escaped = |c: char| match is_unprintable(c) {
            true => format!("\\u{:04x}", u32::from(c)),
            false => c.to_string(),
        };
        let quoted = serde_json::Value::from(item).to_string();
        quoted.chars().map(escaped).collect()
    } else {
        format!("'{}'", item.replace('\'', "''"))
    }
}
