//! The execution functions that change a repository. Each may run one action, with the caller's options.

use saltern_sdk::process::Command;
use saltern_sdk::{Args, Map, Needs, Result, Value, ValueExt, function, log, needs, path};

use crate::login::{LOGIN, Login, without_login};
use crate::queries::{QUESTIONS, Urls, urls, words};
use crate::remote::{KEYS, Keys};
use crate::repository::{self, Repository, git, operand, read};

const AS_USER: Needs = needs![run_as("{user}")];

/// What [`Manner::contact`] needs.
const CONTACT: Needs = needs![
    AS_USER,
    KEYS,
    LOGIN,
    probe(
        "git",
        "-C",
        "{cwd}",
        "ls-remote",
        "--get-url",
        "--",
        "[*]",
        when = "https_user"
    ),
];

/// How to run an action.
#[derive(Args)]
pub struct Manner {
    /// Options for it, which may be quoted as in a shell.
    opts: Vec<String>,
    /// The user to run git as.
    user: Option<String>,
}

impl Manner {
    fn command(self, folder: &str, action: &str) -> Result<Command<'static>> {
        Ok(Repository::new(folder, &self.user)
            .command(&[action])
            .args(words(self.opts)?))
    }

    /// The command for an action that talks to `remote`, or to the branch's own, with `login`.
    fn contact(
        self,
        folder: &str,
        action: &str,
        remote: Option<&str>,
        login: &Login,
    ) -> Result<Command<'static>> {
        let question =
            Repository::new(folder, &self.user).command(&["ls-remote", "--get-url", "--"]);
        let command = self.command(folder, action)?;
        if !login.is_given() {
            return Ok(command);
        }
        login.offer(&read(&question.args(remote))?, command)
    }
}

/// How a new repository is laid out, and whose it is.
#[derive(Args)]
pub struct Layout {
    /// A folder of files for it to start with.
    pub template: Option<String>,
    /// Where to keep it, apart from its work tree.
    pub separate_git_dir: Option<String>,
    /// Whom to share it with, as in `git init --shared`.
    shared: Value,
    /// The user to run git as.
    user: Option<String>,
}

impl Layout {
    /// The command that makes the repository.
    pub fn init(&self, folder: &str, bare: bool, options: Vec<String>) -> Command<'static> {
        let shared = match &self.shared {
            Value::Null => None,
            // YAML has taken the 0 off a mode.
            Value::Number(mode) => Some(format!("0{mode}")),
            word => Some(word.to_text().to_lowercase()),
        };
        let valued = [
            ("template", &self.template),
            ("separate-git-dir", &self.separate_git_dir),
            ("shared", &shared),
        ];
        let valued = valued
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)));
        let command = git(self.user.as_deref())
            .arg("init")
            .args(bare.then_some("--bare"));
        command.args(valued).args(options).args(["--", folder])
    }
}

fn optional(name: &Option<String>) -> Result<Option<&str>> {
    name.as_deref().map(operand).transpose()
}

/// Makes an empty repository.
#[function(needs(change("git", "init", "**"), AS_USER))]
pub fn init(
    /// Its folder.
    cwd: String,
    /// Give it no work tree.
    bare: bool,
    #[arg(flatten)] layout: Layout,
    /// More options, which may be quoted as in a shell.
    opts: Vec<String>,
) -> Result<String> {
    read(&layout.init(&cwd, bare, words(opts)?))
}

/// Clones a repository.
#[function(needs(change("git", "clone", "**"), AS_USER, KEYS, LOGIN))]
pub fn clone(
    /// The clone's folder, or with `name` the folder above it.
    cwd: String,
    /// The remote's URL.
    url: String,
    /// The clone's name in `cwd`.
    name: Option<String>,
    #[arg(flatten)] manner: Manner,
    #[arg(flatten)] keys: Keys,
    #[arg(flatten)] login: Login,
) -> Result<bool> {
    let folder = name.map_or_else(|| cwd.clone(), |name| path::join(&cwd, &name));
    let command = git(manner.user.as_deref())
        .arg("clone")
        .args(words(manner.opts)?);
    let command = login.offer(&url, command.args(["--", &without_login(&url), &folder]))?;
    read(&keys.offer(command)?).map(|_| true)
}

/// Fetches, and gives the branches and tags that are new or have moved.
#[function(needs(change("git", "-C", "{cwd}", "fetch", "**"), CONTACT))]
pub fn fetch(
    /// The repository's folder.
    cwd: String,
    /// The remote's name.
    remote: Option<String>,
    /// Fetch branches whose history was rewritten.
    force: bool,
    /// What to fetch, as a list or between commas.
    refspecs: Vec<String>,
    #[arg(flatten)] manner: Manner,
    #[arg(flatten)] keys: Keys,
    #[arg(flatten)] login: Login,
) -> Result<Map> {
    let command = manner
        .contact(&cwd, "fetch", remote.as_deref(), &login)?
        .args(force.then_some("--force"))
        .arg("--");
    let command = command
        .args(remote)
        .args(refspecs.iter().flat_map(|text| text.split(',')));
    repository::fetch(&keys.offer(command)?)
}

