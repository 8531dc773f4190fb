//! Running the states of a plan: for real as far as that goes, and otherwise as in a dry run.

use saltern_value::{Dict, Value};

use super::outcome::{Outcome, hide};
use crate::plan::Chunk;

/// The key of a result under which a plan says what it knows of the state.
pub const PLAN: &str = "__plan__";

/// The further keys by which an outcome says that it is a dry run's, and how the real attempt failed.
const PREDICTED: &str = "__predicted__";
const FAILURE: &str = "__failure__";

/// A job whose changes to files come to nothing, and whose other changes are withheld.
///
/// Its states run one at a time. The present one is the one that has not been closed yet.
pub trait Rehearsal: Sync {
    /// How many changes have been withheld so far.
    fn refusals(&self) -> usize;

    /// The present state's changes that are only predicted, in words.
    fn foreseen(&self) -> Vec<String>;

    /// Whether the present state, whose requisites have these IDs, may fare otherwise in the real run.
    fn is_in_doubt(&self, requisites: &[&str]) -> bool;

    /// Whether the present state has found a file or a program missing.
    fn has_missed(&self) -> bool;

    /// Ends the present state, and gives what goes under [`PLAN`].
    fn close(&self, id: &str, requisites: &[&str], ran: bool, shows_diffs: bool) -> Dict;
}

/// Calls a state function, and calls it again with `test` set if the first answer will not do.
pub(super) fn call(
    rehearsal: &dyn Rehearsal,
    requisites: &[&str],
    mut call: impl FnMut(bool) -> Outcome,
) -> Outcome {
    let mut attempt = |test| {
        let before = rehearsal.refusals();
        (call(test), rehearsal.refusals() > before)
    };
    let (real, was_withheld) = attempt(false);
    let may_pass = || !real.was_cut_short() && rehearsal.is_in_doubt(requisites);
    if !(was_withheld || real.failed() && may_pass()) {
        return real;
    }
    let has_missed = rehearsal.has_missed();
    let (mut dry, cannot_predict) = attempt(true);
    if dry.failed() {
        match was_withheld {
            true if !cannot_predict => return dry,
            // What a dry run refuses too, and for no lack of anything, is wrong with the state itself.
            false if !has_missed || dry.was_cut_short() && !cannot_predict => return real,
            _ => dry = Outcome::new(None, "The state would run"),
        }
    }
    // Salt's dry runs often give no changes, without which nothing would react to this state.
    if dry.result.is_none() && !dry.changed() {
        let foreseen = rehearsal.foreseen();
        if !foreseen.is_empty() {
            dry.changes.insert("predicted", foreseen);
        } else if !was_withheld {
            dry.changes.insert("predicted", "unknown");
        }
    }
    if !was_withheld {
        dry.extra.insert(FAILURE, real.comment);
    }
    // The states after it go on as if it had succeeded.
    dry.result = Some(true);
    dry.with(PREDICTED, true)
}

/// Whether the state did not do its work, so that there is nothing for `check_cmd` to judge.
pub(super) fn is_predicted(outcome: &Outcome) -> bool {
    outcome.says(PREDICTED)
}

/// Ends a state, and gives its outcome as the plan shows it.
pub(super) fn close(
    rehearsal: &dyn Rehearsal,
    chunk: &Chunk,
    requisites: &[&str],
    outcome: &Outcome,
) -> Outcome {
    let is_on = |key| chunk.arg(key).is_none_or(Value::is_true);
    let shows_diffs = is_on("show_changes") && is_on("show_diff");
    let plan = rehearsal.close(&chunk.id, requisites, outcome.ran(), shows_diffs);
    let mut shown = Outcome {
        extra: outcome.extra.copy(),
        ..outcome.clone()
    };
    shown.extra.remove(PREDICTED);
    for reason in plan.get("predicted").iter().flat_map(Value::one_or_many) {
        shown.comment += &format!("\nPredicted: {reason}.");
    }
    if let Some(failure) = shown.extra.remove(FAILURE) {
        shown.comment += &format!("\nAs things stand, it fails: {failure}");
        plan.insert("may_fail", failure);
    }
    shown.comment = shown.comment.trim_start().to_owned();
    // As in a dry run, so that nobody takes a plan for the real thing.
    if shown.changed() && !shown.failed() {
        shown.result = None;
    }
    if chunk.flag("no_log") {
        plan.remove("files");
        plan.remove("effects");
        shown.extra.insert(PLAN, hide(&plan.into(), 0));
    } else {
        shown.extra.insert(PLAN, plan);
    }
    shown
}
