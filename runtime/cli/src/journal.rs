//! `saltern journal`: what jobs changed, and what they were denied.

use std::process::ExitCode;

use anyhow::{Result, bail};
use saltern_machine::journal::{Entry, Header, Job, Purged, Reaction, Status};
use saltern_minion::{Error, Minion};
use saltern_policy::Capability;
use serde::Serialize;

use crate::common::Common;
use crate::report::{Report, cell, table, word};

/// What `saltern journal` is given.
#[derive(clap::Args)]
pub struct Args {
    /// The job to show, or `last` [default: list the jobs]
    jid: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    report: Report,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Remove the old files that are kept for undo, and free their room
    Purge {
        /// Only this job's [default: every job's]
        #[arg(id = "job", value_name = "JID")]
        jid: Option<String>,
        /// Remove the record of what the jobs did, too
        #[arg(long)]
        entries: bool,
    },
}

/// Which journals to look in.
#[derive(clap::Args)]
pub struct Scope {
    /// Look only at this tenant's jobs [default: the minion's and every tenant's]
    #[arg(long, value_name = "NAME", global = true)]
    tenant: Option<String>,
}

impl Scope {
    fn owners<'a>(&'a self, minion: &'a Minion) -> Vec<Option<&'a str>> {
        match &self.tenant {
            Some(name) => vec![Some(name)],
            None => minion
                .policy()
                .tenants()
                .map(|(name, _)| Some(name))
                .chain([None])
                .collect(),
        }
    }

    /// The job with this ID, or for `last`, the last that changed something and is the minion's own,
    /// or the named tenant's.
    pub fn find_change(&self, minion: &Minion, jid: &str) -> Result<Job> {
        if jid != "last" {
            return self.find(minion, jid);
        }
        let owner = self.tenant.as_deref();
        let job = minion.last_change(owner)?;
        let job = job.map(|jid| read(minion, owner, &jid)).transpose()?;
        match (job.flatten(), owner) {
            (Some(job), _) => Ok(job),
            (None, Some(name)) => bail!("the journal has no job of {name} that changed something"),
            (None, None) => bail!(
                "the journal has no job of the minion's own that changed something. \
                 For a tenant's, pass --tenant"
            ),
        }
    }

    /// The job with this ID, or for `last`, the newest.
    pub fn find(&self, minion: &Minion, jid: &str) -> Result<Job> {
        let mut found = Vec::new();
        for owner in self.owners(minion) {
            let jid = match jid {
                "last" => minion.latest_jobs(owner)?.next(),
                jid => Some(jid.to_owned()),
            };
            found.extend(
                jid.map(|jid| read(minion, owner, &jid))
                    .transpose()?
                    .flatten(),
            );
        }
        if found.len() > 1 && jid != "last" {
            bail!("several journals have a job {jid}: choose one with --tenant");
        }
        match found.into_iter().max_by_key(|job| rank(&job.header)) {
            Some(job) => Ok(job),
            None => bail!(
                "the journal has no job {jid}. A job that changes nothing and is denied nothing leaves \
                 no record, and old ones are pruned. `saltern journal` lists the others"
            ),
        }
    }
}

/// What sorts jobs oldest first.
fn rank(header: &Header) -> (u64, u64) {
    (header.order, header.started)
}

