//! Which links carry a grant's paths elsewhere, and which may have been planted.
//!
//! A link is known by its real path. So is the place where someone may write, which differs from
//! their `write` list if that leads through a link such as `/var/run`.
//!
//! Say that `/var/run` is a link to `/run`, and tenant `shop` has `write: [/var/run/shop/**]`.
//!
//! - A write to `/var/run/shop/pid` is judged as `/run/shop/pid`, which the list does not name. So the list
//!   is *rerouted*: it gains `/run/shop/**`, where it led before the job changed anything.
//! - The tenant then links `/run/shop/etc` to `/etc`. That link lies where a tenant may write, so it reroutes
//!   nothing. The tenant's write through it is judged as one to `/etc`, and is denied.
//! - The minion's own job may write in `/etc`, and is asked to manage `/run/shop/etc/passwd`. The link *may be
//!   planted*, since it leads out of what its maker may write, and so it is not followed at all.

use std::cell::LazyCell;
use std::iter::once;
use std::path::Path;
use std::sync::{MutexGuard, PoisonError};

use super::Grant;
use crate::bounds::{Bounds, Entry, Key};
use crate::capability::Kind;
use crate::paths::{Links, bytes, rerouted};
use crate::pattern::Pattern;

impl Grant {
    /// Extends each granted path to where its links lead now. Only the first time counts.
    ///
    /// Call it before refusing a path, and before the call's first change, so that a link which the call
    /// makes itself extends nothing. The policy's paths never follow a link that lies where the holder,
    /// a tenant or a third-party module may write.
    pub fn pin_links(&self, links: &dyn Links) {
        self.pin_delegated(links);
        for frame in self.frames() {
            frame.needs.pin(links);
        }
        for (_, bounds, paths) in self.holders() {
            paths.get_or_init(|| {
                let writers = || once(bounds).chain(self.policy().delegated());
                // Not the job's own list: an earlier call may have made a link since.
                let places = LazyCell::new(|| {
                    let places = writers().flat_map(|it| written_through_links(it, links));
                    places.collect::<Vec<_>>()
                });
                let doubtful = |link: &Path| {
                    writers().any(|it| it.covers(Key::Write, link)) || is_among(&places, link)
                };
                let follow = |(key, entry): (Key, &Entry)| {
                    rerouted(&entry.pattern, links, doubtful)
                        .into_iter()
                        .map(move |pattern| (key, pattern))
                };
                let entries = bounds.entries().filter(|(key, _)| key.kind() == Kind::Path);
                entries.flat_map(follow).collect()
            });
        }
    }

    /// Finds where links lead the `write` lists of tenants and third-party modules, once for the job.
    /// Call it before following any link.
    pub fn pin_delegated(&self, links: &dyn Links) {
        let known = self.pinned().len();
        let places = |bounds| written_through_links(bounds, links);
        // Following a link asks what is pinned, so no lock is held meanwhile.
        let new = Vec::from_iter(self.policy().delegated().skip(known).map(places));
        let mut pinned = self.pinned();
        if pinned.len() == known {
            pinned.extend(new);
        }
    }

    fn pinned(&self) -> MutexGuard<'_, Vec<Vec<Pattern>>> {
        (self.job.delegated_paths.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    /// The `write` list of a tenant's or a third-party module's `bounds`, and where its links lead.
    pub(crate) fn places_of(&self, bounds: &Bounds) -> Vec<Pattern> {
        let index = (self.policy().delegated()).position(|it| std::ptr::eq(it, bounds));
        let rerouted = index.and_then(|index| self.pinned().get(index).cloned());
        let listed = bounds.list(Key::Write).iter().map(|it| it.pattern.clone());
        listed.chain(rerouted.into_iter().flatten()).collect()
    }

    /// Whether a tenant or a third-party module may write at `path`.
    pub fn is_delegated(&self, path: &Path) -> bool {
        (self.policy().delegated()).any(|bounds| bounds.covers(Key::Write, path))
            || self.pinned().iter().any(|places| is_among(places, path))
    }

    /// Whether a tenant or a third-party module could have made `link`, to send a call with more authority
    /// than its own to `target`. Until [`Self::pin_delegated`], their `write` lists count only
    /// as they are written.
    pub fn may_be_planted(&self, link: &Path, target: &Path) -> bool {
        let own = |bounds: &Bounds| {
            self.sections()
                .any(|section| std::ptr::eq(section.bounds, bounds))
        };
        let pinned = self.pinned();
        self.policy()
            .delegated()
            .enumerate()
            .any(|(index, bounds)| {
                let may_write = |path: &Path| {
                    bounds.covers(Key::Write, path)
                        || pinned
                            .get(index)
                            .is_some_and(|places| is_among(places, path))
                };
                may_write(link) && !may_write(target) && !own(bounds)
            })
    }
}

/// The places to which links lead the `write` list of `bounds`.
fn written_through_links(bounds: &Bounds, links: &dyn Links) -> Vec<Pattern> {
    let follow = |Entry { pattern, .. }: &Entry| {
        let mut places = rerouted(pattern, links, |link| bounds.covers(Key::Write, link));
        // Without a wildcard, the pattern covers its own last part, so a link there may be planted.
        if pattern.anchor().1.is_empty() {
            places.truncate(1);
        }
        places
    };
    bounds.list(Key::Write).iter().flat_map(follow).collect()
}

fn is_among(places: &[Pattern], path: &Path) -> bool {
    (places.iter()).any(|place| place.matches(Kind::Path, bytes(path)))
}
