//! The functions that change the schedule.

use std::time::Duration;

use saltern_schedule::SETTINGS;
use saltern_value::{Dict, Value, dict, list};

use super::{Schedule, item, reply};
use crate::agenda::entries;
use crate::error::Result;
use crate::master::values;

/// How long other minions have to take a job.
const PEERS: Duration = Duration::from_secs(5);

fn changed(result: bool, comment: impl Into<Value>, changes: Dict) -> Dict {
    let reply = reply(result, comment);
    reply.insert("changes", changes);
    reply
}

fn refused(comment: impl Into<Value>) -> Result<Dict> {
    Ok(changed(false, comment, Dict::new()))
}

fn predicted(comment: impl Into<Value>) -> Result<Dict> {
    Ok(changed(true, comment, Dict::new()))
}

impl Schedule<'_> {
    /// The job in question as the minion holds it, or the comment on why it cannot be changed.
    pub(super) fn own_job(&self, verb: &str) -> Result<Result<Dict, String>> {
        let name = &self.name;
        Ok(match self.agenda.own()?.get(&**name) {
            Some(job) => Ok(entries(Some(job))),
            None if self.job()?.is_none() => Err(format!("Job {name} does not exist.")),
            None => Err(format!(
                "Failed to {verb} job {name} in schedule. It is the pillar's: change it there."
            )),
        })
    }

    pub(super) fn put(&self, job: impl Into<Value>) -> Result<()> {
        self.agenda
            .change(&self.function, dict! { &self.name => job.into() })
    }
}

pub(super) fn add(it: &Schedule) -> Result<Dict> {
    let name = &it.name;
    if SETTINGS.contains(&&**name) {
        return refused(format!(
            "{name} is a setting of the schedule. Give the job another name."
        ));
    }
    if it.job()?.is_some() {
        return refused(format!("Job {name} already exists in schedule."));
    }
    let job = match item::build(it, None) {
        Ok(job) => job,
        Err(refusal) => return Ok(refusal),
    };
    if it.is_test {
        return predicted(format!("Job: {name} would be added to schedule."));
    }
    it.put(job)?;
    Ok(changed(
        true,
        format!("Added job: {name} to schedule."),
        dict! { name => "added" },
    ))
}

pub(super) fn modify(it: &Schedule) -> Result<Dict> {
    let name = &it.name;
    let Some(old) = it.job()? else {
        return refused(format!("Job {name} does not exist in schedule."));
    };
    let new = match item::build(it, old.get("function")) {
        Ok(job) => job,
        Err(refusal) => return Ok(refusal),
    };
    if new == item::completed(&old) {
        return predicted(format!("Job {name} in correct state"));
    }
    if let Err(comment) = it.own_job("modify")? {
        return refused(comment);
    }
    let changes = dict! { name => dict! { "old" => old, "new" => new.clone() } };
    if it.is_test {
        return Ok(changed(
            true,
            format!("Job: {name} would be modified in schedule."),
            changes,
        ));
    }
    it.put(new)?;
    Ok(changed(
        true,
        format!("Modified job: {name} in schedule."),
        changes,
    ))
}

pub(super) fn delete(it: &Schedule) -> Result<Dict> {
    let name = &it.name;
    if let Err(comment) = it.own_job("delete")? {
        return refused(comment);
    }
    if it.is_test {
        return predicted(format!("Job: {name} would be deleted from schedule."));
    }
    it.put(Value::None)?;
    Ok(changed(
        true,
        format!("Deleted Job {name} from schedule."),
        dict! { name => "removed" },
    ))
}

pub(super) fn purge(it: &Schedule) -> Result<Dict> {
    let is_job = |name: &Value| *name != "enabled" && !name.to_str().starts_with("__");
    let names = Vec::from_iter(it.agenda.own()?.keys().filter(is_job));
    if it.is_test {
        let would = |name| format!("Job: {name} would be deleted from schedule.");
        return predicted(Value::from_iter(names.iter().map(would)));
    }
    let each = |value: Value| Dict::from_iter(names.iter().map(|name| (name, value.clone())));
    if !names.is_empty() {
        it.agenda.change(&it.function, each(Value::None))?;
    }
    let comments = names
        .iter()
        .map(|name| format!("Deleted job: {name} from schedule."));
    Ok(changed(
        true,
        Value::from_iter(comments),
        each("removed".into()),
    ))
}

