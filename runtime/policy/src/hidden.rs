//! What a wide pattern does not give a tenant: the minion's folders, and the other tenants' trees.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::bounds::{Entry, Holder, Key, Section};
use crate::{Denial, Grant, Object, Reason, Request, Tenant};

impl Tenant {
    /// Its state and pillar trees.
    pub(crate) fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.file_roots.iter().chain(&self.pillar_roots)
    }
}

impl Grant {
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
            let within = |entry: &Entry| {
                Path::new(OsStr::from_bytes(entry.pattern.anchor().0)).starts_with(folder)
            };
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
        let key = Key::of(request.capability).unwrap_or(Key::Read).name();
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
