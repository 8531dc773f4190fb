//! `wit/mount.wit`.

use saltern_machine::file::{path_from_text as path, path_to_text as text};
use saltern_machine::mount::{self, Entry, Spec, Swap};

use super::{Host, Result, each};
use crate::bindings::wit::mount as wit;

impl wit::Host for Host {
    fn list(&mut self) -> Result<Vec<wit::Entry>> {
        Ok(each(mount::list(&self.call)?))
    }

    fn mount(&mut self, spec: wit::Spec) -> Result<()> {
        Ok(mount::mount(&self.call, &spec.into())?)
    }

    fn plan_mount(&mut self, spec: wit::Spec) -> Result<()> {
        Ok(mount::plan_mount(&self.call, &spec.into())?)
    }

    fn unmount(&mut self, point: String, lazy: bool) -> Result<()> {
        Ok(mount::unmount(&self.call, &path(&point), lazy)?)
    }

    fn list_swaps(&mut self) -> Result<Vec<wit::Swap>> {
        Ok(each(mount::list_swaps(&self.call)?))
    }

    fn swap_on(&mut self, at: String, priority: Option<i32>) -> Result<()> {
        Ok(mount::swap_on(&self.call, &path(&at), priority)?)
    }

    fn swap_off(&mut self, at: String) -> Result<()> {
        Ok(mount::swap_off(&self.call, &path(&at))?)
    }
}

impl From<wit::Spec> for Spec {
    fn from(spec: wit::Spec) -> Self {
        Self {
            point: path(&spec.point),
            source: spec.source,
            fstype: spec.fstype,
            options: spec.options,
        }
    }
}

impl From<Entry> for wit::Entry {
    fn from(entry: Entry) -> Self {
        Self {
            id: entry.id,
            parent: entry.parent,
            major: entry.major,
            minor: entry.minor,
            root: text(&entry.root),
            point: text(&entry.point),
            options: entry.options,
            fstype: entry.fstype,
            source: entry.source,
            super_options: entry.super_options,
        }
    }
}

impl From<Swap> for wit::Swap {
    fn from(swap: Swap) -> Self {
        Self {
            path: text(&swap.path),
            kind: swap.kind,
            size: swap.size,
            used: swap.used,
            priority: swap.priority,
        }
    }
}
