//! Polling a beacon.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use saltern_machine::file::Watches;
use saltern_policy::FunctionKind;
use saltern_value::{Dict, Value};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::memory::Memory;
use crate::pillar::Pillar;
use crate::python::{JobGrains, Kind, Step};
use crate::{Minion, Request, Requester, Via, run_lock};

/// An entry of `beacons`, as it is understood.
#[non_exhaustive]
pub struct BeaconEntry {
    pub(crate) name: String,
    /// The beacon that it uses: its own name, or its `beacon_module`.
    pub module: String,
    /// Whether it is polled at all.
    pub is_enabled: bool,
    /// The time between two polls, if not `loop_interval`.
    pub interval: Option<Duration>,
    /// Whether it is polled only once.
    pub runs_once: bool,
    /// `disable_during_state_run`.
    pub avoids_state_runs: bool,
    /// The other options, which are the beacon's arguments.
    arguments: Dict,
    /// All of its options, as a list in Salt's form.
    pub(crate) parts: Vec<Dict>,
}

impl BeaconEntry {
    /// Reads a list of maps, or one map.
    pub fn parse(name: &str, definition: &Value) -> Result<Self> {
        let invalid = || format!("Configuration for {name} beacon must be a list of maps.");
        let parts: Option<Vec<Dict>> = match definition.as_dict() {
            Some(map) => Some(map.iter().map(|it| Dict::from_iter([it])).collect()),
            None => (definition.one_or_many().into_iter())
                .filter(|it| !it.is_none())
                .map(Value::into_dict)
                .collect(),
        };
        let parts = parts.ok_or_else(|| Error::Arguments(invalid()))?;
        let arguments = Dict::from_iter(parts.iter().flat_map(Dict::iter));
        arguments.edit(|all| all.retain(|key, _| !key.to_str().starts_with('_')));
        let flag = |key: &str, usual| arguments.remove(key).map_or(usual, |flag| flag.is_true());
        let seconds = |value: Value| {
            // Ten years, so that no sum of times overflows.
            let seconds = value
                .to_str()
                .parse()
                .ok()
                .filter(|it| (0.0..3.2e8).contains(it));
            (seconds.map(Duration::from_secs_f64)).ok_or_else(|| {
                Error::Arguments(format!("`interval: {value}` is not a number of seconds"))
            })
        };
        Ok(Self {
            name: name.into(),
            module: (arguments.remove("beacon_module")).map_or(name.into(), |it| it.to_string()),
            is_enabled: flag("enabled", true),
            interval: (arguments
                .remove("interval")
                .filter(Value::is_true)
                .map(seconds))
            .transpose()?,
            runs_once: flag("run_once", false),
            avoids_state_runs: flag("disable_during_state_run", false),
            arguments,
            parts,
        })
    }

    /// The name by which the policy knows it.
    pub fn function(&self) -> String {
        format!("{}.beacon", self.module)
    }

    /// Its options that the beacon has no parameter for.
    fn strays(&self, caller: &Caller) -> Vec<String> {
        let found = caller.function(FunctionKind::Beacon, &self.function());
        let matched = found.and_then(|(it, _)| it.match_arguments(&[], &self.arguments).ok());
        matched.map(|matched| matched.stray).unwrap_or_default()
    }

    /// Whether a file in Python has its beacon. One that is built in, or a component's, wins.
    fn is_python(&self, caller: &Caller) -> bool {
        let function = self.function();
        caller.function(FunctionKind::Beacon, &function).is_none()
            && caller.plugin(Kind::Beacons, &function).is_some()
    }

    /// Whether there is such a beacon.
    pub(crate) fn is_available(&self, caller: &Caller) -> bool {
        caller
            .function(FunctionKind::Beacon, &self.function())
            .is_some()
            || self.is_python(caller)
    }

    /// Has the beacon judge its options. One that is not in Python does that only in a poll.
    pub(crate) fn validate(&self, caller: &Caller) -> Result<()> {
        match self.is_python(caller) {
            true => caller
                .ended(caller.python_beacon(self, Step::Validate))
                .map(drop),
            false => self.poll(caller).map(drop),
        }
    }

    /// Has the beacon let go of what its polls have set up. A failure is logged.
    pub(crate) fn close(&self, caller: &Caller) {
        if self.is_python(caller)
            && let Err(error) = caller.ended(caller.python_beacon(self, Step::Close))
        {
            tracing::warn!("The beacon {} was not closed: {error}", self.name);
        }
    }

