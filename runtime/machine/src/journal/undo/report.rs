//! What undo says of each change.

use serde::Serialize;

/// What [`undo`](super::undo) did about one change, or would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// The path, or the package, command or other object.
    pub object: String,
    /// The ID of the state that changed it.
    pub state: Option<String>,
    /// How it went.
    pub verdict: Verdict,
    /// What is there again, or why it is not.
    pub detail: String,
    /// The change's place among the job's entries.
    #[serde(skip)]
    pub(in crate::journal) entry: Option<usize>,
}

impl Undone {
    /// Whether it tells of a reaction. Its object is then the state's function.
    pub fn is_reaction(&self) -> bool {
        self.entry.is_none()
    }
}

/// How undoing one change went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// It is as it was before.
    Restored,
    /// It is back, but for what the detail names.
    Partial,
    /// It was already as before: the change never happened, or has been undone.
    Unchanged,
    /// It has changed since, and is left alone.
    Refused,
    /// Undo cannot reach it: a command, a package, or a file whose bytes were not kept.
    Irreversible,
    /// Putting it back went wrong.
    Failed,
    /// It is a state that had reacted to the change, and has reacted again.
    Reacted,
}

impl Verdict {
    /// Whether the old thing is there again, if not in every detail.
    pub(in crate::journal) fn is_back(self) -> bool {
        matches!(self, Self::Restored | Self::Partial | Self::Unchanged)
    }
}

/// A verdict, and its detail.
pub(super) type Outcome = (Verdict, String);

pub(super) const OTHER_FOLDER: &str = "another folder has taken its place";

pub(super) const OTHER_FOLDER_ABOVE: &str =
    "the folder above it is gone, or another has taken its place";

pub(super) fn refused(why: &str) -> Outcome {
    (Verdict::Refused, why.to_owned())
}

pub(super) fn unchanged() -> Outcome {
    (Verdict::Unchanged, "it is as it was before".to_owned())
}

/// `outcome`, unless something was `missed`.
pub(super) fn but_for(outcome: Outcome, missed: &[String]) -> Outcome {
    match missed {
        [] => outcome,
        _ => (
            Verdict::Partial,
            format!("{}, but for {}", outcome.1, missed.join(", ")),
        ),
    }
}
