//! What the host asks of a package manager. Names and grants have been checked by then.

use std::cmp::Ordering;
use std::io;
use std::path::{Path, PathBuf};

use super::database::Database;
use super::{Archive, Change, Fetch, Manager, Offer, Repositories, Selection, Transaction};
use crate::process::Tools;

/// A transaction whose files are on disk, and whose wildcards are expanded.
pub(super) type Staged = Transaction<PathBuf>;

/// Where a manager keeps things, and how it spells them.
pub(super) struct Layout {
    pub manager: Manager,
    /// The paths of which one changes whenever the database does.
    pub database: &'static [&'static str],
    /// The folder whose age is that of the index.
    pub index: &'static str,
    /// The folders of downloaded packages.
    pub caches: &'static [&'static str],
    /// The extension of a package file.
    pub extension: &'static str,
    /// What stands between a name and an architecture.
    pub separator: char,
    /// The order of versions.
    pub compare: fn(&str, &str) -> Ordering,
}

/// One family of package tools. An error's text is the tool's own reason.
pub(super) trait Backend: Sync {
    fn layout(&self) -> &'static Layout;
    fn read(&self, tools: &Tools) -> io::Result<Database>;
    fn providers(&self, tools: &Tools, database: &Database, name: &str) -> io::Result<Vec<String>>;
    fn offers(
        &self,
        tools: &Tools,
        database: &Database,
        names: &[String],
        from: &Repositories,
    ) -> io::Result<Vec<Offer>>;
    fn inspect(&self, tools: &Tools, database: &Database, file: &Path) -> io::Result<Archive>;
    /// A path on each line, among remarks that do not begin with a slash.
    fn files(&self, tools: &Tools, name: &str) -> io::Result<String>;
    fn owner(&self, tools: &Tools, path: &str) -> io::Result<Option<String>>;
    /// The lines of `rpm --verify`, a format that dpkg shares.
    fn verify(&self, tools: &Tools, name: &str) -> io::Result<String>;
    fn refresh(&self, tools: &Tools, from: &Repositories) -> io::Result<Vec<(String, Fetch)>>;
    fn simulate(
        &self,
        tools: &Tools,
        database: &Database,
        transaction: &Staged,
    ) -> io::Result<Vec<Change>>;
    fn commit(&self, tools: &Tools, transaction: &Staged) -> io::Result<()>;
    fn select(&self, tools: &Tools, name: &str, selection: Selection) -> io::Result<()>;
}

/// The back end of this machine: that of its distribution's family, since Debian has dnf too.
pub(super) fn detect() -> io::Result<&'static dyn Backend> {
    let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    let of_family = |family: &[&str]| {
        (release.lines())
            .filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")))
            .flat_map(|ids| ids.trim_matches(['"', '\'']).split_whitespace())
            .any(|id| family.contains(&id))
    };
    if of_family(&["debian", "ubuntu"]) {
        Ok(&super::apt::Apt)
    } else if of_family(&["fedora", "rhel"]) || Path::new("/usr/bin/dnf").exists() {
        Ok(&super::dnf::Dnf)
    } else if Path::new(super::dpkg::STATUS).exists() {
        Ok(&super::apt::Apt)
    } else {
        Err(io::Error::other(
            "this machine has neither apt nor dnf, the package managers that Saltern supports",
        ))
    }
}
