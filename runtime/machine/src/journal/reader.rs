//! Reading journals back, and pruning them.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use saltern_policy::{Retention, Use};
use serde::Serialize;

use super::format::FORMAT;
use super::{Action, Event, Header, Outcome, Step};
use crate::{Error, Result};

/// All that the journal holds of one job. What it serializes shows no file's bytes and no known secret.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Job {
    /// Which job it is.
    #[serde(flatten)]
    pub header: Header,
    /// When it ended, in Unix milliseconds. `None` if it was killed, or is still running.
    pub finished: Option<u64>,
    /// Its changes and denials, in order.
    pub entries: Vec<Entry>,
    /// Everything that it asked for, reads included, if it ran to its end.
    #[serde(skip)]
    pub used: Vec<Use>,
    #[serde(skip)]
    pub(super) data: PathBuf,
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
pub fn jobs(folder: &Path) -> Result<Vec<String>> {
    let found = match stored(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        found => {
            found.map_err(|error| Error::io("read the journal in", folder.display(), error))?
        }
    };
    Ok(found
        .into_iter()
        .filter(|job| job.has_lines)
        .map(|job| job.jid)
        .collect())
}

/// Reads one job's journal. A line that a crash cut short is passed over: its change was never begun.
pub fn read(folder: &Path, jid: &str) -> Result<Job> {
    let fail = |error| Error::io("read the journal of job", jid.escape_debug(), error);
    let file = super::path(folder, jid, "jsonl")
        .and_then(File::open)
        .map_err(fail)?;
    let mut lines = BufReader::new(file).split(b'\n');
    let first = lines.next().transpose().map_err(fail)?.unwrap_or_default();
    let first: serde_json::Value = serde_json::from_slice(&first).unwrap_or_default();
    if let Some(format) = first["format"]
        .as_u64()
        .filter(|&format| format != u64::from(FORMAT))
    {
        return Err(fail(io::Error::other(format!(
            "it has format {format}, and this Saltern reads format {FORMAT}"
        ))));
    }
    // A job that was killed as it opened its journal has done nothing.
    let blank = || Header {
        format: FORMAT,
        jid: jid.to_owned(),
        function: String::new(),
        tenant: None,
        started: 0,
    };
    let header = serde_json::from_value(first).unwrap_or_else(|_| blank());

    let data = super::path(folder, jid, "data").map_err(fail)?;
    let mut job = Job {
        header,
        finished: None,
        entries: Vec::new(),
        used: Vec::new(),
        data,
    };
    let mut open = HashMap::new();
    for line in lines {
        let entry = |action, status, rule, steps| Entry {
            action,
            status,
            outcome: Outcome::default(),
            rule,
            steps,
        };
        match serde_json::from_slice(&line.map_err(fail)?) {
            Ok(Event::Begin {
                number,
                action,
                steps,
            }) => {
                open.insert(number, job.entries.len());
                job.entries
                    .push(entry(action, Status::Interrupted, None, steps));
            }
            Ok(Event::End { number, outcome }) => {
                if let Some(entry) = open.remove(&number).map(|index| &mut job.entries[index]) {
                    entry.status = if outcome.error.is_some() {
                        Status::Failed
                    } else {
                        Status::Done
                    };
                    entry.outcome = outcome;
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
            Err(_) => {}
        }
    }
    Ok(job)
}

/// Removes the jobs that are too old, and then the oldest while all take too much room, but never `current`.
pub(super) fn prune(folder: &Path, retention: Retention, current: &str) -> io::Result<()> {
    let all = stored(folder)?;
    let mut total: u64 = all.iter().map(|job| job.size).sum();
    for job in all.iter().filter(|job| job.jid != current) {
        let expired = job
            .modified
            .elapsed()
            .is_ok_and(|age| age > retention.max_age);
        if (expired || total > retention.max_size) && !is_running(folder, &job.jid) {
            for extension in ["jsonl", "data"] {
                // Another job may be pruning too.
                let _ = super::path(folder, &job.jid, extension).and_then(fs::remove_file);
            }
            total -= job.size;
        }
    }
    Ok(())
}

fn is_running(folder: &Path, jid: &str) -> bool {
    let lines = super::path(folder, jid, "jsonl").and_then(File::open);
    lines.is_ok_and(|lines| matches!(lines.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// One job's files.
struct Stored {
    jid: String,
    size: u64,
    modified: SystemTime,
    has_lines: bool,
}

/// The jobs in `folder`, oldest first.
fn stored(folder: &Path) -> io::Result<Vec<Stored>> {
    let mut jobs = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some((jid, extension @ ("jsonl" | "data"))) = name.rsplit_once('.')
            && let Ok(found) = entry.metadata()
        {
            let new = Stored {
                jid: jid.to_owned(),
                size: 0,
                modified: SystemTime::UNIX_EPOCH,
                has_lines: false,
            };
            let job = jobs.entry(jid.to_owned()).or_insert(new);
            job.size += found.len();
            job.modified = job.modified.max(found.modified()?);
            job.has_lines |= extension == "jsonl";
        }
    }
    let mut jobs: Vec<_> = jobs.into_values().collect();
    jobs.sort_by_key(|job| job.modified);
    Ok(jobs)
}
