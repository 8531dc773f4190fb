//! Accepting jobs: who is asking, whether they may, and whose turn it is.
//!
//! Every queue is one user's or one tenant's own, so nobody waits behind another's flood.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use saltern_config::Config;
use saltern_machine::{LastGoodPolicy, process};
use saltern_minion::{Request, Requester, Via, has_killed_run};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::protocol::{self, Ask, Ending, Outcome};
use super::refusals::Refusals;
use super::rules::{Followed, Rules, Seat};
use super::socket::Socket;
use super::supervise;
use super::worker::Order;
use crate::terminal;

/// How many jobs a user may have running or waiting, for each of that user's tenants, unless
/// the tenant's `jobs` is more.
const MAX_OPEN: usize = 64;
const MAX_REQUEST: u64 = 1 << 20;

/// How long a client may take to send its request, or to read the reply.
const PATIENCE: Duration = Duration::from_secs(10);

/// What the daemon's tasks share.
struct Daemon {
    rules: Followed,
    refusals: Refusals,
}

/// The user at the other end of a connection.
struct Client {
    uid: u32,
    requester: Requester,
}

impl Client {
    fn of(stream: &UnixStream) -> std::io::Result<Self> {
        let peer = stream.peer_cred()?;
        Ok(Self {
            uid: peer.uid(),
            requester: Requester::client(peer.uid(), peer.pid()),
        })
    }
}

impl Daemon {
    /// Logs a refusal, and gives the line that tells the client.
    fn refuse(&self, client: &Client, why: String) -> Vec<u8> {
        self.refusals.log(&client.requester, &why);
        self.rules.latest().reply(Outcome::Refused(why).into())
    }
}

/// Serves until `SIGTERM` or `SIGINT`, and then until the jobs that it has accepted have ended.
pub async fn run(config: &Config, path: &Path) -> Result<()> {
    let last_good = LastGoodPolicy::open(config.conf_dir(), &config.cachedir())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    process::raise_descriptor_limit();
    let socket = Socket::bind(path)?;
    // Not before: it would make the folders that both share private.
    last_good.save();
    let daemon = Arc::new(Daemon {
        rules: Followed::new(config, last_good),
        refusals: Refusals::default(),
    });
    terminal::complain(&format!("Listening at {}", path.display()));

    let mut clients = JoinSet::new();
    let first = daemon.rules.latest();
    for tenant in (first.tenants.keys()).filter(|it| has_killed_run(config, Some(it))) {
        let (current, tenant) = (first.clone(), tenant.clone());
        clients.spawn(async move { roll_back(&current, &tenant).await });
    }
    // Each of a user's connections holds a clone, so the count says how many are open.
    let mut open: HashMap<u32, Arc<()>> = HashMap::new();
    loop {
        tokio::select! {
            accepted = socket.listener.accept() => {
                match accepted.and_then(|(stream, _)| Ok((Client::of(&stream)?, stream))) {
                    Ok((client, stream)) => match admit(&daemon.rules.current(), client.uid, &mut open) {
                        Ok(ticket) => drop(clients.spawn(attend(stream, client, daemon.clone(), ticket))),
                        Err(why) => turn_away(stream, &daemon.refuse(&client, why)),
                    },
                    Err(error) => {
                        tracing::warn!("Cannot accept a connection: {error}");
                        sleep(Duration::from_millis(100)).await;
                    }
                }
            }
            Some(_) = clients.join_next() => {}
            _ = hangup.recv() => daemon.rules.reload(),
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
fn turn_away(stream: UnixStream, line: &[u8]) {
    let _ = stream
        .into_std()
        .and_then(|mut stream| std::io::Write::write_all(&mut stream, line));
}

async fn attend(mut stream: UnixStream, client: Client, daemon: Arc<Daemon>, _ticket: Arc<()>) {
    if let Err(why) = run_job(&mut stream, &client, &daemon.rules).await {
        let _ = timeout(PATIENCE, stream.write_all(&daemon.refuse(&client, why))).await;
    }
}

/// Reads a job, runs it in its turn, and replies. The error is a refusal that is yet to be sent.
async fn run_job(stream: &mut UnixStream, client: &Client, rules: &Followed) -> Result<(), String> {
    let (ask, uid) = (read_request(stream).await?, client.uid);
    let queue = rules.latest().seat(uid, &ask.tenant)?.queue.clone();
    let is_alone = queue.is_idle();
    // The policy that counts is the one at the job's start.
    let judge = || {
        let current = rules.current();
        let jobs = current.seat(uid, &ask.tenant)?.jobs;
        Ok::<_, String>((jobs, current))
    };
    let (_turn, current) = tokio::select! {
        turn = queue.wait(judge) => turn?,
        () = hung_up(stream) => return Ok(()),
    };
    let share = &current.seat(uid, &ask.tenant)?.share;
    let order = Order {
        jid: saltern_minion::new_jid(),
        requester: client.requester.clone(),
        ask,
    };
    tracing::info!(
        "Job {}: user {uid} calls {:?} as tenant {}",
        order.jid,
        order.ask.function,
        order.ask.tenant
    );
    let ending = supervise::run(&current.host, &order, share, is_alone, hung_up(stream))
        .await
        .map_err(|error| format!("the job could not be started: {error}"))?;
    let was_killed = ending.was_killed;
    if let Outcome::Stopped(why) = &ending.outcome {
        tracing::warn!("Tenant {}: {why}", order.ask.tenant);
    }
    // The turn lasts until the reply is out, so that a slow reader cannot pile replies up.
    let _ = timeout(PATIENCE, stream.write_all(&current.reply(ending))).await;
    let tenant = order.ask.tenant;
    if was_killed && has_killed_run(&current.config, Some(&tenant)) {
        let _ = stream.shutdown().await;
        roll_back(&current, &tenant).await;
    }
    Ok(())
}

/// Rolls back a tenant's atomic runs that were killed, in a job that has the tenant's limits.
async fn roll_back(rules: &Rules, tenant: &str) {
    let Some(Seat { share, .. }) = rules.tenants.get(tenant) else {
        return;
    };
    let order = Order {
        jid: saltern_minion::new_jid(),
        requester: Requester::new(Via::Daemon, None),
        ask: Ask::new(tenant, &Request::new("state.recover")),
    };
    let never = std::future::pending::<()>();
    let failure = match supervise::run(&rules.host, &order, share, false, never).await {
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
