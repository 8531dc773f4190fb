//! What undo leaves as it is, because undoing it would lose something for good.

use std::collections::HashMap;

use super::{Undo, Undone};
use crate::file::Kind;
use crate::journal::{Entry, Job, Node, Step};

/// Changes that are undone all together or not at all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Unit {
    Replacement(u64),
    /// A rename over something, by its place among the job's entries.
    Entry(usize),
}

impl Unit {
    pub fn of(index: usize, entry: &Entry) -> Option<Self> {
        let alone = (entry.steps.len() > 1).then_some(Self::Entry(index));
        entry.action.replacement.map(Self::Replacement).or(alone)
    }
}

/// The units whose old side cannot come back, so that their new side stays. Each has the reason.
pub(super) type Held = HashMap<Unit, String>;

/// Why the unit of `step` must stay, if undoing that step gives `row`.
pub(super) fn obstacle(step: &Step, row: &Undone) -> Option<String> {
    let took_away = match step {
        Step::Set { before, after, .. } => before.is_some() && after.is_none(),
        Step::Move { .. } => true,
    };
    let (path, detail) = (step.paths().next()?, &row.detail);
    (took_away && !row.verdict.is_back()).then(|| {
        format!("it is part of a replacement that cannot be undone as a whole, because of {path}: {detail}")
    })
}

impl<'a> Undo<'a> {
    /// The paths of the files that `job` removed and the journal has no bytes for, by size.
    pub(super) fn lost_files(&self, job: &'a Job) -> HashMap<u64, &'a String> {
        let changes = job.entries.iter().filter(|entry| entry.is_change());
        let lost = |step: &'a Step| match step {
            Step::Set {
                path,
                before: Some(old),
                after: None,
                ..
            } if old.kind == Kind::File && !old.is_interim && self.why_lost(old).is_some() => {
                Some((old.size?, path))
            }
            _ => None,
        };
        changes
            .flat_map(|entry| &entry.steps)
            .filter_map(lost)
            .collect()
    }

    /// Why the file `made` at `path` stays, if it may be all that is left of one that the job moved.
    pub(super) fn may_be_only_copy(&self, path: &String, made: Option<&Node>) -> Option<String> {
        let size = made.filter(|made| made.kind == Kind::File)?.size?;
        let lost = self.lost.get(&size).filter(|lost| **lost != path)?;
        Some(format!(
            "it stays, since it may be the only copy of {lost}, which was not kept"
        ))
    }
}
