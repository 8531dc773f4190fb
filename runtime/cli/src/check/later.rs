//! The state runs that a schedule, `startup_states` or another state would start. The top file need not
//! name their files.

use std::collections::HashSet;

use anyhow::Result;
use saltern_minion::{Duty, Invocation, Uses};
use saltern_value::{Dict, Value};

use super::compile::{self, Run};
use super::subject::Subject;
use super::{Finding, Kind, calls};

/// The arguments of a run that decide what its files compile to.
const OPTIONS: [&str; 3] = ["pillar", "pillarenv", "saltenv"];

/// How many runs are followed. A file may apply itself with another pillar each time.
const MAX_RUNS: usize = 100;

/// Adds the states of those runs to `states`, and what keeps any from compiling to `findings`.
pub fn add_states(
    subject: &Subject,
    duties: &[Duty],
    states: &mut Vec<Value>,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let of_duty = |duty: &Duty| match &duty.uses {
        Uses::Function(call) => run_of(call),
        _ => None,
    };
    let of_state = |state: &Value| Vec::from_iter(calls::of(state).iter().filter_map(run_of));
    let mut waiting = Vec::from_iter(duties.iter().filter_map(of_duty));
    waiting.extend(states.iter().flat_map(of_state));
    let mut seen: HashSet<_> = states.iter().map(compile::tag).collect();
    let mut done = Vec::new();
    while let Some(run) = waiting.pop() {
        if done.contains(&run) {
            continue;
        }
        if done.len() == MAX_RUNS {
            findings.push(Finding {
                kind: Kind::Compile,
                place: run.place(),
                state: None,
                problem: format!(
                    "It was not checked: the check follows only {MAX_RUNS} of the runs that states \
                     and the schedule start."
                ),
                remedy: "Name those SLS files in a check of their own, and see that none applies itself without end.",
            });
            break;
        }
        for state in compile::states(subject, &run, findings)? {
            if seen.insert(compile::tag(&state)) {
                waiting.extend(of_state(&state));
                states.push(state);
            }
        }
        done.push(run);
    }
    Ok(())
}

fn run_of(call: &Invocation) -> Option<Run> {
    let mods = calls::first_argument(call, "mods").filter(Value::is_true);
    let mods = mods.filter(|_| matches!(&*call.function, "state.apply" | "state.sls"))?;
    let names = Vec::from_iter(mods.one_or_many().iter().map(Value::to_string)).join(",");
    let options = OPTIONS
        .iter()
        .filter_map(|key| Some((*key, call.kwargs.get(*key)?)));
    Some(Run {
        sls: names.split(',').map(|name| name.trim().into()).collect(),
        options: options.collect::<Dict>(),
    })
}
