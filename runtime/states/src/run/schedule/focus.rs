//! Passing over the states that are not in a plan's [`Focus`](crate::Focus).

use super::Scheduler;
use crate::RequisiteKind::{self, *};
use crate::run::outcome::Outcome;

/// Marks the outcome of a state that was passed over.
const ASSUMED: &str = "__assumed__";

impl Scheduler<'_> {
    /// What stands for the outcome of a node that is neither due nor has anything to react to.
    pub(super) fn assumed(&self, node: usize) -> Option<Outcome> {
        let focus = self.plan.focus.as_ref()?;
        let chunk = &self.plan.graph.nodes[node].chunk;
        let mut requisites = self.requisites(node);
        let runs = focus.due.contains(chunk)
            || !focus.barred.contains(chunk)
                && requisites.any(|(kind, _, outcome)| sets_off(kind, outcome));
        (!runs).then(|| Outcome::new(Some(!focus.failed.contains(chunk)), "").with(ASSUMED, true))
    }
}

fn sets_off(kind: RequisiteKind, outcome: &Outcome) -> bool {
    match kind {
        Watch | WatchAny | Onchanges | OnchangesAny => outcome.changed(),
        Onfail | OnfailAny | OnfailAll => outcome.failed() && !outcome.says(ASSUMED),
        Prereq => outcome.result.is_none(),
        Require | RequireAny => false,
    }
}
