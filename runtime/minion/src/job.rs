//! What lasts for one job.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use saltern_files::{FileServer, Origins, RemoteFiles, Roots};
use saltern_machine::journal::{self, Argument};
use saltern_machine::{Machine, Secrets, Settings};
use saltern_policy::{FunctionKind, ParamKind};
use saltern_render::Renderer;
use saltern_states::Observer;
use saltern_store::Folder;
use saltern_value::{Dict, Value, dict};

use crate::action::owner::Order;
use crate::caller::Caller;
use crate::device::Contact;
use crate::drift::Tracking;
use crate::error::{Error, Result};
use crate::lacks::Lacks;
use crate::master::Uplink;
use crate::memory::Memory;
use crate::pillar::Pillar;
use crate::python::{self, JobGrains};
use crate::registry::Code;
use crate::sdb::Waiting;
use crate::secrecy::{Listed, Outlet};
use crate::{Config, Minion, Request, Return, has_killed_run};

/// One request, from start to return.
pub(crate) struct Job {
    pub(crate) minion: Minion,
    /// The options that the job may see: the minion's, or the few that a tenant gets.
    pub(crate) config: Arc<Config>,
    pub(crate) machine: Arc<Machine>,
    /// The folder for what it may keep: the minion's, or its tenant's.
    pub(crate) cache: Folder,
    pub(crate) peer: Option<String>,
    /// The action that it applies for a tenant.
    pub(crate) order: Option<Arc<Order>>,
    /// Never for a tenant, who must not act with the minion's identity.
    pub(crate) master: Option<Arc<Uplink>>,
    /// The master's pillar as the daemon last had it, until this job wants a new one.
    pub(crate) held_pillar: Mutex<Option<Dict>>,
    pub(crate) observer: Option<Arc<dyn Observer + Send + Sync>>,
    /// What `salt://` names.
    pub(crate) files: Arc<dyn FileServer>,
    /// What is behind that, if it is a master.
    pub(crate) remote_files: Option<Arc<RemoteFiles>>,
    pub(crate) pillar_files: Arc<dyn FileServer>,
    pub(crate) listed: Listed,
    pub(crate) lacks: Lacks,
    /// Whether it was asked to leave the secrets in what it gives.
    pub(crate) shows_secrets: AtomicBool,
    /// Whether one of its state runs is under way, so that one within that need not wait.
    pub(crate) has_run_lock: AtomicBool,
    pub(crate) drift: Tracking,
    pub(crate) memory: Arc<Memory>,
    pub(crate) python: python::Files,
    pub(crate) grains: Mutex<Option<Arc<JobGrains>>>,
    pub(crate) waiting: Waiting,
    pub(crate) contact: Contact,
    opts: OnceLock<Dict>,
    renderer: OnceLock<Result<Renderer>>,
}

impl Job {
    pub(crate) fn run(minion: &Minion, request: Request) -> Result<Return> {
        let job = Arc::new(Self::new(minion, &request)?);
        let _span = tracing::debug_span!("job", job = %job.jid()).entered();
        let mut caller = Caller::author(job.clone());
        caller.pillar = Arc::new(Pillar::new(request.pillar_overrides.clone(), None));
        // The arguments may hold its secrets, though nothing in the job asks for the pillar.
        let held = job.held_pillar.lock().clone();
        for pillar in held.iter().chain(&request.pillar_overrides) {
            job.learn_secrets(pillar);
        }
        job.begin(&caller, &request)?;
        let kwargs = job.with_publication(&caller, &request);
        let outlet = Outlet::open(&caller, &request, &kwargs)?;
        let result = outlet.pass(caller.execute(&request.function, &request.args, &kwargs));
        if let Some(order) = &job.order {
            order.account(&caller, &result);
        }
        let idle_secrets = outlet.idle_secrets();
        job.contact.end();
        // Only a state run fetches a pillar of its own.
        if let Some(pillar) = request.pillar.as_ref().filter(|_| held.is_none())
            && job.knows_more_than(pillar)
            && let Err(error) = crate::refresh::tell_daemon(&caller)
        {
            tracing::warn!("{error}");
        }
        for note in caller.call.take_notes() {
            tracing::warn!("{note}");
        }
        if let Some(listener) = &request.uses {
            for (capability, mut object) in job.machine.requests() {
                job.mask(&mut object);
                // A listener that has gone away wants no more.
                let _ = listener.send((capability, object));
            }
        }
        let mut retcode = caller.retcode.get();
        // The work is done, and must be reported even if its record could not be made durable.
        if let Err(error) = job.machine.finish() {
            tracing::error!("{error}");
            retcode = retcode.max(1);
        }
        if request.tenant.is_none() {
            minion.prune_tenants_journals();
        }
        Ok(Return {
            value: result?,
            retcode,
            jid: job.jid().into(),
            closed_paths: job.machine.closed_paths(),
            idle_secrets,
            lacking: job.lacks.take(),
        })
    }

