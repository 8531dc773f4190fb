//! What follows a state: its result, the reloads and events that it asks for, and its listeners.

use saltern_value::Value;

use super::Scheduler;
use crate::plan::Chunk;
use crate::run::call::Mode;
use crate::run::listen::{self, Listener};
use crate::run::outcome::Outcome;
use crate::run::{Engine, rehearse};
use crate::{Reload, RequisiteKind};

impl Scheduler<'_> {
    /// Adds a result to the run, and does what the state asks for afterwards.
    pub(super) fn report(
        &mut self,
        chunk: &Chunk,
        node: Option<usize>,
        tag: String,
        run_num: usize,
        mut outcome: Outcome,
    ) -> Outcome {
        let Engine {
            modules,
            options,
            observer,
            rehearsal,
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
        let sub_states = match self.plan.is_single && !chunk.flag("no_log") {
            true => Vec::new(),
            false => outcome.take_sub_states(),
        };
        let planned = rehearsal.map(|rehearsal| {
            let needs = node
                .iter()
                .flat_map(|&node| self.plan.graph.nodes[node].needs.keys());
            let requisites: Vec<_> = needs.map(|&need| &*self.chunk(need).id).collect();
            rehearse::close(rehearsal, chunk, &requisites, &outcome)
        });
        let result =
            (planned.as_ref().unwrap_or(&outcome)).to_dict(chunk, run_num, options.utc_offset);
        match chunk.arg("fire_event").filter(|_| rehearsal.is_none()) {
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
    pub(super) fn run_listeners(&mut self) -> bool {
        let listeners = listen::triggered(self.plan, &self.outcomes);
        self.total += listeners.len();
        self.failed_hard = false;
        let mut succeeded = true;
        for (
            tag,
            Listener {
                chunk,
                error,
                node,
                causes,
            },
        ) in listeners
        {
            if self.is_over() || self.engine.options.atomic && !succeeded {
                break;
            }
            let outcome = error.map(Outcome::failure).unwrap_or_else(|| {
                self.engine.observer.started(&self.progress(&chunk));
                let mut task = self.task(&chunk, None, self.listener_number(node));
                task.causes = causes.iter().map(|&it| self.state_number(it)).collect();
                task.run(Mode::React)
            });
            let run_num = self.number(outcome.calls);
            succeeded &= !self.report(&chunk, None, tag, run_num, outcome).failed();
        }
        succeeded
    }

    /// Whether a state did not fail, or its failure was dealt with.
    pub(super) fn is_acceptable(&self, node: usize) -> bool {
        let result = |node: usize| {
            self.outcomes[node]
                .as_ref()
                .and_then(|outcome| outcome.result)
        };
        let mut handlers = self.handlers(node).peekable();
        result(node) != Some(false)
            || (handlers.peek().is_some() && handlers.all(|it| result(it) == Some(true)))
    }

    /// The states that may deal with the failure of this one: by `onfail`, with `onfail_stop: False`.
    pub(super) fn handlers(&self, node: usize) -> impl Iterator<Item = usize> {
        let others = self.plan.graph.nodes[node].needed_by.iter();
        others
            .filter(|(_, kinds)| kinds.contains(RequisiteKind::Onfail))
            .map(|(&other, _)| other)
            .filter(|&other| {
                self.chunk(other)
                    .arg("onfail_stop")
                    .is_some_and(|stop| !stop.is_true())
            })
    }
}
