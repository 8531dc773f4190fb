//! Running `git` in one repository.

use saltern_sdk::process::{Command, Output};
use saltern_sdk::sources::redact;
use saltern_sdk::{Error, Map, Result, bail, json};

/// The needs of a [`Repository`]'s questions, for the template of its folder.
macro_rules! questions {
    ($folder:tt) => {
        saltern_sdk::needs![
            probe(
                "git",
                "-C",
                $folder,
                "rev-parse",
                "--verify",
                "[--abbrev-ref|--short]",
                "*"
            ),
            probe(
                "git",
                "-C",
                $folder,
                "for-each-ref",
                "--format=%(refname)",
                "refs/*"
            ),
            probe("git", "-C", $folder, "config", "--get", "remote.*.url"),
            run_as("{user}"),
        ]
    };
}
pub(crate) use questions;

/// `word`, if git cannot take it for an option.
pub fn operand(word: &str) -> Result<&str> {
    if word.is_empty() || word.starts_with('-') {
        bail!("'{word}' is not a valid name of a revision, a branch or a remote");
    }
    Ok(word)
}

/// `git` itself, in English.
pub fn git(user: Option<&str>) -> Command<'static> {
    Command::new("git").env("LC_ALL", "C").user(user)
}

/// Runs a command. If it fails, the error is what git said, without any URL's password.
pub fn finish(command: &Command) -> Result<Output> {
    let output = command.output()?;
    if output.truncated {
        bail!("git wrote more than a module is given");
    }
    if output.success() {
        return Ok(output);
    }
    let said = [output.stderr_text(), output.stdout_text()]
        .into_iter()
        .find(|text| !text.is_empty());
    Err(Error::Failed(said.map_or_else(
        || format!("git exited with {}", output.code()),
        |text| redact(&text),
    )))
}

/// As [`finish`], and gives the standard output.
pub fn read(command: &Command) -> Result<String> {
    finish(command).map(|output| output.stdout_text())
}

/// A repository, and whom git runs as there.
#[derive(Clone, Copy)]
pub struct Repository<'a> {
    pub folder: &'a str,
    pub user: Option<&'a str>,
}

impl<'a> Repository<'a> {
    pub fn new(folder: &'a str, user: &'a Option<String>) -> Self {
        Self {
            folder,
            user: user.as_deref(),
        }
    }

    pub fn command(&self, words: &[&str]) -> Command<'static> {
        git(self.user)
            .args(["-C", self.folder])
            .args(words.iter().copied())
    }

    pub fn run(&self, words: &[&str]) -> Result<String> {
        read(&self.command(words))
    }

    /// The answer to a question, or `None` if git has none.
    pub fn ask(&self, words: &[&str]) -> Result<Option<String>> {
        let output = self.command(words).output()?;
        Ok(output.success().then(|| output.stdout_text()))
    }

    /// The ID of the commit that `revision` names, if it is here.
    pub fn commit(&self, revision: &str) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--verify", &format!("{revision}^{{commit}}")])
    }

    /// The branch that is checked out: `HEAD` if detached, and `None` before the first commit.
    pub fn branch(&self) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--verify", "--abbrev-ref", "HEAD"])
    }

    /// What `branch` tracks, such as `origin/main`.
    pub fn upstream(&self, branch: &str) -> Result<Option<String>> {
        self.ask(&[
            "rev-parse",
            "--verify",
            "--abbrev-ref",
            &format!("{branch}@{{upstream}}"),
        ])
    }

    /// The names below `refs/KIND/`.
    pub fn refs(&self, kind: &str) -> Result<Vec<String>> {
        let prefix = format!("refs/{kind}/");
        let listing = self.run(&["for-each-ref", "--format=%(refname)", &prefix])?;
        Ok(listing
            .lines()
            .filter_map(|line| line.strip_prefix(&prefix))
            .map(str::to_owned)
            .collect())
    }

    /// A remote's URL as it was set, before any `insteadOf`.
    pub fn url(&self, remote: &str) -> Result<Option<String>> {
        self.ask(&["config", "--get", &format!("remote.{remote}.url")])
    }

    /// Points a remote at `url`, adding it if need be.
    pub fn set_url(&self, remote: &str, url: &str) -> Result<()> {
        let action = if self.url(remote)?.is_some() {
            "set-url"
        } else {
            "add"
        };
        self.run(&["remote", action, "--", remote, url]).map(drop)
    }
}

/// Runs a `git fetch`, and sorts the refs that it moved into Salt's lists.
pub fn fetch(command: &Command) -> Result<Map> {
    let mut moved = Map::new();
    for line in finish(command)?.stderr_text().lines() {
        let Some((what, name)) = line
            .split_once(" -> ")
            .and_then(|(left, _)| left.trim_end().rsplit_once(' '))
        else {
            continue;
        };
        let what = what.trim_start_matches([' ', '*', '+', 't']).trim_end();
        let list = match (what, what.split_once("..")) {
            ("[new branch]", _) => "new branches",
            ("[new tag]", _) => "new tags",
            ("[tag update]", _) => "updated tags",
            (_, Some((old, new))) => {
                let branches = moved.entry("updated branches").or_insert(json!({}));
                branches[name] = json!({"old": old, "new": new.trim_start_matches('.')});
                continue;
            }
            _ => continue,
        };
        if let Some(names) = moved.entry(list).or_insert(json!([])).as_array_mut() {
            names.push(name.into());
        }
    }
    Ok(moved)
}
