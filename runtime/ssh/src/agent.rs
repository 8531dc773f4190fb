//! Saltern on a target: it takes one order from standard input, and carries it out.

mod history;
mod home;
mod supplies;
mod uplink;

use std::io;
use std::path::Path;
use std::sync::Arc;

use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};
use saltern_config::Config;
use saltern_machine::PolicyFiles;
use saltern_minion::{
    Error, Minion, Observer, Policy, Request, Requester, RunningJob, SoFar, Visit,
};
use saltern_store::Folder;
use saltern_value::{Value, dict};

use self::home::Home;
use self::uplink::Uplink;
use crate::wire::Order;

/// Where a target's policy and its grains file are.
const CONFIG_DIR: &str = "/etc/salt";

/// The target's side of a job.
///
/// It sends itself `SIGTERM` when the controller asks it to stop, or is gone.
pub struct Agent {
    order: Order,
    config: Config,
    home: Arc<Home>,
    uplink: Arc<Uplink>,
    so_far: SoFar,
}

impl Agent {
    /// Checks that this binary, which has just been sent, has the `digest`, and moves it to its place.
    pub fn install(digest: &str) -> io::Result<()> {
        home::install(digest)
    }

    /// Takes over the standard streams, and waits for the order. Standard error then goes to the controller.
    pub fn receive() -> io::Result<Self> {
        let home = Home::enter()?;
        // A core would hold the pillar.
        let none = Rlimit {
            current: Some(0),
            ..getrlimit(Resource::Core)
        };
        setrlimit(Resource::Core, none)?;
        let (uplink, order) = Uplink::open()?;
        Ok(Self {
            config: config(&order, &home),
            order,
            home: home.into(),
            uplink,
            so_far: SoFar::default(),
        })
    }

    /// Its minion's options.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The level of the controller's log, as `tracing` names it.
    pub fn log_level(&self) -> &str {
        &self.order.log_level
    }

    /// What to call if the process must end before [`Self::run`] has. It reports the states so far.
    pub fn last_words(&self) -> impl FnOnce() + Clone + Send + use<> {
        let (uplink, so_far, jid) = (
            self.uplink.clone(),
            self.so_far.clone(),
            self.order.jid.clone(),
        );
        move || {
            let ended = || Error::Failed("The job was ended before it gave a value".into());
            let returned = so_far.to_return(jid).ok_or_else(ended);
            uplink.finish(returned.map(|it| (it.value, it.retcode)));
        }
    }

    /// Does the job, and reports. The process must then end.
    pub fn run(self, observer: Arc<dyn Observer + Send + Sync>) {
        let outcome = self.work(observer);
        if self.order.wipe
            && let Err(error) = self.home.wipe(&self.cache())
        {
            tracing::error!(
                "Cannot remove {}: {error}",
                self.home.folder.path().display()
            );
        }
        self.uplink.finish(outcome);
    }

    fn work(&self, observer: Arc<dyn Observer + Send + Sync>) -> Result<(Value, i32), Error> {
        let order = &self.order;
        for warning in self.config.warnings() {
            tracing::warn!("{warning}");
        }
        let modules = self.cache().part(home::MODULES);
        supplies::sync_modules(&self.uplink, &order.modules, &modules)?;
        let (uplink, home) = (self.uplink.clone(), self.home.clone());
        let visit = Visit {
            home: home.own().path().to_owned(),
            modules,
            key: order.key,
            requester: Requester::over_ssh(&order.operator),
            interpreter: Box::new(move || supplies::interpreter(&uplink, &home)),
        };
        let minion = Minion::visiting(self.config.clone(), self.policy()?, visit);

        let mut request = Request::new(&order.function);
        (request.args, request.kwargs) = (order.args.clone(), order.kwargs.clone());
        let claim = (self.home).claim(&order.jid, |jid| minion.journal(None, jid).is_ok());
        request.jid = Some(claim.jid.clone());
        request.master = Some(self.uplink.clone());
        request.secrets = Some(self.uplink.secrets.clone());
        request.observer = Some(self.so_far.follow(observer));
        if let Some(outcome) = history::call(&minion, &request) {
            return outcome;
        }
        // Its arguments may hold pillar. A job that cannot be listed may be the one that clears the disk.
        let listed =
            dict! { "jid" => &claim.jid, "fun" => &order.function, "arg" => Vec::<Value>::new() };
        let _running = RunningJob::started(&self.config, &listed, None).ok();
        let returned = minion.call(request)?;
        // The process is about to end, which frees a sandbox sooner than taking it apart does.
        std::mem::forget(minion);
        Ok((returned.value.clone(), returned.status()))
    }

    /// The target's own, if it has any file of one. Otherwise the one that the controller lends.
    fn policy(&self) -> Result<Policy, Error> {
        let own = PolicyFiles::read(self.config.conf_dir())?;
        let lent = PolicyFiles::from_value(&self.order.policy);
        Ok(lent
            .filter(|_| own == PolicyFiles::default())
            .unwrap_or(own)
            .parse()?)
    }

    fn cache(&self) -> Folder {
        Folder::ambient(self.config.cachedir())
    }
}

/// As under salt-ssh, the config of a minion that is installed here is not read.
fn config(order: &Order, home: &Home) -> Config {
    let options = order.options.copy();
    options.update(&dict! {
        "file_client" => "remote",
        // The order lists the modules.
        "autoload_dynamic_modules" => false,
    });
    if options.remove("saltern_drift").is_some() {
        eprintln!(
            "saltern_drift is left out: it takes a daemon, and would keep the pillar on disk"
        );
    }
    let is_placed = options.contains("root_dir") || options.contains("cachedir");
    if !is_placed && (order.keeps_apart || !geteuid().is_root()) {
        options.insert("root_dir", &*home.folder.path().to_string_lossy());
        options.insert("cachedir", "cache");
    }
    Config::from_options(Path::new(CONFIG_DIR), &options)
}
