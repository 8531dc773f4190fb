//! Judging what a tenant's undo would put back, as its job's own change would be judged.

use std::path::Path;

use saltern_policy::{Capability, Reason, Request};

use super::Kind;
use super::guard::{Reach, check_change};
use super::judge::{bars_acls, ceilings, check_setid};
use super::place::Place;
use super::tree::check_rename;
use crate::journal::Node;
use crate::{Call, Result};

/// Permits making `node` of what is at `place`, or nothing. With `in_place`, its inode stays.
///
/// The old owner may come back, whoever that is: a write would have left the file with that owner too.
pub(crate) fn check(call: &Call, place: &Place, node: Option<&Node>, in_place: bool) -> Result<()> {
    let reach = if in_place {
        Reach::Itself
    } else {
        Reach::Below
    };
    check_change(call, Capability::Write, place, reach)?;
    let Some(node) = node.filter(|node| node.kind != Kind::Symlink) else {
        return Ok(());
    };
    let (path, mode) = (&place.path, node.ownership.mode);
    // The journal keeps no key, so only a file that stays can be one.
    let is_on_disk = in_place && place.found.is_some();
    let content = || is_on_disk.then(|| place.content()).transpose();
    let ceilings = ceilings(call, place, node.kind, mode, &content)?;
    call.enforce(call.grant().check_mode(path, mode, &ceilings))?;
    if node.kind != Kind::Directory && mode & 0o6000 != 0 {
        check_setid(call, path, node.ownership)?;
    }
    let rule = if node.xattrs.has_capabilities() {
        "it had capabilities, which no tenant can give a program"
    } else if node.xattrs.has_acl() && mode & 0o070 != 0 && bars_acls(call, &ceilings) {
        "its ACL would let in more than the rule for that path allows"
    } else {
        return Ok(());
    };
    let request = Request::path(Capability::Write, path);
    let denial = call.grant().deny(&request, Reason::Rule, rule);
    call.enforce(Err(denial.with_remedy("ask the host's owner to undo it")))
}

/// Permits moving `from` back `to` where it was.
pub(crate) fn check_move(call: &Call, from: &Path, to: &Path) -> Result<()> {
    check_rename(call, from, to).map(drop)
}
