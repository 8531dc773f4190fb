//! Where links lead the paths of `rules` and `public`, so that each meets a file by its real path too.
//!
//! Unlike a grant's paths, these are not pinned: a job that points `current` at a new release has moved
//! the rule for `current/**` with it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{MutexGuard, PoisonError};

use super::Grant;
use crate::bounds::Entry;
use crate::capability::Kind;
use crate::paths::{Links, bytes, rerouted, rerouted_throughout};
use crate::pattern::Pattern;

/// The further patterns of each entry, by its text.
type Traced = HashMap<String, Vec<Pattern>>;

#[derive(Debug, Default)]
pub(super) struct RulePaths {
    is_current: bool,
    rules: Traced,
    public: Traced,
}

impl Grant {
    /// Finds where links lead `rules` and `public`, unless that is known. Call it before
    /// [`Self::ceilings`].
    pub fn trace_rules(&self, links: &dyn Links) {
        let policy = self.policy();
        let mut known = self.rule_paths();
        if known.is_current || policy.rules.is_empty() && policy.public.is_empty() {
            return;
        }
        self.pin_delegated(links);
        let rules = policy.rules.iter().flat_map(|rule| &rule.paths);
        // `public` opens files, so it follows no link that it does not name, or that another could make.
        let doubtful = |link: &Path| self.is_delegated(link);
        *known = RulePaths {
            is_current: true,
            rules: traced(rules, |it| rerouted_throughout(it, links)),
            public: traced(&policy.public, |it| rerouted(it, links, doubtful)),
        };
    }

    /// Has the next [`Self::trace_rules`] look again. Call it after anything that may change a link.
    pub fn links_changed(&self) {
        self.rule_paths().is_current = false;
    }

    /// Whether an entry of `rules` covers `path`.
    pub(crate) fn rule_covers(&self, entry: &Entry, path: &Path) -> bool {
        covers(&self.rule_paths().rules, entry, path)
    }

    /// Whether an entry of `rules` and `other` reach the same thing, or one a folder above the other's.
    pub(crate) fn rule_meets(&self, entry: &Entry, other: &Pattern) -> bool {
        let known = self.rule_paths();
        let further = known.rules.get(&entry.text).into_iter().flatten();
        (further.chain([&entry.pattern])).any(|pattern| pattern.meets(other))
    }

    /// Whether `public` covers `path`.
    pub(crate) fn is_public(&self, path: &Path) -> bool {
        let known = self.rule_paths();
        (self.policy().public.iter()).any(|entry| covers(&known.public, entry, path))
    }

    fn rule_paths(&self) -> MutexGuard<'_, RulePaths> {
        (self.job.rule_paths.lock()).unwrap_or_else(PoisonError::into_inner)
    }
}

fn traced<'a>(
    entries: impl IntoIterator<Item = &'a Entry>,
    follow: impl Fn(&Pattern) -> Vec<Pattern>,
) -> Traced {
    let pair = |entry: &Entry| (entry.text.clone(), follow(&entry.pattern));
    entries.into_iter().map(pair).collect()
}

fn covers(traced: &Traced, entry: &Entry, path: &Path) -> bool {
    let further = traced.get(&entry.text).into_iter().flatten();
    (further.chain([&entry.pattern])).any(|pattern| pattern.matches(Kind::Path, bytes(path)))
}
