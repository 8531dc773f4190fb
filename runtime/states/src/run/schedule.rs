//! Taking the steps of a plan in turn, with `parallel` states on threads of their own.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope};

use rustc_hash::FxHashMap;
use saltern_value::{Dict, Value};

use super::call::{Function, Mode, Task};
use super::listen::{self, Listener};
use super::outcome::Outcome;
use super::verdict::{Verdict, judge};
use super::{Engine, Progress, Results, aggregate};
use crate::plan::{Chunk, Node};
use crate::{CallError, Ordered, Plan, Reload, Requisite, RequisiteKind};

/// As much as a main thread has, since a state may render a template.
const THREAD_STACK: usize = 8 << 20;

/// A node that ran on a thread, its `__run_num__`, and what came of it.
type Finished = (usize, usize, Outcome);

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
    threads: usize,
    channel: (Sender<Finished>, Receiver<Finished>),
    /// The `__run_num__`, tag and dict of each result.
    results: Vec<(usize, String, Dict)>,
    next_run_num: usize,
    total: usize,
    failed_hard: bool,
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
            threads: 0,
            channel: channel(),
            results: Vec::with_capacity(plan.steps.len()),
            next_run_num: 0,
            total: plan
                .steps
                .iter()
                .filter(|&&step| !nodes[step].is_prediction)
                .count(),
            failed_hard: false,
            stopped: false,
        }
    }

    pub(super) fn run(mut self) -> Results {
        thread::scope(|scope| self.run_steps(scope));
        let states_succeeded = (0..self.plan.chunks.len()).all(|node| self.is_acceptable(node));
        let listeners_succeeded = self.run_listeners();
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
                && !self.plan.graph.nodes[node].is_prediction
                && !self.shares.contains_key(&node)
                && self.outcomes[node].is_none()
                && self.waiting[node] == 0
                && matches!(self.verdict(node), Verdict::Call(Mode::Run))
        };
        let nodes: Vec<_> = steps.iter().take_while(is_free).copied().collect();
        if nodes.len() < 2 || self.is_over() {
            return;
        }
        let group: Vec<_> = nodes.iter().map(|&node| self.chunk(node)).collect();
        self.engine.observer.started(&self.progress(first));
        let outcome = self.task(&aggregate::joined(&group), None).run(Mode::Run);
        let shares = aggregate::shares(&group, &outcome.changes);
        self.shares.extend(nodes.into_iter().zip(shares));
    }

    /// Gathers what threads have finished and starts what that releases. Waits for more while
    /// `is_blocked`.
    fn serve_threads<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        is_blocked: impl Fn(&Self) -> bool,
    ) where
        'a: 'scope,
    {
        loop {
            if let Some(node) = self.released.pop_front() {
                self.take(node, scope);
            } else if !self.gather(is_blocked(self)) {
                return;
            }
        }
    }

    /// Records the outcome of one thread, if there is one.
    fn gather(&mut self, wait: bool) -> bool {
        let receiver = &self.channel.1;
        let finished = match self.threads {
            0 => None,
            _ if wait => receiver.recv().ok(),
            _ => receiver.try_recv().ok(),
        };
        let Some((node, run_num, outcome)) = finished else {
            return false;
        };
        self.threads -= 1;
        self.finish(node, run_num, outcome);
        true
    }

    /// Gives a node its turn, unless the run is over.
    fn take<'scope>(&mut self, node: usize, scope: &'scope Scope<'scope, '_>) -> bool
    where
        'a: 'scope,
    {
        let limit = self.engine.options.state_max_parallel;
        if limit > 0 && self.threads >= limit && self.is_parallel(node) {
            self.gather(true);
        }
        // What a joint transaction has installed is reported even if the run is stopped.
        if self.shares.values().all(Dict::is_empty) && self.is_over() {
            return false;
        }
        if self.outcomes[node].is_some() {
            return true;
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
        let task = self.task(self.chunk(node), Some(node));
        if is_prediction {
            self.settle(node, task.run(mode));
            return true;
        }
        self.engine
            .observer
            .started(&self.progress(self.chunk(node)));
        if self.is_parallel(node) {
            self.spawn(node, scope, move || task.run(mode));
        } else {
            let outcome = task.run(mode);
            let run_num = self.number(outcome.calls);
            self.finish(node, run_num, outcome);
        }
        true
    }

    fn verdict(&self, node: usize) -> Verdict {
        let requisites = self.requisites(node);
        let outcomes = requisites.map(|(kind, _, outcome)| (kind, outcome));
        judge(&outcomes.collect::<Vec<_>>())
    }

    fn spawn<'scope>(
        &mut self,
        node: usize,
        scope: &'scope Scope<'scope, '_>,
        work: impl FnOnce() -> Outcome + Send + 'scope,
    ) {
        let (run_num, sender) = (self.number(1), self.channel.0.clone());
        let report = move || {
            // A thread that died in silence would leave the run waiting for ever.
            let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
                CallError::Trapped("The state's thread crashed".to_owned()).into()
            });
            // The receiver outlives the scope.
            let _ = sender.send((node, run_num, outcome.with("__parallel__", true)));
        };
        match thread::Builder::new()
            .stack_size(THREAD_STACK)
            .spawn_scoped(scope, report)
        {
            Ok(_) => self.threads += 1,
            Err(error) => {
                let comment = format!("Could not start a thread: {error}. Set state_max_parallel.");
                self.finish(node, run_num, Outcome::failure(comment));
            }
        }
    }

    fn task<'c>(&mut self, chunk: &'c Chunk, node: Option<usize>) -> Task<'c>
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
        let engine = self.engine;
        let function = self.functions.entry(chunk.full_function());
        let function =
            function.or_insert_with_key(|name| Function::find(name, engine.modules).into());
        Task {
            engine,
            chunk,
            function: function.clone(),
            requisites,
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
        let outcome = self.report(chunk, chunk.tag(), run_num, outcome);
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

    /// Adds a result to the run, and does what the state asks for afterwards.
    fn report(
        &mut self,
        chunk: &Chunk,
        tag: String,
        run_num: usize,
        mut outcome: Outcome,
    ) -> Outcome {
        let Engine {
            modules,
            options,
            observer,
        } = self.engine;
        let modules_changed = chunk.flag("force_reload_modules")
            || (chunk.flag("reload_modules") && outcome.changed());
        for (what, is_wanted) in [
            (Reload::Grains, chunk.flag("reload_grains")),
            (Reload::Pillar, chunk.flag("reload_pillar")),
            (Reload::Modules, modules_changed),
        ] {
            if is_wanted && outcome.ran() {
                self.functions.clear();
                outcome.warnings.extend(
                    modules
                        .reload(what)
                        .err()
                        .map(|error| format!("Reloading failed: {error}")),
                );
            }
        }
        outcome.warnings.extend_from_slice(&chunk.warnings);
        let sub_states = outcome.take_sub_states();
        let result = outcome.to_dict(chunk, run_num, options.utc_offset);
        match chunk.arg("fire_event") {
            Some(Value::Str(label)) => modules.fire_event(label, &result),
            Some(flag) if flag.is_true() => modules.fire_event(&chunk.name, &result),
            _ => {}
        }
        self.results.push((run_num, tag.clone(), result.clone()));
        observer.finished(&self.progress(chunk), &tag, &result);
        for (tag, sub_state) in sub_states {
            let result = sub_state.to_dict(chunk, self.number(1), options.utc_offset);
            self.total += 1;
            self.results.push((run_num, tag, result));
        }
        let failhard = chunk
            .arg("failhard")
            .map_or(options.failhard, Value::is_true);
        self.failed_hard |= failhard && outcome.failed() && !options.test;
        outcome
    }

    /// Returns whether all succeeded. As in Salt, they run after a `failhard` too: what changed
    /// before it still needs its restart.
    fn run_listeners(&mut self) -> bool {
        let listeners = listen::triggered(self.plan, &self.outcomes);
        self.total += listeners.len();
        self.failed_hard = false;
        let mut succeeded = true;
        for (tag, Listener { chunk, error }) in listeners {
            if self.is_over() {
                break;
            }
            let outcome = error.map(Outcome::failure).unwrap_or_else(|| {
                self.engine.observer.started(&self.progress(&chunk));
                self.task(&chunk, None).run(Mode::React)
            });
            let run_num = self.number(outcome.calls);
            succeeded &= !self.report(&chunk, tag, run_num, outcome).failed();
        }
        succeeded
    }

    /// Whether a state did not fail, or its failure was dealt with.
    fn is_acceptable(&self, node: usize) -> bool {
        let result = |node: usize| {
            self.outcomes[node]
                .as_ref()
                .and_then(|outcome| outcome.result)
        };
        let others = self.plan.graph.nodes[node].needed_by.iter();
        let mut handlers = others
            .filter(|(_, kinds)| kinds.contains(RequisiteKind::Onfail))
            .filter(|(other, _)| {
                self.chunk(**other)
                    .arg("onfail_stop")
                    .is_some_and(|stop| !stop.is_true())
            })
            .peekable();
        result(node) != Some(false)
            || (handlers.peek().is_some() && handlers.all(|(&it, _)| result(it) == Some(true)))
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
        !self.plan.graph.nodes[node].is_prediction && self.chunk(node).flag("parallel")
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
