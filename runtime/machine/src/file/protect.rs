//! Closing a file that needs no write, but shows a key or a secret to every user.

use std::path::Path;

use saltern_policy::{Capability, Ceiling, Request, Source};

use super::judge::{ceilings, note_narrowed};
use super::place::Place;
use super::{Attributes, Kind, set_attributes};
use crate::{Call, Content, Result};

/// Narrows the file at `path` if anyone could read a key or a secret in it, and returns its new mode.
/// Needs `stat`.
///
/// It only warns with `keep_mode`, and where the mode cannot be changed: the state has done its work.
pub fn protect(call: &Call, path: &Path, keep_mode: bool) -> Result<Option<u32>> {
    let place = Place::checked(call, Capability::Stat, path, true)?;
    let Some(found) = place.found.as_ref().filter(|it| it.kind == Kind::File) else {
        return Ok(None);
    };
    let is_worth_reading = |it: &Content| it.may_be_confidential(call).unwrap_or(false);
    let content = || Ok(place.content().ok().filter(is_worth_reading));
    let mode = found.mode;
    let ceilings = ceilings(call, &place, Kind::File, mode, &content)?;
    let broken = || ceilings.iter().filter(|it| mode & it.forbidden != 0);
    let Some(exposed) = broken().find(|it| matches!(it.source, Source::Key | Source::Secret))
    else {
        return Ok(None);
    };
    let narrow = broken().fold(mode, |mode, it| mode & !it.cleared);
    let attributes = Attributes {
        mode: Some(narrow),
        ..Attributes::default()
    };
    let narrows = !keep_mode
        && call.grant().policy().enforces()
        && call.allows(&Request::path(Capability::Write, &place.path))
        && (call.is_test() || set_attributes(call, &place.path, &attributes, false).is_ok());
    if narrows {
        note_narrowed(call, &place.path, mode, narrow, exposed);
    } else {
        note_exposed(call, &place.path, mode, narrow, exposed);
    }
    Ok(narrows.then_some(narrow))
}

fn note_exposed(call: &Call, path: &Path, mode: u32, narrow: u32, broken: &Ceiling) {
    call.note(&format!(
        "{} has mode {mode:04o}, but {}. Give it a mode such as '{narrow:04o}', or {}.",
        path.display(),
        broken.rule,
        broken.remedy(path)
    ));
}
