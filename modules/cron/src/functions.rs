//! The execution functions.

use saltern_lines::{Line, Word};
use saltern_sdk::process::Output;
use saltern_sdk::{Args, Result, Value, file, function, json};

use crate::job::{Job, Schedule, Times};
use crate::tab::{self, Edit, READ, Tab, WRITE};

/// A job, apart from when it runs.
#[derive(Args)]
struct JobArgs {
    /// The command.
    cmd: Line,
    /// Keep it in the crontab, but disabled.
    commented: bool,
    /// A comment above it.
    comment: Option<String>,
    /// What the job is known by, if not its command.
    identifier: Option<Line>,
}

impl JobArgs {
    fn set(self, user: &str, schedule: Schedule) -> Result<String> {
        let job = Job::wanted(
            schedule,
            &self.cmd,
            self.identifier.as_deref(),
            self.comment,
            self.commented,
        )?;
        edit(user, |tab| Ok(tab.set_job(&job)))
    }
}

/// Edits a crontab, and gives Salt's word for what happened, or `crontab`'s complaint.
fn edit(user: &str, change: impl FnOnce(&mut Tab) -> Result<Edit>) -> Result<String> {
    tab::take_turn(user)?;
    let mut tab = Tab::read(user)?;
    let edit = change(&mut tab)?;
    let word = match edit {
        Edit::Present => "present",
        Edit::New => "new",
        Edit::Updated => "updated",
        Edit::Absent => "absent",
        Edit::Removed => "removed",
    };
    let complaint = if edit.changes() {
        tab.install(user)?
    } else {
        None
    };
    Ok(complaint.unwrap_or_else(|| word.into()))
}

/// A user's crontab, as text.
#[function(needs(READ))]
fn raw_cron(
    /// Whose crontab.
    user: String,
) -> Result<String> {
    Ok(tab::list(&user)?
        .lines
        .iter()
        .flat_map(|line| [line, "\n"])
        .collect())
}

/// A user's crontab: the lines above the marker (`pre`), and `crons`, `special` and `env` below it.
#[function(alias = "ls", needs(READ))]
fn list_tab(
    /// Whose crontab.
    user: String,
) -> Result<Value> {
    let tab = Tab::read(&user)?;
    let jobs = |special| {
        Vec::from_iter(
            tab.jobs()
                .filter(|job| job.schedule.is_special() == special)
                .map(Job::to_value),
        )
    };
    let env = Vec::from_iter(
        tab.variables()
            .map(|(name, value)| json!({"name": name, "value": value})),
    );
    Ok(json!({"pre": tab.own.lines, "crons": jobs(false), "special": jobs(true), "env": env}))
}

/// One job, or `False`.
#[function(needs(READ))]
fn get_entry(
    /// Whose crontab.
    user: String,
    /// The job's identifier.
    identifier: Option<String>,
    /// Its command, if no identifier is given.
    cmd: Option<String>,
) -> Result<Value> {
    let is_it = |job: &&Job| match identifier {
        Some(_) => job.identifier == identifier,
        None => Some(&job.command) == cmd.as_ref(),
    };
    Ok(Tab::read(&user)?
        .jobs()
        .find(is_it)
        .map_or(false.into(), Job::to_value))
}

/// Adds or updates a timed job. Gives `new`, `updated` or `present`.
#[function(needs(WRITE))]
fn set_job(
    /// Whose crontab.
    user: String,
    #[arg(flatten)] times: Times,
    #[arg(flatten)] job: JobArgs,
) -> Result<String> {
    job.set(&user, times.into())
}

/// Adds or updates a job that runs at a special time. Gives `new`, `updated` or `present`.
#[function(needs(WRITE))]
fn set_special(
    /// Whose crontab.
    user: String,
    /// The time, such as `@reboot`.
    special: Word,
    #[arg(flatten)] job: JobArgs,
) -> Result<String> {
    job.set(&user, Schedule::special(&special)?)
}

#[derive(Args)]
struct RemovalArgs {
    /// Whose crontab.
    user: String,
    /// The command.
    cmd: Line,
    /// Only if it has this minute.
    minute: Option<Word>,
    /// Only if it has this hour.
    hour: Option<Word>,
    /// Only if it has this day of the month.
    daymonth: Option<Word>,
    /// Only if it has this month.
    month: Option<Word>,
    /// Only if it has this day of the week.
    dayweek: Option<Word>,
    /// What the job is known by, if not its command.
    identifier: Option<Line>,
}

/// Removes a timed job. Gives `removed` or `absent`.
#[function(alias = "rm", needs(WRITE))]
fn rm_job(args: RemovalArgs) -> Result<String> {
    let times = [
        args.minute,
        args.hour,
        args.daymonth,
        args.month,
        args.dayweek,
    ];
    remove(&args.user, &args.cmd, args.identifier.as_deref(), &times)
}

/// Removes a job that runs at a special time. Gives `removed` or `absent`.
#[function(needs(WRITE))]
fn rm_special(
    /// Whose crontab.
    user: String,
    /// The command.
    cmd: Line,
    /// Only if it has this time.
    special: Option<Word>,
    /// What the job is known by, if not its command.
    identifier: Option<Line>,
) -> Result<String> {
    remove(&user, &cmd, identifier.as_deref(), &[special])
}

fn remove(
    user: &str,
    command: &str,
    identifier: Option<&str>,
    times: &[Option<Word>],
) -> Result<String> {
    edit(user, |tab| {
        Ok(tab.remove_job(|job| job.answers_to(command, identifier) && job.schedule.fits(times)))
    })
}

/// Sets a variable for the jobs. Gives `new`, `updated` or `present`.
#[function(needs(WRITE))]
fn set_env(
    /// Whose crontab.
    user: String,
    /// The variable.
    name: Word,
    /// Its value.
    value: Option<Line>,
) -> Result<String> {
    edit(&user, |tab| tab.set_variable(&name, value.as_ref()))
}

/// Removes a variable. Gives `removed` or `absent`.
#[function(needs(WRITE))]
fn rm_env(
    /// Whose crontab.
    user: String,
    /// The variable.
    name: Word,
) -> Result<String> {
    edit(&user, |tab| Ok(tab.remove_variable(&name)))
}

#[derive(Args)]
struct FileArgs {
    /// Whose crontab.
    user: String,
    /// The file on this machine.
    path: String,
}

impl FileArgs {
    fn install(&self) -> Result<Output> {
        tab::take_turn(&self.user)?;
        tab::installer(&self.user, file::open(&self.path)?.to_bytes()?).output()
    }
}

/// Makes a file's contents a user's whole crontab, and says whether that worked.
#[function(needs(WRITE, read("{path}")))]
fn write_cron_file(args: FileArgs) -> Result<bool> {
    Ok(args.install()?.success())
}

/// As `cron.write_cron_file`, but gives `crontab`'s exit code and output.
#[function(needs(WRITE, read("{path}")))]
fn write_cron_file_verbose(args: FileArgs) -> Result<Value> {
    Ok(args.install()?.to_value())
}