    pub(crate) fn new(minion: &Minion, request: &Request) -> Result<Self> {
        let minion = &minion.for_job(request)?;
        let config = &minion.config;
        let jid = request.jid.clone().unwrap_or_else(new_jid);
        if !journal::is_jid(&jid) {
            return Err(Error::Arguments(format!("{jid:?} is not a job id")));
        }
        let own_dir = Folder::ambient(config.cachedir()).part("saltern");
        let cache = minion.cache(request.tenant.as_deref())?;
        let mut settings = Settings::new(jid, minion.policy.clone(), cache.path());
        settings.function.clone_from(&request.function);
        settings.tenant.clone_from(&request.tenant);
        let visit = minion.registry.visit.as_ref();
        settings.requester = visit.map_or(&request.requester, |it| &it.requester).clone();
        settings.system_root = (request.stand_in.is_none()).then(|| config.root_dir().to_owned());
        if let Some(order) = &request.order {
            settings.action = Some(order.commission.clone());
            settings.sponsors_journal = Some(minion.journal_dir(Some(&order.commission.tenant))?);
            if request.function != journal::UNDO {
                settings.function = order.function();
            }
        }
        settings.turns_file = own_dir.file("turns");
        settings.protected = vec![
            config.conf_dir().join("policy.d"),
            minion.modules_dir(),
            minion.libraries_dir(),
            own_dir.path().to_owned(),
        ];
        settings
            .protected
            .extend(python::interpreter::places(config));
        settings.protected.extend(visit.map(|it| it.home.clone()));
        settings.config_dir = Some(config.conf_dir().to_owned());
        settings.private_dirs = vec![config.conf_dir().to_owned(), config.pki_dir()];
        settings.network = crate::network::network(config);
        settings.stand_in.clone_from(&request.stand_in);
        settings.rehearsal.clone_from(&minion.rehearsal);
        settings.learning.clone_from(&request.learning);
        let kept = request.kept.clone().unwrap_or_default();
        settings.watches = kept.watches;
        let tenant = request
            .tenant
            .as_ref()
            .and_then(|name| minion.policy.tenant(name));
        if tenant.is_some() {
            settings.hidden = minion.own_folders();
        }
        let secrets = request.secrets.clone().unwrap_or_else(Secrets::for_job);
        if let Some(settings) = config.get("proxy").filter(|_| minion.device.is_some()) {
            secrets.learn(&dict! { "proxy" => settings });
        }
        let machine = Machine::new(settings, secrets).map_err(Error::failed)?;

        let roots = match tenant {
            Some(tenant) => [&tenant.file_roots, &tenant.pillar_roots]
                .map(|it| Roots::confined(it.clone(), machine.author())),
            None => [config.file_roots(), config.pillar_roots()].map(Roots::trusted),
        };
        let [files, pillar_files] = roots.map(Arc::new);
        let files = (request.order.as_ref()).map_or(files, |order| Arc::new(order.files()));
        let master = request.master.clone().filter(|_| request.tenant.is_none());
        let master = master.map(|master| Arc::new(Uplink::new(master)));
        let remote_files = (master.clone().filter(|_| has_remote_files(config)))
            .map(|master| Arc::new(RemoteFiles::new(master, machine.clone(), cache.clone())));
        let files: Arc<dyn FileServer> = match remote_files.clone() {
            Some(remote) => remote,
            None => files,
        };
        let (drift, files) = Tracking::new(config, machine.author(), files);
        let held_pillar = request
            .pillar
            .clone()
            .filter(|_| tenant.is_none() && !wants_new_pillar(&request.function));
        Ok(Self {
            minion: minion.clone(),
            config: match tenant {
                Some(tenant) => Arc::new(crate::tenant::config(config, tenant, cache.path())),
                None => config.clone(),
            },
            machine,
            cache,
            peer: request.peer.clone(),
            order: request.order.clone(),
            master,
            held_pillar: Mutex::new(held_pillar),
            observer: request.observer.clone(),
            files,
            remote_files,
            pillar_files,
            listed: Listed::default(),
            lacks: Lacks::default(),
            shows_secrets: AtomicBool::new(false),
            // An action has a turn of its own, and leaves the minion's killed runs to the minion.
            has_run_lock: AtomicBool::new(request.order.is_some()),
            drift,
            memory: kept.memory,
            python: python::Files::default(),
            grains: Mutex::default(),
            waiting: Waiting::default(),
            contact: Contact::new(request),
            opts: OnceLock::new(),
            renderer: OnceLock::new(),
        })
    }