    /// The events of one poll, with their secrets masked.
    pub(crate) fn poll(&self, caller: &Caller) -> Result<Vec<Dict>> {
        let function = self.function();
        let events = match self.is_python(caller) {
            true => caller.ended(caller.python_beacon(self, Step::Poll)),
            false => caller.poll(&function, &self.arguments),
        };
        let events = caller.without_secrets(&events?)?;
        let events = events
            .items()
            .and_then(|all| all.into_iter().map(Value::into_dict).collect());
        events.ok_or_else(|| Error::Failed(format!("{function} must give a list of maps")))
    }
}

/// What the polls of one beacon share.
#[derive(Clone, Default)]
pub(crate) struct Kept {
    pub(crate) memory: Arc<Memory>,
    pub(crate) watches: Arc<Watches>,
}

/// A beacon, and what it keeps from one poll to the next. Each poll is a job of its own, so it sees the machine anew.
pub struct Beacon {
    entry: BeaconEntry,
    minion: Minion,
    pillar: Dict,
    grains: Option<Arc<JobGrains>>,
    kept: Kept,
    /// When a state run had last begun or ended, as of the last look.
    last_state_run: Option<SystemTime>,
    has_polled: bool,
    /// Whether it has been polled since it was last closed.
    is_open: bool,
}

impl Beacon {
    /// One that has not been polled.
    pub fn new(entry: BeaconEntry, minion: Minion, pillar: Dict) -> Self {
        Self {
            entry,
            minion,
            pillar,
            grains: None,
            kept: Kept::default(),
            last_state_run: None,
            has_polled: false,
            is_open: false,
        }
    }

    /// Takes up another policy, other modules and another pillar, and reads the grains again.
    pub fn renew(&mut self, minion: Minion, pillar: Dict) {
        (self.minion, self.pillar, self.grains) = (minion, pillar, None);
    }

    /// Whether it must not be polled now. If it avoids state runs, and one has been under way since it was
    /// last asked this, it forgets what happened to its files in that time. It is closed while it is held.
    pub fn is_held(&mut self) -> bool {
        let Some(cache) = (self.minion.cache(None).ok()).filter(|_| self.entry.avoids_state_runs)
        else {
            return false;
        };
        let is_running = run_lock::holder(&cache).is_some();
        let latest = run_lock::last_change(&cache);
        let was_quiet = std::mem::replace(&mut self.last_state_run, latest) == latest;
        self.kept.watches.catch_up(was_quiet && !is_running);
        if is_running {
            self.close();
        }
        is_running
    }

    /// The data of its events since the last poll.
    pub fn poll(&mut self) -> Result<Vec<Dict>> {
        self.poll_as(false)
    }

    /// Polls it once in a dry run, to see whether it would work. One that fails after it has asked for what
    /// there is not is [`Error::Unavailable`].
    pub fn rehearse(mut self) -> Result<()> {
        self.poll_as(true).map(drop)
    }

    /// Lets a beacon in Python clean up after its polls. A later poll starts it again.
    pub fn close(&mut self) {
        if std::mem::take(&mut self.is_open)
            && let Err(error) = self.in_job(false, BeaconEntry::close)
        {
            tracing::warn!("{error}");
        }
    }

    fn poll_as(&mut self, is_test: bool) -> Result<Vec<Dict>> {
        let is_first = !std::mem::replace(&mut self.has_polled, true);
        self.is_open = true;
        self.in_job(is_test, |entry, caller| {
            if is_first {
                for option in entry.strays(caller) {
                    tracing::warn!("The beacon {} has no option `{option}`", entry.module);
                }
            }
            entry
                .poll(caller)
                .map_err(|error| match caller.job.lacks.take().is_empty() {
                    true => error,
                    false => Error::Unavailable(error.to_string()),
                })
        })?
    }

    fn in_job<T>(
        &mut self,
        is_test: bool,
        work: impl FnOnce(&BeaconEntry, &Caller) -> T,
    ) -> Result<T> {
        let request = Request {
            kept: Some(self.kept.clone()),
            pillar: Some(self.pillar.clone()),
            requester: Requester::new(Via::Beacon, Some(self.entry.name.clone())),
            ..Request::new(self.entry.function())
        };
        let job = Arc::new(Job::new(&self.minion, &request)?);
        job.learn_secrets(&self.pillar);
        *job.grains.lock() = self.grains.take();
        let mut caller = Caller::author(job.clone());
        caller.call = caller.call.with_test(is_test);
        caller.pillar = Arc::new(Pillar::fixed(self.pillar.deep_copy()));
        let done = work(&self.entry, &caller);
        self.grains = job.grains.lock().take();
        if let Err(error) = job.machine.finish() {
            tracing::warn!("{error}");
        }
        Ok(done)
    }
}
