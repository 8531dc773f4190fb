//! What lasts from job to job.

use std::sync::Arc;

use saltern_config::Config;
use saltern_machine::rehearsal::Rehearsal;
use saltern_policy::Policy;
use saltern_value::Dict;

use crate::caller::Caller;
use crate::device::Device;
use crate::job::Job;
use crate::registry::Registry;
use crate::{Error, Master, ModuleFile, Request, Return, StartError, Visit};

/// A Salt minion. Clones share the compiled modules, and may run jobs side by side.
#[derive(Clone)]
pub struct Minion {
    pub(crate) config: Arc<Config>,
    pub(crate) policy: Arc<Policy>,
    pub(crate) registry: Arc<Registry>,
    /// Whether its Python files are those in the file roots, and not the synced copies.
    pub(crate) is_preview: bool,
    /// The stage of a plan. It is the minion's, so that a job which the plan starts is on it too.
    pub(crate) rehearsal: Option<Arc<Rehearsal>>,
    /// Another machine's grains, while it renders that one's pillar.
    pub(crate) given_grains: Option<Dict>,
    /// What a proxy stands for. Only the minion of a job has one.
    pub(crate) device: Option<Arc<Device>>,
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
        if let Some(limit) = config.limits().regex_backtracking {
            saltern_pattern::set_backtrack_limit(limit);
        }
        let (config, policy) = (Arc::new(config), Arc::new(policy));
        let registry = Arc::new(Registry::new(
            config.clone(),
            policy.clone(),
            crate::native::MODULES,
        ));
        Self {
            config,
            policy,
            registry,
            is_preview: false,
            rehearsal: None,
            given_grains: None,
            device: None,
        }
    }

    /// A minion that is on this machine for one job.
    pub fn visiting(config: Config, policy: Policy, visit: Visit) -> Self {
        let minion = Self::with_policy(config, policy);
        let mut registry = (minion.registry).apart(minion.policy.clone(), crate::native::MODULES);
        registry.visit = Some(Arc::new(visit));
        Self {
            registry: Arc::new(registry),
            ..minion
        }
    }

    /// The minion as it would be once its Python files are synced. It reads them from the file roots.
    ///
    /// It is for inspecting a tree, so a request's own function needs no entry under `functions`.
    #[must_use]
    pub fn as_if_synced(self) -> Self {
        Self {
            is_preview: true,
            ..self
        }
    }

    /// Makes a module's functions callable. It has the authority that the policy gives it, and no more.
    pub fn add_module(&self, module: ModuleFile) {
        self.registry.add(module);
    }

    /// Compiles a module into the minion's cache, so that its first call is quick, or says why it
    /// cannot run here.
    pub fn precompile(&self, module: &ModuleFile) -> Result<(), Error> {
        self.registry.precompile(module)
    }

    /// Drops the compiled code of a module that is no longer wanted.
    pub fn evict(&self, module: &ModuleFile) {
        self.registry.code_cache().evict(module.digest());
    }

    /// Whether a built-in module has this name, or functions that begin with it.
    pub fn is_built_in(&self, name: &str) -> bool {
        self.registry.is_built_in(name)
    }

    /// The folder of installed modules, `modules.d` beside the configuration.
    pub fn modules_dir(&self) -> std::path::PathBuf {
        self.registry.installed_dir()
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
        match request.function == crate::PLAN {
            true => crate::rehearsal::run(self, request),
            false => Job::run(self, request),
        }
    }

    /// All grains, and the pillar: what targets are matched against. Fetching the pillar from
    /// `master` also tells it the grains.
    pub fn survey(&self, master: Option<Arc<dyn Master>>) -> Result<(Dict, Dict), Error> {
        let request = Request {
            master,
            ..Request::default()
        };
        let caller = Caller::author(Arc::new(Job::new(self, &request)?));
        caller.job.contact.begin_survey();
        let pillar = caller.pillar.compile(&caller)?;
        caller.job.machine.finish()?;
        Ok((caller.facts().all(), pillar))
    }
}
