//! What the minion knows. A key is a path such as `nginx:ports:0`; the empty key is everything.

use crate::data::from_json;
use crate::host::context;
use crate::{Result, Value};

pub use context::{Call, current};

/// Whether this is a dry run, in which the host denies every change.
pub fn is_test() -> bool {
    current().test
}

/// A grain. Needs `grain`.
pub fn grain(key: &str) -> Result<Option<Value>> {
    parse(context::grain(key)?)
}

/// A pillar value. Needs `pillar`.
pub fn pillar(key: &str) -> Result<Option<Value>> {
    parse(context::pillar(key)?)
}

/// A minion option. Needs `option`.
pub fn option(key: &str) -> Result<Option<Value>> {
    parse(context::option(key)?)
}

/// The first of an option, a grain and a pillar value, as `config.get`. Needs all three.
pub fn config(key: &str) -> Result<Option<Value>> {
    let lookups = [option, grain, pillar];
    lookups
        .iter()
        .find_map(|lookup| lookup(key).transpose())
        .transpose()
}

fn parse(json: Option<String>) -> Result<Option<Value>> {
    json.as_deref().map(from_json).transpose()
}
