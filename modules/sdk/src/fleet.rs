//! The master, and the other minions behind it.

use serde::Serialize;

use crate::data::{from_json, to_json};
use crate::host::fleet;
pub use crate::host::fleet::Target;
use crate::{Map, Result, Value};

impl Target {
    /// The minions whose ids match a glob.
    pub fn glob(pattern: &str) -> Self {
        Self {
            expression: pattern.into(),
            kind: "glob".into(),
        }
    }
}

/// What each of the minions has put in the mine under `name`, by minion. Needs `mine`.
pub fn mine_get(minions: &Target, name: &str) -> Result<Map> {
    from_json(&fleet::mine_get(minions, name)?)
}

/// Puts a value in the mine. Needs `mine`.
pub fn mine_send(name: &str, value: impl Serialize) -> Result<()> {
    fleet::mine_send(name, &to_json(&value)?)
}

/// Runs a function on other minions, and gives the values that came in time, by minion. Needs `publish`.
pub fn publish(
    minions: &Target,
    function: &str,
    arguments: &[Value],
    timeout_seconds: u32,
) -> Result<Map> {
    from_json(&fleet::publish(
        minions,
        function,
        &to_json(&arguments)?,
        timeout_seconds,
    )?)
}

/// Puts an event on the master's bus. False if there is no master. Needs `event`.
pub fn send_event(tag: &str, data: impl Serialize) -> Result<bool> {
    fleet::send_event(tag, &to_json(&data)?)
}
