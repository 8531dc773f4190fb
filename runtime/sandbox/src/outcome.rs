//! What a state function reports, on either side of the WIT.

use saltern_formats::wire;
use saltern_value::{Dict, Value};

use crate::bindings::wit::types::{self, Status};

/// What a state function reports.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Salt's `result`: `None` where a dry run found something to change.
    pub result: Option<bool>,
    /// What happened, in words.
    pub comment: String,
    /// What changed, or would.
    pub changes: Dict,
    /// What the user should know although the state ran.
    pub warnings: Vec<String>,
    /// Further keys for the result.
    pub extra: Dict,
}

impl Outcome {
    /// Reads that of a call which had `memory` bytes.
    pub(crate) fn read(outcome: types::Outcome, memory: u64) -> Result<Self, String> {
        let map = |json: &str| match wire::decode_within(json, memory) {
            Ok(Value::Dict(map)) => Ok(map),
            Ok(other) => Err(format!("expected a map, not a {}", other.type_name())),
            Err(error) => Err(error.to_string()),
        };
        Ok(Self {
            result: match outcome.status {
                Status::Succeeded => Some(true),
                Status::Failed => Some(false),
                Status::Pending => None,
            },
            comment: outcome.comment,
            changes: map(&outcome.changes)?,
            warnings: outcome.warnings,
            extra: outcome
                .extra
                .as_deref()
                .map(map)
                .transpose()?
                .unwrap_or_default(),
        })
    }
}

impl From<Outcome> for types::Outcome {
    fn from(outcome: Outcome) -> Self {
        Self {
            status: match outcome.result {
                Some(true) => Status::Succeeded,
                Some(false) => Status::Failed,
                None => Status::Pending,
            },
            comment: outcome.comment,
            changes: wire::encode(&outcome.changes.into()),
            warnings: outcome.warnings,
            extra: Some(wire::encode(&outcome.extra.into())),
        }
    }
}
