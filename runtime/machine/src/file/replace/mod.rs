//! Replacing files and trees, wholly or not at all. `wit/replace.wit` has the contract.
//!
//! While a [`Replacement`] is open, each change to a file first tells the call's [`Trial`], which
//! writes down its inverse and moves aside whatever would be lost. Settling those notes then either
//! drops what is aside or runs the inverses, last first. The next run settles a killed job's notes in
//! the same way. The journal sees the plain removals and writes, and never the names aside.

mod carry;
mod notes;
mod plan;
mod room;
mod settle;
mod trial;

pub(super) use notes::Mark;
pub use plan::{Item, plan_new, plan_remove, plan_rename};
pub use room::{hand_over, make_room};
pub use settle::is_unfinished;
pub(super) use settle::recover;
pub(crate) use trial::Trial;

use std::path::Path;

use super::place::Place;
use crate::{Call, Content, Result};

/// Makes the copy of `content` that the host is about to cache at `path` part of the call's
/// replacement, if it has one. The cache then never vouches for a download that was not put to use.
pub fn caching(call: &Call, path: &Path, content: &Content) -> Result<()> {
    let trial = call.trial();
    let place = (trial.is_open()).then(|| Place::find(&call.machine().author, path, false));
    match place {
        Some(Ok(place)) => trial.making(&place, || Mark::bytes(content)),
        _ => Ok(()),
    }
}

/// Changes that are on trial. Dropping it takes them back.
#[derive(Debug)]
#[must_use]
pub struct Replacement(Call);

impl Replacement {
    /// Puts the changes that `call` makes from now on on trial. Nothing is on disk until there is one.
    pub fn begin(call: &Call) -> Self {
        if !call.is_test() {
            // Taking back a killed replacement later would take this one's work with it.
            call.machine().recover();
            call.trial()
                .open(call.machine().clone(), call.is_operators());
        }
        Self(call.clone())
    }

    /// Lets the changes stand, and drops what was moved aside.
    pub fn commit(self) -> Result<()> {
        let call = &self.0;
        room::journal_handed_over(call)?;
        call.trial().commit()?;
        if let Err(error) = self.settle() {
            call.note(&format!("{error}. The next run tries again."));
        }
        Ok(())
    }

    /// Puts back what was there.
    pub fn take_back(self) -> Result<()> {
        self.settle().map_err(|error| {
            crate::Error::failed(format!(
                "Not all is back in place, and the next run tries again: {error}"
            ))
        })
    }

    fn settle(&self) -> Result<()> {
        let call = &self.0;
        (call.trial()).close(|notes| settle::settle(call.machine(), notes, &|text| call.note(text)))
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        if let Err(error) = self.settle() {
            self.0.note(&format!("{error}. The next run tries again."));
        }
    }
}
