//! States that check, and change nothing.

use saltern_sdk::{Outcome, Result, bail, state};

use super::{counters, processes};

/// Fails unless a load average is within bounds.
#[state(name = "status.loadavg", needs(read("/proc/loadavg")))]
fn loadavg(
    /// `1-min`, `5-min` or `15-min`.
    name: String,
    /// The most that it may be.
    maximum: Option<f64>,
    /// The least.
    minimum: Option<f64>,
) -> Result<Outcome> {
    let Some(load) = counters::loadavg()?[&name].as_f64() else {
        bail!("Requested load average {name} not available ");
    };
    // As in Salt, 0 is no bound.
    let [minimum, maximum] = [minimum, maximum].map(|bound| bound.filter(|&it| it != 0.0));
    let mut outcome = match (minimum, maximum) {
        (Some(low), Some(high)) if low >= high => bail!("Min must be less than max"),
        (Some(low), _) if load < low => {
            Outcome::failed(format!("Load avg is below minimum of {low} at {load:?}"))
        }
        (_, Some(high)) if load > high => {
            Outcome::failed(format!("Load avg above maximum of {high} at {load:?}"))
        }
        _ => Outcome::succeeded("Load avg in acceptable range"),
    };
    outcome.extra.insert("data".into(), load.into());
    Ok(outcome)
}

/// Fails unless a process is running.
#[state(name = "status.process", needs(processes::PID))]
fn process(
    /// A regular expression for its line in `ps`.
    name: String,
) -> Result<Outcome> {
    let ids = processes::pid(name.clone())?;
    if ids.is_empty() {
        bail!("Process signature \"{name}\" not found ");
    }
    let mut outcome = Outcome::succeeded(format!("Process signature \"{name}\" was found "));
    outcome.extra.insert("data".into(), ids.into());
    Ok(outcome)
}
