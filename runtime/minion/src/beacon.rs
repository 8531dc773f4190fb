//! Polling a beacon.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use saltern_grains::Grains;
use saltern_machine::file::Watches;
use saltern_policy::FunctionKind;
use saltern_value::{Dict, Value};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::memory::Memory;
use crate::pillar::Pillar;
use crate::{Minion, Request, run_lock};

/// An entry of `beacons`, as it is understood.
#[non_exhaustive]
pub struct BeaconEntry {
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
}

impl BeaconEntry {
    /// Reads a list of maps, or one map.
    pub fn parse(name: &str, definition: &Value) -> Result<Self> {
        let arguments = Dict::new();
        for part in definition.one_or_many().iter().filter(|it| !it.is_none()) {
            let invalid = || format!("Configuration for {name} beacon must be a list of maps.");
            arguments.update(part.as_dict().ok_or_else(|| Error::Arguments(invalid()))?);
        }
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

    /// The events of one poll, with their secrets masked.
    pub(crate) fn poll(&self, caller: &Caller) -> Result<Vec<Dict>> {
        let function = self.function();
        let events = caller.without_secrets(&caller.poll(&function, &self.arguments)?)?;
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
    grains: Option<Arc<Grains>>,
    kept: Kept,
    /// When a state run had last begun or ended, as of the last look.
    last_state_run: Option<SystemTime>,
    has_polled: bool,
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
        }
    }

    /// Takes up another policy, other modules and another pillar, and reads the grains again.
    pub fn renew(&mut self, minion: Minion, pillar: Dict) {
        (self.minion, self.pillar, self.grains) = (minion, pillar, None);
    }

    /// Whether it must not be polled now. If it avoids state runs, and one has been under way since it was
    /// last asked this, it forgets what happened to its files in that time.
    pub fn is_held(&mut self) -> bool {
        let Some(cache) = (self.minion.cache(None).ok()).filter(|_| self.entry.avoids_state_runs)
        else {
            return false;
        };
        let is_running = run_lock::holder(&cache).is_some();
        let latest = run_lock::last_change(&cache);
        let was_quiet = std::mem::replace(&mut self.last_state_run, latest) == latest;
        self.kept.watches.catch_up(was_quiet && !is_running);
        is_running
    }

    /// The data of its events since the last poll.
    pub fn poll(&mut self) -> Result<Vec<Dict>> {
        self.poll_as(false)
    }

    /// Polls it once in a dry run, to see whether it would work.
    pub fn rehearse(mut self) -> Result<()> {
        self.poll_as(true).map(drop)
    }

    fn poll_as(&mut self, is_test: bool) -> Result<Vec<Dict>> {
        let request = Request {
            kept: Some(self.kept.clone()),
            ..Request::new(self.entry.function())
        };
        let job = Arc::new(Job::new(&self.minion, &request)?);
        job.learn_secrets(&self.pillar);
        *job.grains.lock() = self.grains.take();
        let mut caller = Caller::author(job.clone());
        caller.call = caller.call.with_test(is_test);
        caller.pillar = Arc::new(Pillar::fixed(self.pillar.deep_copy()));
        if !std::mem::replace(&mut self.has_polled, true) {
            for option in self.entry.strays(&caller) {
                tracing::warn!("The beacon {} has no option `{option}`", self.entry.module);
            }
        }
        let events = self.entry.poll(&caller);
        self.grains = job.grains.lock().take();
        if let Err(error) = job.machine.finish() {
            tracing::warn!("{error}");
        }
        events
    }
}