/// Fetches, and merges into the current branch.
#[function(needs(change("git", "-C", "{cwd}", "pull", "**"), CONTACT))]
pub fn pull(
    /// The repository's folder.
    cwd: String,
    #[arg(flatten)] manner: Manner,
    #[arg(flatten)] keys: Keys,
    #[arg(flatten)] login: Login,
) -> Result<String> {
    read(&keys.offer(manner.contact(&cwd, "pull", None, &login)?)?)
}

/// Sends commits to a remote.
#[function(needs(change("git", "-C", "{cwd}", "push", "**"), CONTACT))]
pub fn push(
    /// The repository's folder.
    cwd: String,
    /// The remote's name.
    remote: Option<String>,
    /// What to push.
    #[arg(name = "ref")]
    refspec: Option<String>,
    #[arg(flatten)] manner: Manner,
    #[arg(flatten)] keys: Keys,
    #[arg(flatten)] login: Login,
) -> Result<String> {
    read(
        &keys.offer(
            manner
                .contact(&cwd, "push", remote.as_deref(), &login)?
                .arg("--")
                .args(remote)
                .args(refspec),
        )?,
    )
}

/// Checks out a revision.
#[function(needs(change("git", "-C", "{cwd}", "checkout", "**"), AS_USER))]
pub fn checkout(
    /// The repository's folder.
    cwd: String,
    /// The revision.
    rev: Option<String>,
    /// Discard uncommitted changes that are in the way.
    force: bool,
    #[arg(flatten)] manner: Manner,
) -> Result<String> {
    let command = manner
        .command(&cwd, "checkout")?
        .args(force.then_some("--force"));
    read(&command.args(optional(&rev)?).merge_stderr(true))
}

/// Merges a revision into the current branch.
#[function(needs(change("git", "-C", "{cwd}", "merge", "**"), AS_USER))]
pub fn merge(
    /// The repository's folder.
    cwd: String,
    /// The revision. The default is what the branch tracks.
    rev: Option<String>,
    #[arg(flatten)] manner: Manner,
) -> Result<String> {
    read(&manner.command(&cwd, "merge")?.args(optional(&rev)?))
}

/// Runs `git reset`.
#[function(needs(change("git", "-C", "{cwd}", "reset", "**"), AS_USER))]
pub fn reset(
    /// The repository's folder.
    cwd: String,
    #[arg(flatten)] manner: Manner,
) -> Result<String> {
    read(&manner.command(&cwd, "reset")?)
}

/// Stages a file.
#[function(needs(change("git", "-C", "{cwd}", "add", "**"), AS_USER))]
pub fn add(
    /// The repository's folder.
    cwd: String,
    /// The file or folder.
    filename: String,
    #[arg(flatten)] manner: Manner,
) -> Result<String> {
    read(
        &manner
            .command(&cwd, "add")?
            .args(["--verbose", "--", &filename]),
    )
}

/// Commits what is staged.
#[function(needs(change("git", "-C", "{cwd}", "commit", "**"), AS_USER))]
pub fn commit(
    /// The repository's folder.
    cwd: String,
    /// The message.
    message: String,
    #[arg(flatten)] manner: Manner,
    /// Commit only this file.
    filename: Option<String>,
) -> Result<String> {
    read(
        &manner
            .command(&cwd, "commit")?
            .args(["--message", &message, "--"])
            .args(filename),
    )
}

/// Points a remote at a URL, adding it if need be, and gives its URLs. A login is not saved.
#[function(needs(
    QUESTIONS,
    probe("git", "-C", "{cwd}", "remote", "--verbose"),
    change("git", "-C", "{cwd}", "remote", "[add|set-url]", "--", "{remote}", "*"),
))]
pub fn remote_set(
    /// The repository's folder.
    cwd: String,
    /// The URL.
    url: String,
    /// The remote's name.
    #[arg(default = "origin")]
    remote: String,
    /// The user to run git as.
    user: Option<String>,
    #[arg(flatten)] login: Login,
) -> Result<Option<Urls>> {
    let repository = Repository::new(&cwd, &user);
    if login.exists_for(&url)? {
        log::warning(
            "The remote's login is not saved. Give https_user and https_pass to git.fetch, git.pull and git.push",
        );
    }
    repository.set_url(operand(&remote)?, &without_login(&url))?;
    Ok(urls(repository, true)?.remove(&remote))
}
