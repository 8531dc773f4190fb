//! The child process that does one job for the daemon.
//!
//! Its order comes on standard input, and its report leaves on standard output, both as msgpack.
//! Daemon and worker are always the same program, so the format needs no version.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::sync::Arc;

use saltern_config::Config;
use saltern_formats::msgpack;
use saltern_machine::PolicyFiles;
use saltern_machine::cell::Hold;
use saltern_minion::{
    Master, Minion, Observer, Request, Requester, RunningJob, Via, returner_names,
};
use saltern_store::Folder;
use saltern_value::{Dict, Value, dict};

use crate::daemon::is_control;
use crate::error::{Error, Result};
use crate::options::{Address, Options};
use crate::outbox::Outbox;
use crate::remote::Remote;
use crate::reporter::Reporter;
use crate::{answer, drift_check};

/// What the daemon asks of a worker.
#[derive(Default)]
pub(crate) struct Order {
    /// The job, as Salt publishes one. With nothing else to do, the worker reports the grains and the pillar.
    pub(crate) job: Option<Value>,
    /// In place of a job: returners, and the result to hand to them.
    pub(crate) returns: Option<(Vec<String>, Dict)>,
    pub(crate) tenant: Option<String>,
    /// The master's address, and the session if there is one.
    pub(crate) master: Option<(Address, Option<Value>)>,
    pub(crate) pillar: Option<Dict>,
    /// Where the result goes if the daemon is gone by then, as when the job has restarted it.
    pub(crate) outbox: Option<Outbox>,
    /// The paths that have changed, if the job is a check for drift.
    pub(crate) drifted: Option<Value>,
}

impl Order {
    pub(crate) fn pack(self, config: &Config, policy: &PolicyFiles) -> Result<Vec<u8>> {
        // A tenant's worker is never told the master's keys, or the minion's pillar.
        let is_own = self.tenant.is_none();
        let (address, session) = self.master.filter(|_| is_own).unzip();
        let (returners, result) = self.returns.unzip();
        let order = dict! {
            "returners" => returners,
            "result" => result,
            "options" => config.settled(),
            "policy" => policy.to_value(),
            "job" => self.job,
            "tenant" => self.tenant,
            "drifted" => self.drifted,
            "master" => address.map(|address| address.to_string()),
            "session" => session.flatten(),
            "pillar" => self.pillar.filter(|_| is_own),
            "outbox" => self.outbox.map(|outbox| outbox.0.path().to_string_lossy().into_owned()),
        };
        Ok(msgpack::encode(&order.into())?)
    }
}

/// One order from [`serve`](crate::serve), in the process that it started for it.
pub struct Worker {
    order: Value,
    config: Config,
    reporter: Arc<Reporter>,
}

impl Worker {
    /// Reads the order, and takes standard output for the report.
    pub fn receive() -> Result<Self> {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map_err(Error::local)?;
        let order = msgpack::decode(&bytes)?;
        let options = order.value("options").as_dict().cloned();
        let outbox = (order.flag("outbox")).then(|| Outbox(Folder::ambient(order.text("outbox"))));
        let pipe = take_stdout().map_err(Error::local)?;
        Ok(Self {
            config: Config::from_settled(options.unwrap_or_default()),
            reporter: Arc::new(Reporter::new(order.value("job"), pipe, outbox)),
            order,
        })
    }

    /// The daemon's configuration, as it was when the daemon started.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// What to call if the process must end before [`Self::run`] has. It reports the states so far.
    pub fn last_words(&self) -> impl FnOnce() + Clone + Send + use<> {
        let reporter = self.reporter.clone();
        move || {
            if let Err(error) = reporter.send_so_far() {
                tracing::error!("The results so far are lost: {error}");
            }
        }
    }

    /// Carries the order out, and reports.
    pub fn run(self, observer: Arc<dyn Observer + Send + Sync>) -> Result<()> {
        let job = self.order.value("job");
        let record = job.as_dict().map(|job| self.record(job));
        let outcome = self.work(&job, self.reporter.so_far.follow(observer));
        match record {
            Some(_) if !self.order.flag("drifted") => {
                let failure = |error: Error| answer::failure(&error.to_string());
                self.reporter.answer(&outcome.unwrap_or_else(failure))
            }
            _ => {
                let failure = |error: Error| dict! { "error" => error.to_string() };
                self.reporter.send(&outcome.unwrap_or_else(failure))
            }
        }
    }

    /// A job that cannot be listed still runs: it may be the one that clears the full disk.
    fn record(&self, job: &Dict) -> Option<RunningJob> {
        RunningJob::started(&self.config, job, self.tenant().as_deref())
            .inspect_err(|error| tracing::warn!("{error}"))
            .ok()
    }

    fn tenant(&self) -> Option<String> {
        self.order.value("tenant").as_str().map(Into::into)
    }

