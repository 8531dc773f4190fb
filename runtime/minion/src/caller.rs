//! Whoever is calling a function.

use std::sync::Arc;

use saltern_files::Sources;
use saltern_machine::Call;
use saltern_sandbox::{Budget, Exhausted};
use saltern_states::Candidate;
use saltern_value::{Dict, Str, Value};

use crate::job::{Job, Retcode};
use crate::pillar::Pillar;
use crate::python::Loading;
use crate::registry::Registry;

/// The authority and the surroundings with which functions are called. A variant of a caller is
/// made with struct update syntax.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) job: Arc<Job>,
    /// Its authority: the author's, or a module's.
    pub(crate) call: Call,
    /// The memory and time of the module call that it runs within, if any.
    pub(crate) budget: Option<Budget>,
    pub(crate) pillar: Arc<Pillar>,
    /// The environment that `salt://` means.
    pub(crate) saltenv: Str,
    /// The SLS of the state that it runs for.
    pub(crate) sls: Option<Str>,
    /// Where its functions leave their exit code.
    pub(crate) retcode: Retcode,
    /// How many calls are open above it.
    pub(crate) depth: usize,
    /// The Python files that are being loaded above it.
    pub(crate) loading: Loading,
    /// Whether it is a template, to which a function's value goes directly.
    pub(crate) is_template: bool,
    /// Whether the module's own code is asking, and not a template or a state that the host runs for it.
    pub(crate) is_guest: bool,
    /// Whether an sdb driver is being asked for an option above it.
    pub(crate) resolves_options: bool,
}

impl Caller {
    /// Whoever asked for the job.
    pub(crate) fn author(job: Arc<Job>) -> Self {
        Self {
            call: job.machine.author(),
            budget: None,
            pillar: Arc::default(),
            saltenv: job
                .option("saltenv")
                .map_or_else(|| "base".into(), |name| name.to_str()),
            sls: None,
            retcode: Retcode::default(),
            depth: 0,
            loading: Loading::default(),
            is_template: false,
            is_guest: false,
            resolves_options: false,
            job,
        }
    }

    /// The job's author, for work that this caller is first to need.
    pub(crate) fn as_author(&self) -> Self {
        Self {
            pillar: self.pillar.clone(),
            depth: self.depth,
            loading: self.loading.clone(),
            resolves_options: self.resolves_options,
            ..Self::author(self.job.clone())
        }
    }

    /// The same caller, with an exit code of its own: a command that fails in a template or an
    /// `onlyif` does not fail the job.
    pub(crate) fn aside(&self) -> Self {
        Self {
            retcode: Retcode::default(),
            ..self.clone()
        }
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.job.minion.registry
    }

    /// The means to fetch what it may.
    pub(crate) fn sources(&self) -> Sources<'_> {
        Sources::new(self.job.origins(), &self.call, self.saltenv.clone())
    }

    /// The pillar, compiled on first use. It is an alias: a change lasts, as in Salt.
    pub(crate) fn pillar(&self) -> Dict {
        self.pillar.data(self)
    }

    /// A grain by its path, computing no more than that needs.
    pub(crate) fn grain(&self, path: &str, delimiter: &str) -> Option<Value> {
        match path.split_once(delimiter).filter(|_| !delimiter.is_empty()) {
            Some((name, rest)) => self.facts().get(name)?.traverse(rest, delimiter),
            None => self.facts().get(path),
        }
    }

    /// Does work for the whole job, which the call that is first to need it does not pay for.
    pub(crate) fn exempt<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.budget {
            Some(budget) => budget.exempt(work),
            None => work(),
        }
    }

    /// The bytes that the module call that it runs within, if any, may still take.
    pub(crate) fn memory_left(&self) -> u64 {
        self.budget.as_ref().map_or(u64::MAX, Budget::memory_left)
    }

    /// Whether the module call that it runs within, if any, may go on.
    pub(crate) fn check_budget(&self) -> Result<(), Exhausted> {
        self.budget.as_ref().map_or(Ok(()), Budget::check)
    }
}

impl Candidate for Caller {
    fn id(&self) -> &str {
        self.job.minion.config.id()
    }

    fn grains(&self, name: &str) -> Dict {
        match name {
            "*" => self.facts().all(),
            _ => self
                .facts()
                .get(name)
                .map(|value| (name, value))
                .into_iter()
                .collect(),
        }
    }

    fn pillar(&self) -> Dict {
        Caller::pillar(self)
    }

    fn nodegroups(&self) -> Dict {
        // They may also be written as a list of dicts.
        let groups = self.job.option("nodegroups").unwrap_or_default();
        groups
            .one_or_many()
            .iter()
            .filter_map(Value::as_dict)
            .flat_map(Dict::iter)
            .collect()
    }
}
