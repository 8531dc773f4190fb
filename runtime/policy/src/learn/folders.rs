//! Which folders may stand for the paths that a job used in them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::ops::Bound::{Excluded, Unbounded};
use std::path::{Path, PathBuf};

use crate::bounds::Key;
use crate::pattern::Pattern;
use crate::{Policy, Surroundings, root};

type Paths<'a> = BTreeSet<&'a Path>;

/// The folders of a machine, as one tenant or the minion's own job may claim them.
pub(super) struct Folders<'a> {
    policy: &'a Policy,
    machine: &'a dyn Surroundings,
    tenant: Option<&'a str>,
    /// The number and the home of the tenant's user, unless that is root.
    user: Option<(u32, PathBuf)>,
}

impl<'a> Folders<'a> {
    pub fn new(policy: &'a Policy, machine: &'a dyn Surroundings, tenant: Option<&'a str>) -> Self {
        let user = tenant.and_then(|name| machine.user(policy.tenant(name)?.user.as_deref()?));
        Self {
            policy,
            machine,
            tenant,
            user: user.filter(|(uid, _)| *uid != 0),
        }
    }

    /// For each tree of the holder's own, the deepest folder that holds all of `paths` that lie in it.
    pub fn holding<'p>(&self, key: Key, paths: &Paths<'p>) -> Vec<&'p Path> {
        let mut verdicts = BTreeMap::new();
        let mut trees = BTreeMap::<&Path, &Path>::new();
        for &path in paths {
            let nearest = match has_any_below(paths, path) {
                true => Some(path),
                false => path.parent(),
            };
            let Some(nearest) = nearest else { continue };
            let own = nearest.ancestors().take_while(|&folder| {
                *(verdicts.entry(folder)).or_insert_with(|| self.is_own(key, folder, paths))
            });
            if let Some(top) = own.last() {
                let deepest = trees.entry(top).or_insert(nearest);
                let mut above = deepest.ancestors();
                *deepest = above.find(|it| nearest.starts_with(it)).unwrap_or(top);
            }
        }
        trees.into_values().collect()
    }

    /// Whether all of `folder` gives nothing that is another's.
    fn is_own(&self, key: Key, folder: &Path, paths: &Paths<'_>) -> bool {
        let whole = Pattern {
            subtree: true,
            ..Pattern::of(folder)
        };
        let minions = Vec::from_iter(self.machine.own_folders().iter().map(PathBuf::as_path));
        let home = self.user.as_ref().map(|(_, home)| home.as_path());
        let is_roots = root::common(&whole).is_some()
            || root::credentials(&whole, &minions).is_some()
            || key == Key::Write && root::obeyed(&whole, &minions, home).is_some();
        let mut others = self
            .policy
            .tenants()
            .filter(|(name, _)| Some(*name) != self.tenant);
        let is_neighbours = others.any(|(_, other)| {
            let writes = other.bounds.list(Key::Write).iter();
            let mut places = writes
                .map(|it| it.pattern.clone())
                .chain(other.roots().map(|it| Pattern::of(it)));
            places.any(|place| whole.meets(&place))
        });
        // Others will drop their files there, even if none has yet.
        let is_drop_in = folder.extension().is_some_and(|it| it == "d");
        !(is_roots || is_neighbours || is_drop_in) && self.holds_only(key, folder, paths)
    }

    /// Whether `folder` is the user's, or nothing lies in it but `paths`.
    fn holds_only(&self, key: Key, folder: &Path, paths: &Paths<'_>) -> bool {
        let is_used = |entry: &PathBuf| match has_any_below(paths, entry) {
            true => self.holds_only(key, entry, paths),
            false => {
                paths.contains(entry.as_path())
                    && self
                        .machine
                        .list(entry)
                        .ok()
                        .is_none_or(|it| it.1.is_empty())
            }
        };
        match self.machine.list(folder) {
            Ok((owner, _)) if self.user.as_ref().is_some_and(|(uid, _)| *uid == owner) => true,
            Ok((_, entries)) => entries.iter().all(is_used),
            Err(error) => key == Key::Write && error.kind() == ErrorKind::NotFound,
        }
    }
}

fn has_any_below(paths: &Paths<'_>, folder: &Path) -> bool {
    let mut after = paths.range::<&Path, _>((Excluded(folder), Unbounded));
    after.next().is_some_and(|path| path.starts_with(folder))
}
