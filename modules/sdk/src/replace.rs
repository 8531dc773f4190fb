//! Replacing files and trees, wholly or not at all.
//!
//! ```no_run
//! # use saltern_sdk::{Outcome, Result, context, file, replace, state};
//! /// Makes a release the live one.
//! #[state(needs(write("{name}/**", "{release}/**"), link("{name}/**")))]
//! fn promoted(name: String, release: String) -> Result<Outcome> {
//!     replace::plan_rename(&release, &name)?;
//!     replace::all_or_nothing(|| {
//!         replace::make_room(&name)?;
//!         Outcome::applying("It would go live", "It is live", || file::rename(&release, &name))
//!     })
//! }
//! ```

use crate::host::replace as host;
use crate::{Error, Outcome, Result, Status};

pub use host::{Item, hand_over, is_unfinished, make_room, plan_new, plan_remove, plan_rename};

/// Runs `step`, whose changes to files stand only if it succeeds.
///
/// The host moves aside what `step` removes or writes over. It puts that back if `step` fails or
/// panics, or the call is stopped. After a kill, the next run does. These do not nest.
pub fn all_or_nothing<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    host::begin()?;
    match step() {
        Ok(value) => host::commit().map(|()| value),
        Err(error) => Err(match host::take_back() {
            Ok(()) => error,
            Err(stuck) => Error::Failed(format!("{}\n{}", error.message(), stuck.message())),
        }),
    }
}

/// As [`all_or_nothing`], for a state whose outcome may itself be a failure. That outcome then loses
/// its changes, since they are taken back.
pub fn all_or_nothing_state(step: impl FnOnce() -> Result<Outcome>) -> Result<Outcome> {
    let mut failed = None;
    let result = all_or_nothing(|| match step()? {
        outcome if outcome.status == Status::Failed => {
            Err(Error::failed(&failed.insert(outcome).comment))
        }
        outcome => Ok(outcome),
    });
    match (result, failed) {
        (Err(error), Some(outcome)) => Ok(Outcome {
            warnings: outcome.warnings,
            extra: outcome.extra,
            ..Outcome::failed(error.message())
        }),
        (result, _) => result,
    }
}

/// Removes each path and all below it, once all of that is judged. Under `test=True` it only judges.
/// It needs no room on any disk, and no replacement.
pub fn remove_all<'a>(paths: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
    paths.clone().try_for_each(plan_remove)?;
    let mut due = paths.filter(|_| !crate::context::is_test());
    due.try_for_each(crate::file::remove_tree)
}
