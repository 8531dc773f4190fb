//! The states.

use saltern_lines::{Line, Word};
use saltern_sdk::sources::{self, Candidate, Template, Variables};
use saltern_sdk::{Arg, Args, Content, Outcome, Result, Value, bail, content, context, state};

use crate::job::{Job, Schedule, Times};
use crate::tab::{self, Edit, Tab, WRITE};

/// What a job is known by. `False` stands for its command.
enum Identifier {
    Command,
    Given(Option<Line>),
}

impl Arg for Identifier {
    const TYPE: &'static str = "string";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bool(false) => Ok(Self::Command),
            other => Arg::from_value(other).map(Self::Given),
        }
    }
}

impl Identifier {
    fn of<'a>(&'a self, command: &'a str) -> Option<&'a str> {
        match self {
            Self::Command => Some(command),
            Self::Given(name) => name.as_deref(),
        }
    }
}

/// Edits a user's crontab, and reports on `what`, which is `Cron` or `Cron env`.
fn converge(
    user: &str,
    what: &str,
    name: &str,
    change: impl FnOnce(&mut Tab) -> Result<Edit>,
) -> Result<Outcome> {
    tab::take_turn(user)?;
    let mut tab = Tab::read(user)?;
    let edit = change(&mut tab)?;
    let (would, did) = match edit {
        Edit::Present => ("already present", "already present".to_owned()),
        Edit::Absent => ("is absent", "already absent".to_owned()),
        Edit::New => ("is set to be added", format!("added to {user}'s crontab")),
        Edit::Updated => ("is set to be updated", "updated".to_owned()),
        Edit::Removed => (
            "is set to be removed",
            format!("removed from {user}'s crontab"),
        ),
    };
    let mut outcome = match (context::is_test(), edit.changes()) {
        (true, true) => Outcome::pending(would),
        (true, false) => Outcome::succeeded(would),
        (false, false) => Outcome::succeeded(did),
        (false, true) => match tab.install(user)? {
            None => Outcome::succeeded(did).change(user, name),
            Some(complaint) => Outcome::failed(format!(
                "for user {user} failed to commit with error \n{complaint}"
            )),
        },
    };
    outcome.comment.insert_str(0, &format!("{what} {name} "));
    outcome.extra.insert("name".into(), name.into());
    Ok(outcome)
}

#[derive(Args)]
struct PresentArgs {
    /// The command.
    name: Line,
    /// Whose crontab.
    #[arg(default = "root")]
    user: String,
    #[arg(flatten)]
    times: Times,
    /// A comment above the job. It may have several lines.
    comment: Option<String>,
    /// Keep the job in the crontab, but disabled.
    commented: bool,
    /// What the job is known by, so that its command can change. The default is the command.
    #[arg(default = false)]
    identifier: Identifier,
    /// A time such as `@reboot`, in place of the five fields.
    special: Option<Word>,
}

/// Keeps a job in a crontab. A time field may be `random`, or a range such as `'0:15'`, from
/// which a number is picked once.
#[state(needs(WRITE))]
fn present(args: PresentArgs) -> Result<Outcome> {
    let schedule = match &args.special {
        Some(special) => Schedule::special(special)?,
        None => args.times.into(),
    };
    let job = Job::wanted(
        schedule,
        &args.name,
        args.identifier.of(&args.name),
        args.comment,
        args.commented,
    )?;
    converge(&args.user, "Cron", &args.name, |tab| Ok(tab.set_job(&job)))
}

/// Keeps a job out of a crontab.
#[state(needs(WRITE))]
fn absent(
    /// The command.
    name: Line,
    /// Whose crontab.
    #[arg(default = "root")]
    user: String,
    /// What the job is known by. The default is the command.
    #[arg(default = false)]
    identifier: Identifier,
    /// Only if it has this time, such as `@reboot`.
    special: Option<Word>,
) -> Result<Outcome> {
    let is_it = |job: &Job| {
        job.answers_to(&name, identifier.of(&name))
            && (special.is_none() || job.schedule.fits(std::slice::from_ref(&special)))
    };
    converge(&user, "Cron", &name, |tab| Ok(tab.remove_job(is_it)))
}

/// Keeps a variable set for the jobs of a crontab.
#[state(needs(WRITE))]
fn env_present(
    /// The variable.
    name: Word,
    /// Its value.
    value: Option<Line>,
    /// Whose crontab.
    #[arg(default = "root")]
    user: String,
) -> Result<Outcome> {
    converge(&user, "Cron env", &name, |tab| {
        tab.set_variable(&name, value.as_ref())
    })
}

/// Keeps a variable out of a crontab.
#[state(needs(WRITE))]
fn env_absent(
    /// The variable.
    name: Word,
    /// Whose crontab.
    #[arg(default = "root")]
    user: String,
) -> Result<Outcome> {
    converge(&user, "Cron env", &name, |tab| {
        Ok(tab.remove_variable(&name))
    })
}

#[derive(Args)]
struct FileArgs {
    /// The crontab's source: a `salt://` or `http(s)://` URL, or a path.
    name: String,
    /// The source's digest, or the URL of a file of checksums. A download needs one.
    source_hash: Option<String>,
    /// The name to look for in that file.
    source_hash_name: Option<String>,
    /// Whose crontab.
    #[arg(default = "root")]
    user: String,
    /// The template engine, such as `jinja`.
    template: Option<String>,
    #[arg(flatten)]
    _variables: Variables,
    /// With `False`, a crontab that has any line is left alone.
    #[arg(default = true)]
    replace: bool,
}

impl FileArgs {
    fn crontab(&self) -> Result<Content> {
        let mut source = Candidate::new(&self.name, self.source_hash.as_deref());
        source.hash_name = self.source_hash_name.as_deref();
        source.unverified = false;
        let fetched = source.fetch("")?;
        match self.template {
            Some(_) => sources::render(&Template::Source(self.name.clone()), "/"),
            None => Ok(fetched.content),
        }
    }
}

/// Makes a source a user's whole crontab.
#[state(needs(WRITE, source("{name}", "{source_hash}")))]
fn file(args: FileArgs) -> Result<Outcome> {
    let user = &args.user;
    if !context::is_test() && saltern_sdk::file::find_user(user).is_none() {
        bail!("Could not identify group for user {user}");
    }
    tab::take_turn(user)?;
    let old = tab::list(user)?.encode()?;
    if !args.replace && !old.is_empty() {
        return Ok(Outcome::succeeded(format!(
            "User {user} already has a crontab. No changes made"
        )));
    }
    let mut new = args.crontab()?.to_bytes()?;
    // `crontab` refuses a last line without an end.
    if new.last().is_some_and(|last| *last != b'\n') {
        new.push(b'\n');
    }
    if old == new {
        return Ok(Outcome::succeeded(format!(
            "Crontab for user {user} is in the correct state"
        )));
    }
    let diff = content::diff(
        &Content::from_bytes(&old)?,
        &Content::from_bytes(&new)?,
        "",
        "",
    )?;
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "The following values are set to be changed:\ndiff: {diff}"
        )));
    }
    let output = tab::installer(user, new).output()?;
    if !output.success() {
        bail!(
            "Unable to update user {user} crontab. Error: {}",
            output.stderr_text()
        );
    }
    Ok(Outcome::succeeded(format!("Crontab for user {user} was updated")).change("diff", diff))
}
