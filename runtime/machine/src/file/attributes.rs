//! Changing the mode, owner and times of what exists.

use std::path::Path;

use saltern_policy::Capability;

use super::disk::{self, Ownership};
use super::guard::{Reach, check_shared};
use super::judge::{Attributes, Proposal, Run, check_no_acl};
use super::place::Place;
use super::{Kind, Permitted};
use crate::journal::{Node, Step};
use crate::policy_files::{Change, check_policy};
use crate::{Call, Result};

/// Judges a [`set_attributes`] without doing it. What does not exist yet is judged as a new folder.
pub fn plan_attributes(
    call: &Call,
    path: &Path,
    attributes: &Attributes,
    follow: bool,
) -> Result<()> {
    let place = changeable(call, path, follow)?;
    plan(call, &place, attributes, Run::Plan).map(drop)
}

/// Changes a mode or an owner. Needs `write`.
pub fn set_attributes(
    call: &Call,
    path: &Path,
    attributes: &Attributes,
    follow: bool,
) -> Result<()> {
    let place = changeable(call, path, follow)?;
    let action = "change the mode or owner of";
    let before = Node::of(place.existing(action)?);
    let ownership = plan(call, &place, attributes, Run::Real)?;
    if ownership == before.ownership {
        return call.refuse_in_test(&place.request());
    }
    let step = Step::set(
        &place,
        Node::in_full(&place)?,
        Some(Node {
            ownership,
            ..before
        }),
    );
    call.change(&place, vec![step], |target| {
        call.trial().adjusting(&place)?;
        disk::set_ownership(target, ownership).map_err(|error| place.error(action, error))
    })
}

/// Sets the times, in Unix nanoseconds; `None` is now. Needs `write`.
pub fn set_times(
    call: &Call,
    path: &Path,
    accessed: Option<i64>,
    modified: Option<i64>,
) -> Result<()> {
    let place = changeable(call, path, true)?;
    let action = "set the times of";
    let before = Node::of(place.existing(action)?);
    let now = i64::try_from(jiff::Timestamp::now().as_nanosecond()).unwrap_or(i64::MAX);
    let (accessed, modified) = (accessed.unwrap_or(now), modified.unwrap_or(now));
    let step = Step::set(
        &place,
        Node::in_full(&place)?,
        Some(Node {
            modified: Some(modified),
            ..before
        }),
    );
    call.change(&place, vec![step], |target| {
        call.trial().adjusting(&place)?;
        disk::set_times(target, Some(accessed), modified)
            .map_err(|error| place.error(action, error))
    })
}

pub(super) fn changeable(call: &Call, path: &Path, follow: bool) -> Result<Permitted> {
    let place = Permitted::at(call, Capability::Write, path, follow, Reach::Itself)?;
    check_shared(call, Capability::Write, &place)?;
    Ok(place)
}

fn plan(call: &Call, place: &Place, attributes: &Attributes, run: Run) -> Result<Ownership> {
    let proposal = Proposal {
        place,
        kind: place.kind().unwrap_or(Kind::Directory),
        old: place.found.as_ref(),
        attributes,
        content: &|| match place.content() {
            // Whoever cannot read their own file may still change its mode. Root always can read it.
            Err(_) if crate::users::current_uid() != 0 => Ok(None),
            content => content.map(Some),
        },
        granted: &place.path,
        run,
    };
    let verdict = proposal.judge(call)?;
    if verdict.bars_acls {
        check_no_acl(call, place, &place.path, verdict.ownership.mode)?;
    }
    let change = Change::owned(place.found.as_ref(), verdict.ownership);
    check_policy(call, &[(&place.path, change)])?;
    Ok(verdict.ownership)
}
