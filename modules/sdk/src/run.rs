//! What outlives a call: memory that lasts for the job and belongs to this module alone. A beacon's
//! lasts from one poll to the next.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::data::{from_json, to_json};
use crate::host::run;
use crate::{Map, Result};

pub use run::{Requisite, end_turns, requisites, set_exit_code, take_turn};

/// What an earlier call stored under `key`.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    run::get(key).as_deref().map(from_json).transpose()
}

/// Stores a value for later calls.
pub fn set(key: &str, value: impl Serialize) -> Result<()> {
    run::set(key, &to_json(&value)?)
}

/// The accumulators of a file, each a list.
pub fn accumulators(file: &str) -> Result<Map> {
    from_json(&run::accumulators(file))
}

/// Adds an item to one of a file's accumulators, which its templates see as `accumulator`.
pub fn accumulate(file: &str, name: &str, item: impl Serialize) -> Result<()> {
    run::accumulate(file, name, &to_json(&item)?)
}
