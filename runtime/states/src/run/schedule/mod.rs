//! Taking the steps of a plan in turn.

mod atomic;
mod focus;
mod report;
mod threads;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope};

use rustc_hash::FxHashMap;
use saltern_value::Dict;

use self::threads::Finished;
use super::call::{Function, Mode, Task};
use super::outcome::Outcome;
use super::reaction::take_numbers;
use super::verdict::{Verdict, judge};
use super::{Engine, Progress, Results, aggregate};
use crate::plan::{Chunk, Node};
use crate::{Ordered, Plan, Requisite, RequisiteKind};

pub(super) struct Scheduler<'a> {
    plan: &'a Plan,
    engine: Engine<'a>,
    functions: FxHashMap<String, Arc<Function>>,
    /// By node, as are the next two.
    outcomes: Vec<Option<Outcome>>,
    /// How many of its requisites have no outcome yet.
    waiting: Vec<usize>,
    /// Whether it is a `parallel` state whose turn came while it was waiting.
    is_deferred: Vec<bool>,
    /// Deferred states that wait no longer.
    released: VecDeque<usize>,
    /// By node, the changes that a joint transaction has made for states that have yet to report.
    shares: FxHashMap<usize, Dict>,
    /// The state that started last. A joint transaction starts its first state early.
    announced: Option<usize>,
    threads: usize,
    channel: (Sender<Finished>, Receiver<Finished>),
    /// The `__run_num__`, tag and dict of each result.
    results: Vec<(usize, String, Dict)>,
    next_run_num: usize,
    total: usize,
    /// That of the first node, for [`Self::state_number`].
    first_number: u64,
    failed_hard: bool,
    /// Whether an atomic run has met its failure.
    is_failing: bool,
    stopped: bool,
}

impl<'a> Scheduler<'a> {
    pub(super) fn new(plan: &'a Plan, engine: Engine<'a>) -> Self {
        let nodes = &plan.graph.nodes;
        Self {
            plan,
            engine,
            functions: FxHashMap::default(),
            outcomes: vec![None; nodes.len()],
            waiting: nodes.iter().map(|node| node.needs.len()).collect(),
            is_deferred: vec![false; nodes.len()],
            released: VecDeque::new(),
            shares: FxHashMap::default(),
            announced: None,
            threads: 0,
            channel: channel(),
            results: Vec::with_capacity(plan.steps.len()),
            next_run_num: 0,
            total: plan
                .steps
                .iter()
                .filter(|&&step| !nodes[step].is_prediction)
                .count(),
            first_number: take_numbers(2 * nodes.len()),
            failed_hard: false,
            is_failing: false,
            stopped: false,
        }
    }

    pub(super) fn run(mut self) -> Results {
        thread::scope(|scope| self.run_steps(scope));
        let states_succeeded = (0..self.plan.chunks.len()).all(|node| self.is_acceptable(node));
        // What they would react to is about to be undone.
        let is_doomed = self.engine.options.atomic && !states_succeeded;
        let listeners_succeeded = !is_doomed && self.run_listeners();
        self.results.sort_by_key(|(run_num, ..)| *run_num);
        Results {
            succeeded: states_succeeded
                && listeners_succeeded
                && !self.stopped
                && !self.results.is_empty(),
            results: self
                .results
                .into_iter()
                .map(|(_, tag, result)| (tag, result))
                .collect(),
            stopped: self.stopped,
        }
    }

