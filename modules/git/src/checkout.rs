//! What the states that clone have in common: their arguments, first steps and reports.

use saltern_sdk::process::Command;
use saltern_sdk::sources::redact;
use saltern_sdk::{
    Args, Error, Map, Needs, Outcome, Result, ResultExt, Status, Value, bail, context, file, json,
    needs, path, replace,
};

use crate::login::{LOGIN, Login, without_login};
use crate::remote::{KEYS, Keys};
use crate::repository::{self, Repository, finish, git, questions};

/// What [`Checkout`] needs to look and to clone.
pub const CLONE: Needs = needs![
    QUESTIONS,
    KEYS,
    LOGIN,
    read("{target}"),
    stat("{target}/.git", "{target}/.gitmodules", "{target}/refs"),
    change(
        "git",
        "clone",
        "[--bare|--mirror|--no-checkout]",
        "[--origin=*]",
        "[--depth=*]",
        "[--branch=*]",
        "--",
        "{name|nologin}",
        "{target}"
    ),
    change(
        "git",
        "-C",
        "{target}",
        "remote",
        "set-url",
        "--",
        "*",
        "{name|nologin}"
    ),
    change("git", "-C", "{target}", "submodule", "sync", "--recursive"),
    change(
        "git",
        "-C",
        "{target}",
        "checkout",
        "[--force]",
        "[-b]",
        "[*]",
        "*",
        "--"
    ),
];
const QUESTIONS: Needs = questions!("{target}");

/// What it needs to make room for a clone, and to bring one up to date.
pub const REFRESH: Needs = needs![
    write("{target}/**", when = "force_clone"),
    change(
        "git",
        "-C",
        "{target}",
        "remote",
        "[add|set-url]",
        "--",
        "{remote}",
        "*"
    ),
    change(
        "git",
        "-C",
        "{target}",
        "fetch",
        "[--force]",
        "--",
        "{remote}",
        "[refs/heads/*]",
        "[+refs/tags/*]"
    ),
    change("git", "-C", "{target}", "reset", "--hard", "*", "--"),
    change(
        "git",
        "-C",
        "{target}",
        "submodule",
        "update",
        "--init",
        "--recursive",
        when = "submodules"
    ),
];

/// The key of `changes` that says that the target was emptied.
const FORCED: &str = "forced clone";

/// A remote repository, and the folder for its clone.
#[derive(Args)]
pub struct Checkout {
    /// The remote's URL.
    pub name: String,
    /// The clone's folder.
    pub target: String,
    /// The user to run git as.
    pub user: Option<String>,
    #[arg(flatten)]
    keys: Keys,
    #[arg(flatten)]
    login: Login,
}

