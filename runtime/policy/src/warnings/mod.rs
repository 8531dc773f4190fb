//! What a valid policy allows that its author may not have meant: root, or one tenant's reach into another.

mod neighbours;
mod powers;

use serde::Serialize;

use crate::bounds::{Bounds, Entry, Key};
use crate::manifest::is_name;
use crate::{Line, Policy, Surroundings};

/// Something that a valid policy allows, and that its author may not have meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// Where it is written.
    #[serde(flatten)]
    pub line: Line,
    /// What it allows.
    pub message: String,
}

impl Policy {
    /// Its warnings on `machine`, in the order of the files.
    pub fn warnings(&self, machine: &dyn Surroundings) -> Vec<Warning> {
        let mut review = Review {
            policy: self,
            machine,
            found: Vec::new(),
        };
        review.top_level();
        for (name, module) in &self.modules.written {
            if module.is_confined() {
                review.module(name, module);
            }
        }
        for (name, tenant) in &self.tenants {
            review.tenant(name, tenant);
            review.neighbours(name, tenant);
        }
        review.found.sort();
        review.found
    }

    /// Warnings of what it says about libraries that are not installed. That is no error, since a
    /// state may be about to install them.
    pub fn missing_libraries(&self, is_installed: impl Fn(&str) -> bool) -> Vec<Warning> {
        let trusted = (self.trusted.iter()).map(|(name, line)| (name, line, "trust".to_owned()));
        let probing = (self.modules.written.iter())
            .filter(|(name, entry)| is_name(name) && !entry.is_pinned())
            .filter_map(|(name, entry)| {
                let line = entry.probes.first()?.entry.line.as_ref()?;
                Some((name, line, format!("modules.{name}.probes")))
            });
        let warning = |(name, line, key): (&String, &Line, String)| Warning {
            line: line.clone(),
            message: format!("{key} does nothing until a library {name} is installed"),
        };
        let all = trusted.chain(probing);
        all.filter(|(name, ..)| !is_installed(name))
            .map(warning)
            .collect()
    }
}

struct Review<'a> {
    policy: &'a Policy,
    machine: &'a dyn Surroundings,
    found: Vec<Warning>,
}

impl Review<'_> {
    fn warn(&mut self, line: &Option<Line>, message: impl Into<String>) {
        let message = message.into();
        self.found
            .extend(line.clone().map(|line| Warning { line, message }));
    }

    /// Warns of each entry under `key` that `judge` has words for.
    fn each(
        &mut self,
        section: &str,
        bounds: &Bounds,
        key: Key,
        judge: impl Fn(&Entry) -> Option<String>,
    ) {
        for entry in bounds.list(key) {
            if let Some(words) = judge(entry) {
                let message = format!("{section}.{}: {} {words}", key.name(), entry.text);
                self.warn(&entry.line, message);
            }
        }
    }
}
