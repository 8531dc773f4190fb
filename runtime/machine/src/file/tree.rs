//! Changing the shape of the tree: folders, links, moves and removals.

use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use saltern_policy::{Capability, Reason, Request};

use super::disk::{self, Ownership};
use super::guard::{Reach, check_change, check_shared};
use super::judge::{Attributes, Proposal, Run, ceilings, judge_moved, narrowed_for_secret};
use super::place::Place;
use super::replace::Mark;
use super::temporary::check_same_side;
use super::walk::{check_loose, walk};
use super::{Kind, Permitted, Target, path_to_text, set_attributes};
use crate::journal::{Node, Step};
use crate::policy_files::{Change, check_policy};
use crate::{Call, Result};

/// Makes one folder. Needs `write`.
pub fn make_directory(call: &Call, path: &Path, attributes: &Attributes) -> Result<()> {
    let place = Permitted::at(call, Capability::Write, path, false, Reach::Itself)?;
    new_folder(call, Mark::Folder, &place, attributes, &place.path)
}

/// Makes the missing folders above `path`, and returns them, outermost first. Needs `parents`.
pub fn make_parents(call: &Call, path: &Path, attributes: &Attributes) -> Result<Vec<PathBuf>> {
    let leaf = Place::checked(call, Capability::Parents, path, false)?;
    if leaf.folder().is_ok() {
        return Ok(Vec::new());
    }
    let mut made = Vec::new();
    for folder in leaf
        .path
        .ancestors()
        .skip(1)
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
    {
        let place = Place::reach(call, Capability::Parents, folder, false)?;
        if place.path != folder {
            return Err(leaf.error(
                "make the folders above",
                io::Error::other("a link appeared among them meanwhile"),
            ));
        }
        if place.kind() == Some(Kind::Directory) {
            continue;
        }
        let place = Permitted::above(call, &leaf, place)?;
        if call.grant().is_confined() && !call.bounds_allow(&place.request()) {
            // Whoever may write to it decides over its neighbours' folders as well.
            if attributes.mode.is_some() || attributes.user.is_some() || attributes.group.is_some()
            {
                call.note(&format!(
                    "{} gets the usual mode and owner: it lies above what the policy lets this job write.",
                    folder.display()
                ));
            }
            let (call, usual) = (call.clone().with_umask(Some(0o022)), Attributes::default());
            new_folder(&call, Mark::Parent, &place, &usual, &leaf.path)?;
        } else {
            new_folder(call, Mark::Parent, &place, attributes, &leaf.path)?;
        }
        made.push(folder.to_owned());
    }
    Ok(made)
}

fn new_folder(
    call: &Call,
    mark: Mark,
    place: &Permitted,
    attributes: &Attributes,
    granted: &Path,
) -> Result<()> {
    let fail = |error| place.error("make the folder", error);
    if place.found.is_some() {
        return Err(fail(Errno::EXIST.into()));
    }
    let ownership = new_ownership(call, place, Kind::Directory, attributes, granted)?;
    check_policy(call, &[(&place.path, Change::Folder(ownership))])?;
    call.charge_disk(&place.path, 0)?;
    let step = Step::set(place, None, Some(Node::new(Kind::Directory, ownership)));
    call.change(place, vec![step], |target| {
        call.trial().making(place, || Ok(mark))?;
        disk::make_directory(call.machine(), target, ownership, None).map_err(fail)
    })
}

fn new_ownership(
    call: &Call,
    place: &Place,
    kind: Kind,
    attributes: &Attributes,
    granted: &Path,
) -> Result<Ownership> {
    let proposal = Proposal {
        place,
        kind,
        old: None,
        attributes,
        content: &|| Ok(None),
        granted,
        run: Run::Real,
    };
    Ok(proposal.judge(call)?.ownership)
}

/// Makes a symbolic link at `path`, in place of any link or file there. Needs `link`.
pub fn symlink(call: &Call, path: &Path, target: &Path, attributes: &Attributes) -> Result<()> {
    let place = link_place(call, path)?;
    let ownership = new_ownership(call, &place, Kind::Symlink, attributes, &place.path)?;
    check_policy(call, &[(&place.path, Change::Link(target.to_owned()))])?;
    call.refuse_in_test(&place.request())?;
    let link = Node {
        target: Some(path_to_text(target)),
        ..Node::new(Kind::Symlink, ownership)
    };
    let step = Step::set(&place, Node::keeping(call, &place)?, Some(link));
    call.change(&place, vec![step], |link| {
        call.trial().making(&place, || Ok(Mark::link(target)))?;
        disk::symlink(call.machine(), link, target, ownership)
            .map_err(|error| place.error("make the link", error))
    })
}

