//! Making and replacing files.

use std::io;
use std::path::{Path, PathBuf};

use saltern_policy::{Capability, Request};

use super::disk::{self, NewFile};
use super::guard::Reach;
use super::judge::{Attributes, Proposal, Run, Verdict};
use super::place::Place;
use super::replace::Mark;
use super::xattrs::Xattrs;
use super::{Kind, Permitted, backup, check};
use crate::journal::{Node, Step};
use crate::policy_files::{Change, check_policy};
use crate::{Call, Content, Result, Turn};

/// How to write a file.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// The file's mode and owner.
    pub attributes: Attributes,
    /// Write to the target of a link at the path, instead of replacing the link.
    pub follow: bool,
    /// Keep the old file in the minion's backup folder.
    pub backup: bool,
    /// Let the call's own `check_cmd` argument judge the new contents first.
    pub check: bool,
}

/// Waits until no other call edits the file at `path`. A call that may not write it has no turn there,
/// and so holds nobody up.
pub fn take_turn(call: &Call, path: &Path, follow: bool) -> Result<Option<Turn>> {
    match Place::find(call.grant(), path, follow) {
        Ok(place) if call.allows(&Request::path(Capability::Write, &place.path)) => {
            Turn::at(call, &place.path)
        }
        _ => Ok(None),
    }
}

/// Whether the policy, whatever the manifests say, lets the call change what `path` leads to, or a link
/// on the way. A path that cannot be followed counts as one that it may change.
pub fn is_within_bounds(call: &Call, path: &Path) -> bool {
    let may_write = |path: &PathBuf| call.bounds_allow(&Request::path(Capability::Write, path));
    let place = Place::find(call.grant(), path, true).ok();
    place.is_none_or(|place| may_write(&place.path) || place.links.iter().any(may_write))
}

/// Judges a [`write`] without doing it, and returns the mode that the file would have.
pub fn plan_write(
    call: &Call,
    path: &Path,
    content: &Content,
    options: &WriteOptions,
) -> Result<u32> {
    Ok(plan(call, path, content, options, Run::Plan)?
        .1
        .ownership
        .mode)
}

/// Makes or replaces a file, wholly or not at all, and returns its mode. Needs `write`.
pub fn write(call: &Call, path: &Path, content: &Content, options: &WriteOptions) -> Result<u32> {
    let _turn = take_turn(call, path, options.follow)?;
    let (place, verdict) = plan(call, path, content, options, Run::Real)?;
    let fail = |error| place.error("write", error);
    call.refuse_in_test(&place.request())?;
    place.folder().map_err(fail)?;
    call.charge_disk(&place.path, content.size())?;
    if options.check {
        check::run(call, &place, content)?;
    }

    let replaces = place.kind() == Some(Kind::File);
    if options.backup && replaces && !call.grant().is_temporary(&place.path) {
        backup::keep(call, &place)?;
    }
    let xattrs = if replaces {
        let old = Xattrs::of(&place).map_err(fail)?;
        if old.has_acl() && verdict.bars_acls {
            call.note(&format!(
                "{} loses its ACL, which lets in more than the rule for that path allows.",
                place.path.display()
            ));
        }
        Some(old.for_new_content(!verdict.bars_acls))
    } else {
        verdict.is_closed.then(Xattrs::default)
    };
    let ownership = verdict.ownership;
    let step = Step::set(
        &place,
        Node::keeping(call, &place)?,
        Some(Node::file(ownership, content)?),
    );
    let file = NewFile {
        fill: &disk::filling(content),
        ownership,
        xattrs: xattrs.as_ref(),
        modified: None,
    };
    call.change(&place, vec![step], |target| {
        call.trial().making(&place, || Mark::bytes(content))?;
        file.install(call.machine(), target).map_err(fail)
    })?;
    Ok(ownership.mode)
}

pub(super) fn plan(
    call: &Call,
    path: &Path,
    content: &Content,
    options: &WriteOptions,
    run: Run,
) -> Result<(Permitted, Verdict)> {
    let place = Permitted::at(call, Capability::Write, path, options.follow, Reach::Below)?;
    content.check_movable(call)?;
    if let Some(kind) = place.kind().filter(|kind| !matches!(kind, Kind::File | Kind::Symlink))
        // A plan may come before the removal of a folder that is in the way.
        && !(run == Run::Plan && kind == Kind::Directory)
    {
        return Err(place.error(
            "write",
            io::Error::other(format!("it is a {}", kind.noun())),
        ));
    }
    let proposal = Proposal {
        place: &place,
        kind: Kind::File,
        old: place
            .found
            .as_ref()
            .filter(|found| found.kind == Kind::File),
        attributes: &options.attributes,
        content: &|| Ok(Some(content.clone())),
        granted: &place.path,
        run,
    };
    let verdict = proposal.judge(call)?;
    let change = Change::File(content.clone(), verdict.ownership);
    check_policy(call, &[(&place.path, change)])?;
    Ok((place, verdict))
}
