//! What a state's requisites make of it.

use super::call::Mode;
use super::outcome::Outcome;
use crate::RequisiteKind::{self, *};

/// What to do with a state.
pub(super) enum Verdict {
    Call(Mode),
    /// Report success with this comment.
    Skip(&'static str),
    /// Report that a requisite failed.
    Fail,
}

const NO_FAILURE: Verdict = Verdict::Skip("State was not run because onfail req did not change");

/// Judges by the outcome of each requisite. For a `prereq`, that is the prediction.
pub(super) fn judge(requisites: &[(RequisiteKind, &Outcome)]) -> Verdict {
    let any = |kinds: &[RequisiteKind], test: fn(&Outcome) -> bool| {
        requisites
            .iter()
            .any(|(kind, outcome)| kinds.contains(kind) && test(outcome))
    };
    let has = |kinds: &[RequisiteKind]| any(kinds, |_| true);
    let succeeded = |outcome: &Outcome| outcome.result == Some(true);
    let changed = |outcome: &Outcome| outcome.changed() && !outcome.failed();

    let none_of_any =
        |kind| any(&[kind], Outcome::failed) && !any(&[kind], |it| it.ran() && !it.failed());
    if any(&[Require, Watch, Prereq], Outcome::failed)
        || none_of_any(RequireAny)
        || none_of_any(WatchAny)
    {
        return Verdict::Fail;
    }
    let has_changes = any(&[Onchanges, OnchangesAny], changed);
    let will_change = any(&[Prereq], |outcome| outcome.result.is_none());
    let has_watched_changes = any(&[Watch, WatchAny], changed);
    // A state can say that its changes are to set nothing off.
    if any(&RequisiteKind::ALL, |outcome| outcome.says("skip_req")) {
        if has_changes || will_change {
            return Verdict::Skip(
                "State was not run because requisites were skipped by another state",
            );
        } else if has_watched_changes {
            return Verdict::Call(Mode::RunWithoutReaction);
        }
    }
    if any(&[Prereq], succeeded) {
        return match will_change {
            true => Verdict::Call(Mode::Run),
            false => Verdict::Skip("No changes detected"),
        };
    }
    let none_failed =
        |kind| any(&[kind], succeeded) && !any(&[kind], |it| it.ran() && it.result != Some(true));
    let lacks_failure =
        none_failed(Onfail) || none_failed(OnfailAny) || any(&[OnfailAll], succeeded);
    if lacks_failure && !has_changes {
        NO_FAILURE
    } else if has(&[Onchanges, OnchangesAny]) && !has_changes {
        Verdict::Skip("State was not run because none of the onchanges reqs changed")
    } else if has_watched_changes {
        Verdict::Call(Mode::RunAndReact)
    } else if lacks_failure {
        NO_FAILURE
    } else {
        Verdict::Call(Mode::Run)
    }
}