    /// Puts the request on record, and refuses it if it is a tenant's whose journal is full.
    fn begin(&self, caller: &Caller, request: &Request) -> Result<()> {
        let tenant = request.tenant.as_deref();
        // A run that was killed must not stay half done for want of room.
        if !(request.function == "state.recover" && has_killed_run(&self.minion.config, tenant)) {
            self.machine.check_room()?;
        }
        let find = || caller.function(FunctionKind::Execution, &request.function);
        let function = (!request.args.is_empty()).then(find).flatten();
        let params = function.iter().flat_map(|(it, _)| &it.params);
        let mut names = params
            .take_while(|param| param.kind == ParamKind::Positional)
            .fuse();
        let positional = request.args.iter().map(|value| Argument {
            name: names.next().map(|it| it.name.clone()).unwrap_or_default(),
            is_named: false,
            value: value.clone(),
        });
        let is_visitor = self.minion.registry.visit.is_some();
        let named = request
            .kwargs
            .iter()
            .map(|(name, value)| match name == "pillar" {
                true if is_visitor => Argument::named(name, "<not kept>"),
                _ => Argument::named(name, value),
            });
        // A state run may compile a pillar without these before the one that has them.
        if request.function.starts_with("state.")
            && let Some(Value::Dict(overrides)) = request.kwargs.get("pillar")
        {
            self.learn_secrets(&overrides);
        }
        self.machine.begin(positional.chain(named).collect());
        Ok(())
    }

    /// The request's named arguments. As in Salt, a module's function that takes any name is also
    /// told of the job, which is how `cmd.run` knows that it came from a person.
    fn with_publication(&self, caller: &Caller, request: &Request) -> Dict {
        let kwargs = request.kwargs.copy();
        kwargs.edit(|all| all.retain(|name, _| !name.to_str().starts_with("__pub_")));
        let found = caller.function(FunctionKind::Execution, &request.function);
        if let Some((function, Code::Guest(_) | Code::Python(_))) = found
            && function
                .params
                .iter()
                .any(|param| param.kind == ParamKind::Rest)
        {
            kwargs.update(&dict! {
                "__pub_fun" => &request.function,
                "__pub_pid" => std::process::id(),
                "__pub_jid" => self.jid(),
                "__pub_tgt" => "salt-call",
            });
            for (field, value) in request.publication.iter().flat_map(Dict::iter) {
                kwargs.insert(format!("__pub_{field}"), value);
            }
        }
        kwargs
    }

    /// The master, if the files, the pillar and the mine are its.
    pub(crate) fn file_master(&self) -> Option<&Uplink> {
        self.master
            .as_deref()
            .filter(|_| has_remote_files(&self.minion.config))
    }

    /// The master that its request gave, for a job that carries on its work.
    pub(crate) fn own_master(&self) -> Option<Arc<dyn crate::Master>> {
        Some(self.master.as_ref()?.master.clone())
    }

    pub(crate) fn jid(&self) -> &str {
        &self.machine.settings().jid
    }

    /// Where its sources come from. The limit is the configuration's, which no template can change.
    pub(crate) fn origins(&self) -> Origins<'_> {
        let limit = self
            .minion
            .config
            .get("http_max_body")
            .and_then(|it| it.as_float());
        Origins {
            server: &*self.files,
            cache: &self.cache,
            max_download: limit.map_or(u64::MAX, |bytes| bytes as u64),
        }
    }

    pub(crate) fn reload_grains(&self) {
        self.python.expire(python::Kind::Grains);
        self.contact.expire_grains();
        *self.grains.lock() = None;
    }

    pub(crate) fn reload_modules(&self) {
        self.minion.registry.rescan();
        self.reload_python();
    }

    pub(crate) fn reload_python(&self) {
        for kind in python::Kind::LOADED {
            if kind != python::Kind::Grains {
                self.python.expire(kind);
            }
        }
    }

    /// The options, as templates and modules see them. A change to them lasts for the job.
    pub(crate) fn opts(&self) -> &Dict {
        self.opts.get_or_init(|| self.config.opts().deep_copy())
    }

    /// An option that is set to something.
    pub(crate) fn option(&self, key: &str) -> Option<Value> {
        let value = self
            .opts
            .get()
            .map_or_else(|| self.config.get(key), |opts| opts.get(key));
        value.filter(|value| !value.is_none())
    }

    /// Whether an option is set to something true.
    pub(crate) fn flag(&self, key: &str) -> bool {
        self.option(key).is_some_and(|value| value.is_true())
    }

    pub(crate) fn renderer(&self) -> Result<&Renderer> {
        let make = || self.render_options().map(Renderer::new);
        self.renderer
            .get_or_init(make)
            .as_ref()
            .map_err(Error::clone)
    }
}

/// The exit code that a function asked for. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Retcode(Arc<AtomicI32>);

impl Retcode {
    pub(crate) fn get(&self) -> i32 {
        self.0.load(Relaxed)
    }

    pub(crate) fn set(&self, code: i32) {
        self.0.store(code, Relaxed);
    }
}

fn has_remote_files(config: &Config) -> bool {
    config.get("file_client") != Some("local".into())
}

/// As in Salt, these never use the pillar that the daemon holds.
fn wants_new_pillar(function: &str) -> bool {
    matches!(
        function.split_once('.'),
        Some(("state", _) | ("pillar", "data" | "items" | "ls" | "obfuscate"))
    )
}

/// Salt's form of a job id: the time in UTC, to the microsecond.
pub fn new_jid() -> String {
    jiff::Timestamp::now()
        .strftime("%Y%m%d%H%M%S%6f")
        .to_string()
}
