//! The functions about one run of a job.

use jiff::fmt::strtime;
use saltern_schedule::{TIME_FORMAT, parse_exact};
use saltern_value::{Dict, Value, dict};

use super::{Schedule, item, reply};
use crate::agenda::{entries, no_daemon};
use crate::bus::Ask;
use crate::error::{Error, Result};

impl Schedule<'_> {
    fn ask(&self, ask: fn(String) -> Ask) -> Result<Value> {
        let answer = self.agenda.caller.ask_daemon(&ask(self.name.clone()))?;
        answer.ok_or_else(|| no_daemon(&self.function))
    }
}

pub(super) fn run_job(it: &Schedule) -> Result<Dict> {
    let name = &it.name;
    let Some(job) = it.job()? else {
        return Ok(it.no_such_job());
    };
    if !item::is_enabled(&job) && !it.args.flag("force", false) {
        return Ok(reply(true, format!("Job {name} is disabled.")));
    }
    (it.agenda.caller).clear_as_operator(&it.function, &format!("started {name}"))?;
    it.ask(Ask::Run)?;
    Ok(reply(true, format!("Scheduling Job {name} on minion.")))
}

/// With `new_time`, it postpones the run.
pub(super) fn skip_job(it: &Schedule) -> Result<Dict> {
    let (name, format) = (&it.name, it.args.text("time_fmt", TIME_FORMAT));
    let (verb, would, done) = match it.args.get("new_time") {
        Some(_) => ("postpone", "postponed", "Postponed"),
        None => ("skip", "skipped", "Added Skip"),
    };
    let job = match it.own_job(verb)? {
        Ok(job) => job,
        Err(comment) => return Ok(reply(false, comment)),
    };
    for (argument, key) in [
        ("current_time", "skip_explicit"),
        ("new_time", "run_explicit"),
    ] {
        let Some(time) = it.args.get(argument).map(|time| time.to_str()) else {
            continue;
        };
        if parse_exact(&time, Some(&format)).is_err() {
            return Ok(reply(false, "Date string could not be parsed."));
        }
        let mut times = job.get(key).and_then(|it| it.items()).unwrap_or_default();
        times.push(dict! { "time" => time, "time_fmt" => format.clone() }.into());
        job.insert(key, times);
    }
    if it.is_test {
        return Ok(reply(
            true,
            format!("Job: {name} would be {would} in schedule."),
        ));
    }
    it.put(job)?;
    Ok(reply(true, format!("{done} Job {name} in schedule.")))
}

pub(super) fn show_next_fire_time(it: &Schedule) -> Result<Dict> {
    let time = job_status(it)?.get("_next_fire_time");
    Ok(dict! { "result" => true, "next_fire_time" => time })
}

pub(super) fn job_status(it: &Schedule) -> Result<Dict> {
    let Some(job) = it.job()? else {
        return Ok(Dict::new());
    };
    let format = it.args.text("time_fmt", TIME_FORMAT);
    for (key, value) in entries(Some(it.ask(Ask::Status)?)).iter() {
        match parse_exact(&value.to_str(), None) {
            Ok(time) => job.insert(key, strtime::format(&*format, time).map_err(Error::failed)?),
            Err(_) => job.insert(key, value),
        };
    }
    Ok(job)
}
