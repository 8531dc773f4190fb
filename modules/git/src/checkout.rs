//! What the states that clone have in common: their arguments, first steps and reports.

use saltern_sdk::{
    Args, Error, Map, Needs, Outcome, Result, ResultExt, Value, bail, context, file, json, needs,
    path,
};

use crate::remote::{KEYS, Keys, Login, redact};
use crate::repository::{self, Repository, finish, git, questions};

/// What [`Checkout`] needs to look and to clone.
pub const CLONE: Needs = needs![
    QUESTIONS,
    KEYS,
    read("{target}"),
    stat("{target}/.git", "{target}/refs"),
    change(
        "git",
        "clone",
        "[--bare|--mirror|--no-checkout]",
        "[--origin=*]",
        "[--depth=*]",
        "[--branch=*]",
        "--",
        "{name}",
        "{target}"
    ),
    change(
        "git",
        "clone",
        "[--bare|--mirror|--no-checkout]",
        "[--origin=*]",
        "[--depth=*]",
        "[--branch=*]",
        "--",
        "https://*",
        "{target}",
        when = "https_user"
    ),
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
    pub keys: Keys,
    #[arg(flatten)]
    login: Login,
}

impl Checkout {
    pub fn repository(&self) -> Repository<'_> {
        Repository::new(&self.target, &self.user)
    }

    /// The URL to give git.
    pub fn url(&self) -> Result<String> {
        self.login.add_to(&self.name)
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

    /// Sees that the target is missing or empty, which with `force` it is made to be.
    /// In a dry run, gives the comment for the whole clone.
    pub fn make_room(&self, force: bool, report: &mut Report) -> Result<Option<String>> {
        let Self { name, target, .. } = self;
        // A login or a key that the clone would refuse must not cost the target's contents.
        drop(self.keys.offer(git(None).arg(self.url()?))?);
        let entries = file::list(target).optional()?;
        let Some(entries) = entries.filter(|entries| force || !entries.is_empty()) else {
            return Ok(context::is_test()
                .then(|| format!("Repository {name} would be cloned to {target}")));
        };
        if !force {
            bail!(
                "Target '{target}' exists, is non-empty and is not a git repository. Set the 'force_clone' option \
                 to True to remove this directory's contents and proceed with cloning the remote repository"
            );
        }
        report.change("forced clone", true);
        if context::is_test() {
            return Ok(Some(format!(
                "Target directory {target} exists. Since force_clone=True, the contents of {target} would be \
                 deleted, and {name} would be cloned into this directory."
            )));
        }
        for entry in entries {
            file::remove_tree(&path::join(target, &entry.name))?;
        }
        Ok(None)
    }

    pub fn clone_with(&self, options: impl IntoIterator<Item = String>) -> Result<()> {
        let command = git(self.user.as_deref()).arg("clone").args(options);
        let command = self
            .keys
            .offer(command.args(["--", &self.url()?, &self.target]))?;
        finish(&command).map(drop).context("Clone failed")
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
        let command = self
            .keys
            .offer(command.args(["--", remote]).args(refspecs))?;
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
        finish(&self.keys.offer(command)?)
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
