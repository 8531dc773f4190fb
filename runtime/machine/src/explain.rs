//! Asking the policy about a request without making it.

use std::path::Path;

use saltern_policy::{Capability, Denial, Grant, Holding, Object, Permit, Reason, Request, Site};

use crate::Machine;
use crate::file::Kind;
use crate::file::place::{Lost, Place, Resolver};

impl Machine {
    /// What the policy says of `request` under `grant`: why each level allows it, or the denial. A path
    /// is resolved first, and `mode` is the one that a change would leave there. Nothing is journaled.
    pub fn explain(
        self: &std::sync::Arc<Self>,
        grant: &Grant,
        request: &Request<'_>,
        mode: Option<u32>,
    ) -> Result<Vec<Permit>, Box<Denial>> {
        let Object::Path(asked) = request.object else {
            grant.check_bounds(request)?;
            crate::service::check_aliases(&self.author(), grant, request)?;
            return Ok(grant.permits(request));
        };
        let capability = request.capability;
        let check = |request: &Request<'_>| {
            grant.pin_links(&Resolver(grant));
            grant.check_bounds(request)?;
            self.check_hidden(grant, request)
        };
        let is_hidden = |path: &Path| {
            (self.check_hidden(grant, &Request::path(Capability::Stat, path))).is_err()
        };
        // As in `Place::reach`, a tenant learns nothing of a neighbour's link, or where that leads.
        let place = match Place::find(grant, asked, capability != Capability::Link) {
            Ok(place) => place,
            Err(Lost::Untrusted(rule)) => {
                if is_hidden(asked) {
                    check(request)?;
                }
                return Err(grant.deny(request, Reason::Link, rule));
            }
            Err(Lost::System(_)) => Place::nowhere(asked),
        };
        if let Some(link) = place.links.iter().find(|link| is_hidden(link)) {
            check(request)?;
            check(&Request::path(Capability::Stat, link))?;
        }
        let (path, request) = (&place.path, Request::path(capability, &place.path));
        check(&request)?;
        let protected = self.protected();
        if matches!(
            capability,
            Capability::Write | Capability::Link | Capability::Chown | Capability::Setuid
        ) {
            let mut roots = protected.roots.iter().filter(|root| path.starts_with(root));
            roots.try_for_each(|root| grant.check_named(capability, path, root))?;
        }
        if let Some(mode) = mode.or((capability == Capability::Setuid).then_some(0o4700)) {
            let site = Site {
                path,
                asked: &place.asked,
                is_folder: place.kind() == Some(Kind::Directory),
                private_dirs: &protected.private_dirs,
            };
            grant.trace_rules(&Resolver(&self.author));
            grant.check_mode(path, mode, &grant.ceilings(&site, Holding::Other))?;
        }
        Ok(grant.permits(&request))
    }
}
