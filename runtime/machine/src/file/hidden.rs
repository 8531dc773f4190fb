//! The minion's own folders, which a tenant's wide patterns leave out.

use std::fs;
use std::path::{Component, Path, PathBuf};

use saltern_policy::{Capability, Denial, Grant, Object, Request};

use super::place::MAX_LINKS;
use crate::Machine;

/// Where the minion's folders really are, or will be once they are made.
#[derive(Debug, Default)]
pub(crate) struct Hidden {
    folders: Vec<PathBuf>,
    /// The links by which the minion reaches them. Whoever replaces one chooses the folder.
    links: Vec<PathBuf>,
}

impl Hidden {
    fn find(paths: &[PathBuf]) -> Self {
        let mut hidden = Self::default();
        for path in paths {
            let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
            let mut links = Vec::new();
            hidden.folders.push(trace(&path, &mut links));
            hidden.links.extend(links);
        }
        hidden
    }
}

/// Resolves `path`, whose end need not exist, and adds each link on the way to `links`. It follows
/// those that a call may not, since the minion does when it reads its own files.
fn trace(path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        if links.len() < MAX_LINKS
            && let Ok(target) = fs::read_link(&real)
        {
            links.push(real.clone());
            real.pop();
            real = trace(&real.join(target), links);
        }
    }
    real
}

impl Machine {
    /// The folders that are kept from the job's tenant, and the links that lead to them.
    pub(super) fn hidden_paths(&self) -> Vec<&Path> {
        if self.settings.tenant.is_none() {
            return Vec::new();
        }
        let hidden = self
            .hidden
            .get_or_init(|| Hidden::find(&self.settings.hidden));
        let all = hidden.folders.iter().chain(&hidden.links);
        all.map(PathBuf::as_path).collect()
    }

    /// Keeps a tenant out of the minion's and the other tenants' folders.
    pub(crate) fn check_hidden(
        &self,
        grant: &Grant,
        request: &Request<'_>,
    ) -> Result<(), Box<Denial>> {
        let is_path = matches!(request.object, Object::Path(_));
        if self.settings.tenant.is_none() || !is_path || grant.is_private_matter(request) {
            return Ok(());
        }
        let hidden = self
            .hidden
            .get_or_init(|| Hidden::find(&self.settings.hidden));
        grant.check_hidden(request, &hidden.folders)?;
        if matches!(request.capability, Capability::Write | Capability::Link) {
            grant.check_hidden(request, &hidden.links)?;
        }
        Ok(())
    }
}
