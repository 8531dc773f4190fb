//! What package operations take and give. `wit/pkg.wit` has the contract.

use std::path::PathBuf;

/// A family of package tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    /// apt and dpkg.
    Apt,
    /// dnf and rpm.
    Dnf,
}

/// How much of a package is on the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// All of it, set up.
    Installed,
    /// Its installation or removal was left unfinished.
    Broken,
    /// Only its configuration files.
    Residual,
}

/// What is meant to happen to a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// It stays, and may be upgraded.
    Install,
    /// It stays at its version.
    Hold,
    /// It is to be removed.
    Deinstall,
    /// It is to be removed with its configuration.
    Purge,
}

impl Selection {
    /// dpkg's word for it.
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Install => "install",
            Self::Hold => "hold",
            Self::Deinstall => "deinstall",
            Self::Purge => "purge",
        }
    }
}

/// An entry of the package database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installation {
    /// The package, with its architecture if that is foreign.
    pub name: String,
    /// Its version, with any epoch and release.
    pub version: String,
    /// The architecture that it was built for.
    pub architecture: String,
    /// How much of it is there.
    pub presence: Presence,
    /// What is meant to happen to it.
    pub selection: Selection,
    /// dpkg's `Provides` field.
    pub(super) provides: String,
    /// dpkg stopped among its files, so only unpacking it again makes it whole.
    pub(super) half_installed: bool,
}

/// Which repositories count, and what is taken from them.
#[derive(Clone, Debug, Default)]
pub struct Repositories {
    /// apt's target release, or the only repositories of dnf's.
    pub only: Option<String>,
    /// Repositories of dnf's to use although they are disabled.
    pub enable: Vec<String>,
    /// Repositories of dnf's to leave out.
    pub disable: Vec<String>,
    /// Options of dnf's, each without its dashes, and with its value unless it is a switch.
    pub settings: Vec<(String, String)>,
}

/// What the repositories have of a package.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Offer {
    /// The package.
    pub name: String,
    /// The version that an installation would choose.
    pub candidate: Option<String>,
    /// Every version, newest first.
    pub versions: Vec<String>,
}

/// What a package file holds.
#[derive(Clone, Debug)]
pub struct Archive {
    /// The package.
    pub name: String,
    /// Its version.
    pub version: String,
}

/// A package file in the manager's cache.
#[derive(Clone, Debug)]
pub struct Download {
    /// What it holds.
    pub archive: Archive,
    /// Where it is.
    pub path: PathBuf,
    /// Its length in bytes.
    pub size: u64,
    /// When it was fetched, in Unix seconds.
    pub created: i64,
}

/// A package to act on.
#[derive(Clone, Debug)]
pub struct Target {
    /// Its name. In a removal, `*` stands for any text.
    pub name: String,
    /// Exactly this version.
    pub version: Option<String>,
}

/// What a transaction does. `File` is a package file: a content at first, a path once it is staged.
#[derive(Clone, Debug)]
pub enum Action<File> {
    /// Installs or upgrades from the repositories.
    Install(Vec<Target>),
    /// Installs package files.
    InstallFiles(Vec<File>),
    /// Removes packages.
    Remove(Vec<Target>),
    /// Upgrades everything.
    Upgrade,
    /// Upgrades everything, adding and removing packages where that takes it.
    FullUpgrade,
    /// Removes dependencies that nothing needs.
    Autoremove,
}

/// How a transaction goes about it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Remove configuration files too.
    pub purge: bool,
    /// Install again what is already at its version.
    pub reinstall: bool,
    /// Fill the cache, and install nothing.
    pub download_only: bool,
    /// Leave out a target that is not installed.
    pub only_upgrade: bool,
    /// Whether to install recommended packages, if not as the manager is configured.
    pub recommends: Option<bool>,
    /// Replace configuration files that were edited.
    pub new_configuration: bool,
    /// Allow downgrades that no target asks for.
    pub allow_downgrades: bool,
    /// Accept unsigned packages.
    pub skip_verify: bool,
    /// Fail rather than remove anything: the simulation that was approved removed nothing.
    pub(super) forbid_removals: bool,
}

/// One run of the package manager.
#[derive(Clone, Debug)]
pub struct Transaction<File> {
    /// What it does.
    pub action: Action<File>,
    /// How.
    pub options: Options,
    /// From where.
    pub repositories: Repositories,
}

/// What happens to one package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The package.
    pub name: String,
    /// The version before.
    pub old: Option<String>,
    /// The version after.
    pub new: Option<String>,
}

/// What a transaction did.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Every package that changed, even if the transaction then failed.
    pub changes: Vec<Change>,
    /// The manager's own words, if it failed.
    pub failure: Option<String>,
}

/// What a refresh did with one index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fetch {
    /// It had not changed.
    Unchanged,
    /// It was downloaded.
    Fetched,
    /// It was passed over.
    Ignored,
    /// It could not be had.
    Failed,
}
