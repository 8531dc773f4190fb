//! Reading journals back.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};

use saltern_policy::{Nature, Use};
use saltern_store::{Folder, OwnFile};
use serde::Serialize;

use super::atomic::{self, Span};
use super::format::FORMAT;
use super::reactions::Trigger;
use super::stored::stored;
use super::{Action, Event, Header, Left, Outcome, Step};
use crate::{Error, Result};

/// All that the journal holds of one job. What it serializes shows no file's bytes and no known secret.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Job {
    /// Which job it is.
    #[serde(flatten)]
    pub header: Header,
    /// Its arguments as the words of a command line, with secrets masked.
    pub arguments: Vec<String>,
    /// Why its tenant or its third parties got nothing after its last entry, if so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub barred: Option<String>,
    /// When it ended, in Unix milliseconds. `None` if it was killed, or is still running.
    pub finished: Option<u64>,
    /// Its changes and denials, in order.
    pub entries: Vec<Entry>,
    /// Everything that it asked for, reads included, if it ran to its end.
    #[serde(skip)]
    pub used: Vec<Use>,
    #[serde(skip)]
    pub(super) data: OwnFile,
    /// What its atomic runs hold, for as long as one of them is `unsettled`.
    #[serde(skip)]
    pub(super) held: OwnFile,
    #[serde(skip)]
    pub(super) unsettled: Vec<Span>,
    #[serde(skip)]
    pub(super) triggers: Vec<Trigger>,
}

/// One change or denial.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// Who did what.
    #[serde(flatten)]
    pub action: Action,
    /// What came of it.
    pub status: Status,
    /// What was there before and after, or why it failed.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The rule that denied it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip)]
    pub(super) steps: Vec<Step>,
    #[serde(skip)]
    pub(super) left: Vec<Left>,
    /// Those of its first line. A denial has neither.
    #[serde(skip)]
    pub(super) number: Option<u64>,
    #[serde(skip)]
    pub(super) lineage: Vec<u64>,
}

impl Entry {
    /// Whether it changed the machine, or may have.
    pub fn is_change(&self) -> bool {
        let is_harmless = matches!(
            self.action.capability.nature(),
            Nature::Look | Nature::Message
        );
        match self.status {
            Status::Denied | Status::Waived => false,
            // A change to a file that fails leaves it as it was.
            status if !self.steps.is_empty() => status != Status::Failed,
            _ if self.called().is_some() => true,
            // A program that fails may have done anything.
            _ => !is_harmless && !self.action.condition,
        }
    }

    /// Whether a function has acted on Saltern itself, as by installing a library or changing the daemon's
    /// schedule. That counts as no change to the machine, and it lasts.
    pub fn is_errand(&self) -> bool {
        self.action.capability == saltern_policy::Capability::Call
            && !matches!(self.status, Status::Denied | Status::Waived)
            && self.called().is_none()
    }
}

/// What came of an [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// The change was made.
    Done,
    /// It was tried, and went wrong.
    Failed,
    /// The job ended while making it.
    Interrupted,
    /// The policy refused it.
    Denied,
    /// The policy would have refused it, but is not enforced.
    Waived,
}

/// The IDs of the jobs that have a journal in `folder`, oldest first.
pub fn jobs(folder: &Folder) -> Result<Vec<String>> {
    let found = stored(folder)
        .map_err(|error| Error::io("read the journal in", folder.path().display(), error))?;
    let found = found.into_iter().filter(|job| job.lines.is_some());
    let mut jids: Vec<_> = found.map(|job| job.jid).collect();
    jids.sort_by_cached_key(|jid| rank(folder, jid));
    Ok(jids)
}

/// Reads one job's journal. A line that a crash cut short is passed over: its change was never begun.
pub fn read(folder: &Folder, jid: &str) -> Result<Job> {
    read_with(folder, jid, &[])
}

