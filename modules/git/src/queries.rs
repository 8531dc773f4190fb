//! The execution functions that only look.

use std::collections::BTreeMap;

use saltern_sdk::sources::redact;
use saltern_sdk::{Args, Needs, Result, Value, function, json, needs, process};

use crate::login::{LOGIN, Login, without_login};
use crate::remote::{self, KEYS, Keys, Refs};
use crate::repository::{Repository, git, operand, questions, read};

pub const QUESTIONS: Needs = questions!("{cwd}");
const REMOTES: Needs = needs![
    probe("git", "-C", "{cwd}", "remote", "--verbose"),
    run_as("{user}")
];

/// A remote's URLs, under `fetch` and `push`.
pub type Urls = BTreeMap<String, String>;

/// The version of git.
#[function(needs(probe("git", "--version")))]
pub fn version(
    /// Give a list of its parts.
    versioninfo: bool,
) -> Result<Value> {
    let banner = read(&git(None).arg("--version"))?;
    let version = banner.split(' ').nth(2).unwrap_or_default();
    let part = |part: &str| {
        part.parse::<u32>()
            .map_or_else(|_| json!(part), Value::from)
    };
    Ok(if versioninfo {
        version.split('.').map(part).collect()
    } else {
        json!(version)
    })
}

/// A repository.
#[derive(Args)]
pub struct Folder {
    /// Its folder.
    cwd: String,
    /// The user to run git as.
    user: Option<String>,
}

impl Folder {
    fn repository(&self) -> Repository<'_> {
        Repository::new(&self.cwd, &self.user)
    }
}

/// A revision in a repository.
#[derive(Args)]
pub struct Point {
    /// The repository's folder.
    cwd: String,
    /// The revision.
    #[arg(default = "HEAD")]
    rev: String,
    /// The user to run git as.
    user: Option<String>,
}

impl Point {
    fn ask<'a>(&self, action: &str, options: impl IntoIterator<Item = &'a str>) -> Result<String> {
        let command = Repository::new(&self.cwd, &self.user).command(&[action]);
        read(&command.args(options).arg(operand(&self.rev)?))
    }
}

/// A revision's ID.
#[function(needs(QUESTIONS))]
pub fn revision(
    #[arg(flatten)] point: Point,
    /// Give only its start.
    short: bool,
) -> Result<String> {
    point.ask(
        "rev-parse",
        ["--verify"].into_iter().chain(short.then_some("--short")),
    )
}

/// What `git rev-parse` says about a revision.
#[function(needs(probe("git", "-C", "{cwd}", "rev-parse", "**"), run_as("{user}")))]
pub fn rev_parse(
    /// The repository's folder.
    cwd: String,
    /// The revision.
    rev: Option<String>,
    /// Options for it, which may be quoted as in a shell.
    opts: Vec<String>,
    /// The user to run git as.
    user: Option<String>,
) -> Result<String> {
    let command = Repository::new(&cwd, &user)
        .command(&["rev-parse"])
        .args(words(opts)?);
    read(&command.args(rev.as_deref().map(operand).transpose()?))
}

/// The words of an `opts` argument: a list of them, or one text to split.
pub fn words(opts: Vec<String>) -> Result<Vec<String>> {
    match opts.as_slice() {
        [line] => process::split(line),
        _ => Ok(opts),
    }
}

/// A revision's name, from the nearest annotated tag, or else the start of its ID.
#[function(needs(
    probe("git", "-C", "{cwd}", "describe", "--always", "{rev}"),
    run_as("{user}")
))]
pub fn describe(args: Point) -> Result<String> {
    args.ask("describe", ["--always"])
}

/// The branch that is checked out, or `HEAD` if none is.
#[function(needs(QUESTIONS))]
pub fn current_branch(args: Folder) -> Result<String> {
    args.repository()
        .run(&["rev-parse", "--verify", "--abbrev-ref", "HEAD"])
}

