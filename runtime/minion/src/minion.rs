//! What lasts from job to job.

use std::sync::Arc;

use saltern_config::Config;
use saltern_policy::Policy;

use crate::job::Job;
use crate::registry::Registry;
use crate::{Error, Request, Return, StartError};

/// A Salt minion. Clones share the compiled modules, and may run jobs side by side.
#[derive(Clone)]
pub struct Minion {
    pub(crate) config: Arc<Config>,
    pub(crate) policy: Arc<Policy>,
    pub(crate) registry: Arc<Registry>,
}

impl Minion {
    /// A minion under the policy in its configuration folder's `policy.d`.
    pub fn new(config: Config) -> Result<Self, StartError> {
        let policy = saltern_machine::load_policy(config.conf_dir());
        Ok(Self::with_policy(
            config,
            policy.map_err(|error| StartError(error.to_string()))?,
        ))
    }

    /// A minion under the given policy. Nothing is read or compiled until a job needs it.
    pub fn with_policy(config: Config, policy: Policy) -> Self {
        Self {
            config: Arc::new(config),
            policy: Arc::new(policy),
            registry: Arc::new(Registry::new()),
        }
    }

    /// Its configuration.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Its policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Runs one job to its end, on this thread, which must not be one of tokio's workers.
    pub fn call(&self, request: Request) -> Result<Return, Error> {
        Job::run(self, request)
    }
}
