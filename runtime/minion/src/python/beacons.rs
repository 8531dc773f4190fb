//! Calling a beacon that is written in Python.

use saltern_policy::{Capability, Request};
use saltern_value::{Dict, Value, dict};

use super::Kind;
use crate::beacon::BeaconEntry;
use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::{Error, Result};

/// What Salt asks of a beacon.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    Validate,
    /// Validate, and then give the events.
    Poll,
    Close,
}

impl Caller {
    /// Options that the beacon finds invalid are [`Error::Arguments`]. Only a poll has a value, and only
    /// its function must exist.
    pub(crate) fn python_beacon(&self, entry: &BeaconEntry, step: Step) -> Result<Value> {
        let name = entry.function();
        let (function, file) = self.find_plugin(Kind::Beacons, &name)?;
        self.call.check(&Request::name(Capability::Call, &name))?;
        let short = match step {
            Step::Validate => "validate",
            Step::Poll => "beacon",
            Step::Close => "close",
        };
        if (file.function(self, &format!("{}.{short}", entry.module))).is_none() {
            return Ok(Value::None);
        }
        let mut config = without(entry, &["enabled", "interval", "disable_during_state_run"]);
        config.push(dict! { "_beacon_name" => &entry.name });
        let request = dict! {
            "function" => short,
            "checked" => (step != Step::Close).then(|| without(entry, &["enabled"])),
            "config" => config,
            "identity" => format!("{} {}", file.label(), file.identity.digest),
        };
        let answer = file.run(self, function, "beacon", request, StateRun::default())?;
        match answer.get("objection") {
            Some(objection) => Err(Error::Arguments(objection.to_string())),
            None => Ok(answer.get("value").unwrap_or_default()),
        }
    }
}

/// Salt's list of an entry's options, but for those `keys`.
fn without(entry: &BeaconEntry, keys: &[&str]) -> Vec<Dict> {
    let is_kept = |(key, _): &(Value, Value)| !keys.contains(&&*key.to_str());
    let parts = entry.parts.iter();
    let parts = parts.map(|part| Dict::from_iter(part.iter().filter(is_kept)));
    parts.filter(|part| !part.is_empty()).collect()
}
