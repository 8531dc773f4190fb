//! What `saltern journal` prints for people.

use saltern_machine::journal::{Entry, Header, Job, Purged, Reaction};

use super::{Summary, Whole};
use crate::report::{cell, table, word};

pub fn freed(purged: &Purged, entries: bool) -> String {
    let Purged { jobs, bytes, .. } = purged;
    let what = if entries {
        "entries and old files"
    } else {
        "old files"
    };
    let running = (purged.running.iter()).map(|jid| {
        format!("\nJob {jid} is running or has yet to be rolled back, and was left alone.")
    });
    let running: String = running.collect();
    format!("Removed the {what} of {jobs} jobs: {bytes} bytes.{running}")
}

/// A row for each job.
pub fn list(jobs: &[Summary]) -> String {
    let row = |job: &Summary| {
        [
            job.header.jid.clone(),
            time(job.header.started),
            cell(&job.header.tenant),
            job.header.function.clone(),
            job.changes.to_string(),
            job.denials.to_string(),
            job.finished.map_or("no", |_| "yes").into(),
            by(&job.header),
        ]
    };
    table(
        [
            "JID", "STARTED", "TENANT", "FUNCTION", "CHANGES", "DENIALS", "FINISHED", "BY",
        ],
        jobs.iter().map(row),
    )
}

/// A row for each entry that a search has found.
pub fn found(jobs: &[Summary]) -> String {
    let row = |job: &Summary, entry: &Entry| {
        let [status, _, _, action, object, detail] = cells(entry);
        let Header { jid, tenant, .. } = &job.header;
        let (time, by) = (time(entry.action.time), by(&job.header));
        [
            time,
            jid.clone(),
            cell(tenant),
            by,
            status,
            action,
            object,
            detail,
        ]
    };
    table(
        [
            "TIME", "JID", "TENANT", "BY", "STATUS", "ACTION", "OBJECT", "DETAIL",
        ],
        (jobs.iter()).flat_map(|job| job.entries.iter().flatten().map(|entry| row(job, entry))),
    )
}

/// All of one job.
pub fn details(Whole { job, reactions }: &Whole<'_>) -> String {
    let heading = ["STATUS", "STATE", "MODULE", "ACTION", "OBJECT", "DETAIL"];
    let entries = table(heading, job.entries.iter().map(cells));
    let barred = (job.barred.as_ref()).map_or(String::new(), |why| format!("\n{why}\n"));
    let row = |it: &&Reaction| [it.state.clone(), it.function.clone()];
    let reactions = match reactions.as_deref() {
        None => "\nThis journal's format holds no reactions.".to_owned(),
        Some([]) => String::new(),
        Some(all) => format!("\n{}", table(["REACTED", "FUNCTION"], all.iter().map(row))),
    };
    format!("{}\n{entries}{barred}{reactions}", opening(job))
}

fn opening(job: &Job) -> String {
    let Header {
        jid,
        function,
        tenant,
        started,
        by,
        policy,
        ..
    } = &job.header;
    let first = format!(
        "Job {jid}: {function}{}, started {}{}",
        (tenant.as_ref()).map_or(String::new(), |name| format!(" for tenant {name}")),
        time(*started),
        job.finished
            .map_or(". It was killed, or is still running", |_| ""),
    );
    let arguments = Some(job.arguments.join(" ")).filter(|it| !it.is_empty());
    let lines = [
        Some(first),
        by.as_ref().map(|by| format!("Asked by: {by}")),
        (job.header.action.as_ref()).map(|action| format!("Action: {action}")),
        arguments.map(|words| format!("Arguments: {words}")),
        policy.as_ref().map(|digest| format!("Policy: {digest}")),
    ];
    let lines = lines.into_iter().flatten();
    lines.map(|line| line.replace('\n', "\\n") + "\n").collect()
}

/// Its status, state, module, action, object and detail.
fn cells(entry: &Entry) -> [String; 6] {
    let (action, outcome) = (&entry.action, &entry.outcome);
    let change = match (&outcome.before, &outcome.after) {
        (Some(before), Some(after)) => Some(format!("{before} -> {after}")),
        (before, after) => after.clone().or(before.clone()),
    };
    [
        match action.condition {
            true => "condition".into(),
            false => word(entry.status),
        },
        cell(&action.state),
        match (&action.module, &action.library) {
            (Some(module), Some(library)) if module != library => {
                format!("{module}, for library {library}")
            }
            (_, Some(library)) => format!("library {library}"),
            (module, None) => cell(module),
        },
        action.capability.to_string(),
        match action.verb {
            Some(verb) => format!("{} ({verb})", action.object),
            None => action.subject(),
        },
        (entry.rule.clone().or(outcome.error.clone()).or(change)).unwrap_or_default(),
    ]
}

fn by(header: &Header) -> String {
    cell(&header.by.as_ref().map(ToString::to_string))
}

fn time(milliseconds: u64) -> String {
    let time = jiff::Timestamp::from_millisecond(milliseconds as i64).unwrap_or_default();
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
