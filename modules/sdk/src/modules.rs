//! Other modules. The function that is called may do no more than its caller.

use serde::Serialize;

use crate::data::{from_json, to_json};
use crate::host::modules;
use crate::{Outcome, Result, Value};

/// Calls an execution function with a map of named arguments. Needs `call`.
pub fn call(function: &str, named: impl Serialize) -> Result<Value> {
    call_with(function, &[], named)
}

/// Calls an execution function with positional arguments too. Needs `call`.
pub fn call_with(function: &str, positional: &[Value], named: impl Serialize) -> Result<Value> {
    from_json(&modules::execute(
        function,
        &to_json(&positional)?,
        &to_json(&named)?,
    )?)
}

/// Runs a state function with a map of arguments. Needs `state`.
pub fn state(function: &str, named: impl Serialize) -> Result<Outcome> {
    Outcome::from_wit(modules::apply(function, &to_json(&named)?)?)
}
