//! Beacons.

use saltern_sdk::{Map, Needs, Outcome, Result, Status, Value, ValueExt};
use saltern_sdk::{context, json, modules, needs, state};

use crate::reported;

const BEACONS: Needs = needs![call("beacons.*"), option("beacons"), pillar("beacons")];

/// Keeps a beacon running.
#[state(name = "beacon.present", needs(BEACONS))]
pub fn present(
    /// The beacon's name. It is also its kind, unless `beacon_module` gives that.
    name: String,
    /// Keep it in `minion.d/beacons.conf` too, so that it outlasts the daemon.
    save: bool,
    /// The beacon's own options, and those of every beacon, such as `interval`.
    #[arg(rest)]
    mut options: Map,
) -> Result<Outcome> {
    options.retain(|key, _| !key.starts_with("__"));
    let data = Value::from_iter(options.iter().map(|(key, value)| json!({key: value})));
    let change = |function| call(function, &[json!(name), data.clone()], save);
    let outcome = match find(&name)? {
        None => reported(
            &change("add")?,
            format!("Adding {name} to beacons"),
            &name,
            "added".into(),
        ),
        Some(current) if current == options => {
            Outcome::succeeded(format!("Job {name} in correct state"))
        }
        Some(current) => {
            let both = json!({"old": current, "new": options});
            reported(
                &change("modify")?,
                format!("Modifying {name} in beacons"),
                &name,
                both,
            )
        }
    };
    saved(outcome, &name, save)
}

/// Keeps a beacon from being there.
#[state(name = "beacon.absent", needs(BEACONS))]
pub fn absent(
    /// The beacon's name.
    name: String,
    /// Remove it from `minion.d/beacons.conf` too.
    save: bool,
) -> Result<Outcome> {
    let outcome = match find(&name)? {
        None => Outcome::succeeded(format!("{name} not configured in beacons")),
        Some(_) => {
            let answer = call("delete", &[json!(name)], save)?;
            reported(
                &answer,
                format!("Removed {name} from beacons"),
                &name,
                "removed".into(),
            )
        }
    };
    saved(outcome, &name, save)
}

/// Lets a beacon run.
#[state(name = "beacon.enabled", needs(BEACONS))]
pub fn enabled(
    /// The beacon's name.
    name: String,
) -> Result<Outcome> {
    let done = format!("Enabled {name} from beacons");
    Ok(match find(&name)? {
        None => Outcome::succeeded(format!("{name} not a configured beacon")),
        Some(current) if is_enabled(&current) => Outcome::succeeded(done),
        Some(_) => reported(
            &call("enable_beacon", &[json!(name)], false)?,
            done,
            &name,
            "enabled".into(),
        ),
    })
}

/// Keeps a beacon from running.
#[state(name = "beacon.disabled", needs(BEACONS))]
pub fn disabled(
    /// The beacon's name.
    name: String,
) -> Result<Outcome> {
    let done = format!("Disabled beacon {name}.");
    Ok(match find(&name)? {
        None => Outcome::succeeded(format!("Job {name} is not configured.")),
        Some(current) if !is_enabled(&current) => Outcome::succeeded(done),
        Some(_) => reported(
            &call("disable_beacon", &[json!(name)], false)?,
            done,
            &name,
            "disabled".into(),
        ),
    })
}

fn is_enabled(options: &Map) -> bool {
    options.get("enabled").is_none_or(ValueExt::is_true)
}

/// A beacon's options, as one map.
fn find(name: &str) -> Result<Option<Map>> {
    let all = modules::call("beacons.list", json!({"return_yaml": false}))?;
    Ok(all.get(name).map(|data| {
        let parts = data
            .as_array()
            .map_or(std::slice::from_ref(data), Vec::as_slice);
        parts
            .iter()
            .filter_map(Value::as_object)
            .flat_map(Map::clone)
            .collect()
    }))
}

fn call(function: &str, arguments: &[Value], persist: bool) -> Result<Value> {
    let named = json!({"test": context::is_test(), "persist": persist});
    modules::call_with(&format!("beacons.{function}"), arguments, named)
}

fn saved(mut outcome: Outcome, name: &str, save: bool) -> Result<Outcome> {
    if save && outcome.status != Status::Failed {
        outcome.comment += &match context::is_test() {
            true => format!("\nBeacon {name} would be saved"),
            false => call("save", &[], true).map(|_| format!("\nBeacon {name} saved"))?,
        };
    }
    Ok(outcome)
}