/// The same, with `more` lines than are on disk.
pub(super) fn read_with(folder: &Folder, jid: &str, more: &[u8]) -> Result<Job> {
    let fail = |error| Error::io("read the journal of job", jid.escape_debug(), error);
    if !super::is_jid(jid) {
        return Err(fail(io::Error::other(format!("{jid:?} is not a job ID"))));
    }
    let file = super::file(folder, jid, "jsonl").open().map_err(fail)?;
    let mut lines = BufReader::new(file).chain(more).split(b'\n');
    let first = lines.next().transpose().map_err(fail)?.unwrap_or_default();
    let first: serde_json::Value = serde_json::from_slice(&first).unwrap_or_default();
    if let Some(format) = first["format"]
        .as_u64()
        .filter(|&format| !(1..=u64::from(FORMAT)).contains(&format))
    {
        return Err(fail(io::Error::other(format!(
            "it has format {format}, and this Saltern reads formats 1 to {FORMAT}"
        ))));
    }
    // A job that was killed as it opened its journal has done nothing.
    let blank = || Header {
        format: FORMAT,
        jid: jid.to_owned(),
        action: None,
        function: String::new(),
        tenant: None,
        started: 0,
        order: 0,
        by: None,
        policy: None,
    };
    let header = serde_json::from_value(first).unwrap_or_else(|_| blank());

    let data = super::file(folder, jid, "data");
    let mut job = Job {
        header,
        arguments: Vec::new(),
        barred: None,
        finished: None,
        entries: Vec::new(),
        used: Vec::new(),
        data,
        held: atomic::file(folder, jid),
        unsettled: Vec::new(),
        triggers: Vec::new(),
    };
    let mut open: HashMap<u64, usize> = HashMap::new();
    let mut committed = Vec::new();
    for line in lines {
        let entry = |action, status, rule, steps| Entry {
            action,
            status,
            outcome: Outcome::default(),
            rule,
            steps,
            left: Vec::new(),
            number: None,
            lineage: Vec::new(),
        };
        match serde_json::from_slice(&line.map_err(fail)?) {
            Ok(Event::Begin {
                number,
                action,
                lineage,
                steps,
            }) => {
                open.insert(number, job.entries.len());
                job.entries.push(Entry {
                    number: Some(number),
                    lineage,
                    ..entry(action, Status::Interrupted, None, steps)
                });
            }
            Ok(Event::Also(also)) => {
                let model = open.get(&also.like).map(|&index| &job.entries[index]);
                if let Some(entry) = model.and_then(|model| also.entry(model)) {
                    open.insert(also.number, job.entries.len());
                    job.entries.push(entry);
                }
            }
            Ok(Event::End {
                number,
                outcome,
                steps,
                left,
            }) => {
                if let Some(entry) = open.get(&number).map(|&index| &mut job.entries[index]) {
                    entry.status = if outcome.error.is_some() {
                        Status::Failed
                    } else {
                        Status::Done
                    };
                    (entry.outcome, entry.left) = (outcome, left);
                    if let Some(steps) = steps {
                        entry.steps = steps;
                    }
                }
            }
            Ok(Event::Denied {
                action,
                rule,
                waived,
            }) => {
                let status = if waived {
                    Status::Waived
                } else {
                    Status::Denied
                };
                job.entries
                    .push(entry(action, status, Some(rule), Vec::new()));
            }
            Ok(Event::Finished { time, used }) => (job.finished, job.used) = (Some(time), used),
            Ok(Event::Arguments(arguments)) => job.arguments = arguments,
            Ok(Event::Barred(why)) => job.barred = Some(why),
            Ok(Event::Committed { replacement }) => committed.push(replacement),
            Ok(Event::Trigger(trigger)) => job.triggers.push(trigger),
            Ok(Event::Atomic(span)) => job.unsettled.push(span),
            Ok(Event::Settled { atomic }) => job.unsettled.retain(|span| span.id != atomic),
            Err(_) => {}
        }
    }
    // Undo would take the old files, which are back, for the new ones wherever they are alike.
    for entry in job.entries.iter_mut().filter(|it| !it.steps.is_empty()) {
        if (entry.action.replacement).is_some_and(|it| !committed.contains(&it)) {
            entry.status = Status::Failed;
            let cause = || "taken back, since the replacement did not finish".to_owned();
            entry.outcome.error.get_or_insert_with(cause);
        }
    }
    Ok(job)
}

/// A job's first line.
pub(super) fn header(folder: &Folder, jid: &str) -> Option<Header> {
    let file = super::file(folder, jid, "jsonl").open().ok()?;
    let line = BufReader::new(file).split(b'\n').next()?.ok()?;
    serde_json::from_slice(&line).ok()
}

/// What sorts jobs oldest first. Those of format 1 have no order, and come before all others.
pub(super) fn rank(folder: &Folder, jid: &str) -> Option<(u64, u64)> {
    header(folder, jid).map(|header| (header.order, header.started))
}
