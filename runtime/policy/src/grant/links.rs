//! Which links carry a grant's paths elsewhere, and which may have been planted.

use std::path::Path;

use super::Grant;
use crate::bounds::{Bounds, Entry, Key};
use crate::capability::Kind;
use crate::paths::{Links, rerouted};

impl Grant {
    /// Extends each granted path to where its links lead now. Only the first time counts.
    ///
    /// Call it before refusing a path, and before the call's first change, so that a link which the call
    /// makes itself extends nothing. The policy's paths never follow a link that lies where the holder,
    /// a tenant or a third-party module may write.
    pub fn pin_links(&self, links: &dyn Links) {
        for frame in self.frames() {
            frame.needs.pin(links);
        }
        for (_, bounds, paths) in self.holders() {
            paths.get_or_init(|| {
                let doubtful = |link: &Path| {
                    bounds.covers(Key::Write, link)
                        || self
                            .policy()
                            .delegated()
                            .any(|other| other.covers(Key::Write, link))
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

    /// Whether a tenant or a third-party module could have made `link`, to send a call with more authority
    /// than its own to `target`.
    pub fn may_be_planted(&self, link: &Path, target: &Path) -> bool {
        let own = |bounds: &Bounds| {
            self.sections()
                .any(|section| std::ptr::eq(section.bounds, bounds))
        };
        let escapes =
            |bounds: &Bounds| bounds.covers(Key::Write, link) && !bounds.covers(Key::Write, target);
        self.policy()
            .delegated()
            .any(|bounds| escapes(bounds) && !own(bounds))
    }
}
