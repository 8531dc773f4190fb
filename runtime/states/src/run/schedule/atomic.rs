//! What a rollback needs of a run: that it stops at its first failure, and what set each reaction off.

use super::Scheduler;
use crate::RequisiteKind::{self, *};
use crate::run::outcome::Outcome;

/// The key that marks the outcome of a state whose turn came after the failure. It has no result.
const PASSED_OVER: &str = "__passed_over__";

impl Scheduler<'_> {
    /// Ends an atomic run at a failure, unless a handler with `onfail_stop: False` may yet deal with it.
    pub(super) fn note_failure(&mut self, node: usize) {
        self.is_failing |= self.engine.options.atomic && self.handlers(node).next().is_none();
    }

    /// Whether a node gets no turn, because the run is failing. Those that wait for the failure still do.
    pub(super) fn passes_over(&mut self, node: usize) -> bool {
        if !self.is_failing || self.answers_failure(node) {
            return false;
        }
        self.settle(node, Outcome::not_run(true, "").with(PASSED_OVER, true));
        true
    }

    /// Whether it has an `onfail` on a state that failed, and needs none that was passed over.
    fn answers_failure(&self, node: usize) -> bool {
        let is_onfail = |kind: RequisiteKind| matches!(kind, Onfail | OnfailAny | OnfailAll);
        (self.requisites(node)).any(|(kind, _, it)| is_onfail(kind) && it.failed())
            && (self.requisites(node)).all(|(kind, _, it)| is_onfail(kind) || !it.says(PASSED_OVER))
    }

    /// The numbers of the states whose changes set a node off.
    pub(super) fn causes(&self, node: usize) -> Vec<u64> {
        let needs = self.plan.graph.nodes[node].needs.iter();
        let is_trigger = |kind| matches!(kind, Watch | WatchAny | Onchanges | OnchangesAny);
        let has_changed = |outcome: &Outcome| outcome.changed() && !outcome.failed();
        needs
            .filter(|(_, kinds)| kinds.iter().any(is_trigger))
            .filter(|(need, _)| self.outcomes[**need].as_ref().is_some_and(has_changed))
            .map(|(&need, _)| self.state_number(need))
            .collect()
    }

    /// What [`Context::number`](crate::Context::number) is for a node.
    pub(super) fn state_number(&self, node: usize) -> u64 {
        self.first_number + node as u64
    }

    /// The same for its reaction to `listen`.
    pub(super) fn listener_number(&self, node: usize) -> u64 {
        self.state_number(self.outcomes.len() + node)
    }
}
