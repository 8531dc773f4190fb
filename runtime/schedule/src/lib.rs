//! The entries of a minion's `schedule`, and when each runs. It does no I/O, and reads no clock.
//!
//! [`jobs`] picks the jobs out of a schedule, [`Entry`] is one of them as it is understood, and a
//! [`Timer`] says when that is due.

mod cron;
mod entry;
mod moment;
mod timer;
mod window;

use saltern_value::{Dict, Value};

pub use entry::Entry;
pub use moment::{TIME_FORMAT, is_time, parse_exact};
pub use timer::{Run, Timer};

/// The names in a schedule that are no jobs, but hold for all of them.
pub const SETTINGS: [&str; 4] = ["enabled", "skip_during_range", "skip_function", "splay"];

/// How the names of the jobs begin that Salt saves for itself. The daemon does their work by its options.
const SALTS_OWN: [&str; 3] = ["__master_", "__mine_interval", "__update_grains"];

/// The jobs of a schedule by name, each with the [`SETTINGS`] that it does not overrule. `whens` gives the
/// time that a name in `when` stands for.
pub fn jobs(schedule: &Dict, whens: impl Fn(&str) -> Option<Value>) -> Vec<(String, Value)> {
    let settle = |written: Value| {
        let Some(job) = written.as_dict() else {
            return written;
        };
        let job: Dict = job.iter().filter(|(_, value)| !value.is_none()).collect();
        for (key, value) in SETTINGS
            .iter()
            .filter_map(|key| Some((*key, schedule.get(*key)?)))
        {
            if !job.contains(key) || key == "enabled" && !value.is_true() {
                job.insert(key, value);
            }
        }
        if let Some(when) = job.get("when") {
            let times = when.one_or_many().into_iter();
            let times = times.map(|time| whens(&time.to_str()).unwrap_or(time));
            job.insert("when", Value::from_iter(times));
        }
        job.into()
    };
    let is_job = |name: &str| {
        !SETTINGS.contains(&name) && !SALTS_OWN.iter().any(|own| name.starts_with(own))
    };
    let all = schedule.iter().map(|(name, job)| (name.to_string(), job));
    all.filter(|(name, _)| is_job(name))
        .map(|(name, job)| (name, settle(job)))
        .collect()
}

/// A key's value, unless that is `None`.
fn given(map: &Value, key: &str) -> Option<Value> {
    map.get(key).filter(|value| !value.is_none())
}

/// A key's truth. As in Salt's listing, the text `false` is false.
fn flag(map: &Value, key: &str, usual: bool) -> bool {
    given(map, key).map_or(usual, |value| value.is_true() && value != "false")
}