/// The branches.
#[function(needs(QUESTIONS))]
pub fn list_branches(
    #[arg(flatten)] folder: Folder,
    /// List those of the remotes instead.
    remote: bool,
) -> Result<Vec<String>> {
    folder
        .repository()
        .refs(if remote { "remotes" } else { "heads" })
}

/// The tags.
#[function(needs(QUESTIONS))]
pub fn list_tags(args: Folder) -> Result<Vec<String>> {
    args.repository().refs("tags")
}

pub fn urls(repository: Repository, hide_logins: bool) -> Result<BTreeMap<String, Urls>> {
    let mut remotes = BTreeMap::<_, Urls>::new();
    for line in repository.run(&["remote", "--verbose"])?.lines() {
        if let Some((name, rest)) = line.split_once('\t')
            && let Some((url, direction)) = rest.rsplit_once(" (")
        {
            let url = if hide_logins {
                redact(url)
            } else {
                url.to_owned()
            };
            let direction = direction.split(')').next().unwrap_or(direction);
            remotes
                .entry(name.to_owned())
                .or_default()
                .insert(direction.into(), url);
        }
    }
    Ok(remotes)
}

/// The remotes, each with its `fetch` and `push` URLs.
#[function(needs(REMOTES))]
pub fn remotes(
    #[arg(flatten)] folder: Folder,
    /// Hide any login in them.
    #[arg(default = true)]
    redact_auth: bool,
) -> Result<BTreeMap<String, Urls>> {
    urls(folder.repository(), redact_auth)
}

/// One remote's `fetch` and `push` URLs.
#[function(needs(REMOTES))]
pub fn remote_get(
    /// The repository's folder.
    cwd: String,
    /// The remote's name.
    #[arg(default = "origin")]
    remote: String,
    /// The user to run git as.
    user: Option<String>,
    /// Hide any login in them.
    #[arg(default = true)]
    redact_auth: bool,
) -> Result<Urls> {
    let found = urls(Repository::new(&cwd, &user), redact_auth)?.remove(&remote);
    found.ok_or_else(|| {
        format!("Remote '{remote}' not present in git checkout located at {cwd}").into()
    })
}

/// The refs of another repository, each with its ID.
#[function(needs(
    probe("git", "ls-remote", "[--heads]", "[--tags]", "--", "{url|nologin}"),
    LOGIN,
    run_as("{user}"),
    KEYS,
))]
pub fn remote_refs(
    /// Its URL.
    url: String,
    /// List branches. With neither this nor `tags`, all refs are listed.
    heads: bool,
    /// List tags.
    tags: bool,
    /// The user to run git as.
    user: Option<String>,
    #[arg(flatten)] keys: Keys,
    #[arg(flatten)] login: Login,
) -> Result<Refs> {
    let command = git(user.as_deref())
        .arg("ls-remote")
        .args(heads.then_some("--heads"))
        .args(tags.then_some("--tags"));
    let command = login.offer(&url, command.args(["--", &without_login(&url)]))?;
    remote::list(&keys.offer(command)?)
}

/// The files that differ from `HEAD`, under `modified`, `new`, `deleted`, `untracked` or git's letters.
#[function(needs(
    probe(
        "git",
        "-C",
        "{cwd}",
        "--no-optional-locks",
        "status",
        "--porcelain",
        "--no-renames",
        "-z"
    ),
    run_as("{user}"),
))]
pub fn status(args: Folder) -> Result<BTreeMap<String, Vec<String>>> {
    let listing = args.repository().run(&[
        "--no-optional-locks",
        "status",
        "--porcelain",
        "--no-renames",
        "-z",
    ])?;
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (letters, file) in listing
        .split('\0')
        .filter_map(|entry| entry.split_at_checked(3))
    {
        let state = match letters.trim() {
            "M" => "modified",
            "A" => "new",
            "D" => "deleted",
            "??" => "untracked",
            other => other,
        };
        files
            .entry(state.to_owned())
            .or_default()
            .push(file.to_owned());
    }
    Ok(files)
}
