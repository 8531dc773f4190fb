//! What a wide pattern does not give: Saltern's own files and, to a tenant, the minion's folders and
//! the other tenants' trees.

use std::path::{Path, PathBuf};

use crate::bounds::{Entry, Holder, Key, Section};
use crate::capability::Kind;
use crate::paths::bytes;
use crate::{Capability, Denial, Grant, Object, Reason, Request, Tenant};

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

    /// Refuses a tenant a path in one of the minion's `folders` or in another tenant's tree, unless an
    /// entry that allows it names that folder or something in it. So `read: [/etc/**]` leaves out
    /// `/etc/salt`.
    pub fn check_hidden(
        &self,
        request: &Request<'_>,
        folders: &[PathBuf],
    ) -> Result<(), Box<Denial>> {
        let (Some((name, tenant)), Object::Path(path)) = (self.tenant(), request.object) else {
            return Ok(());
        };
        let holder = Holder::Tenant { name, user: None };
        let is_named = |folder: &Path| {
            let within = |entry: &Entry| entry.pattern.is_within(folder);
            let mut bounds = tenant.bounds.clone();
            bounds
                .lists
                .values_mut()
                .for_each(|list| list.retain(within));
            Section {
                holder,
                bounds: &bounds,
                rerouted: &[],
            }
            .allows(request)
        };
        let trees = self.policy().tenants.values().flat_map(Tenant::roots);
        let Some(folder) = folders
            .iter()
            .chain(trees)
            .filter(|folder| path.starts_with(folder))
            .find(|folder| !tenant.roots().any(|own| own == *folder) && !is_named(folder))
        else {
            return Ok(());
        };
        let key = request.capability.key().unwrap_or(Key::Read).name();
        let rule = format!(
            "{} belongs to the minion or to another tenant",
            folder.display()
        );
        let remedy = format!("add {} to tenants.{name}.{key}", path.display());
        Err(self
            .deny(request, Reason::Protected, rule)
            .with_remedy(remedy))
    }
}
