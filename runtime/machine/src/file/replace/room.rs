//! Clearing a path for what is to take its place.

use std::path::Path;

use rustix::io::Errno;
use saltern_policy::Capability;

use super::carry::locate;
use crate::file::guard::Reach;
use crate::file::place::Place;
use crate::file::tree::{Aim, check_removal, journal_removal, remove_judged};
use crate::file::walk::{is_mount, walk};
use crate::file::{Kind, Permitted};
use crate::journal::{Node, Step};
use crate::{Call, Error, Result};

/// Removes whatever is at `path`, and says whether there was anything. A mount point stays, and if it is
/// a folder is emptied. Needs `write` on all that goes. A dry run only judges.
pub fn make_room(call: &Call, path: &Path) -> Result<bool> {
    let place = reach(call, path, false)?;
    let doomed = match place.kind() {
        None => return Ok(false),
        Some(_) if !is_mount(&place) => vec![Place::clone(&place)],
        Some(Kind::Directory) => call.trial().children(&place)?,
        Some(_) => Vec::new(),
    };
    let doomed = check_all(call, doomed)?;
    if !call.is_test() {
        (doomed.iter()).try_for_each(|place| remove_judged(call, place, Aim::Successor))?;
    }
    Ok(true)
}

/// Leaves `path` to a program. A folder that is there stays, and is emptied. Needs `write` on all that
/// goes. A dry run only judges.
pub fn hand_over(call: &Call, path: &Path) -> Result<()> {
    let place = reach(call, path, true)?;
    let doomed = match place.kind() {
        None => Vec::new(),
        Some(Kind::Directory) => call.trial().children(&place)?,
        Some(_) => return Err(place.error("empty", Errno::NOTDIR)),
    };
    let doomed = check_all(call, doomed)?;
    if call.is_test() {
        return Ok(());
    }
    (doomed.iter()).try_for_each(|place| journal_removal(call, place, Aim::Successor))?;
    call.trial().hand_over(&place)
}

fn check_all(call: &Call, doomed: Vec<Place>) -> Result<Vec<Permitted>> {
    doomed
        .into_iter()
        .map(|place| check_removal(call, place))
        .collect()
}

fn reach(call: &Call, path: &Path, follow: bool) -> Result<Permitted> {
    if !call.is_test() && !call.trial().is_open() {
        return Err(Error::failed(format!(
            "Cannot make room at {}: no replacement has begun",
            path.display()
        )));
    }
    Permitted::at(call, Capability::Write, path, follow, Reach::Below)
}

/// Journals what programs have made, so that undo removes it before it puts the old files back.
pub(super) fn journal_handed_over(call: &Call) -> Result<()> {
    for (path, keeps_folder) in call.trial().handed_over()? {
        // Paths, since each place holds its folder open.
        let mut made = Vec::new();
        walk(call, &locate(call.machine(), &path)?, &mut |place| {
            let is_new = !keeps_folder || place.path != path;
            made.extend(is_new.then(|| place.path.clone()));
            Ok(())
        })?;
        for path in made.iter().rev() {
            let place = locate(call.machine(), path)?;
            if let Some(found) = &place.found {
                let step = Step::set(&place, None, Some(Node::of(found)));
                call.change(&Permitted::made_by_program(place), vec![step], |_| Ok(()))?;
            }
        }
    }
    Ok(())
}
