//! What the guards on files and the mode rules ask of a mount.

use std::path::{Path, PathBuf};

use saltern_policy::{Capability, Request};

use super::Kind;
use super::disk::Ownership;
use super::guard::{Reach, check_protected};
use super::judge::{Attributes, Proposal, Run};
use super::place::{Place, Resolver};
use crate::{Call, Result};

/// Keeps any call from mounting or unmounting among Saltern's own files.
pub(crate) fn check_point(call: &Call, path: &Path) -> Result<()> {
    check_protected(call, Capability::Mount, path, Reach::Itself)
}

/// Resolves a folder that a bounded call's mount involves, and permits that.
pub(crate) fn whole(call: &Call, path: &Path, is_bound: bool) -> Result<Place> {
    let place = Place::checked(call, Capability::Mount, path, true)?;
    check_whole(call, &place, is_bound).map(|()| place)
}

/// Permits a bounded call to replace all that is in a folder, or if it `is_bound`, to share that.
pub(crate) fn check_whole(call: &Call, place: &Place, is_bound: bool) -> Result<()> {
    let (machine, grant) = (call.machine(), call.grant());
    grant.pin_links(&Resolver(grant));
    call.check_bounds(&Request::path(Capability::Write, &place.path))?;
    // For `policy learn`.
    let all = place.path.join("**");
    (machine.journal).used(grant, &Request::path(Capability::Write, &all));
    check_protected(call, Capability::Mount, &place.path, Reach::Below)?;
    call.enforce(grant.check_whole(&place.path, machine.hidden()))?;
    if is_bound {
        machine.author.trace_rules(&Resolver(&machine.author));
        let private: Vec<_> = machine
            .protected()
            .private_dirs
            .iter()
            .map(PathBuf::as_path)
            .collect();
        call.enforce(grant.check_unruled(&place.path, &private))?;
    }
    Ok(())
}

/// The mode and owner of a new file system's top folder, which is judged as the folder that it covers.
pub(crate) fn judge_top(call: &Call, point: &Place, attributes: &Attributes) -> Result<Ownership> {
    let proposal = Proposal {
        place: point,
        kind: Kind::Directory,
        old: point.found.as_ref(),
        attributes,
        content: &|| Ok(None),
        granted: &point.path,
        run: if call.is_test() { Run::Plan } else { Run::Real },
    };
    // A manifest's `mount` stands for its `chown` here.
    Ok(proposal.judge(&call.vouched())?.ownership)
}
