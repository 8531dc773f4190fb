//! Staying connected to a master.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::{Duration, Instant};

use saltern_config::Config;
use saltern_value::{Dict, Value, dict, list};
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::facts::Held;
use super::{Daemon, TICK, jobs, systemd};
use crate::client::Client;
use crate::crypto::random_fraction;
use crate::error::{Error, Result};
use crate::options::{Address, Backoff, Options};
use crate::outbox::Outbox;
use crate::publication::{self, Serials};
use crate::store;
use crate::transport::Connection;

/// The least time between two sign-ins that publications cause.
const SIGN_IN_GAP: Duration = Duration::from_secs(2);

/// How many publications are read ahead while the minion signs in.
const READ_AHEAD: usize = 64;

/// How often to look for the preferred master, if no option says.
const FAILBACK: Duration = Duration::from_secs(60);

/// A master, and what the daemon keeps for it. A masterless daemon has one link, with no client.
pub(super) struct Link {
    pub(super) client: Option<Client>,
    pub(super) outbox: Outbox,
    pub(super) held: tokio::sync::Mutex<Held>,
    pub(super) serials: RefCell<Serials>,
    pub(super) is_connected: Cell<bool>,
    /// Whether the master has had the start event. Its restart is not the minion's.
    is_announced: Cell<bool>,
}

impl Link {
    pub(super) fn new(config: &Config, client: Option<Client>, outbox: &str) -> Self {
        let name = client.as_ref().map(|client| client.address.to_string());
        let serials = store::folder(config)
            .part("serials")
            .file(name.unwrap_or_default());
        Self {
            client,
            outbox: Outbox(store::folder(config).part("outbox").part(outbox)),
            held: Default::default(),
            serials: RefCell::new(Serials::load(serials)),
            is_connected: Cell::new(false),
            is_announced: Cell::new(false),
        }
    }

    /// What a worker needs to reach the master.
    pub(super) fn master(&self) -> Option<(Address, Option<Value>)> {
        let client = self.client.as_ref()?;
        let session = client.session().map(|session| session.to_value());
        Some((client.address.clone(), session))
    }

    /// Sends a result, or keeps it for later.
    pub(super) async fn deliver(&self, answer: &Dict) {
        if self.is_connected.get() {
            match self.tell("_return", answer).await {
                Ok(()) => return,
                Err(error) => tracing::warn!("{error}. The result is kept until it is back"),
            }
        }
        if let Err(error) = self.outbox.keep(answer) {
            tracing::error!("A result is lost: {error}");
        }
    }

    pub(super) async fn fire(&self, event: &Dict) -> Result<()> {
        self.tell("_minion_event", event).await
    }

    async fn tell(&self, command: &str, load: &Dict) -> Result<()> {
        let Some(client) = &self.client else {
            return Ok(());
        };
        let result = client.request(command, load).await;
        result.map(drop).map_err(|error| client.explain(error))
    }
}

/// Keeps one of `group` connected. Ends when all have rejected the minion, or at `master_tries`.
pub(super) async fn keep_up(daemon: Rc<Daemon>, group: Vec<Rc<Link>>) -> Error {
    let config = &daemon.config;
    let backoffs = || (Backoff::reconnecting(config), Backoff::acceptance(config));
    let (mut reconnecting, mut acceptance) = backoffs();
    let (mut failed_rounds, mut last_said) = (0, vec![String::new(); group.len()]);
    loop {
        let mut errors = Vec::new();
        for (index, link) in group.iter().enumerate() {
            let attendance = Attendance {
                daemon: &daemon,
                link,
                client: link.client.as_ref().expect("a group has only masters"),
                preferred: group[0].client.as_ref().filter(|_| index > 0),
            };
            let Err(error) = attendance.run().await;
            let was_connected = link.is_connected.replace(false);
            // A master may be away for days, and one line says it all.
            if was_connected || last_said[index] != error.to_string() {
                last_said[index] = error.to_string();
                tracing::error!("{error}");
                systemd::notify(&format!("STATUS={error}"));
            }
            if was_connected {
                (reconnecting, acceptance) = backoffs();
                (failed_rounds, errors) = (0, Vec::new());
                link.is_announced
                    .set(link.is_announced.get() && group.len() == 1);
                break;
            }
            errors.push(error);
        }
        let all = |kind: fn(&Error) -> bool| !errors.is_empty() && errors.iter().all(kind);
        failed_rounds += usize::from(all(|error| matches!(error, Error::Unreachable(_))));
        if (all(|error| matches!(error, Error::Rejected(_))) && !config.flag("rejected_retry"))
            || config
                .count("master_tries")
                .is_some_and(|most| failed_rounds >= most)
        {
            return errors.remove(0);
        }
        let waits_for_operator = all(|error| !matches!(error, Error::Unreachable(_)));
        let backoff = if waits_for_operator {
            &mut acceptance
        } else {
            &mut reconnecting
        };
        sleep(backoff.step()).await;
    }
}

