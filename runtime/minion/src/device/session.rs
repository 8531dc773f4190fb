//! One connection to a device: a proxy module from its `init` to its `shutdown`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use saltern_policy::Policy;
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::pillar::Pillar;
use crate::python::Driver;
use crate::{Minion, Request};

/// How long the keepalives go into one job of the journal.
const UPKEEP: Duration = Duration::from_secs(3600);

/// A job of the attendant's, in which the proxy module runs. Dropping it ends the job.
pub(super) struct Errand {
    pub(super) caller: Caller,
    /// As the operator wrote it.
    pub(super) policy: Arc<Policy>,
}

impl Errand {
    pub(super) fn new(minion: &Minion, pillar: &Dict, mut request: Request) -> Result<Self> {
        (request.pillar, request.is_attendants) = (Some(pillar.clone()), true);
        let mut caller = Caller::author(Arc::new(Job::new(minion, &request)?));
        caller.job.learn_secrets(pillar);
        caller.pillar = Arc::new(Pillar::kept(pillar.deep_copy()));
        let policy = minion.policy.clone();
        Ok(Self { caller, policy })
    }

    /// Another on the same terms, for what no job has asked for.
    fn upkeep(&self) -> Result<Self> {
        let job = &self.caller.job;
        let request = Request::new("status.proxy_reconnect");
        let mut other = Self::new(&job.minion, &job.device()?.pillar, request)?;
        other.policy = self.policy.clone();
        Ok(other)
    }

    fn driver(&self) -> Result<Driver> {
        Driver::new(&self.caller, &self.caller.job.device()?.proxytype())
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        if let Err(error) = self.caller.job.machine.finish() {
            tracing::warn!("{error}");
        }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Health {
    Sound,
    /// The module's `alive` decides, before the next job.
    InDoubt,
    /// It is made anew before the next job.
    Unready,
    /// It is made anew before the next call.
    Broken,
}

pub(super) struct Session {
    driver: Driver,
    health: Health,
    upkeep: (Errand, Instant),
}

impl Session {
    /// Has the module connect. That is never a dry run.
    pub(super) fn open(errand: &Errand) -> Result<Self> {
        let mut driver = errand.driver()?;
        let answer = driver.ask(&errand.caller, dict! { "action" => "open" })?;
        let is_ready = answer.get("value").is_some_and(|it| it.is_true());
        match is_ready {
            true => tracing::info!("The device is connected"),
            false => tracing::warn!("The proxy module says that it is not initialized"),
        }
        Ok(Self {
            driver,
            health: if is_ready {
                Health::Sound
            } else {
                Health::Unready
            },
            upkeep: (errand.upkeep()?, Instant::now()),
        })
    }

    /// Has the module take its leave, on the terms that it connected on.
    pub(super) fn close(mut self, reason: &str) {
        tracing::info!("The connection to the device is closed: {reason}");
        let message = dict! { "action" => "close" };
        if let Err(error) = self.driver.ask(&self.upkeep.0.caller, message) {
            tracing::warn!("The proxy module's shutdown failed: {error}");
        }
    }

    pub(super) fn is_ready(&self) -> bool {
        self.health < Health::Unready
    }

    pub(super) fn is_broken(&self) -> bool {
        self.health == Health::Broken
    }

    pub(super) fn break_off(&mut self) {
        self.health = Health::Broken;
    }

    /// Why it cannot serve a job that begins now, if it cannot. A sound one costs the device nothing.
    pub(super) fn objection(&mut self, errand: &Errand) -> Option<&'static str> {
        let settings = |it: &Errand| it.caller.job.config.get("proxy");
        if settings(errand) != settings(&self.upkeep.0) {
            return Some("its settings have changed");
        }
        if !errand.driver().is_ok_and(|it| it.is_like(&self.driver)) {
            return Some("the proxy module has changed");
        }
        self.fault(&errand.policy, false)
    }

    /// Why it is of no more use under `policy`, if it is not. With `insists`, `alive` is asked in any case.
    pub(super) fn fault(&mut self, policy: &Arc<Policy>, insists: bool) -> Option<&'static str> {
        if !Arc::ptr_eq(policy, &self.upkeep.0.policy) {
            return Some("the policy has changed");
        }
        let is_in_doubt = self.health == Health::InDoubt || self.driver.has_lost_connection();
        if !self.is_ready() {
            return Some("it has failed");
        }
        if (is_in_doubt || insists) && !self.is_alive().unwrap_or(!is_in_doubt) {
            return Some("it is down");
        }
        self.health = Health::Sound;
        None
    }

    /// `None` if the module has no way to tell.
    fn is_alive(&mut self) -> Option<bool> {
        if self.upkeep.1.elapsed() > UPKEEP
            && let Ok(next) = self.upkeep.0.upkeep()
        {
            self.upkeep = (next, Instant::now());
        }
        let message = dict! { "action" => "alive" };
        match self.driver.ask(&self.upkeep.0.caller, message) {
            Ok(answer) => answer.get("value")?.as_bool(),
            Err(error) => {
                tracing::debug!("The proxy module's alive failed: {error}");
                Some(false)
            }
        }
    }

    /// Passes a job's message to the module.
    pub(super) fn ask(&mut self, errand: &Errand, message: Dict) -> Result<Value> {
        let mut caller = errand.caller.clone();
        let is_test = message.get("test").is_none_or(|it| it.is_true());
        caller.call = caller.call.with_test(is_test);
        self.driver.check_dry_run(&caller)?;
        let answer = self.driver.ask(&caller, message);
        let health = match &answer {
            Ok(answer) => match answer.get("raised").and_then(|it| it.get("breaks")) {
                Some(Value::Bool(true)) => Health::Broken,
                _ => Health::Sound,
            },
            Err(Error::Trapped(_)) => Health::Broken,
            Err(_) => Health::InDoubt,
        };
        if health > self.health {
            self.health = health;
        }
        answer
    }
}
