//! Running `gem`, and reading what it prints.

use std::collections::BTreeMap;

use saltern_sdk::process::Command;
use saltern_sdk::{Args, Needs, Result, bail};

/// The need to run `gem`, or the caller's `gem_bin`, with these arguments.
macro_rules! gem {
    ($can:ident($($word:tt),+)) => {
        saltern_sdk::needs![$can("gem", $($word),+), $can("{gem_bin}", $($word),+), run_as("{user}")]
    };
}
pub(crate) use gem;

pub const LIST: Needs = gem!(probe("list", "--local"));
pub const SOURCES: Needs = gem!(probe("sources", "--list"));
pub const INSTALL: Needs = gem!(change("install", "**"));
pub const UNINSTALL: Needs = gem!(change("uninstall", "--all", "--executables", "**"));
pub const ADD_SOURCE: Needs = gem!(change("sources", "--add={name}"));
pub const REMOVE_SOURCE: Needs = gem!(change("sources", "--remove={name}"));

/// Which `gem` to run, and as whom.
#[derive(Args)]
pub struct Gem {
    /// An rvm or rbenv Ruby. Not supported: give its `gem_bin`.
    ruby: Option<String>,
    /// The `gem` program, if not the one on `PATH`.
    gem_bin: Option<String>,
    /// The user to run it as.
    #[arg(alias = "runas")]
    user: Option<String>,
}

/// How to install.
#[derive(Args)]
pub struct Install {
    /// A version, or a requirement such as `>= 1.2` or `~> 1.2`.
    pub version: Option<String>,
    /// With `ri`, build the documentation.
    rdoc: bool,
    /// With `rdoc`, build the documentation.
    ri: bool,
    /// Consider pre-releases too.
    pre_releases: bool,
    /// The URL of an HTTP proxy.
    proxy: Option<String>,
    /// The URL of one more source.
    source: Option<String>,
}

/// The gems that `texts` name. `gem` has no way to end its options, so none may look like one.
pub fn names(texts: &[String]) -> Result<Vec<&str>> {
    let names = Vec::from_iter(texts.iter().flat_map(|text| text.split_whitespace()));
    match names.iter().find(|name| name.starts_with('-')) {
        Some(name) => bail!("'{name}' is not the name of a gem: a name cannot begin with '-'"),
        None if names.is_empty() => bail!("No gem is named"),
        None => Ok(names),
    }
}

impl Gem {
    pub fn command(&self, words: &[&str]) -> Result<Command<'static>> {
        if let (Some(ruby), None) = (&self.ruby, &self.gem_bin) {
            bail!(
                "Choosing the Ruby '{ruby}' through rvm or rbenv is not supported: set gem_bin to its gem program"
            );
        }
        Ok(Command::new(self.gem_bin.as_deref().unwrap_or("gem"))
            .args(words.iter().copied())
            .user(self.user.as_deref()))
    }

    /// Each installed gem's versions as `gem` writes them, such as `default: 2.6.3`.
    pub fn installed(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let listing = self.command(&["list", "--local"])?.read()?;
        Ok(entries(&listing)
            .map(|(name, versions)| (name.into(), versions.split(", ").map(Into::into).collect()))
            .collect())
    }

    pub fn install(&self, gems: &[String], how: &Install) -> Result<String> {
        let option = |name, value: &Option<String>| Some(format!("--{name}={}", value.as_ref()?));
        self.command(&["install"])?
            .args(option("version", &how.version))
            .args((!(how.rdoc && how.ri)).then_some("--no-document"))
            .args(how.pre_releases.then_some("--prerelease"))
            .args(option("http-proxy", &how.proxy))
            .args(option("source", &how.source))
            .args(names(gems)?)
            .read()
    }

    pub fn uninstall(&self, gems: &[String]) -> Result<String> {
        self.command(&["uninstall", "--all", "--executables"])?
            .args(names(gems)?)
            .read()
    }

    pub fn sources(&self) -> Result<Vec<String>> {
        let listing = self.command(&["sources", "--list"])?.read()?;
        // A heading and a blank line come first.
        Ok(listing.lines().skip(2).map(str::to_owned).collect())
    }

    /// `action` is `add` or `remove`.
    pub fn edit_sources(&self, action: &str, url: &str) -> Result<String> {
        self.command(&["sources", &format!("--{action}={url}")])?
            .read()
    }
}

/// The two parts of each line that reads `name (details)`.
pub fn entries(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing
        .lines()
        .filter_map(|line| line.strip_suffix(')')?.split_once(" ("))
}