    /// Only a publication has a target.
    fn requester(&self, job: &Value) -> Requester {
        let text = |key| job.get(key).filter(Value::is_true).map(|it| it.to_string());
        if job.get("tgt").is_some() {
            let mut requester = Requester::new(Via::Master, text("user"));
            requester.from = text("id");
            return requester;
        }
        match text("schedule") {
            Some(name) => Requester::new(Via::Schedule, Some(name)),
            None if self.order.flag("drifted") => Requester::new(Via::Drift, None),
            None => Requester::new(Via::Daemon, None),
        }
    }

    fn work(&self, job: &Value, observer: Arc<dyn Observer + Send + Sync>) -> Result<Dict> {
        let files = PolicyFiles::from_value(&self.order.value("policy"));
        let files = files.ok_or_else(|| Error::local("The daemon's order has no policy"))?;
        let mut policy = files.parse().map_err(Error::local)?;
        let mut request = Request::default();
        request.tenant = self.tenant();
        request.requester = self.requester(job);
        if request.tenant.is_some() {
            // Unenforced, the policy would make root of the tenant's users.
            policy = policy.enforced();
        }
        let minion = Minion::with_policy(self.config.clone(), policy);
        let _hold = (request.tenant.as_ref().map(|it| hold(&minion, it, job))).transpose()?;
        request.master = self.master()?;
        request.pillar = self.order.value("pillar").as_dict().cloned();
        if let Some(result) = self.order.value("result").as_dict() {
            let names = returner_names(self.order.get("returners"));
            minion.send_to_returners(&names, result, request);
            return Ok(Dict::new());
        }
        if job.is_none() {
            // A daemon that has had no pillar yet is starting.
            if self.config.is_proxy()
                && request.pillar.is_none()
                && let Err(error) = minion.sync_proxy(request.master.clone())
            {
                tracing::error!("The proxy's modules were not synced: {error}");
            }
            let (grains, pillar) = minion.survey(request.master).map_err(Error::local)?;
            return Ok(dict! { "grains" => grains, "pillar" => pillar });
        }
        request.observer = Some(observer);
        request.secrets = Some(self.reporter.secrets.clone());
        if self.order.flag("drifted") {
            return drift_check::work(&minion, request, job, &self.order.value("drifted"));
        }
        request.publication = job.as_dict().cloned();
        request.peer = job.value("id").as_str().map(Into::into);
        let call = |function: &Value, arguments: &[Value], jid: String| {
            // A scheduled job's text is never a named argument, even if it has a `=`.
            let add = |request: Request, argument: &Value| match argument.as_str() {
                Some(text) if job.flag("schedule") => request.arg(text),
                _ => request.with_wire_arguments(std::slice::from_ref(argument)),
            };
            let mut request = arguments.iter().fold(request.clone(), add);
            (request.function, request.jid) = (function.to_string(), Some(jid));
            answer::outcome(&request, &minion.call(request.clone()))
        };
        let (jid, arguments) = (job.text("jid"), job.list("arg"));
        let Some(functions) = job.value("fun").items() else {
            return Ok(call(&job.value("fun"), &arguments, jid));
        };
        // Each function has its own journal.
        let outcomes = functions.iter().enumerate().map(|(index, function)| {
            let arguments = arguments.get(index).and_then(Value::items);
            call(
                function,
                &arguments.unwrap_or_default(),
                format!("{jid}_{index}"),
            )
        });
        Ok(self.combine(&functions, &outcomes.collect::<Vec<_>>()))
    }

    /// The outcomes of a job with several functions, by function or in order.
    fn combine(&self, functions: &[Value], outcomes: &[Dict]) -> Dict {
        let gather = |key: &str| -> Value {
            let values = outcomes.iter().map(|outcome| outcome.get(key));
            match self.config.flag("multifunc_ordered") {
                true => values.collect(),
                false => functions.iter().zip(values).collect::<Dict>().into(),
            }
        };
        let keys = ["return", "retcode", "success"];
        keys.into_iter().map(|key| (key, gather(key))).collect()
    }

    fn master(&self) -> Result<Option<Arc<dyn Master>>> {
        if !self.order.flag("master") {
            return Ok(None);
        }
        let address = Address::parse(&self.order.text("master"), "")?;
        let session = Some(self.order.value("session")).filter(Value::is_true);
        let config = Arc::new(self.config.clone());
        let remote = Remote::new(config, address, session);
        // Every job waits for the grains and the pillar, and the old ones can serve.
        Ok(Some(Arc::new(match self.order.flag("job") {
            true => remote,
            false => remote.impatient(),
        })))
    }
}

/// Keeps the pipe from the programs that the job starts, which may outlive it.
#[expect(clippy::disallowed_methods, reason = "it opens only /dev/null")]
pub(crate) fn take_stdout() -> io::Result<File> {
    let pipe = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?;
    Ok(pipe.into())
}

/// Root's jobs get none of this. They may run any program anyway, and one that is ended halfway leaves
/// the machine half changed.
fn hold(minion: &Minion, tenant: &str, job: &Value) -> Result<Hold> {
    let mut hold = minion.hold(tenant).map_err(Error::local)?;
    if !is_control(job) {
        hold.await_turn().map_err(Error::local)?;
    }
    hold.start_clock().map_err(Error::local)?;
    Ok(hold)
}
