//! A job's keys, as Salt saves and lists them.

use saltern_schedule::{Entry, is_time};
use saltern_value::{Dict, Value, dict};

use super::{Schedule, reply};
use crate::error::Result;

const UNITS: [&str; 4] = ["seconds", "minutes", "hours", "days"];

/// The keys that are taken from the arguments as they are.
#[rustfmt::skip]
const KEYS: [&str; 29] = [
    "after", "args", "cron", "days", "dry_run", "enabled", "function", "hours", "jid_include", "kwargs",
    "maxrunning", "metadata", "minutes", "name", "once", "once_fmt", "range", "return_config", "return_job",
    "return_kwargs", "returner", "run_after_skip_range", "run_on_start", "seconds", "skip_during_range",
    "skip_function", "splay", "until", "when",
];

/// The other spellings that a job runs by, each with its usual one.
const ALIASES: [(&str, &str); 4] = [
    ("func", "function"),
    ("fun", "function"),
    ("job_args", "args"),
    ("job_kwargs", "kwargs"),
];

/// A job without what Salt notes in it for itself.
pub(super) fn shown(name: &str, job: &Value) -> Dict {
    let shown = dict! { "name" => name, "enabled" => true };
    for (key, value) in job.as_dict().into_iter().flat_map(Dict::iter) {
        let is_listed = KEYS.contains(&&*key.to_str());
        match value.as_str() {
            _ if !is_listed || value.is_none() => None,
            Some(word @ ("true" | "false")) => shown.insert(key, word == "true"),
            _ => shown.insert(key, value),
        };
    }
    for (alias, key) in ALIASES {
        let is_given = shown.get(key).is_some_and(|value| value.is_true());
        if let Some(value) = job.get(alias).filter(|value| value.is_true() && !is_given) {
            shown.insert(key, value);
        }
    }
    shown
}

pub(super) fn is_enabled(job: &Dict) -> bool {
    job.get("enabled").is_none_or(|flag| flag.is_true())
}

/// With the keys that Salt gives every job.
pub(super) fn completed(job: &Dict) -> Dict {
    let whole = dict! { "maxrunning" => 1, "jid_include" => true };
    whole.update(job);
    whole
}

/// The job that the arguments describe, or the reply that says what is wrong with them.
pub(super) fn build(it: &Schedule, usual_function: Option<Value>) -> Result<Dict, Dict> {
    let refuse = |comment: &str| Err(reply(false, comment));
    let job = completed(&shown(&it.name, &it.args.0.clone().into()));
    if let Some(function) = usual_function.filter(|_| !job.contains("function")) {
        job.insert("function", function);
    }
    let (has_when, has_cron) = (job.contains("when"), job.contains("cron"));
    if UNITS.iter().any(|unit| job.contains(*unit)) && (has_when || has_cron) {
        return refuse(
            r#"Unable to use "seconds", "minutes", "hours", or "days" with "when" or "cron" options."#,
        );
    }
    if has_when && has_cron {
        return refuse(r#"Unable to use "when" and "cron" options together.  Ignoring."#);
    }
    for (key, kind) in [("args", "list"), ("kwargs", "dict")] {
        match it.args.get(&format!("job_{key}")) {
            Some(value) if value.type_name() == kind => drop(job.insert(key, value)),
            Some(_) => {
                return refuse(&format!(
                    "job_{key} is not a {kind}. please correct and try again."
                ));
            }
            None => {}
        }
    }
    if let Some(time) = it
        .args
        .items("when")
        .iter()
        .find(|time| !is_time(&time.to_str()))
    {
        it.agenda.caller.note_lack();
        return refuse(&format!(r#"Schedule item {time} for "when" in invalid."#));
    }
    match Entry::parse(&job.clone().into()) {
        Ok(_) => Ok(job),
        Err(fault) => {
            it.agenda.caller.note_lack();
            refuse(&format!("Job {} would not run: {fault}", it.name))
        }
    }
}

pub(super) fn build_schedule_item(it: &Schedule) -> Result<Dict> {
    Ok(build(it, None).unwrap_or_else(|refusal| refusal))
}
