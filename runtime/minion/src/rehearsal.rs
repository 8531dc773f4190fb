//! `state.plan`: a job that runs on a stage, and what the state engine asks of it.

use std::sync::Arc;

use saltern_machine::rehearsal::{Played, Rehearsal};
use saltern_policy::{Capability, Policy};
use saltern_value::{Dict, Value};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::master::Uplink;
use crate::{Minion, Request, Return};

/// The function whose job is a rehearsal.
pub const PLAN: &str = "state.plan";

/// Runs a job so that nothing comes of it. The calling thread and its process stay where they are.
pub(crate) fn run(minion: &Minion, request: Request) -> Result<Return> {
    let share = (request.tenant.as_deref()).and_then(|name| minion.policy.share(name));
    // What the job writes is kept in memory.
    let rehearsal = Rehearsal::new(share.map(|share| share.memory))?;
    // Neither a module that the plan installs nor its entry must be known to the minion's other jobs.
    let policy = Arc::new(Policy::clone(&minion.policy));
    let registry = (minion.registry).apart(policy.clone(), crate::native::MODULES);
    let minion = Minion {
        policy,
        registry: Arc::new(registry),
        rehearsal: Some(rehearsal.clone()),
        ..minion.clone()
    };
    rehearsal.perform(|| Job::run(&minion, request))?
}

/// The job's rehearsal, as its own state run sees it.
pub(crate) struct Director<'a> {
    caller: &'a Caller,
    rehearsal: &'a Rehearsal,
}

impl Caller {
    /// `None` for a run within the plan's, which counts as part of the state that started it.
    pub(crate) fn director(&self) -> Option<Director<'_>> {
        let rehearsal = self.job.machine.rehearsal().filter(|_| self.depth == 1)?;
        let caller = self;
        Some(Director { caller, rehearsal })
    }

    /// Refuses `state.plan` where the job is not on a stage for it.
    pub(crate) fn check_planning(&self) -> Result<()> {
        self.director().map(drop).ok_or_else(|| {
            Error::Failed(format!(
                "{PLAN} must be a job's own function. Within a job, use state.apply with test=True"
            ))
        })
    }

    /// The grains with which to ask `master` for the pillar. It keeps them, and targets by them. So it
    /// never hears of those that a plan has set.
    pub(crate) fn grains_to_tell(&self, master: &Uplink) -> Dict {
        let grains = self.facts().all();
        if self.job.machine.rehearsal().is_none() {
            return grains;
        }
        let real = master.real_grains.get_or_init(|| grains.deep_copy());
        if *real != grains {
            let request = saltern_policy::Request::name(Capability::Pillar, "the planned grains");
            self.call.assume(&request, "fetch the pillar for", None);
        }
        real.clone()
    }

    /// Makes a template's `call`. If a plan withholds that, the template goes on with `None`.
    pub(crate) fn unless_withheld(&self, call: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let refusals = || (self.job.machine.rehearsal()).map(|it| it.ledger().refusals());
        let before = refusals();
        call().or_else(|error| match refusals() > before {
            true => Ok(Value::None),
            false => Err(error),
        })
    }
}

impl saltern_states::Rehearsal for Director<'_> {
    fn refusals(&self) -> usize {
        self.rehearsal.ledger().refusals()
    }

    fn foreseen(&self) -> Vec<String> {
        self.rehearsal.ledger().foreseen()
    }

    fn is_in_doubt(&self, requisites: &[&str]) -> bool {
        self.rehearsal.ledger().is_in_doubt(requisites)
    }

    fn has_missed(&self) -> bool {
        self.rehearsal.ledger().has_missed()
    }

    fn close(&self, id: &str, requisites: &[&str], ran: bool, shows_diffs: bool) -> Dict {
        let state = Played {
            id,
            requisites,
            ran,
            shows_diffs,
        };
        self.rehearsal.ledger().close(&self.caller.call, &state)
    }
}
