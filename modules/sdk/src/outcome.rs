//! What a state reports.

use serde::Serialize;

use crate::data::{from_json, to_json, to_value};
use crate::host::types;
use crate::{Map, Result, context};

pub use types::Status;

/// A state's result, comment and changes.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Outcome {
    /// Salt's `result`.
    pub status: Status,
    /// What happened, in words.
    pub comment: String,
    /// What changed, or would.
    pub changes: Map,
    /// What the user should know although the state ran.
    pub warnings: Vec<String>,
    /// Further keys for the result, such as a `name` other than the one given.
    pub extra: Map,
}

impl Outcome {
    /// An outcome with no changes yet.
    pub fn new(status: Status, comment: impl Into<String>) -> Self {
        let (changes, warnings, extra) = Default::default();
        Self {
            status,
            comment: comment.into(),
            changes,
            warnings,
            extra,
        }
    }

    /// The machine is as the state says.
    pub fn succeeded(comment: impl Into<String>) -> Self {
        Self::new(Status::Succeeded, comment)
    }

    /// It is not. Returning an error says the same, but has no room for changes.
    pub fn failed(comment: impl Into<String>) -> Self {
        Self::new(Status::Failed, comment)
    }

    /// A dry run found something to change.
    pub fn pending(comment: impl Into<String>) -> Self {
        Self::new(Status::Pending, comment)
    }

    /// Carries out a plan and reports `done`, or in a dry run only reports `would`.
    pub fn applying(
        would: impl Into<String>,
        done: impl Into<String>,
        apply: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        if context::is_test() {
            return Ok(Self::pending(would));
        }
        apply().map(|()| Self::succeeded(done))
    }

    /// Adds an entry to `changes`.
    pub fn change(mut self, key: impl Into<String>, value: impl Serialize) -> Self {
        self.changes.insert(key.into(), to_value(value));
        self
    }

    /// Adds entries to `changes`.
    pub fn with_changes(mut self, changes: Map) -> Self {
        self.changes.extend(changes);
        self
    }

    /// Adds a warning.
    pub fn warn(mut self, warning: impl Into<String>) -> Self {
        self.warnings.push(warning.into());
        self
    }

    pub(crate) fn into_wit(self) -> Result<types::Outcome> {
        Ok(types::Outcome {
            status: self.status,
            comment: self.comment,
            changes: to_json(&self.changes)?,
            warnings: self.warnings,
            extra: (!self.extra.is_empty())
                .then(|| to_json(&self.extra))
                .transpose()?,
        })
    }

    pub(crate) fn from_wit(outcome: types::Outcome) -> Result<Self> {
        Ok(Self {
            status: outcome.status,
            comment: outcome.comment,
            changes: from_json(&outcome.changes)?,
            warnings: outcome.warnings,
            extra: from_json(outcome.extra.as_deref().unwrap_or("{}"))?,
        })
    }
}

impl From<Outcome> for Result<Outcome> {
    fn from(outcome: Outcome) -> Self {
        Ok(outcome)
    }
}