impl Checkout {
    pub fn repository(&self) -> Repository<'_> {
        Repository::new(&self.target, &self.user)
    }

    /// The URL to give git, which saves it.
    pub fn url(&self) -> String {
        without_login(&self.name)
    }

    /// Has a command offer the keys and the login.
    pub fn offer(&self, command: Command<'static>) -> Result<Command<'static>> {
        self.keys.offer(self.login.offer(&self.name, command)?)
    }

    /// Takes a login out of the saved URL of `remote`, if the state gives one.
    pub fn forget_login(&self, remote: &str, report: &mut Report) -> Result<()> {
        let (repository, url) = (self.repository(), self.url());
        let has_login = |saved: String| saved != url && without_login(&saved) == url;
        if !self.login.exists_for(&self.name)? || !repository.url(remote)?.is_some_and(has_login) {
            return Ok(());
        }
        let is_test = context::is_test();
        if !is_test {
            repository.set_url(remote, &url)?;
            // A submodule with a relative URL got the login too.
            if self.has(".gitmodules")? {
                repository.run(&["submodule", "sync", "--recursive"])?;
            }
        }
        let verb = if is_test { "would be" } else { "was" };
        report.step(format!(
            "The saved login of remote '{remote}' {verb} removed"
        ));
        report.change("saved login", "removed");
        Ok(())
    }

    /// Fails while the target may be half made, since a clone that was to replace it is still running.
    pub fn check_settled(&self, force: bool) -> Result<()> {
        let target = &self.target;
        if force && !context::is_test() && replace::is_unfinished(target)? {
            bail!(
                "Target '{target}' is still being replaced by another run. Try again when its git has ended"
            );
        }
        Ok(())
    }

    /// Whether the target has `part`, such as `.git`. It is an error if it can hold no clone.
    pub fn has(&self, part: &str) -> Result<bool> {
        let target = &self.target;
        if !target.starts_with('/') {
            bail!("target '{target}' is not an absolute path");
        }
        match file::kind(target, true)? {
            None => Ok(false),
            Some(file::Kind::Directory) => file::exists(&path::join(target, part)),
            Some(_) => bail!("Target '{target}' exists and is a regular file, cannot proceed"),
        }
    }

    /// Clones into a missing or empty target, which with `force` it is made to be, and runs `then`. If
    /// either fails, what the target held is put back.
    /// A dry run gives the comment for the whole clone instead.
    pub fn fill(
        &self,
        options: Vec<String>,
        force: bool,
        report: &mut Report,
        then: impl FnOnce(&mut Report) -> Result<Outcome>,
    ) -> Result<Outcome> {
        self.cloning(options.clone())?.plan()?;
        let mut replaces = false;
        let outcome = replace::all_or_nothing(|| {
            let comment = self.make_room(force, report)?;
            replaces = report.changes.contains_key(FORCED);
            match comment {
                Some(comment) => Ok(Outcome::pending(comment)),
                None => self.clone_with(options).and_then(|()| then(report)),
            }
        });
        if replaces && outcome.is_err() {
            *report = Report::default();
        }
        outcome
    }

    fn make_room(&self, force: bool, report: &mut Report) -> Result<Option<String>> {
        let Self { name, target, .. } = self;
        let entries = file::list(target).optional()?;
        if entries.is_none_or(|entries| !force && entries.is_empty()) {
            return Ok(context::is_test()
                .then(|| format!("Repository {name} would be cloned to {target}")));
        }
        if !force {
            bail!(
                "Target '{target}' exists, is non-empty and is not a git repository. Set the 'force_clone' option \
                 to True to remove this directory's contents and proceed with cloning the remote repository"
            );
        }
        replace::hand_over(target)?;
        report.change(FORCED, true);
        if context::is_test() {
            return Ok(Some(format!(
                "Target directory {target} exists. Since force_clone=True, the contents of {target} would be \
                 deleted, and {name} would be cloned into this directory."
            )));
        }
        Ok(None)
    }

    pub fn clone_with(&self, options: impl IntoIterator<Item = String>) -> Result<()> {
        finish(&self.cloning(options)?)
            .map(drop)
            .context("Clone failed")
    }

    fn cloning(&self, options: impl IntoIterator<Item = String>) -> Result<Command<'static>> {
        let command = git(self.user.as_deref()).arg("clone").args(options);
        self.offer(command.args(["--", &self.url(), &self.target]))
    }

    /// The value of `new` in `changes`.
    pub fn arrow(&self) -> String {
        format!("{} => {}", redact(&self.name), self.target)
    }

    /// Fetches, and says whether any ref moved.
    pub fn fetch(&self, remote: &str, refspecs: &[String], force: bool) -> Result<bool> {
        let command = self
            .repository()
            .command(&["fetch"])
            .args(force.then_some("--force"));
        let command = self.offer(command.args(["--", remote]).args(refspecs))?;
        Ok(!repository::fetch(&command)?.is_empty())
    }

    /// Checks out `revision`, as a `new_branch` if there is one.
    pub fn switch(&self, revision: &str, new_branch: Option<&str>, force: bool) -> Result<()> {
        let command = self
            .repository()
            .command(&["checkout"])
            .args(force.then_some("--force"));
        let command = command.args(new_branch.into_iter().flat_map(|branch| ["-b", branch]));
        finish(&command.args([revision, "--"])).map(drop)
    }

    pub fn reset(&self, revision: &str) -> Result<()> {
        self.repository()
            .run(&["reset", "--hard", revision, "--"])
            .map(drop)
    }

    pub fn update_submodules(&self) -> Result<()> {
        let command = self
            .repository()
            .command(&["submodule", "update", "--init", "--recursive"]);
        finish(&self.offer(command)?)
            .map(drop)
            .context("Failed to update submodules")
    }
}

/// The refspecs that fetch the branches and the tags that match.
pub fn refspecs(remote: &str, branches: &str, tags: &str) -> [String; 2] {
    [
        format!("refs/heads/{branches}:refs/remotes/{remote}/{branches}"),
        format!("+refs/tags/{tags}:refs/tags/{tags}"),
    ]
}

/// The steps that a state has taken, or would.
#[derive(Default)]
pub struct Report {
    steps: Vec<String>,
    changes: Map,
}

impl Report {
    /// Runs a state. Its outcome has the changes, and no password, also if it fails half way.
    pub fn of(state: impl FnOnce(&mut Self) -> Result<Outcome>) -> Result<Outcome> {
        let mut report = Self::default();
        let mut outcome = match state(&mut report) {
            Ok(outcome) => outcome,
            Err(Error::Denied(denial)) if report.changes.is_empty() => {
                return Err(Error::Denied(redact(&denial)));
            }
            Err(error) if context::is_test() => Outcome::failed(error.message()),
            Err(error) => Outcome::failed(report.after(error.message(), "already made")),
        };
        if context::is_test() && outcome.status == Status::Succeeded && !report.changes.is_empty() {
            outcome.status = Status::Pending;
        }
        outcome.comment = redact(&outcome.comment);
        Ok(outcome.with_changes(report.changes))
    }

    pub fn step(&mut self, step: impl Into<String>) {
        self.steps.push(step.into());
    }

    pub fn change(&mut self, key: &str, value: impl Into<Value>) {
        self.changes.insert(key.into(), value.into());
    }

    pub fn moved(&mut self, key: &str, old: Option<&str>, new: &str) {
        self.change(key, json!({"old": old, "new": new}));
    }

    /// The steps as sentences.
    pub fn summary(&self) -> String {
        self.steps.join(". ") + if self.steps.len() > 1 { "." } else { "" }
    }

    /// `comment`, and then any steps, as changes that were or would be `made`.
    pub fn after(&self, comment: &str, made: &str) -> String {
        match self.steps.is_empty() {
            true => comment.to_owned(),
            false => format!("{comment}\n\nChanges {made}: {}", self.summary()),
        }
    }
}
