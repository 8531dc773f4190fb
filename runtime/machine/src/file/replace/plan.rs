//! Judging the steps of a replacement without taking them.

use std::io;
use std::path::{Component, Path};

use saltern_policy::Capability;

use crate::file::Kind;
use crate::file::guard::{Reach, check_change};
use crate::file::judge::{Attributes, Proposal, Run};
use crate::file::place::Place;
use crate::file::temporary::is_same_side;
use crate::file::tree::{check_removal, check_rename};
use crate::file::walk::{are_apart, check_loose, is_mount};
use crate::{Call, Content, Result};

/// What [`plan_new`] judges.
#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    /// A folder.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A file with these bytes.
    File(&'a Content),
}

/// Judges a [`remove_tree`](crate::file::remove_tree) without doing it.
pub fn plan_remove(call: &Call, path: &Path) -> Result<()> {
    check_removal(call, Place::reach(call, Capability::Write, path, false)?).map(drop)
}

/// Judges a [`rename`](crate::file::rename) without doing it, and says whether one can reach.
pub fn plan_rename(call: &Call, from: &Path, to: &Path) -> Result<bool> {
    let (from, to, _) = check_rename(call, from, to)?;
    check_loose(&from, "move")?;
    Ok(!is_mount(&to) && !are_apart(&from, &to) && is_same_side(call, &from, &to))
}

/// Judges making `item` at `relative` within `root`, as if nothing were at `root` yet.
pub fn plan_new(
    call: &Call,
    root: &Path,
    relative: &Path,
    item: Item<'_>,
    attributes: &Attributes,
) -> Result<()> {
    let (capability, kind, content) = match item {
        Item::Directory => (Capability::Write, Kind::Directory, None),
        Item::Symlink => (Capability::Link, Kind::Symlink, None),
        Item::File(content) => (Capability::Write, Kind::File, Some(content)),
    };
    let mut place = Place::reach(call, capability, root, false)?;
    place.found = None;
    for part in relative.components() {
        let Component::Normal(name) = part else {
            let cause = format!("{} does not lie within it", relative.display());
            return Err(place.error("enter", io::Error::other(cause)));
        };
        place.path.push(name);
        place.asked.push(name);
    }
    let reach = match item {
        Item::Directory => Reach::Itself,
        Item::Symlink | Item::File(_) => Reach::Below,
    };
    check_change(call, capability, &place, reach)?;
    content.map_or(Ok(()), |content| content.check_movable(call))?;
    let proposal = Proposal {
        place: &place,
        kind,
        old: None,
        attributes,
        content: &|| Ok(content.cloned()),
        granted: &place.path,
        run: Run::Plan,
    };
    proposal.judge(call).map(drop)
}