    fn run_steps<'scope>(&mut self, scope: &'scope Scope<'scope, '_>)
    where
        'a: 'scope,
    {
        for (at, &step) in self.plan.steps.iter().enumerate() {
            if self.waiting[step] > 0 && self.is_parallel(step) {
                self.is_deferred[step] = true;
                continue;
            }
            self.serve_threads(scope, |this| this.waiting[step] > 0);
            self.install_together(&self.plan.steps[at..]);
            if !self.take(step, scope) {
                break;
            }
        }
        self.serve_threads(scope, |_| true);
    }

    /// Runs one transaction for the first of `steps` and those that may join it, if there are any.
    fn install_together(&mut self, steps: &[usize]) {
        let first = self.chunk(steps[0]);
        let is_free = |&&node: &&usize| {
            aggregate::may_join(self.chunk(node), first, self.engine.options)
                && !self.is_failing
                && !self.plan.graph.nodes[node].is_prediction
                && !self.shares.contains_key(&node)
                && self.outcomes[node].is_none()
                && self.waiting[node] == 0
                && self.assumed(node).is_none()
                && matches!(self.verdict(node), Verdict::Call(Mode::Run))
        };
        let nodes: Vec<_> = steps.iter().take_while(is_free).copied().collect();
        if nodes.len() < 2 || self.is_over() || !nodes.iter().all(|&node| self.may_start(node)) {
            return;
        }
        let group: Vec<_> = nodes.iter().map(|&node| self.chunk(node)).collect();
        self.announce(steps[0]);
        let (joined, number) = (aggregate::joined(&group), self.state_number(steps[0]));
        let outcome = self.task(&joined, None, number).run(Mode::Run);
        let shares = aggregate::shares(&group, &outcome.changes);
        self.shares.extend(nodes.into_iter().zip(shares));
    }

    /// Gives a node its turn, unless the run is over.
    fn take<'scope>(&mut self, node: usize, scope: &'scope Scope<'scope, '_>) -> bool
    where
        'a: 'scope,
    {
        let limit = match self.engine.options.state_max_parallel {
            0 => threads::MOST,
            limit => limit.min(threads::MOST),
        };
        if self.threads >= limit && self.is_parallel(node) {
            self.gather(true);
        }
        // What a joint transaction has installed is reported even if the run is stopped.
        if self.shares.values().all(Dict::is_empty) && self.is_over() {
            return false;
        }
        if self.outcomes[node].is_some()
            || self.shares.values().all(Dict::is_empty) && self.passes_over(node)
        {
            return true;
        }
        if let Some(outcome) = self.assumed(node) {
            self.settle(node, outcome);
            return true;
        }
        if self.shares.values().all(Dict::is_empty) && !self.may_start(node) {
            return false;
        }
        let Node {
            chunk,
            is_prediction,
            ..
        } = self.plan.graph.nodes[node];
        let mode = match self.verdict(node) {
            Verdict::Call(_) if is_prediction => Mode::Predict,
            Verdict::Call(mode) => mode,
            held => {
                let outcome = match held {
                    Verdict::Skip(comment) => Outcome::not_run(true, comment),
                    _ => self.failed_requisites(node),
                };
                // What holds back a prediction would hold back the state.
                if is_prediction {
                    self.settle(node, outcome.clone());
                }
                let run_num = self.number(1);
                self.finish(chunk, run_num, outcome);
                return true;
            }
        };
        let task = self.task(self.chunk(node), Some(node), self.state_number(node));
        if is_prediction {
            self.settle(node, task.run(mode));
            return true;
        }
        self.announce(node);
        if self.is_parallel(node) {
            self.spawn(node, scope, move || task.run(mode));
        } else {
            let outcome = task.run(mode);
            let run_num = self.number(outcome.calls);
            self.finish(node, run_num, outcome);
        }
        true
    }

    /// Tells the observer, once, that a state has started.
    fn announce(&mut self, node: usize) {
        if self.announced.replace(node) != Some(node) {
            self.engine
                .observer
                .started(&self.progress(self.chunk(node)));
        }
    }

    fn verdict(&self, node: usize) -> Verdict {
        let requisites = self.requisites(node);
        let outcomes = requisites.map(|(kind, _, outcome)| (kind, outcome));
        judge(&outcomes.collect::<Vec<_>>())
    }

    fn task<'c>(&mut self, chunk: &'c Chunk, node: Option<usize>, number: u64) -> Task<'c>
    where
        'a: 'c,
    {
        let requisites = node.into_iter().flat_map(|node| self.requisites(node));
        let requisites = requisites.map(|(kind, chunk, outcome)| Requisite {
            kind,
            module: &chunk.module,
            id: &chunk.id,
            name: &chunk.name,
            changed: outcome.changed(),
        });
        let requisites = requisites.collect();
        let causes = node.map(|node| self.causes(node)).unwrap_or_default();
        let engine = self.engine;
        let function = self.functions.entry(chunk.full_function());
        let function =
            function.or_insert_with_key(|name| Function::find(name, engine.modules).into());
        Task {
            engine,
            chunk,
            function: function.clone(),
            requisites,
            number,
            causes,
        }
    }

    fn requisites(
        &self,
        node: usize,
    ) -> impl Iterator<Item = (RequisiteKind, &'a Chunk, &Outcome)> {
        self.plan.graph.nodes[node]
            .needs
            .iter()
            .flat_map(move |(&need, kinds)| {
                let outcome = self.outcomes[need]
                    .as_ref()
                    .expect("a node's turn comes after its requisites");
                kinds
                    .iter()
                    .map(move |kind| (kind, self.chunk(need), outcome))
            })
    }

    fn failed_requisites(&self, node: usize) -> Outcome {
        let failed = self
            .requisites(node)
            .filter(|(.., outcome)| outcome.failed());
        let names: Ordered<_, _> = failed
            .map(|(_, it, _)| (format!("{}.{}", it.origin, it.id), ()))
            .collect();
        let names: Vec<_> = names.into_keys().collect();
        Outcome::not_run(
            false,
            format!("One or more requisite failed: {}", names.join(", ")),
        )
    }

    fn finish(&mut self, node: usize, run_num: usize, mut outcome: Outcome) {
        if let Some(share) = self.shares.remove(&node) {
            aggregate::credit(&mut outcome, &share);
        }
        let chunk = self.chunk(node);
        let outcome = self.report(chunk, Some(node), chunk.tag(), run_num, outcome);
        if outcome.failed() {
            self.note_failure(node);
        }
        self.settle(node, outcome);
    }

    /// Lets the nodes that wait for this one see its outcome.
    fn settle(&mut self, node: usize, outcome: Outcome) {
        self.outcomes[node] = Some(outcome);
        for &next in self.plan.graph.nodes[node].needed_by.keys() {
            self.waiting[next] -= 1;
            if self.waiting[next] == 0 && self.is_deferred[next] {
                self.released.push_back(next);
            }
        }
    }

    fn may_start(&mut self, node: usize) -> bool {
        let id = self.progress(self.chunk(node)).id;
        self.stopped = self.stopped || !self.engine.observer.may_start(id);
        !self.stopped
    }

    fn is_over(&mut self) -> bool {
        self.stopped = self.stopped || self.engine.observer.should_stop();
        self.stopped || self.failed_hard
    }

    /// Takes a `__run_num__` for each of `calls`, and returns the last.
    fn number(&mut self, calls: usize) -> usize {
        self.next_run_num += calls;
        self.next_run_num - 1
    }

    fn chunk(&self, node: usize) -> &'a Chunk {
        &self.plan.chunks[self.plan.graph.nodes[node].chunk]
    }

    fn is_parallel(&self, node: usize) -> bool {
        !self.plan.graph.nodes[node].is_prediction
            && self.chunk(node).flag("parallel")
            && self.engine.rehearsal.is_none()
    }

    fn progress<'c>(&self, chunk: &'c Chunk) -> Progress<'c> {
        let Chunk {
            id,
            module,
            function,
            ..
        } = chunk;
        Progress {
            id,
            module,
            function,
            done: self.results.len(),
            total: self.total,
        }
    }
}
