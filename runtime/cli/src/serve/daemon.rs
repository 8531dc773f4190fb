//! Accepting jobs: who is asking, whether they may, and whose turn it is.
//!
//! Every queue is one user's or one tenant's own, so nobody waits behind another's flood.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use saltern_config::Config;
use saltern_formats::wire;
use saltern_machine::{LastGoodPolicy, process, users};
use saltern_minion::{Request, has_killed_run};
use saltern_policy::Limits;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::protocol::{self, Ask, Ending, FORMAT, Outcome, Reply};
use super::socket::Socket;
use super::supervise;
use super::worker::{Host, Order};
use crate::terminal;

/// The limits of a tenant whose entry sets none.
const MEMORY: u64 = 256 << 20;
const TIME: Duration = Duration::from_secs(600);
const JOBS: u64 = 2;

/// How many jobs a user may have running or waiting, for each of that user's tenants, unless
/// the tenant's `jobs` is more.
const MAX_OPEN: usize = 64;
const MAX_REQUEST: u64 = 1 << 20;

/// How long a client may take to send its request, or to read the reply.
const PATIENCE: Duration = Duration::from_secs(10);

/// The policy as it was last read, and what follows from it.
struct Rules {
    config: Config,
    /// A worker's first line.
    host: Vec<u8>,
    tenants: HashMap<String, Seat>,
}

/// What the daemon needs to know of a tenant.
struct Seat {
    uid: Option<u32>,
    limits: Limits,
    jobs: usize,
    turns: Arc<Semaphore>,
}

impl Rules {
    /// A tenant whose `jobs` is the same as in `old` keeps its queue.
    fn new(config: &Config, last_good: &LastGoodPolicy, old: Option<&Self>) -> Self {
        let policy = last_good.policy();
        if !policy.enforces() {
            tracing::warn!(
                "The policy has `enforce: false`. The jobs of this daemon are enforced all the same."
            );
        }
        let seats = policy.tenants().map(|(name, tenant)| {
            let limits = tenant.limits;
            let kept = old
                .and_then(|old| old.tenants.get(name))
                .filter(|seat| seat.limits.jobs == limits.jobs);
            let jobs = limits
                .jobs
                .unwrap_or(JOBS)
                .min(Semaphore::MAX_PERMITS as u64) as usize;
            let turns =
                kept.map_or_else(|| Arc::new(Semaphore::new(jobs)), |seat| seat.turns.clone());
            let uid = tenant.user.as_deref().and_then(users::uid);
            (
                name.to_owned(),
                Seat {
                    uid,
                    limits,
                    jobs,
                    turns,
                },
            )
        });
        let host = Host {
            options: wire::encode(&config.settled().into()),
            policy: last_good.files().clone(),
        };
        Self {
            config: config.clone(),
            host: protocol::line(&host),
            tenants: seats.collect(),
        }
    }

    /// The tenants that a user may act as. Root may act as any.
    fn seats(&self, uid: u32) -> impl Iterator<Item = (&String, &Seat)> {
        self.tenants
            .iter()
            .filter(move |(_, seat)| uid == 0 || seat.uid == Some(uid))
    }

    /// The refusal does not tell whether the tenant exists.
    fn seat(&self, uid: u32, tenant: &str) -> Result<&Seat, String> {
        let found = self.seats(uid).find(|(name, _)| *name == tenant);
        found.map(|(_, seat)| seat).ok_or_else(|| {
            format!("the policy has no tenant {tenant:?} that user {uid} may act as")
        })
    }

    fn reply(&self, ending: Ending) -> Vec<u8> {
        protocol::line(&Reply {
            format: FORMAT,
            id: self.config.id().to_owned(),
            log: ending.log,
            outcome: ending.outcome,
            so_far: ending.so_far,
        })
    }
}

