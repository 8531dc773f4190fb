//! Which jobs, and which of their entries, `saltern journal` shows.

use std::path::{Path, PathBuf};

use jiff::tz::Offset;
use jiff::{Span, SpanRelativeTo, Timestamp};
use saltern_machine::journal::{Entry, Job};
use serde::{Deserialize, Serialize};

/// What an entry must be about. All that is given must hold.
#[derive(clap::Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Searching")]
pub struct Search {
    /// Show what was done or denied to this path, or below it
    #[arg(long, value_name = "PATH", value_parser = spellings)]
    path: Option<Spellings>,
    /// Only from this time on: 2027-01-31 or 2027-01-31T14:00 in UTC, the same with an offset, or an age such as 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<u64>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<u64>,
    /// Only the jobs that this user, uid, scheduled job or beacon asked for, or that came this way, such as master or drift
    #[arg(long, value_name = "WHO")]
    by: Option<String>,
    /// Show the denials
    #[arg(long)]
    denied: bool,
}

/// A path as it was given, and where its links lead. The journal has mostly the latter.
#[derive(Clone, Serialize, Deserialize)]
struct Spellings(Vec<PathBuf>);

impl Search {
    /// Whether anything is given.
    pub fn is_given(&self) -> bool {
        self.is_for_entries() || self.since.or(self.until).is_some() || self.by.is_some()
    }

    /// Whether it asks for entries, and not for jobs.
    pub fn is_for_entries(&self) -> bool {
        self.path.is_some() || self.denied
    }

    /// Leaves only the entries that it finds, and says whether the job is among those to show.
    pub fn narrow(&self, job: &mut Job) -> bool {
        let by = job.header.by.as_ref();
        let is_by = (self.by.iter()).all(|who| by.is_some_and(|it| it.is(who)));
        job.entries.retain(|entry| is_by && self.finds(entry));
        !job.entries.is_empty() || is_by && !self.is_for_entries() && self.spans(job.header.started)
    }

    fn finds(&self, entry: &Entry) -> bool {
        let concerns = |Spellings(paths): &Spellings| paths.iter().any(|it| entry.concerns(it));
        self.spans(entry.action.time)
            && (!self.denied || entry.rule.is_some())
            && self.path.as_ref().is_none_or(concerns)
    }

    fn spans(&self, time: u64) -> bool {
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until)
    }
}

/// The path need not exist any more.
fn spellings(text: &str) -> std::io::Result<Spellings> {
    let given = std::path::absolute(text)?;
    let resolve = |above: &Path| {
        let real = above.canonicalize().ok()?;
        Some(real.join(given.strip_prefix(above).ok()?))
    };
    // A link itself may be meant, or what it leads to.
    let real = [0, 1].map(|skipped| given.ancestors().skip(skipped).find_map(resolve));
    Ok(Spellings(
        real.into_iter().flatten().chain([given.clone()]).collect(),
    ))
}

/// In Unix milliseconds.
fn time(text: &str) -> Result<u64, &'static str> {
    let in_utc = || Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    let ago = || {
        let age = text.parse::<Span>().ok()?.abs();
        let age = age.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Timestamp::now().checked_sub(age).ok()
    };
    let time = text.parse::<Timestamp>().ok().or_else(in_utc).or_else(ago);
    time.map(|time| time.as_millisecond().max(0) as u64)
        .ok_or("write a time such as 2027-01-31, 2027-01-31T14:00 or 2027-01-31T14:00+01:00, or an age such as 30m, 2h or 7d")
}
