//! The daemon: one thread, which waits for masters, timers and workers.

mod agenda;
mod beacons;
mod bus;
mod device;
mod drift;
mod facts;
mod jobs;
mod link;
mod policy;
mod recovery;
mod returners;
mod systemd;
mod timers;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fs::{File, TryLockError};
use std::process::Command;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use saltern_config::Config;
use saltern_value::{Dict, Value, list};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{JoinSet, LocalSet, spawn_local};

pub(crate) use self::jobs::is_control;
use self::link::Link;
use self::policy::FollowedPolicy;
use crate::client::Client;
use crate::crypto::random_fraction;
use crate::error::{Error, Result};
use crate::keys::Keys;
use crate::options::{self, Options, uses_master};
use crate::{remote, store, transport};

/// How often the daemon looks for things to do that no message announces.
const TICK: Duration = Duration::from_secs(1);

/// How long the rollback of a killed run may keep the daemon from its masters and its `startup_states`.
const ROLLBACK_FIRST: Duration = Duration::from_secs(60);

/// What the daemon's tasks share.
struct Daemon {
    config: Arc<Config>,
    policy: FollowedPolicy,
    worker: Box<dyn Fn() -> Command>,
    slots: jobs::Slots,
    agenda: agenda::Agenda,
    bus: bus::Bus,
    /// The latest jobs, since several masters may publish the same one.
    recent: RefCell<VecDeque<String>>,
    /// Those that have been up, the latest last.
    links: RefCell<Vec<Rc<Link>>>,
    has_started: Cell<bool>,
}

/// Runs the minion until `SIGTERM` or `SIGINT`, or until no master is left that might take it.
///
/// `worker` gives a command that runs [`Worker`](crate::Worker) in this same program, or with
/// `--beacon` added [`serve_beacon`](crate::serve_beacon). Jobs that are running at the end go on, and leave their results for the next daemon to send.
pub fn serve(config: Config, worker: impl Fn() -> Command + 'static) -> Result<()> {
    check_user(&config)?;
    let policy = FollowedPolicy::open(&config)?;
    let _lock = lock(&config)?;
    saltern_machine::process::raise_descriptor_limit();
    let daemon = Rc::new(Daemon {
        agenda: agenda::Agenda::new(&config),
        bus: bus::Bus::default(),
        config: Arc::new(config),
        policy,
        worker: Box::new(worker),
        slots: jobs::Slots::default(),
        recent: RefCell::default(),
        links: RefCell::default(),
        has_started: Cell::new(false),
    });
    let groups = daemon.groups()?;
    let runtime = remote::runtime()?;
    let ended = LocalSet::new().block_on(&runtime, async {
        let mut terminate = signal(SignalKind::terminate()).map_err(Error::local)?;
        let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::local)?;
        spawn_local(bus::serve(daemon.clone()));
        if daemon.config.is_proxy() {
            spawn_local(device::keep(daemon.clone()));
        }
        // It is open before anyone is told to go on.
        tokio::task::yield_now().await;
        systemd::notify("READY=1");
        spawn_local(systemd::feed_watchdog());
        spawn_local(agenda::run(daemon.clone()));
        if let Some(mode) = daemon.config.drift() {
            spawn_local(drift::run(daemon.clone(), mode));
        }
        tokio::select! {
            error = daemon.attend(groups) => Err(error),
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
        }
    });
    systemd::notify("STOPPING=1");
    // A look-up of a master's name may hang, and is not worth waiting for.
    runtime.shutdown_background();
    ended
}

impl Daemon {
    /// The masters. Of each group, one is used at a time.
    fn groups(&self) -> Result<Vec<Vec<Rc<Link>>>> {
        let config = &self.config;
        if !uses_master(config) {
            return Ok(Vec::new());
        }
        transport::check(config)?;
        let masters = options::masters(config)?;
        let keys = Arc::new(Keys::load(config)?);
        let fails_over = config.text("master_type") == "failover";
        let links = masters.into_iter().map(|address| {
            // After a failover, the next master takes the results of the last one's jobs.
            let outbox = if fails_over {
                "failover".into()
            } else {
                address.to_string()
            };
            let client = Client::new(config.clone(), keys.clone(), address, None);
            Rc::new(Link::new(config, Some(client), &outbox))
        });
        Ok(match fails_over {
            true => vec![links.collect()],
            false => links.map(|link| vec![link]).collect(),
        })
    }