/// A job, unless there is none by that ID or it has just been pruned.
fn read(minion: &Minion, owner: Option<&str>, jid: &str) -> Result<Option<Job>> {
    match minion.journal(owner, jid) {
        Ok(mut job) => {
            // A job that was killed as it opened its journal has no header to say so.
            job.header.tenant = owner.map(str::to_owned);
            Ok(Some(job))
        }
        Err(Error::NotFound(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// One job, with the states that `undo --react` would run. Format 1 does not tell.
#[derive(Serialize)]
struct Whole<'a> {
    #[serde(flatten)]
    job: &'a Job,
    reactions: Option<Vec<&'a Reaction>>,
}

impl Whole<'_> {
    fn on_reactions(&self) -> String {
        let row = |it: &&Reaction| [it.state.clone(), it.function.clone()];
        match self.reactions.as_deref() {
            None => "\nThis journal's format holds no reactions.".to_owned(),
            Some([]) => String::new(),
            Some(all) => format!("\n{}", table(["REACTED", "FUNCTION"], all.iter().map(row))),
        }
    }
}

/// One row of the list.
#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    header: Header,
    finished: Option<u64>,
    changes: usize,
    denials: usize,
}

impl From<Job> for Summary {
    fn from(job: Job) -> Self {
        let count = |wanted: [Status; 2]| {
            job.entries
                .iter()
                .filter(|entry| wanted.contains(&entry.status) && !entry.action.condition)
                // A fetch that was made is no change. One that was denied is a denial.
                .filter(|entry| {
                    entry.action.capability != Capability::Source || entry.rule.is_some()
                })
                .count()
        };
        Self {
            changes: count([Status::Done, Status::Interrupted]),
            denials: count([Status::Denied, Status::Waived]),
            finished: job.finished,
            header: job.header,
        }
    }
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    let minion = common.minion()?;
    if let Some(Command::Purge { jid, entries }) = &args.command {
        if args.jid.is_some() {
            bail!("name the job after the command: saltern journal purge JID");
        }
        let job = jid.as_ref().map(|jid| args.scope.find(&minion, jid));
        let job = job.transpose()?.map(|job| job.header);
        let tenant = job.as_ref().map_or(&args.scope.tenant, |job| &job.tenant);
        let only = job.as_ref().map(|job| job.jid.as_str());
        let purged = minion.purge(tenant.as_deref(), only, *entries)?;
        args.report.show(&purged, || freed(&purged, *entries))?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(jid) = &args.jid {
        let job = args.scope.find(&minion, jid)?;
        let reactions = job.knows_reactions().then(|| job.reactions());
        let whole = Whole {
            job: &job,
            reactions,
        };
        args.report
            .show(&whole, || details(&job) + &whole.on_reactions())?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut jobs = Vec::new();
    for owner in args.scope.owners(&minion) {
        for jid in minion.jobs(owner)? {
            jobs.extend(read(&minion, owner, &jid)?.map(Summary::from));
        }
    }
    jobs.sort_by_key(|job| rank(&job.header));
    args.report.show(&jobs, || list(&jobs))?;
    Ok(ExitCode::SUCCESS)
}

fn freed(purged: &Purged, entries: bool) -> String {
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

fn list(jobs: &[Summary]) -> String {
    let row = |job: &Summary| {
        [
            job.header.jid.clone(),
            time(job.header.started),
            cell(&job.header.tenant),
            job.header.function.clone(),
            job.changes.to_string(),
            job.denials.to_string(),
            job.finished.map_or("no", |_| "yes").into(),
        ]
    };
    table(
        [
            "JID", "STARTED", "TENANT", "FUNCTION", "CHANGES", "DENIALS", "FINISHED",
        ],
        jobs.iter().map(row),
    )
}

fn details(job: &Job) -> String {
    let row = |entry: &Entry| {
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
                None => action.object.clone(),
            },
            entry
                .rule
                .clone()
                .or(outcome.error.clone())
                .or(change)
                .unwrap_or_default(),
        ]
    };
    let Header {
        jid,
        function,
        tenant,
        started,
        ..
    } = &job.header;
    format!(
        "Job {jid}: {}{}, started {}{}\n\n{}",
        function.escape_debug(),
        tenant
            .as_ref()
            .map(|name| format!(" for tenant {name}"))
            .unwrap_or_default(),
        time(*started),
        job.finished
            .map_or(". It was killed, or is still running", |_| ""),
        table(
            ["STATUS", "STATE", "MODULE", "ACTION", "OBJECT", "DETAIL"],
            job.entries.iter().map(row)
        )
    )
}

fn time(milliseconds: u64) -> String {
    let time = jiff::Timestamp::from_millisecond(milliseconds as i64).unwrap_or_default();
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