/// Makes a hard link at `path`, in place of any file there. Needs `link`, and `write` on `target`.
pub fn hardlink(call: &Call, path: &Path, target: &Path) -> Result<()> {
    let place = link_place(call, path)?;
    let request = place.request();
    let target = Permitted::at(call, Capability::Write, target, true, Reach::Itself)?;
    check_same_side(call, "make the link", &target, &place)?;
    check_shared(call, Capability::Read, &target)?;
    let found = target.existing("link to")?;
    if place.found.as_ref().is_some_and(|own| own.is_same(found)) {
        return Ok(());
    }
    judge_moved(call, &target, &place, None)?;
    check_same_rules(call, &request, &target, &place)?;
    check_policy(call, &[(&place.path, Change::Like(target.path.clone()))])?;
    call.refuse_in_test(&request)?;
    let step = Step::set(&place, Node::keeping(call, &place)?, Some(Node::of(found)));
    call.change(&place, vec![step], |link| {
        (call.trial()).making(&place, || Ok(Mark::Inode(found.inode)))?;
        disk::hardlink(call.machine(), link, &target)
            .map_err(|error| place.error("make the link", error))
    })
}

/// Refuses two names for one file where a chmod through either could break the other's rule.
fn check_same_rules(call: &Call, request: &Request<'_>, one: &Place, other: &Place) -> Result<()> {
    let forbidden = |place: &Place| -> Result<u32> {
        Ok(ceilings(call, place, Kind::File, 0, &|| Ok(None))?
            .iter()
            .fold(0, |bits, ceiling| bits | ceiling.forbidden))
    };
    if forbidden(one)? == forbidden(other)? {
        return Ok(());
    }
    let rule = format!(
        "it would be one file with {}, whose mode is under other rules",
        one.path.display()
    );
    call.enforce(Err(call
        .grant()
        .deny(request, Reason::Rule, rule)
        .with_remedy("make a copy or a symbolic link instead")))
}

fn link_place(call: &Call, path: &Path) -> Result<Permitted> {
    let place = Permitted::at(call, Capability::Link, path, false, Reach::Below)?;
    match place.kind() {
        Some(Kind::Directory) => return Err(place.error("make the link", Errno::ISDIR)),
        None | Some(Kind::Symlink) => {}
        Some(_) => call.check(&Request::path(Capability::Write, &place.path))?,
    }
    call.charge_disk(&place.path, 0)?;
    Ok(place)
}

/// Moves something, replacing a file or an empty folder at `to`. Needs `write` on both, and on all that
/// a folder holds, each of which must meet the rules at its new path.
pub fn rename(call: &Call, from: &Path, to: &Path) -> Result<()> {
    let (from, to, narrowings) = check_rename(call, from, to)?;
    check_same_side(call, "move a file to", &from, &to)?;
    let found = from.existing("move")?;
    if to.found.as_ref().is_some_and(|there| there.is_same(found)) {
        return Ok(());
    }
    call.refuse_in_test(&to.request())?;

    narrowings.into_iter().try_for_each(|(path, mode)| {
        let attributes = Attributes {
            mode: Some(mode),
            ..Attributes::default()
        };
        set_attributes(call, &path, &attributes, false)
    })?;
    let from = from.afresh().map_err(|error| from.error("move", error))?;
    let found = from.existing("move")?;
    let replaced = Node::keeping(call, &to)?;
    let replaced = replaced.map(|old| {
        Step::set(
            &to,
            Some(Node {
                gives_way: true,
                ..old
            }),
            None,
        )
    });
    let moved = Step::Move {
        from: path_to_text(&from.path),
        to: path_to_text(&to.path),
        node: Node::of(found),
    };
    let steps = replaced.into_iter().chain([moved]).collect();
    call.change_both([&from, &to], steps, |from, to| {
        call.trial().moving(&from, &to)?;
        disk::rename(from, to)
            .map_err(|error| to.error(&format!("move {} to", from.asked.display()), error))
    })
}

/// The mode that each file which shows a secret must get before it moves.
type Narrowings = Vec<(PathBuf, u32)>;

