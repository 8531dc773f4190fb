//! The guards that no grant lifts: Saltern's own files, and hard links.

use std::path::{Path, PathBuf};

use saltern_policy::{Capability, Links, Reason, Request};

use super::place::{Place, Resolver};
use super::{Kind, Metadata};
use crate::{Call, Machine, Result, users};

/// Saltern's own files and folders, and the links that lead to them.
#[derive(Debug)]
pub(crate) struct Protected {
    pub roots: Vec<PathBuf>,
    links: Vec<PathBuf>,
    /// The minion's config and pki folders, as given and as resolved.
    pub private_dirs: Vec<PathBuf>,
}

impl Machine {
    /// Found on the first change, so that a job which changes nothing never looks.
    pub(crate) fn protected(&self) -> &Protected {
        self.protected.get_or_init(|| {
            let resolver = Resolver(&self.author);
            let mut links = Vec::new();
            let mut resolved = |path: &Path| {
                let route = resolver.route(path).unwrap_or_default();
                links.extend(route.links);
                let all = [
                    Some(path.to_owned()),
                    Some(route.entry),
                    route.target,
                    path.canonicalize().ok(),
                ];
                all.into_iter()
                    .flatten()
                    .filter(|path| path.is_absolute())
                    .collect::<Vec<_>>()
            };
            // A policy file may be a link to somewhere else, which is then as much the policy.
            let entries = self
                .settings
                .protected
                .iter()
                .flat_map(std::fs::read_dir)
                .flatten()
                .flatten();
            let linked: Vec<_> = entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
                .map(|entry| entry.path())
                .collect();
            let own = self
                .settings
                .protected
                .iter()
                .chain(&linked)
                .map(PathBuf::as_path)
                .chain(
                    [&self.settings.journal_dir, &self.settings.findings_dir].map(|it| it.path()),
                );
            let roots = own.flat_map(&mut resolved).collect();
            let private_dirs = self
                .settings
                .private_dirs
                .iter()
                .flat_map(|dir| [Some(dir.clone()), dir.canonicalize().ok()])
                .flatten()
                .collect();
            Protected {
                roots,
                links,
                private_dirs,
            }
        })
    }
}

/// How much of what lies below a path a change can affect.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// Only the thing itself: a new folder, or a new mode or owner.
    Itself,
    /// Everything: what is at the path is taken away or replaced.
    Below,
}

/// Permits a change at `place` as far as its path decides.
pub(super) fn check_change(
    call: &Call,
    capability: Capability,
    place: &Place,
    reach: Reach,
) -> Result<()> {
    call.check(&Request::path(capability, &place.path))?;
    check_protected(call, capability, &place.path, reach)?;
    if matches!(
        place.kind(),
        Some(Kind::CharacterDevice | Kind::BlockDevice)
    ) {
        call.enforce(call.grant().check_device(&place.path))?;
    }
    Ok(())
}

/// Decides a change that the host would make at `path`, among Saltern's own files, as if the call made it.
pub fn check_own_change(call: &Call, path: &Path) -> Result<()> {
    call.check(&Request::path(Capability::Write, path))?;
    check_protected(call, Capability::Write, path, Reach::Itself)
}

pub(super) fn check_protected(
    call: &Call,
    capability: Capability,
    path: &Path,
    reach: Reach,
) -> Result<()> {
    let protected = call.machine().protected();
    let above = |own: &&PathBuf| reach == Reach::Below && own.starts_with(path);
    let within = protected.roots.iter().filter(|root| path.starts_with(root));
    let mut touched = within.chain(protected.roots.iter().chain(&protected.links).filter(above));
    touched.try_for_each(|root| call.enforce(call.grant().check_named(capability, path, root)))
}

/// Refuses a file with several names where someone who does not own it could have added this one.
pub(crate) fn check_shared(call: &Call, capability: Capability, place: &Place) -> Result<()> {
    let Some(rule) = shared_rule(call, capability, place) else {
        return Ok(());
    };
    let denial = call
        .grant()
        .deny(&Request::path(capability, &place.path), Reason::Link, rule);
    Err(call.refuse(denial.with_remedy("replace the file with a copy of its own")))
}

/// Why [`check_shared`] would refuse, if it would.
pub(super) fn shared_rule(
    call: &Call,
    capability: Capability,
    place: &Place,
) -> Option<&'static str> {
    let is_shared = |found: &&Metadata| found.kind != Kind::Directory && found.links > 1;
    let found = place.found.as_ref().filter(is_shared)?;
    let trusted = [0, found.uid, users::current_uid()];
    let closed = place
        .folder_metadata()
        .is_some_and(|folder| trusted.contains(&folder.uid) && folder.mode & 0o002 == 0);
    if !closed {
        Some(
            "it has other hard links, and lies in a folder where someone else could have linked it",
        )
    } else if capability == Capability::Write && call.grant().is_confined()
        || call.grant().is_temporary(&place.path)
    {
        Some("it has other hard links, which may lie outside the grant")
    } else {
        None
    }
}
