//! Running a plan.

mod aggregate;
mod arguments;
mod call;
mod guards;
mod listen;
mod module_run;
mod outcome;
mod reaction;
mod rehearse;
mod retry;
mod schedule;
mod slots;
mod verdict;

use saltern_value::{Dict, Value};

pub(crate) use self::call::Function;
pub use self::reaction::react;
pub use self::rehearse::{PLAN, Rehearsal};
use self::schedule::Scheduler;
use crate::{Modules, Options, Plan};

/// Follows a run, and can end it. `()` is the observer that does neither.
pub trait Observer: Sync {
    /// Whether the state of this ID may have its turn. It may wait first, and false ends the run.
    fn may_start(&self, _id: &str) -> bool {
        true
    }

    /// A state is about to run.
    fn started(&self, _progress: &Progress<'_>) {}

    /// A state has its result, whether or not it ran. `tag` is its key in [`Results`].
    fn finished(&self, _progress: &Progress<'_>, _tag: &str, _result: &Dict) {}

    /// Whether to start no more states. Asked before each, and during the wait before a retry.
    fn should_stop(&self) -> bool {
        false
    }
}

impl Observer for () {}

/// Where a run stands.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The ID of the state.
    pub id: &'a str,
    /// Its module, such as `file`.
    pub module: &'a str,
    /// Its function, such as `managed`.
    pub function: &'a str,
    /// How many states have their result.
    pub done: usize,
    /// How many there are. Listeners add to it at the end.
    pub total: usize,
}

/// What came of a run.
#[derive(Debug)]
pub struct Results {
    results: Dict,
    succeeded: bool,
    stopped: bool,
}

impl Results {
    /// Salt's dict of results, keyed by `module_|-id_|-name_|-function`, in running order.
    pub fn to_value(&self) -> Value {
        self.results.clone().into()
    }

    /// Whether the exit code is 0, and not 2. It is if there were states, and each failure was
    /// answered by `onfail` states with `onfail_stop: False` that succeeded.
    pub fn succeeded(&self) -> bool {
        self.succeeded
    }

    /// Whether the observer ended the run before every state had its turn.
    pub fn stopped(&self) -> bool {
        self.stopped
    }
}

/// What every part of a run needs.
#[derive(Clone, Copy)]
struct Engine<'a> {
    modules: &'a dyn Modules,
    options: &'a Options,
    observer: &'a dyn Observer,
    rehearsal: Option<&'a dyn Rehearsal>,
}

impl Plan {
    /// Runs the states, and then the reactions of those that `listen` to one that changed.
    pub fn run(
        &self,
        modules: &dyn Modules,
        options: &Options,
        observer: &dyn Observer,
    ) -> Results {
        self.run_in(None, modules, options, observer)
    }

    /// The same, in a `rehearsal` if there is one.
    pub fn run_in(
        &self,
        rehearsal: Option<&dyn Rehearsal>,
        modules: &dyn Modules,
        options: &Options,
        observer: &dyn Observer,
    ) -> Results {
        Scheduler::new(
            self,
            Engine {
                modules,
                options,
                observer,
                rehearsal,
            },
        )
        .run()
    }
}
