//! Scheduled jobs.

use saltern_sdk::{
    Map, Needs, Outcome, Result, Value, ValueExt, context, json, modules, needs, state,
};

use crate::reported;

const SCHEDULE: Needs = needs![call("schedule.*"), option("schedule"), pillar("schedule")];

/// Keeps a job in the schedule.
#[state(name = "schedule.present", needs(SCHEDULE))]
pub fn present(
    /// The job's name.
    name: String,
    /// As for `schedule.add`: `function`, `job_args`, `job_kwargs`, when it runs, `persist` and `offline`.
    #[arg(rest)]
    options: Map,
) -> Result<Outcome> {
    if find(&name, &options)?.is_none() {
        let answer = call("add", &name, options)?;
        let done = format!("Adding new job {name} to schedule");
        return Ok(reported(&answer, done, &name, "added".into()));
    }
    let answer = call("modify", &name, options)?;
    Ok(match answer["changes"][&name].clone() {
        Value::Null if answer["result"].is_true() => {
            Outcome::succeeded(answer["comment"].to_text())
        }
        change => reported(
            &answer,
            format!("Modifying job {name} in schedule"),
            &name,
            change,
        ),
    })
}

/// Keeps a job out of the schedule.
#[state(name = "schedule.absent", needs(SCHEDULE))]
pub fn absent(
    /// The job's name.
    name: String,
    /// `persist` and `offline`, as for `schedule.delete`.
    #[arg(rest)]
    options: Map,
) -> Result<Outcome> {
    if find(&name, &options)?.is_none() {
        return Ok(not_there(&name));
    }
    let done = format!("Removed job {name} from schedule");
    Ok(reported(
        &call("delete", &name, options)?,
        done,
        &name,
        "removed".into(),
    ))
}

/// Lets a scheduled job run.
#[state(name = "schedule.enabled", needs(SCHEDULE))]
pub fn enabled(
    /// The job's name.
    name: String,
    /// `persist` and `offline`, as for `schedule.enable_job`.
    #[arg(rest)]
    options: Map,
) -> Result<Outcome> {
    switch(&name, options, true)
}

/// Keeps a scheduled job from running.
#[state(name = "schedule.disabled", needs(SCHEDULE))]
pub fn disabled(
    /// The job's name.
    name: String,
    /// `persist` and `offline`, as for `schedule.disable_job`.
    #[arg(rest)]
    options: Map,
) -> Result<Outcome> {
    switch(&name, options, false)
}

fn switch(name: &str, options: Map, on: bool) -> Result<Outcome> {
    let (function, word, title) = match on {
        true => ("enable_job", "enabled", "Enabled"),
        false => ("disable_job", "disabled", "Disabled"),
    };
    let done = format!("{title} job {name} from schedule");
    Ok(match find(name, &options)? {
        None => not_there(name),
        Some(job) if job["enabled"].is_true() == on => Outcome::succeeded(done),
        Some(_) => reported(&call(function, name, options)?, done, name, word.into()),
    })
}

fn not_there(name: &str) -> Outcome {
    Outcome::succeeded(format!("Job {name} not present in schedule"))
}

fn find(name: &str, options: &Map) -> Result<Option<Value>> {
    let named = json!({"show_all": true, "return_yaml": false, "offline": options.get("offline")});
    Ok(modules::call("schedule.list", named)?.get(name).cloned())
}

fn call(function: &str, name: &str, mut options: Map) -> Result<Value> {
    options.insert("test".into(), context::is_test().into());
    modules::call_with(&format!("schedule.{function}"), &[name.into()], options)
}
