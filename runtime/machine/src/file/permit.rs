//! The two proofs that a change to a file needs, so that an unchecked one does not compile.
//!
//! The checks turn a [`Place`] into a [`Permitted`]. [`Call::change`] takes that, refuses it in a dry run,
//! journals it, and lends out a [`Target`]. Only a target is accepted by [`disk`](super::disk). Each other
//! way to make either is a named constructor in this file.

use std::ops::Deref;
use std::path::Path;

use saltern_policy::{Capability, Request};

use super::guard::{Reach, check_change, check_protected};
use super::place::Place;
use crate::journal::Step;
use crate::{Call, Result};

/// A place that the call may change, as far as its path decides.
#[derive(Debug)]
pub(crate) struct Permitted {
    place: Place,
    /// What the journal calls the change.
    capability: Capability,
}

impl Permitted {
    /// Resolves `path`, and permits a change where it leads.
    pub(super) fn at(
        call: &Call,
        capability: Capability,
        path: &Path,
        follow: bool,
        reach: Reach,
    ) -> Result<Self> {
        Self::check(
            call,
            capability,
            Place::reach(call, capability, path, follow)?,
            reach,
        )
    }

    /// Permits a change at `place`.
    pub(super) fn check(
        call: &Call,
        capability: Capability,
        place: Place,
        reach: Reach,
    ) -> Result<Self> {
        check_change(call, capability, &place, reach)?;
        Ok(Self { place, capability })
    }

    /// Permits making `folder` on the way to `leaf`.
    pub(super) fn above(call: &Call, leaf: &Place, folder: Place) -> Result<Self> {
        debug_assert!(
            leaf.path.starts_with(&folder.path),
            "only a folder above is a parent"
        );
        call.check(&Request::path(Capability::Parents, &leaf.path))?;
        check_protected(call, Capability::Parents, &folder.path, Reach::Itself)?;
        Ok(Self::to_write(folder))
    }

    /// A path that a job's journal names, and that undo has found as the job left it.
    pub fn to_undo(place: Place) -> Self {
        Self::to_write(place)
    }

    /// What a program has made in a folder that was handed over to it. It is only journaled.
    pub(super) fn made_by_program(place: Place) -> Self {
        Self::to_write(place)
    }

    /// The same place, with what is there now.
    pub(super) fn afresh(&self) -> std::io::Result<Self> {
        let place = self.place.sibling(self.place.name())?;
        Ok(Self { place, ..*self })
    }

    /// The change, in the policy's terms.
    pub fn request(&self) -> Request<'_> {
        Request::path(self.capability, &self.place.path)
    }

    fn to_write(place: Place) -> Self {
        let capability = Capability::Write;
        Self { place, capability }
    }
}

impl Deref for Permitted {
    type Target = Place;

    fn deref(&self) -> &Place {
        &self.place
    }
}

/// A place that may be changed right now.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target<'a>(&'a Place);

impl<'a> Target<'a> {
    /// A place in the notes of a replacement or of a killed job. Its change was permitted and journaled
    /// then, and is now completed or taken back.
    pub(super) fn noted(place: &'a Place) -> Self {
        Self(place)
    }

    /// A copy that the host makes for itself: a backup, or the file that `check_cmd` judges.
    pub(super) fn hosts_own(place: &'a Place) -> Self {
        Self(place)
    }

    /// A place in whose folder a file with no name is filled. Nothing shows until a change names that.
    pub(super) fn unnamed_beside(place: &'a Permitted) -> Self {
        Self(place)
    }

    /// A folder that undo has made again, and that gets its old time back once it is full.
    pub fn remade(place: &'a Place) -> Self {
        Self(place)
    }

    /// What the change has made at its place, or under a temporary name beside that.
    pub fn beside(self, made: &Place) -> Target<'_> {
        debug_assert_eq!(
            made.path.parent(),
            self.path.parent(),
            "it lies in the same folder"
        );
        Target(made)
    }
}

impl Deref for Target<'_> {
    type Target = Place;

    fn deref(&self) -> &Place {
        self.0
    }
}

impl Call {
    /// Makes a change to a file, unless this is a dry run, and journals the `steps` that undo it.
    pub(crate) fn change(
        &self,
        place: &Permitted,
        steps: Vec<Step>,
        perform: impl FnOnce(Target<'_>) -> Result<()>,
    ) -> Result<()> {
        self.file_effect(&place.request(), steps, || perform(Target(place)))
    }

    /// The same for a move, which changes two places.
    pub(crate) fn change_both(
        &self,
        [from, to]: [&Permitted; 2],
        steps: Vec<Step>,
        perform: impl FnOnce(Target<'_>, Target<'_>) -> Result<()>,
    ) -> Result<()> {
        self.change(to, steps, |to| perform(Target(from), to))
    }
}
