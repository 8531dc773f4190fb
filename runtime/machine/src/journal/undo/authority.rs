//! How far an undo may go, which depends on who asks for it.

use std::path::Path;

use saltern_policy::{Capability, Request};

use super::Undo;
use super::restore::Way;
use crate::Result;
use crate::file::place::Place;
use crate::file::{Kind, path_from_text, restored};
use crate::journal::{Node, Step};
use crate::process::is_tenants_table;

/// On whose word a job is undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authority {
    /// The host's owner's, or that of the run itself: all is put back.
    Owner,
    /// Nobody's, as after a kill: a path that the tenant may no longer write is refused.
    Recovery,
    /// The tenant's own: nothing is done that its grant, the rules or its limits would keep a job from
    /// today. Who may write a path may read it, so no old bytes come back that the tenant could not see.
    Tenant,
}

impl Undo<'_> {
    /// Comes before any look at the disk, so that a verdict tells nothing of a path outside the grant.
    pub(super) fn check_paths(&self, step: &Step) -> Result<()> {
        if self.authority == Authority::Owner || self.call.grant().tenant().is_none() {
            return Ok(());
        }
        let is_new_folder = matches!(
            step,
            Step::Set { before: None, after: Some(node), .. } if node.kind == Kind::Directory
        );
        let is_exempt = |path: &Path| {
            is_new_folder && self.leads_into_grant(path)
                || is_tenants_table(self.call.grant(), path)
        };
        (step.paths().map(|it| path_from_text(it)))
            .filter(|path| !is_exempt(path))
            .try_for_each(|path| (self.call).check_bounds(&Request::path(Capability::Write, &path)))
    }

    /// A new folder may lie above the grant, and goes only if it is empty.
    fn leads_into_grant(&self, folder: &Path) -> bool {
        let mut changed = self.first.keys().map(|it| path_from_text(it));
        self.may_write(folder) || changed.any(|it| it.starts_with(folder) && self.may_write(&it))
    }

    /// Whether `path` is within the grant, where that counts.
    pub(super) fn may_write(&self, path: &Path) -> bool {
        self.authority != Authority::Tenant
            || (self.call).bounds_allow(&Request::path(Capability::Write, path))
    }

    /// Permits making `node` of what is at `place`.
    pub(super) fn check_result(&self, place: &Place, node: Option<&Node>, way: Way) -> Result<()> {
        // What is not within the grant has passed `check_paths` for a reason of its own.
        if self.authority != Authority::Tenant || !self.may_write(&place.path) {
            return Ok(());
        }
        restored::check(self.call, place, node, way.keeps_inode())?;
        match node.filter(|_| !way.keeps_inode() && !self.call.is_test()) {
            Some(node) => self.call.charge_disk(&place.path, node.size.unwrap_or(0)),
            None => Ok(()),
        }
    }

    /// Permits moving what is at `place`, and all that it holds by now, to `back`.
    pub(super) fn check_move(&self, place: &Place, back: &Path) -> Result<()> {
        // A dry run may only have pretended to put it there.
        match self.authority == Authority::Tenant && place.found.is_some() {
            true => restored::check_move(self.call, &place.path, back),
            false => Ok(()),
        }
    }
}
