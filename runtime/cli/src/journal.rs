//! `saltern journal`: what jobs changed, and what they were denied.

mod search;
mod text;

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use saltern_machine::journal::{Entry, Header, Job, Reaction, Status};
use saltern_minion::{Error, Minion};
use saltern_policy::Capability;
use serde::{Deserialize, Serialize};

use self::search::Search;
use crate::common::Common;
use crate::query::{self, Answer, Audience, Door, Query};
use crate::report::Report;

/// What `saltern journal` is given.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    door: Door,
    #[command(flatten)]
    lookup: Lookup,
}

/// What to show.
#[derive(clap::Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lookup {
    /// The job to show, or `last` [default: list the jobs]
    jid: Option<String>,
    #[command(flatten)]
    out: Report,
    #[command(flatten)]
    search: Search,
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
    pub tenant: Option<String>,
}

impl Scope {
    /// Those that `audience` has named, or may see.
    pub fn of(audience: Audience<'_>) -> Self {
        let tenant = audience.tenant().map(str::to_owned);
        Self { tenant }
    }

    fn owners(&self, minion: &Minion) -> Vec<Option<String>> {
        match &self.tenant {
            Some(name) => vec![Some(name.clone())],
            None => (minion
                .recorded_tenants()
                .into_iter()
                .map(Some)
                .chain([None]))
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
        for owner in self.owners(minion).iter().map(Option::as_deref) {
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

/// One row of the list.
#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    header: Header,
    arguments: Vec<String>,
    finished: Option<u64>,
    changes: usize,
    denials: usize,
    /// Those that a search for entries has found.
    #[serde(skip_serializing_if = "Option::is_none")]
    entries: Option<Vec<Entry>>,
}

impl Summary {
    /// That of `job`, if `search` finds it. The counts are of the whole job.
    fn of(mut job: Job, search: &Search) -> Option<Self> {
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
        let changes = count([Status::Done, Status::Interrupted]);
        let denials = count([Status::Denied, Status::Waived]);
        search.narrow(&mut job).then(|| Self {
            header: job.header,
            arguments: job.arguments,
            finished: job.finished,
            changes,
            denials,
            entries: search.is_for_entries().then_some(job.entries),
        })
    }
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    let (lookup, tenant) = (&args.lookup, args.scope.tenant.as_deref());
    let Some(Command::Purge { jid, entries }) = &args.command else {
        return query::run(lookup, tenant, &args.door, common);
    };
    ensure!(
        lookup.jid.is_none(),
        "name the job after the command: saltern journal purge JID"
    );
    ensure!(
        !lookup.search.is_given(),
        "purge takes no search: name a job or a tenant"
    );
    ensure!(
        args.door.route(tenant, common)?.is_none(),
        "only the host's owner can purge a journal, and not through `saltern serve`"
    );
    let minion = common.minion()?;
    let job = jid.as_ref().map(|jid| args.scope.find(&minion, jid));
    let job = job.transpose()?.map(|job| job.header);
    let tenant = job.as_ref().map_or(tenant, |job| job.tenant.as_deref());
    let only = job.as_ref().map(|job| job.jid.as_str());
    let purged = minion.purge(tenant, only, *entries)?;
    (lookup.out).show(&purged, || text::freed(&purged, *entries))?;
    Ok(ExitCode::SUCCESS)
}

impl Query for Lookup {
    const FUNCTION: &str = "journal";

    fn answer(&self, minion: &Minion, audience: Audience<'_>) -> Result<Answer> {
        let scope = Scope::of(audience);
        let text = match &self.jid {
            Some(jid) => self.one(scope.find(minion, jid)?),
            None => self.all(minion, &scope),
        };
        text.map(|text| Answer { text, code: 0 })
    }
}

impl Lookup {
    fn one(&self, job: Job) -> Result<String> {
        let reactions = job.knows_reactions().then(|| job.reactions());
        let mut found = job.clone();
        self.search.narrow(&mut found);
        let whole = Whole {
            job: &found,
            reactions,
        };
        self.out.render(&whole, || text::details(&whole))
    }

    fn all(&self, minion: &Minion, scope: &Scope) -> Result<String> {
        let mut jobs = Vec::new();
        for owner in scope.owners(minion).iter().map(Option::as_deref) {
            for jid in minion.jobs(owner)? {
                let job = read(minion, owner, &jid)?;
                jobs.extend(job.and_then(|job| Summary::of(job, &self.search)));
            }
        }
        jobs.sort_by_key(|job| rank(&job.header));
        self.out
            .render(&jobs, || match self.search.is_for_entries() {
                true => text::found(&jobs),
                false => text::list(&jobs),
            })
    }
}
