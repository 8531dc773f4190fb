//! What a wide pattern does not give: Saltern's own files and, to a tenant, what is the minion's or
//! another tenant's.

use std::path::{Path, PathBuf};

use crate::bounds::{Bounds, Entry, Key, Section};
use crate::capability::Kind;
use crate::paths::bytes;
use crate::pattern::Pattern;
use crate::{Capability, Denial, Grant, Object, Reason, Request, Tenant};

/// The places that are kept from a tenant. The host's checks and the confinement of the tenant's
/// programs both go by it.
#[derive(Debug, Default)]
pub struct Hidden(pub(crate) Vec<Claim>);

/// One such place. It yields only to an entry that is at least as [precise](Pattern::precision).
#[derive(Debug)]
pub(crate) struct Claim {
    pub pattern: Pattern,
    pub precision: Vec<usize>,
    /// Whether it is only kept from being changed.
    pub is_readable: bool,
}

impl Claim {
    fn new(pattern: Pattern, is_readable: bool) -> Self {
        Self {
            precision: pattern.precision(),
            pattern,
            is_readable,
        }
    }

    /// Whoever changes a folder above it can put another in its place.
    fn is_touched(&self, path: &Path, is_change: bool) -> bool {
        (is_change || !self.is_readable) && self.pattern.matches(Kind::Path, bytes(path))
            || is_change && self.pattern.lies_below(bytes(path))
    }
}

impl Tenant {
    /// Its state and pillar trees.
    pub(crate) fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.file_roots.iter().chain(&self.pillar_roots)
    }
}

impl Grant {
    /// Refuses a change at `path` that touches `protected`, one of Saltern's own folders, unless the
    /// narrowest `write` list names that folder or something in it. A wide pattern is not enough.
    pub fn check_named(
        &self,
        capability: Capability,
        path: &Path,
        protected: &Path,
    ) -> Result<(), Box<Denial>> {
        let names = |entry: &Entry| {
            entry.pattern.is_within(protected) && entry.pattern.matches(Kind::Path, bytes(path))
        };
        let section = self
            .sections()
            .find(|section| !section.is_unbounded(Key::Write));
        if section.is_some_and(|section| section.bounds.list(Key::Write).iter().any(names)) {
            return Ok(());
        }
        let rule = format!("{} is Saltern's own", protected.display());
        let denial = self.deny(&Request::path(capability, path), Reason::Protected, rule);
        let named = format!("{}/**", protected.display());
        Err(match section {
            _ if !path.starts_with(protected) => denial,
            Some(section) => {
                denial.with_remedy(format!("add {named} to {}", section.path_of("write")))
            }
            None => denial.with_remedy(format!("set write: [/**, {named}]")),
        })
    }

    /// What is kept from the job's tenant: the minion's `folders` and the `links` that lead to them, and
    /// the other tenants' trees and `write` paths. Call [`Self::pin_delegated`] first.
    pub fn hidden(&self, folders: &[PathBuf], links: &[PathBuf]) -> Hidden {
        let Some((_, tenant)) = self.tenant() else {
            return Hidden::default();
        };
        let tenants = || self.policy().tenants.values();
        let folders = (folders.iter().chain(tenants().flat_map(Tenant::roots)))
            .filter(|folder| !tenant.roots().any(|own| own == *folder))
            .map(|folder| Pattern {
                subtree: true,
                ..Pattern::of(folder)
            });
        let neighbours = tenants().filter(|other| !std::ptr::eq(*other, tenant));
        let written = neighbours.flat_map(|other| self.places_of(&other.bounds));
        let places = folders.chain(written).map(|it| Claim::new(it, false));
        let links = links.iter().map(|it| Claim::new(Pattern::of(it), true));
        Hidden(places.chain(links).collect())
    }

    /// Refuses a tenant what is `hidden`, and any change to a folder above that, unless an entry that
    /// allows it names the place. So `read: [/etc/**]` leaves out `/etc/salt`, and `write: [/srv/**]`
    /// leaves `/srv` itself as it is.
    pub fn check_hidden(&self, request: &Request<'_>, hidden: &Hidden) -> Result<(), Box<Denial>> {
        use Capability::*;
        let (Some((name, _)), Object::Path(path)) = (self.tenant(), request.object) else {
            return Ok(());
        };
        let is_change = matches!(request.capability, Write | Link | Chown | Setuid);
        let touched = hidden.0.iter().filter(|it| it.is_touched(path, is_change));
        let Some(claim) = touched.max_by_key(|claim| &claim.precision) else {
            return Ok(());
        };
        let names = |pattern: &Pattern| {
            pattern.precision() >= claim.precision
                || !pattern.subtree && pattern.anchor() == (path, &[][..])
        };
        if (self.tenants_section()).is_some_and(|section| section.allows_by(request, names)) {
            return Ok(());
        }
        let rule = match claim.pattern.matches(Kind::Path, bytes(path)) {
            true => "it belongs to the minion or to another tenant",
            false => "it lies above what belongs to the minion or to another tenant",
        };
        let key = request.capability.key().unwrap_or(Key::Read).name();
        let remedy = format!("add {} to tenants.{name}.{key}", path.display());
        Err(self
            .deny(request, Reason::Protected, rule)
            .with_remedy(remedy))
    }

    /// The part of the policy that is the tenant's entry.
    pub(crate) fn tenants_section(&self) -> Option<Section<'_>> {
        let (_, tenant) = self.tenant()?;
        (self.sections()).find(|section| std::ptr::eq(section.bounds, &tenant.bounds))
    }
}

impl Section<'_> {
    /// Whether it would allow a request on a path if it had only the patterns that `count`.
    fn allows_by(&self, request: &Request<'_>, counts: impl Fn(&Pattern) -> bool) -> bool {
        let listed = self
            .bounds
            .entries()
            .filter(|(key, _)| key.kind() == Kind::Path);
        let listed = listed.map(|(key, entry)| (key, &entry.pattern));
        let all = listed.chain(self.rerouted.iter().map(|(key, pattern)| (*key, pattern)));
        let kept = all.filter(|(_, pattern)| counts(pattern));
        let bounds = Bounds {
            sign: self.bounds.sign.clone(),
            ..Bounds::default()
        };
        Section {
            bounds: &bounds,
            rerouted: &Vec::from_iter(kept.map(|(key, pattern)| (key, pattern.clone()))),
            ..*self
        }
        .allows(request)
    }

    /// The patterns under a key for paths, and where their links lead.
    pub(crate) fn paths(&self, key: Key) -> impl Iterator<Item = &Pattern> {
        let listed = self.bounds.list(key).iter().map(|it| &it.pattern);
        let rerouted = self.rerouted.iter().filter(move |it| it.0 == key);
        listed.chain(rerouted.map(|it| &it.1))
    }
}