/// Permits a [`rename`], and gives its two places.
pub(super) fn check_rename(
    call: &Call,
    from: &Path,
    to: &Path,
) -> Result<(Permitted, Permitted, Narrowings)> {
    let from = Permitted::at(call, Capability::Write, from, false, Reach::Below)?;
    let to = Permitted::at(call, Capability::Write, to, false, Reach::Below)?;
    let found = from.existing("move")?;
    if to.found.as_ref().is_some_and(|there| there.is_same(found)) {
        return Ok((from, to, Vec::new()));
    }
    let mut narrowings = Vec::new();
    let request = to.request();
    walk(call, &from, &mut |place| {
        let mut moved = Place::clone(&to);
        for path in [&mut moved.path, &mut moved.asked] {
            path.extend(place.path.iter().skip(from.path.iter().count()));
        }
        check_change(call, Capability::Write, place, Reach::Below)?;
        call.check(&Request::path(Capability::Write, &moved.path))?;
        if place
            .found
            .as_ref()
            .is_some_and(|found| found.kind == Kind::File && found.links > 1)
        {
            check_shared(call, Capability::Read, place)?;
            check_same_rules(call, &request, place, &moved)?;
        }
        // A link that moves with its folder is no new link.
        if place.kind() == Some(Kind::Symlink) && place.path != from.path {
            return Ok(());
        }
        let narrow = narrowed_for_secret(call, place, &moved)?;
        narrowings.extend(narrow.map(|mode| (place.path.clone(), mode)));
        judge_moved(call, place, &moved, narrow)
    })?;
    let arrived = Change::Like(from.path.clone());
    check_policy(call, &[(&to.path, arrived), (&from.path, Change::Gone)])?;
    Ok((from, to, narrowings))
}

/// Removes a file, a link or an empty folder. Needs `write`.
pub fn remove(call: &Call, path: &Path) -> Result<()> {
    let place = Permitted::at(call, Capability::Write, path, false, Reach::Below)?;
    check_policy(call, &[(&place.path, Change::Gone)])?;
    let trial = call.trial();
    if !trial.is_open() {
        return unlink(call, &place);
    }
    if place.kind() == Some(Kind::Directory) && !trial.children(&place)?.is_empty() {
        return Err(place.error("remove", Errno::NOTEMPTY));
    }
    check_loose(&place, "remove")?;
    remove_judged(call, &place, Aim::Removal)
}

/// Removes something and all below it, following no link. Needs `write` on all of that, and removes
/// nothing unless it has, or if some of it is a mount point or immutable.
pub fn remove_tree(call: &Call, path: &Path) -> Result<()> {
    let place = Place::reach(call, Capability::Write, path, false)?;
    remove_judged(call, &check_removal(call, place)?, Aim::Removal)
}

/// Permits removing all at and below `place`.
pub(super) fn check_removal(call: &Call, place: Place) -> Result<Permitted> {
    let place = Permitted::check(call, Capability::Write, place, Reach::Below)?;
    check_loose(&place, "remove")?;
    walk(call, &place, &mut |place| {
        check_change(call, Capability::Write, place, Reach::Below)?;
        check_loose(place, "remove")
    })?;
    check_policy(call, &[(&place.path, Change::Gone)])?;
    Ok(place)
}

/// Why something is removed. The journal keeps little of what goes to free its space.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    Removal,
    Successor,
}

/// Removes a tree that has passed [`check_removal`]. Within a replacement, it is only moved aside.
pub(super) fn remove_judged(call: &Call, place: &Permitted, aim: Aim) -> Result<()> {
    if call.trial().is_open() {
        journal_removal(call, place, aim)?;
        return call.trial().set_aside(place);
    }
    walk(call, place, &mut |place| {
        unlink(call, &removable(call, place)?)
    })
}

/// Journals that a tree goes, before it goes in one move.
pub(super) fn journal_removal(call: &Call, place: &Place, aim: Aim) -> Result<()> {
    walk(call, place, &mut |place| {
        removing(call, &removable(call, place)?, aim, |_, _| Ok(()))
    })
}

/// A tree may have changed since it was judged, so each thing in it is permitted again as it goes.
fn removable(call: &Call, place: &Place) -> Result<Permitted> {
    Permitted::check(call, Capability::Write, place.clone(), Reach::Below)
}

fn unlink(call: &Call, place: &Permitted) -> Result<()> {
    removing(call, place, Aim::Removal, disk::remove)
}

fn removing(
    call: &Call,
    place: &Permitted,
    aim: Aim,
    perform: impl FnOnce(Target, Kind) -> io::Result<()>,
) -> Result<()> {
    let kind = place.existing("remove")?.kind;
    call.refuse_in_test(&place.request())?;
    let gives_way = aim == Aim::Successor;
    let old = Node::keeping(call, place)?.map(|old| Node { gives_way, ..old });
    let step = Step::set(place, old, None);
    call.change(place, vec![step], |target| {
        perform(target, kind).map_err(|error| place.error("remove", error))
    })
}
