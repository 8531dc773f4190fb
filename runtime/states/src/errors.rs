//! What stops a tree from compiling.

use std::collections::BTreeSet;

use saltern_pattern::nearest;
use saltern_value::Value;

/// Everything that is wrong with a tree. Salt returns these as a list of texts, with exit code 1.
#[derive(Debug, Clone, Default, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Errors(Vec<String>);

/// A suggestion reads every name, so only the first few errors get one.
const MAX_SUGGESTIONS: usize = 20;

impl Errors {
    /// The messages, in the order in which they were found.
    pub fn messages(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn push(&mut self, message: impl Into<String>) {
        self.0.push(message.into());
    }

    /// Adds an error about the name `wanted`, followed by the nearest of the names that exist.
    pub(crate) fn push_missing<N: AsRef<str>>(
        &mut self,
        mut message: String,
        wanted: &str,
        names: impl FnOnce() -> Vec<N>,
    ) {
        let tolerated = 1..=wanted.chars().count().div_ceil(3);
        let names = (self.0.len() < MAX_SUGGESTIONS).then(names);
        let mut sorted = BTreeSet::from_iter(names.iter().flatten().map(N::as_ref));
        // After the same `module: `, any short name is only a few slips from any other.
        let own = |name| str::split_once(name, ": ").map_or(name, |(_, own)| own);
        sorted.retain(|name| own(name).contains(|letter| own(wanted).contains(letter)));
        if let Some(name) = nearest(wanted, sorted, tolerated) {
            let stop = if message.ends_with('.') { "" } else { "." };
            message = format!("{message}{stop} Did you mean '{name}'?");
        }
        self.0.push(message);
    }

    /// `value`, if there are no errors.
    pub(crate) fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() {
            Ok(value)
        } else {
            Err(self)
        }
    }
}

impl From<String> for Errors {
    fn from(message: String) -> Self {
        Self(vec![message])
    }
}

impl From<Errors> for Value {
    fn from(errors: Errors) -> Self {
        errors.0.into()
    }
}
