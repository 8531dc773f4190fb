//! Proxy minions: the device that one stands for, and the way from a job to it.
//!
//! A job is a process that may be killed, and the connection must outlast it. So the proxy module runs in a
//! [`Attendant`], and a job's `__proxy__` sends each call there, through its [`Contact`]. The daemon has one attendant, in a
//! process of its own. Where no daemon runs, a job starts one on a thread.

mod attendant;
mod contact;
mod grains;
mod session;

use std::sync::Arc;

use saltern_policy::{Address, FunctionKind, Proxy};
use saltern_value::{Dict, Value, dict};

pub use self::attendant::Attendant;
pub(crate) use self::contact::Contact;
use crate::agenda::Section;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::{Config, Master, Minion, Request};

/// What a module calls, as if it were an execution function, to reach the proxy module.
pub(crate) const GATEWAY: &str = "__proxy__";

/// The built-in modules that a proxy lacks, as in Salt. Their names are left to the device's own.
pub(crate) const MACHINES_OWN: [&str; 4] = ["accounts", "pkg", "service", "sysctl"];

/// What a job knows of its device.
pub(crate) struct Device {
    /// The map `proxy`, or why the job has no device.
    settings: Result<Dict>,
    /// The pillar, with nothing that the job lays over it.
    pillar: Dict,
}

impl Device {
    fn absent(reason: &str) -> Self {
        Self {
            settings: Err(Error::failed(reason)),
            pillar: Dict::new(),
        }
    }

    /// As in Salt, the config's settings hide the pillar's.
    fn new(config: &Config, pillar: Dict) -> Self {
        let given = config.get("proxy").or_else(|| pillar.get("proxy"));
        let has_type = |it: &Dict| it.get("proxytype").is_some_and(|it| it.is_true());
        let settings = given.and_then(Value::into_dict).filter(has_type);
        let lack = || {
            Error::Failed(match pillar.get("_errors") {
                Some(errors) => {
                    format!("The pillar, with the proxy's settings, does not compile: {errors}")
                }
                None => format!(
                    "Neither the pillar nor the config of {} has a map `proxy` with a `proxytype`. \
                     Add one to the pillar, and run saltutil.refresh_pillar",
                    config.id()
                ),
            })
        };
        let alone = |settings: Dict| match settings.get("proxytype") == Some("deltaproxy".into()) {
            true => Err(Error::failed(
                "Saltern has no deltaproxy. Start a proxy for each of its ids",
            )),
            false => Ok(settings),
        };
        Self {
            settings: settings.ok_or_else(lack).and_then(alone),
            pillar,
        }
    }

    pub(crate) fn settings(&self) -> Result<&Dict> {
        self.settings.as_ref().map_err(Error::clone)
    }

    /// Empty if there are no settings.
    pub(crate) fn proxytype(&self) -> String {
        let given = self.settings().ok().and_then(|it| it.get("proxytype"));
        given.map(|it| it.to_string()).unwrap_or_default()
    }

    pub(crate) fn addresses(&self) -> Vec<Address> {
        self.settings().map(Proxy::addresses_in).unwrap_or_default()
    }
}

impl Minion {
    /// The minion as a job of `request` has it. A proxy's has its device's settings among its options, and a
    /// policy that keeps it to that device. No argument of a job has a say in either.
    pub(crate) fn for_job(&self, request: &Request) -> Result<Self> {
        if self.device.is_some() || !self.config.is_proxy() {
            return Ok(self.clone());
        }
        if request.tenant.is_some() {
            let reason = "A tenant's job cannot reach the device of a proxy";
            return Ok(self.with_device(Device::absent(reason), None));
        }
        let scout = self.scout(request.master.clone())?;
        let pillar = match &request.pillar {
            Some(held) => held.clone(),
            None => scout.pillar.compile(&scout)?,
        };
        scout.job.machine.finish()?;
        let device = Device::new(&self.config, pillar);
        let driver = scout.proxy_module(&device.proxytype()).ok();
        Ok(self.with_device(device, driver.map(|it| it.identity.name.clone())))
    }

    /// Syncs a proxy's modules, as it does when it starts. Its proxy module may be among them.
    pub fn sync_proxy(&self, master: Option<Arc<dyn Master>>) -> Result<()> {
        let scout = self.scout(master)?;
        let arguments = dict! { "refresh" => false };
        scout.execute("saltutil.sync_all", &[], &arguments)?;
        Ok(scout.job.machine.finish()?)
    }

    /// A job for what comes before the settings are known.
    fn scout(&self, master: Option<Arc<dyn Master>>) -> Result<Caller> {
        let device = Device::absent("The device cannot be reached before its settings are known");
        let request = Request {
            master,
            ..Request::default()
        };
        let job = Job::new(&self.with_device(device, None), &request)?;
        Ok(Caller::author(Arc::new(job)))
    }

    fn with_device(&self, device: Device, driver: Option<String>) -> Self {
        let config = &self.config;
        let saved = Section::ALL.map(|section| section.file(config));
        let own_files = [config.cachedir().join("**"), config.grains_file()];
        let own_files = own_files.iter().chain(&saved);
        let proxy = Proxy {
            id: config.id().into(),
            device: device.addresses(),
            driver,
            own_files: Vec::from_iter(own_files.map(|it| it.to_string_lossy().into_owned())),
        };
        Self {
            config: match device.settings() {
                Ok(settings) => Arc::new(config.with(&dict! { "proxy" => settings.deep_copy() })),
                Err(_) => config.clone(),
            },
            policy: Arc::new(self.policy.for_proxy(proxy)),
            device: Some(Arc::new(device)),
            ..self.clone()
        }
    }
}

impl Job {
    pub(crate) fn device(&self) -> Result<&Device> {
        let device = self.minion.device.as_deref();
        let device = device.ok_or_else(|| Error::failed("This minion is no proxy"))?;
        device.settings().map(|_| device)
    }
}

impl Caller {
    /// Why a proxy lacks a function that a minion has built in.
    pub(crate) fn device_hint(&self, kind: FunctionKind, name: &str) -> Option<String> {
        let ((module, _), _) = name.split_once('.').zip(self.job.minion.device.as_ref())?;
        let mut lacking = saltern_builtins::ALL.iter();
        lacking.find(|it| MACHINES_OWN.contains(&it.name) && it.namespaces.contains(&module))?;
        let source = match kind {
            FunctionKind::State => {
                "Salt's own states can use that, once Salt is installed as a library"
            }
            _ => "no file of the tree or of a library gives that function for this proxytype",
        };
        Some(format!(
            "On a proxy, {module} is the device's own module: {source}."
        ))
    }

    /// Loads the proxy module without connecting, and gives the names of its functions.
    pub(crate) fn proxy_functions(&self) -> Result<Vec<&str>> {
        let proxytype = self.job.device()?.proxytype();
        let module = self.proxy_module(&proxytype)?.load(self)?;
        Ok(Vec::from_iter(module.functions.iter().map(|it| &*it.name)))
    }
}