/// One connection to one master, from sign-in to its loss.
struct Attendance<'a> {
    daemon: &'a Rc<Daemon>,
    link: &'a Rc<Link>,
    client: &'a Client,
    /// The master to fail back to, if this is not it.
    preferred: Option<&'a Client>,
}

impl Attendance<'_> {
    async fn run(&self) -> Result<Infallible> {
        let connect = async {
            let session = self.client.sign_in().await?;
            self.client.subscribe(&session).await
        };
        let explain = |error| self.client.explain(error);
        let publications = connect.await.map_err(explain)?;
        self.link.is_connected.set(true);
        let status = format!("Connected to the master {}", self.client.address);
        tracing::info!("{status}");
        systemd::notify(&format!("STATUS={status}"));
        tokio::select! {
            ended = self.listen(publications) => ended.map_err(explain),
            ended = self.watch() => ended,
            never = self.tend() => match never {},
        }
    }

    /// Reading goes on during a sign-in, or the master would miss its heartbeats and hang up.
    async fn listen(&self, mut publications: Connection) -> Result<Infallible> {
        let (queue, messages) = mpsc::channel(READ_AHEAD);
        let read = async {
            loop {
                let message = publications.receive(|| {}).await;
                let is_last = message.is_err();
                if queue.send(message).await.is_err() || is_last {
                    break std::future::pending().await;
                }
            }
        };
        tokio::select! {
            never = read => never,
            ended = self.take_jobs(messages) => ended,
        }
    }

    async fn take_jobs(
        &self,
        mut messages: mpsc::Receiver<Result<Result<Value>>>,
    ) -> Result<Infallible> {
        let mut next_sign_in = Instant::now();
        loop {
            let received = messages.recv().await.expect("the reader outlives this");
            let mut opened = received?.and_then(|message| {
                let job = self.open(&message)?;
                Ok((message, job))
            });
            // The master does not announce a new key: it just starts to use it.
            if let Ok((message, job @ None)) = &mut opened {
                tokio::time::sleep_until(next_sign_in.into()).await;
                self.client.sign_in_patiently().await?;
                next_sign_in = Instant::now() + SIGN_IN_GAP;
                match self.open(message) {
                    Ok(again) => *job = again,
                    Err(error) => opened = Err(error),
                }
            }
            let stale = || Error::invalid("it is sealed with a key that the master no longer uses");
            match opened.and_then(|(_, job)| job.ok_or_else(stale)) {
                Ok(job) => drop(spawn_local(jobs::consider(
                    self.daemon.clone(),
                    self.link.clone(),
                    job,
                ))),
                Err(error) => {
                    tracing::warn!("Dropped a message from {}: {error}", self.client.address)
                }
            }
        }
    }

    fn open(&self, message: &Value) -> Result<Option<Value>> {
        let session = self.client.session().expect("it has signed in");
        let must_be_signed = self.daemon.config.flag("sign_pub_messages");
        let Some(job) = publication::open(message, &session, must_be_signed)? else {
            return Ok(None);
        };
        if ["jid", "fun", "tgt", "arg"]
            .iter()
            .any(|key| job.get(key).is_none())
        {
            return Err(Error::invalid("it is not a job"));
        }
        self.link
            .serials
            .borrow_mut()
            .admit(&session.shared, &job)?;
        Ok(Some(job))
    }

    /// Ends when the master stops answering, or the preferred one is back.
    async fn watch(&self) -> Result<Infallible> {
        let config = &self.daemon.config;
        let alive = config.seconds("master_alive_interval");
        let mut probe = Every::after(alive);
        let failback = config.seconds("master_failback_interval").or(alive);
        let failback = failback.unwrap_or(FAILBACK);
        let mut failback = Every::after(config.flag("master_failback").then_some(failback));
        loop {
            sleep(TICK).await;
            if probe.is_due() {
                self.client
                    .probe()
                    .await
                    .map_err(|error| self.client.explain(error))?;
            }
            if let Some(preferred) = self.preferred
                && failback.is_due()
                && preferred.sign_in().await.is_ok()
            {
                let master = &preferred.address;
                return Err(Error::Local(format!("Failing back to the master {master}")));
            }
        }
    }

    /// Does what is owed to the master: the start event, kept results, the mine and pings.
    async fn tend(&self) -> Infallible {
        let (daemon, link, config) = (self.daemon, self.link, &self.daemon.config);
        let mine = config.time("mine_interval", 60.0);
        let mut mine = Every::after(mine.filter(|_| config.flag("mine_enabled")));
        let mut ping = Every::after(config.time("ping_interval", 60.0));
        let retry = config.seconds("return_retry_timer").unwrap_or(TICK);
        let mut flush = Every::after(Some(retry.mul_f64(1.0 + random_fraction())));
        flush.hurry();
        mine.hurry();
        loop {
            // This tells the master the grains, by which it knows whom to wait for.
            let facts = link.facts(daemon).await;
            let mut outcome = Ok(());
            if !link.is_announced.get() {
                outcome = self.announce(&facts.grains).await;
                link.is_announced.set(outcome.is_ok());
                daemon.is_up(link);
            }
            drop(facts);
            if outcome.is_ok() && mine.is_due() {
                let job = jobs::own("mine.update".into(), list![].into()).into();
                let report = config.flag("mine_return_job");
                spawn_local(jobs::run(daemon.clone(), link.clone(), job, report));
            }
            if outcome.is_ok() && flush.is_due() {
                outcome = link
                    .outbox
                    .flush(async |load| link.tell("_return", load).await)
                    .await;
            }
            if outcome.is_ok() && ping.is_due() {
                outcome = link
                    .fire(&dict! { "tag" => "minion_ping", "data" => "ping" })
                    .await;
            }
            if let Err(error) = outcome {
                tracing::warn!("{error}");
                sleep(retry).await;
            }
            sleep(TICK).await;
        }
    }

    async fn announce(&self, grains: &Dict) -> Result<()> {
        let config = &self.daemon.config;
        let (id, time) = (
            config.id(),
            jiff::ZonedDateTime::now()
                .strftime("%a %b %e %H:%M:%S %Y")
                .to_string(),
        );
        let event =
            dict! { "data" => format!("Minion {id} started at {time}"), "pretag" => Value::None };
        let names = config.list("start_event_grains");
        if !names.is_empty() {
            let chosen = grains.iter().filter(|(name, _)| names.contains(name));
            event.insert("grains", chosen.collect::<Dict>());
        }
        let legacy = config
            .flag("enable_legacy_startup_events")
            .then(|| "minion_start".to_owned());
        for tag in legacy
            .into_iter()
            .chain([format!("salt/minion/{id}/start")])
        {
            event.insert("tag", tag);
            self.link.fire(&event).await?;
        }
        Ok(())
    }
}

/// Something that comes round, or never does.
struct Every(Option<(Duration, Instant)>);

impl Every {
    fn after(period: Option<Duration>) -> Self {
        Self(period.map(|period| (period, Instant::now() + period)))
    }

    fn hurry(&mut self) {
        if let Some((_, next)) = &mut self.0 {
            *next = Instant::now();
        }
    }

    /// True once each time round.
    fn is_due(&mut self) -> bool {
        let due = self.0.filter(|(_, next)| Instant::now() >= *next);
        if let Some((period, _)) = due {
            *self = Self::after(Some(period));
        }
        due.is_some()
    }
}
