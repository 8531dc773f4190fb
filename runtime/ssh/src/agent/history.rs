//! `journal.*`: what `saltern journal` and `saltern undo` do, for a machine on which nobody can type them.

use saltern_formats::to_value;
use saltern_machine::journal::{Entry, Status, Verdict};
use saltern_minion::{Error, Minion, Request};
use saltern_value::{Dict, Value, dict};

/// The `retcode` where something is not as it was before the job: Salt's for a failed state.
const INCOMPLETE: i32 = 2;

type Outcome = Result<(Value, i32), Error>;

/// The function's value and `retcode`, if `request` is for one of these.
pub(super) fn call(minion: &Minion, request: &Request) -> Option<Outcome> {
    let arguments = |names| bind(request, names);
    Some(match request.function.strip_prefix("journal.")? {
        "list" => arguments(&[]).and_then(|_| list(minion)),
        "show" => arguments(&["jid"]).and_then(|it| show(minion, &it)),
        "undo" => arguments(&["jid", "test", "react"]).and_then(|it| undo(minion, request, &it)),
        "purge" => arguments(&["jid", "entries"]).and_then(|it| purge(minion, &it)),
        _ => return None,
    })
}

/// The arguments by name. Each but `jid` is a flag.
fn bind(request: &Request, names: &[&str]) -> Result<Dict, Error> {
    let all: Dict = names.iter().copied().zip(&request.args).collect();
    all.update(&request.kwargs);
    let fits = |(name, value): (Value, Value)| {
        names.contains(&&*name.to_str()) && (name == "jid" || value.as_bool().is_some())
    };
    if all.len() == request.args.len() + request.kwargs.len() && all.iter().all(fits) {
        return Ok(all);
    }
    let usage = names.iter().map(|&name| match name {
        "jid" => " JID".to_owned(),
        flag => format!(" {flag}=True"),
    });
    let usage = String::from_iter(usage);
    Err(Error::Arguments(format!(
        "Its usage is: {}{usage}",
        request.function
    )))
}

fn flag(arguments: &Dict, name: &str) -> bool {
    arguments.get(name).is_some_and(|it| it.is_true())
}

/// The job that `arguments` name. `last` is the last that changed something.
fn jid(minion: &Minion, arguments: &Dict) -> Result<String, Error> {
    let missing = || Error::Arguments("Give a job's id, or `last`. journal.list has them".into());
    match arguments.get("jid").ok_or_else(missing)?.to_string() {
        last if last == "last" => (minion.last_change(None)?)
            .ok_or_else(|| Error::NotFound("The journal has no job that changed something".into())),
        jid => Ok(jid),
    }
}

fn data(typed: &impl serde::Serialize) -> Result<Value, Error> {
    to_value(typed).map_err(|error| Error::Failed(error.to_string()))
}

fn list(minion: &Minion) -> Outcome {
    let jobs = Dict::new();
    for jid in minion.jobs(None)? {
        let job = match minion.journal(None, &jid) {
            // It has just been pruned.
            Err(Error::NotFound(_)) => continue,
            job => job?,
        };
        let count = |wanted: fn(&&Entry) -> bool| job.entries.iter().filter(wanted).count();
        let summary = dict! {
            "function" => &job.header.function,
            "changes" => count(|it| it.is_change()),
            "denials" => count(|it| matches!(it.status, Status::Denied | Status::Waived)),
            "finished" => job.finished.is_some(),
        };
        jobs.insert(jid, summary);
    }
    Ok((jobs.into(), 0))
}

fn show(minion: &Minion, arguments: &Dict) -> Outcome {
    Ok((data(&minion.journal(None, &jid(minion, arguments)?)?)?, 0))
}

fn undo(minion: &Minion, request: &Request, arguments: &Dict) -> Outcome {
    let (jid, dry_run) = (jid(minion, arguments)?, flag(arguments, "test"));
    let undoing = match flag(arguments, "react") {
        true => minion.undo_and_react(None, &jid, dry_run, request.master.clone()),
        false => minion.undo(None, &jid, dry_run),
    }?;
    let is_back = |it| {
        matches!(
            it,
            Verdict::Restored | Verdict::Unchanged | Verdict::Reacted
        )
    };
    let complete = undoing.changes.iter().all(|change| is_back(change.verdict));
    let report = dict! {
        "undone" => jid,
        "jid" => undoing.jid,
        "dry_run" => dry_run,
        "complete" => complete,
        "changes" => data(&undoing.changes)?,
    };
    Ok((report.into(), if complete { 0 } else { INCOMPLETE }))
}

fn purge(minion: &Minion, arguments: &Dict) -> Outcome {
    let only = arguments
        .contains("jid")
        .then(|| jid(minion, arguments))
        .transpose()?;
    let purged = minion.purge(None, only.as_deref(), flag(arguments, "entries"))?;
    Ok((data(&purged)?, 0))
}