    /// Ends with the reason why the last of the masters was given up.
    async fn attend(self: &Rc<Self>, groups: Vec<Vec<Rc<Link>>>) -> Error {
        let first = groups.iter().flatten().next().cloned();
        let rollback = spawn_local(recovery::roll_back_killed(self.clone(), first));
        let _ = tokio::time::timeout(ROLLBACK_FIRST, rollback).await;
        if let Some(delay) = self.config.seconds("random_startup_delay") {
            tokio::time::sleep(delay.mul_f64(random_fraction())).await;
        }
        if groups.is_empty() {
            systemd::notify("STATUS=Running without a master");
            self.is_up(&Rc::new(Link::new(&self.config, None, "none")));
            return std::future::pending().await;
        }
        let mut tasks = JoinSet::new();
        for group in groups {
            tasks.spawn_local(link::keep_up(self.clone(), group));
        }
        loop {
            let ended = tasks.join_next().await.expect("the last one returns");
            let error = ended.unwrap_or_else(Error::local);
            if tasks.is_empty() {
                return error;
            }
            tracing::error!("{error}");
        }
    }

    /// Lets the schedule use `link`. The first one runs `startup_states`.
    fn is_up(self: &Rc<Self>, link: &Rc<Link>) {
        let mut links = self.links.borrow_mut();
        links.retain(|other| !Rc::ptr_eq(other, link));
        links.push(link.clone());
        if self.has_started.replace(true) {
            return;
        }
        let option = |name| self.config.value(name);
        let (function, arguments) = match &*self.config.text("startup_states") {
            "" | "False" => return,
            "sls" => ("state.sls", list![option("sls_list")]),
            "top" => ("state.top", list![option("top_file")]),
            _ => ("state.highstate", list![]),
        };
        let job = jobs::own(function.into(), Value::from(arguments));
        // As in Salt, it counts as published: the option `return` holds for it.
        job.insert("ret", "");
        spawn_local(jobs::run(self.clone(), link.clone(), job.into(), true));
    }

    /// The link for the daemon's own jobs: one that is connected, if there is any.
    fn link(&self) -> Option<Rc<Link>> {
        let links = self.links.borrow();
        let connected = links.iter().find(|link| link.is_connected.get());
        connected.or(links.last()).cloned()
    }

    /// Sends the events of `source` to each master that is connected. False if it is worth trying again.
    async fn tell_masters(&self, load: &Dict, source: &str) -> bool {
        let (links, mut is_done) = (self.links.borrow().clone(), false);
        for link in links
            .iter()
            .filter(|it| it.client.is_none() || it.is_connected.get())
        {
            let sent = link.fire(load).await;
            is_done |= !matches!(sent, Err(Error::Unreachable(_)));
            if let Err(error) = sent {
                tracing::warn!("The events of {source} were not sent: {error}");
            }
        }
        is_done
    }

    /// Whether no master has published this job lately.
    fn is_new(&self, jid: String) -> bool {
        let mut recent = self.recent.borrow_mut();
        if recent.contains(&jid) {
            return false;
        }
        recent.push_front(jid);
        recent.truncate(self.config.count("minion_jid_queue_hwm").unwrap_or(100));
        true
    }
}

/// A config that asks for less than root must not get root.
fn check_user(config: &Config) -> Result<()> {
    let user = config.text("user");
    if user != "root" && rustix::process::geteuid().is_root() {
        return Err(Error::Local(format!(
            "The option `user` is {user}, and Saltern does not change its user. \
             Start it as {user}, as with User= in its unit"
        )));
    }
    Ok(())
}

/// Two daemons with one cache would run each job twice.
fn lock(config: &Config) -> Result<File> {
    let lock = store::folder(config).file("daemon.lock");
    let (path, file) = (lock.path(), lock.open_in_place());
    let file = file.map_err(|error| Error::file("write", &path, error))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::file(
            "lock",
            &path,
            "another minion is running with this cachedir",
        )),
        Err(TryLockError::Error(error)) => Err(Error::file("lock", &path, error)),
    }
}
