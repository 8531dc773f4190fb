//! The system's packages, through apt and dpkg or through dnf and rpm.

pub use crate::host::pkg::{
    Action, Archive, Change, Download, Fetch, Installation, Manager, Offer, Options, Presence,
    Report, Repositories, Selection, Setting, Target, Transaction, altered_files, commit,
    commit_with, compare_versions, current_manager, downloads, files, inspect, installations,
    normalize, offers, offers_with, owner, providers, refresh, refresh_with, refreshed, select,
    simulate, simulate_with,
};

/// The repositories as the machine has them configured.
impl Default for Repositories {
    fn default() -> Self {
        Self {
            only: None,
            enable: Vec::new(),
            disable: Vec::new(),
        }
    }
}

impl<'a> Transaction<'a> {
    /// `action`, with no options, from the configured repositories.
    pub fn new(action: Action<'a>) -> Self {
        Self {
            action,
            options: Options::empty(),
            repositories: Repositories::default(),
        }
    }
}

/// The installed versions of a package, oldest first. Needs `list-packages`.
pub fn versions(name: &str) -> crate::Result<Vec<String>> {
    let installed = installations(name)?
        .into_iter()
        .filter(|entry| entry.presence == Presence::Installed);
    Ok(installed.map(|entry| entry.version).collect())
}
