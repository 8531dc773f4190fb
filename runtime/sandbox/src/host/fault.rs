//! How a host function fails: with an error for the guest, or with a trap that ends the call.

use saltern_formats::wire;
use saltern_value::{Dict, Value};
use wasmtime::component::ResourceTableError;

use super::Host;
use crate::CallError;
use crate::bindings::wit::types;
use crate::budget::Exhausted;

/// The result of a WIT function that can return an `error`.
pub type Result<T> = std::result::Result<T, Fault>;

/// Why a host function did not succeed.
pub enum Fault {
    /// The guest is told, and may go on.
    Error(CallError),
    /// The guest broke the contract or a limit.
    Trap(wasmtime::Error),
}

impl Fault {
    pub(super) fn failed(cause: impl ToString) -> Self {
        Self::Error(CallError::Failed(cause.to_string()))
    }
}

impl From<CallError> for Fault {
    fn from(error: CallError) -> Self {
        Self::Error(error)
    }
}

impl From<saltern_machine::Error> for Fault {
    fn from(error: saltern_machine::Error) -> Self {
        Self::Error(error.into())
    }
}

impl From<ResourceTableError> for Fault {
    fn from(error: ResourceTableError) -> Self {
        Self::Trap(error.into())
    }
}

impl From<Exhausted> for Fault {
    fn from(error: Exhausted) -> Self {
        Self::Trap(error.into())
    }
}

impl types::Host for Host {
    fn convert_error(&mut self, fault: Fault) -> wasmtime::Result<types::Error> {
        match fault {
            Fault::Trap(trap) => Err(trap),
            Fault::Error(CallError::Denied(text)) => {
                self.was_denied = true;
                Ok(types::Error::Denied(text))
            }
            Fault::Error(CallError::NotFound(text)) => Ok(types::Error::NotFound(text)),
            Fault::Error(other) => Ok(types::Error::Failed(other.to_string())),
        }
    }
}

impl Host {
    /// Reads a guest's `json`, if the call has the memory for it.
    pub(super) fn decode(&self, json: &str) -> Result<Value> {
        self.budget.afford(json.len() as u64)?;
        wire::decode_within(json, self.budget.memory_left()).map_err(Fault::failed)
    }

    /// The same, for what must be a map, or `null` for an empty one.
    pub(super) fn decode_map(&self, json: &str) -> Result<Dict> {
        match self.decode(json)? {
            Value::Dict(map) => Ok(map),
            Value::None => Ok(Dict::new()),
            other => Err(Fault::failed(format!(
                "expected a map, not a {}",
                other.type_name()
            ))),
        }
    }
}