fn words(on: bool) -> [&'static str; 3] {
    match on {
        true => ["enable", "enabled", "Enabled"],
        false => ["disable", "disabled", "Disabled"],
    }
}

pub(super) fn switch_job(it: &Schedule, on: bool) -> Result<Dict> {
    let (name, [verb, word, title]) = (&it.name, words(on));
    let job = match it.own_job(verb)? {
        Ok(job) => job,
        Err(comment) => return refused(comment),
    };
    if it.is_test {
        return predicted(format!("Job: {name} would be {word} in schedule."));
    }
    job.insert("enabled", on);
    it.put(job)?;
    Ok(changed(
        true,
        format!("{title} Job {name} in schedule."),
        dict! { name => word },
    ))
}

pub(super) fn switch(it: &Schedule, on: bool) -> Result<Dict> {
    let [_, word, title] = words(on);
    if it.is_test {
        return predicted(format!("Schedule would be {word}."));
    }
    it.agenda.change(&it.function, dict! { "enabled" => on })?;
    Ok(changed(
        true,
        format!("{title} schedule on minion."),
        dict! { "schedule" => word },
    ))
}

pub(super) fn save(it: &Schedule) -> Result<Dict> {
    if it.is_test {
        return Ok(reply(true, "Schedule would be saved."));
    }
    it.agenda.save(&it.function)?;
    Ok(reply(true, "Schedule (non-pillar items) saved."))
}

pub(super) fn reload(it: &Schedule) -> Result<Dict> {
    let (caller, comments) = (it.agenda.caller, list![]);
    caller.check_operator(&it.function)?;
    crate::native::saltutil::reload(caller)?;
    if caller.pillar().contains("schedule") {
        comments.push("Reloaded schedule from pillar on minion.");
    }
    let saved = entries(it.agenda.read()?.get("schedule"));
    if !saved.is_empty() {
        it.agenda.change(&it.function, saved)?;
        comments.push("Reloaded schedule on minion from _schedule.conf.");
    }
    Ok(reply(true, comments))
}

pub(super) fn copy(it: &Schedule, moves: bool) -> Result<Dict> {
    let name = &it.name;
    let Some(job) = it.job()? else {
        return Ok(it.no_such_job());
    };
    if moves && let Err(comment) = it.own_job("move")? {
        return Ok(reply(false, comment));
    }
    if it.is_test {
        let word = if moves { "moved" } else { "copied" };
        return Ok(reply(
            true,
            format!("Job: {name} would be {word} from schedule."),
        ));
    }
    let mut request = crate::Request::new("schedule.add");
    for (key, value) in job.iter() {
        match &*key.to_str() {
            "args" => request.kwargs.insert("job_args", value.one_or_many()),
            "kwargs" => request.kwargs.insert("job_kwargs", value),
            key => request.kwargs.insert(key, value),
        };
    }
    request.kwargs.remove("name");
    request.args.push(name.into());
    let (target, arguments) = (
        it.args.value("target"),
        request.wire_arguments().one_or_many(),
    );
    let answers =
        (it.agenda.caller).publish((&target, "glob"), &request.function, arguments, &[], PEERS)?;
    let answers = values(&answers);
    let has_failed = |(_, answer): &(Value, Value)| answer.get("result") != Some(true.into());
    let failed = Vec::from_iter(answers.iter().filter(has_failed).map(|(id, _)| id));
    let (reply, minions) = match (answers.is_empty(), failed.is_empty(), moves) {
        (true, ..) => {
            return Ok(reply(
                false,
                "no servers answered the published schedule.add command",
            ));
        }
        (_, false, _) => (reply(false, "the following minions return False"), failed),
        (_, _, true) => {
            it.put(Value::None)?;
            (
                reply(true, format!("Moved Job {name} from schedule.")),
                answers.keys().collect(),
            )
        }
        _ => (
            reply(
                true,
                format!("Copied Job {name} from schedule to minion(s)."),
            ),
            answers.keys().collect(),
        ),
    };
    reply.insert("minions", minions);
    Ok(reply)
}