/// Serves until `SIGTERM` or `SIGINT`, and then until the jobs that it has accepted have ended.
pub async fn run(config: &Config, path: &Path) -> Result<()> {
    let mut last_good = LastGoodPolicy::open(config.conf_dir(), &config.cachedir())?;
    let rules = watch::Sender::new(Arc::new(Rules::new(config, &last_good, None)));
    let mut hangup = signal(SignalKind::hangup())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    process::raise_descriptor_limit();
    let socket = Socket::bind(path)?;
    // Not before: it would make the folders that both share private.
    last_good.save();
    terminal::complain(&format!("Listening at {}", path.display()));

    let mut clients = JoinSet::new();
    for (tenant, _) in last_good
        .policy()
        .tenants()
        .filter(|it| has_killed_run(config, Some(it.0)))
    {
        let (current, tenant) = (rules.borrow().clone(), tenant.to_owned());
        clients.spawn(async move { roll_back(&current, &tenant).await });
    }
    // Each of a user's connections holds a clone, so the count says how many are open.
    let mut open: HashMap<u32, Arc<()>> = HashMap::new();
    loop {
        tokio::select! {
            accepted = socket.listener.accept() => {
                match accepted.and_then(|(stream, _)| Ok((stream.peer_cred()?.uid(), stream))) {
                    Ok((uid, stream)) => {
                        let current = rules.borrow().clone();
                        match admit(&current, uid, &mut open) {
                            Ok(ticket) => drop(clients.spawn(attend(stream, uid, rules.subscribe(), ticket))),
                            Err(why) => turn_away(stream, uid, &current, why),
                        }
                    }
                    Err(error) => {
                        tracing::warn!("Cannot accept a connection: {error}");
                        sleep(Duration::from_millis(100)).await;
                    }
                }
            }
            Some(_) = clients.join_next() => {}
            _ = hangup.recv() => {
                let old = rules.borrow().clone();
                match last_good.reload() {
                    Ok(()) => {
                        rules.send_replace(Arc::new(Rules::new(config, &last_good, Some(&old))));
                        terminal::complain("Reloaded the policy");
                    }
                    Err(error) => tracing::error!("Keeping the old policy. {error}"),
                }
            }
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    drop(socket);
    // A second signal drops the tasks, which kills their workers.
    tokio::select! {
        _ = clients.join_all() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    Ok(())
}

/// Decides, before a byte is read, whether a user may hold one more connection.
fn admit(rules: &Rules, uid: u32, open: &mut HashMap<u32, Arc<()>>) -> Result<Arc<()>, String> {
    let open_at = |(_, seat): (_, &Seat)| seat.jobs.max(MAX_OPEN);
    let most = rules.seats(uid).map(open_at).fold(0, usize::saturating_add);
    if most == 0 {
        return Err(format!(
            "the policy has no tenant that user {uid} may act as"
        ));
    }
    let ticket = open.entry(uid).or_default();
    if Arc::strong_count(ticket) > most {
        return Err(format!(
            "user {uid} has {most} jobs running or waiting. Try again when some have ended"
        ));
    }
    Ok(ticket.clone())
}

/// A new socket has room for a short line, so this does not wait.
fn turn_away(stream: UnixStream, uid: u32, rules: &Rules, why: String) {
    tracing::info!("Refused user {uid}: {why}");
    let line = rules.reply(Outcome::Refused(why).into());
    let _ = stream
        .into_std()
        .and_then(|mut stream| std::io::Write::write_all(&mut stream, &line));
}

async fn attend(
    mut stream: UnixStream,
    uid: u32,
    rules: watch::Receiver<Arc<Rules>>,
    _ticket: Arc<()>,
) {
    if let Err(why) = run_job(&mut stream, uid, &rules).await {
        tracing::info!("Refused user {uid}: {why}");
        let line = rules.borrow().reply(Outcome::Refused(why).into());
        let _ = timeout(PATIENCE, stream.write_all(&line)).await;
    }
}

/// Reads a job, runs it in its turn, and replies. The error is a refusal that is yet to be sent.
async fn run_job(
    stream: &mut UnixStream,
    uid: u32,
    rules: &watch::Receiver<Arc<Rules>>,
) -> Result<(), String> {
    let ask = read_request(stream).await?;
    let is_idle = |seat: &Seat| seat.turns.available_permits() == seat.jobs;
    let is_alone = is_idle(rules.borrow().seat(uid, &ask.tenant)?);
    let (current, _turn) = loop {
        let turns = rules.borrow().seat(uid, &ask.tenant)?.turns.clone();
        let turn = tokio::select! {
            turn = turns.clone().acquire_owned() => turn.expect("a queue is never closed"),
            () = hung_up(stream) => return Ok(()),
        };
        // The policy may have been reloaded meanwhile.
        let current = rules.borrow().clone();
        if Arc::ptr_eq(&current.seat(uid, &ask.tenant)?.turns, &turns) {
            break (current, turn);
        }
    };
    let limits = current.seat(uid, &ask.tenant)?.limits;
    let order = Order {
        jid: saltern_minion::new_jid(),
        memory: limits.memory.unwrap_or(MEMORY),
        ask,
    };
    tracing::info!(
        "Job {}: user {uid} calls {:?} as tenant {}",
        order.jid,
        order.ask.function,
        order.ask.tenant
    );
    let ending = supervise::run(
        &current.host,
        &order,
        limits.time.unwrap_or(TIME),
        is_alone,
        hung_up(stream),
    )
    .await
    .map_err(|error| format!("the job could not be started: {error}"))?;
    let was_stopped = matches!(ending.outcome, Outcome::Stopped(_));
    if let Outcome::Stopped(why) = &ending.outcome {
        tracing::warn!("Tenant {}: {why}", order.ask.tenant);
    }
    // The turn lasts until the reply is out, so that a slow reader cannot pile replies up.
    let _ = timeout(PATIENCE, stream.write_all(&current.reply(ending))).await;
    let tenant = order.ask.tenant;
    if was_stopped && has_killed_run(&current.config, Some(&tenant)) {
        let _ = stream.shutdown().await;
        roll_back(&current, &tenant).await;
    }
    Ok(())
}

/// Rolls back a tenant's atomic runs that were killed, in a job that has the tenant's limits.
async fn roll_back(rules: &Rules, tenant: &str) {
    let Some(Seat { limits, .. }) = rules.tenants.get(tenant) else {
        return;
    };
    let order = Order {
        jid: saltern_minion::new_jid(),
        memory: limits.memory.unwrap_or(MEMORY),
        ask: Ask::new(tenant, &Request::new("state.recover")),
    };
    let (time, never) = (limits.time.unwrap_or(TIME), std::future::pending::<()>());
    let failure = match supervise::run(&rules.host, &order, time, false, never).await {
        Ok(Ending {
            log,
            outcome: Outcome::Return { .. },
            ..
        }) => {
            return log
                .lines()
                .for_each(|line| tracing::warn!("Tenant {tenant}: {line}"));
        }
        Ok(ending) => String::from_utf8_lossy(&protocol::line(&ending.outcome)).into_owned(),
        Err(error) => error.to_string(),
    };
    tracing::error!(
        "Tenant {tenant}: a killed atomic run is not rolled back: {}",
        failure.trim_end()
    );
}

async fn read_request(stream: &mut UnixStream) -> Result<Ask, String> {
    let mut line = Vec::new();
    let mut reader = BufReader::new(stream.take(MAX_REQUEST));
    match timeout(PATIENCE, reader.read_until(b'\n', &mut line)).await {
        Ok(Ok(_)) if line.ends_with(b"\n") => Ask::parse(&line),
        _ => Err(format!(
            "a request is one line of at most {} MiB, sent within {PATIENCE:?}",
            MAX_REQUEST >> 20
        )),
    }
}

/// Ends when the client closes its side, or sends anything more.
async fn hung_up(stream: &mut UnixStream) {
    let _ = stream.read(&mut [0]).await;
}
