//! `parallel` states, each on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::{self, Scope};

use super::Scheduler;
use crate::CallError;
use crate::run::outcome::Outcome;

/// As much as a main thread has, since a state may render a template.
const THREAD_STACK: usize = 8 << 20;

/// The most that run at once, while others wait their turn. A process has instances of modules for 256
/// calls, and as a rule 1,024 descriptors.
pub(super) const MOST: usize = 200;

/// A node that ran on a thread, its `__run_num__`, and what came of it.
pub(super) type Finished = (usize, usize, Outcome);

impl<'a> Scheduler<'a> {
    /// Gathers what threads have finished and starts what that releases. Waits for more while
    /// `is_blocked`.
    pub(super) fn serve_threads<'scope>(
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
    pub(super) fn gather(&mut self, wait: bool) -> bool {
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

    pub(super) fn spawn<'scope>(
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
}
