//! What a tenant's wide patterns leave out, as it lies on the machine.

use std::fs;
use std::path::{Component, Path, PathBuf};

use saltern_policy::{Denial, Grant, Hidden, Object, Request};

use super::place::{MAX_LINKS, Resolver};
use crate::Machine;

/// Resolves `path`, whose end need not exist, and adds each link on the way to `links`. It follows
/// those that a call may not, since the minion does when it reads its own files.
pub(crate) fn trace(path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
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
    /// What is kept from the job's tenant. The minion's folders count where they really are, or will be
    /// once they are made. So do the links to them, since whoever replaces one chooses the folder.
    pub(crate) fn hidden(&self) -> &Hidden {
        self.hidden.get_or_init(|| {
            let mut links = Vec::new();
            let real = |path: &PathBuf| {
                let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
                trace(&path, &mut links)
            };
            let folders: Vec<_> = self.settings.hidden.iter().map(real).collect();
            self.author.pin_delegated(&Resolver(&self.author));
            self.author.hidden(&folders, &links)
        })
    }

    /// Keeps a tenant out of what is the minion's or another tenant's.
    pub(crate) fn check_hidden(
        &self,
        grant: &Grant,
        request: &Request<'_>,
    ) -> Result<(), Box<Denial>> {
        let is_path = matches!(request.object, Object::Path(_));
        if grant.tenant().is_none() || !is_path || grant.is_private_matter(request) {
            return Ok(());
        }
        grant.check_hidden(request, self.hidden()).or_else(|_| {
            // An entry may name the place through a link.
            grant.pin_links(&Resolver(grant));
            grant.check_hidden(request, self.hidden())
        })
    }
}
