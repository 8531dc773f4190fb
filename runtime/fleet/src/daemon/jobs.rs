//! From a job to its result: who it runs as, its turn, its worker and its delivery.

use std::cell::RefCell;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::rc::Rc;

use rustix::process::{Resource, getrlimit};
use saltern_formats::msgpack;
use saltern_machine::process::restore_descriptor_limit;
use saltern_minion::RunningJob;
use saltern_value::{Dict, Value, dict};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::sync::Notify;

use super::facts::Facts;
use super::link::Link;
use super::{Daemon, recovery, returners, systemd};
use crate::answer;
use crate::error::{Error, Result};
use crate::options::Options;
use crate::worker::Order;

/// The functions that ask about other jobs or end them, and so never wait behind them.
const CONTROLS: [&str; 13] = [
    "saltutil.find_job",
    "saltutil.is_running",
    "saltutil.kill_all_jobs",
    "saltutil.kill_job",
    "saltutil.running",
    "saltutil.signal_job",
    "saltutil.term_all_jobs",
    "saltutil.term_job",
    "state.get_pauses",
    "state.pause",
    "state.resume",
    "state.running",
    "state.soft_kill",
];

/// Whether the job's function is one of the [`CONTROLS`].
pub(crate) fn is_control(job: &Value) -> bool {
    CONTROLS.contains(&&*job.text("fun"))
}

/// The tenant of each job that is running.
#[derive(Default)]
pub(super) struct Slots {
    taken: RefCell<Vec<Option<String>>>,
    freed: Notify,
}

/// One job's place among [`Slots`].
pub(super) struct Slot<'a>(&'a Slots, Option<String>);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut taken = self.0.taken.borrow_mut();
        if let Some(index) = taken.iter().position(|tenant| *tenant == self.1) {
            taken.swap_remove(index);
        }
        self.0.freed.notify_waiters();
    }
}

/// Whom a job runs as.
#[derive(Default)]
pub(super) struct Owner {
    pub(super) tenant: Option<String>,
    /// How many jobs it may have at once.
    most: Option<u64>,
}

impl Slots {
    fn try_take(&self, most: Option<usize>, owner: &Owner) -> Option<Slot<'_>> {
        let mut taken = self.taken.borrow_mut();
        let own = taken.iter().filter(|it| **it == owner.tenant).count();
        if most.is_some_and(|most| taken.len() >= most)
            || owner.most.is_some_and(|most| own as u64 >= most)
        {
            return None;
        }
        taken.push(owner.tenant.clone());
        Some(Slot(self, owner.tenant.clone()))
    }
}

/// A job that the daemon gives itself.
pub(super) fn own(function: Value, arguments: Value) -> Dict {
    dict! { "jid" => saltern_minion::new_jid(), "fun" => function, "arg" => arguments }
}

/// Runs a published job, if it means this minion.
pub(super) async fn consider(daemon: Rc<Daemon>, link: Rc<Link>, job: Value) {
    let is_target = link.facts(&daemon).await.is_target(&daemon.config, &job);
    if !is_target || !daemon.is_new(job.text("jid")) {
        return;
    }
    link.serials.borrow().save();
    if job.flag("start_event") {
        let tag = format!("salt/job/{}/start/{}", job.text("jid"), daemon.config.id());
        let keys = [
            "jid",
            "fun",
            "tgt",
            "tgt_type",
            "user",
            "master_id",
            "metadata",
        ];
        let data = keys.iter().filter_map(|key| Some((*key, job.get(key)?)));
        let event = dict! { "tag" => tag, "data" => data.collect::<Dict>() };
        if let Err(error) = link.fire(&event).await {
            tracing::warn!("{error}");
        }
    }
    run(daemon, link, job, true).await;
}

/// Runs a job to its end. Whatever happens to it, there is a result to `report`.
pub(super) async fn run(daemon: Rc<Daemon>, link: Rc<Link>, job: Value, report: bool) {
    let (jid, function) = (job.text("jid"), job.text("fun"));
    match job.get("user") {
        Some(user) => tracing::info!("Job {jid}: {function}, for {user}"),
        None => tracing::info!("Job {jid}: {function}"),
    }
    let report = report && link.client.is_some();
    let facts = link.facts(&daemon).await;
    let answer = attempt(&daemon, &link, &facts, &job, report).await;
    let answer = answer.unwrap_or_else(|error| {
        tracing::error!("Job {jid}: {error}");
        tokio::task::spawn_local(recovery::roll_back_killed(
            daemon.clone(),
            Some(link.clone()),
        ));
        answer::masked(&job, &answer::failure(&error.to_string()), &facts.secrets)
    });
    if daemon.config.flag("cache_jobs")
        && let Err(error) = saltern_minion::cache_job(&daemon.config, &jid, &answer)
    {
        tracing::warn!("Job {jid}: {error}");
    }
    if report {
        link.deliver(&answer).await;
    } else if answer.get("success") == Some(false.into()) {
        // Nobody else will hear of it. Only an error is shown: a value may hold pillar data.
        let value = answer.get("return").unwrap_or_default();
        let error = value.as_str().filter(|text| text.starts_with("ERROR"));
        tracing::error!(
            "Job {jid}: {function} failed. {}",
            error.unwrap_or_default()
        );
    }
    returners::send(&daemon, &link, &facts, &job, &answer).await;
}

async fn attempt(
    daemon: &Daemon,
    link: &Link,
    facts: &Facts,
    job: &Value,
    report: bool,
) -> Result<Dict> {
    let functions = job.list("fun");
    if functions.iter().any(|function| facts.blacks_out(function)) {
        return Err(Error::local(
            "Minion in blackout mode. Set 'minion_blackout' to False in pillar or grains to \
             resume operations. Only saltutil.refresh_pillar allowed in blackout mode.",
        ));
    }
    let owner = owner(daemon, job)?;
    let _turn = match is_control(job) {
        true => None,
        false => Some(turn(daemon, job, &owner).await?),
    };
    // Its user must not keep an authority that is gone, nor get one that the job was not sent under.
    if self::owner(daemon, job)?.tenant != owner.tenant {
        return Err(Error::local(
            "While the job waited, the policy has changed as whom its user acts. Send it again",
        ));
    }
    let order = Order {
        job: Some(job.clone()),
        tenant: owner.tenant,
        master: link.master(),
        pillar: facts.pillar.clone(),
        outbox: report.then(|| link.outbox.clone()),
        drifted: None,
        returns: None,
    };
    work(daemon, order).await
}

/// The policy is read for each job, so a change binds the next one.
pub(super) fn owner(daemon: &Daemon, job: &Value) -> Result<Owner> {
    let Some(user) = job.get("user").map(|user| user.to_str()) else {
        return Ok(Owner::default());
    };
    let current = daemon.policy.current();
    let mut claims = current.policy().tenants().filter(|(_, tenant)| {
        let mut patterns = tenant.master_users.iter();
        patterns.any(|pattern| saltern_pattern::fnmatch(&user, pattern))
    });
    match (claims.next(), claims.next()) {
        (Some((one, _)), Some((other, _))) => Err(Error::Local(format!(
            "Denied by policy: the user {user} is in the master_users of both {one} and {other}. \
             Leave it to one tenant"
        ))),
        (Some((name, _)), None) => Ok(Owner {
            tenant: Some(name.into()),
            most: current.policy().share(name).map(|share| share.jobs),
        }),
        (None, _) => Ok(Owner::default()),
    }
}

/// What `process_count_max` allows, and the daemon has descriptors for.
fn most_at_once(daemon: &Daemon) -> Option<usize> {
    // A worker's input, its output, and the handle by which it is awaited.
    const EACH: u64 = 3;
    const SPARE: u64 = 64;
    let descriptors = getrlimit(Resource::Nofile).current;
    let room = descriptors.map(|all| (all.saturating_sub(SPARE) / EACH).max(1) as usize);
    room.into_iter()
        .chain(daemon.config.count("process_count_max"))
        .min()
}

/// Waits for a slot. Meanwhile the job is listed, so that `salt` waits too, and it can be ended.
pub(super) async fn turn<'a>(
    daemon: &'a Daemon,
    job: &Value,
    owner: &Owner,
) -> Result<(Slot<'a>, Option<RunningJob>)> {
    let most = most_at_once(daemon);
    if let Some(slot) = daemon.slots.try_take(most, owner) {
        return Ok((slot, None));
    }
    let job = job.as_dict().cloned().unwrap_or_default();
    let record = RunningJob::queued(&daemon.config, &job, owner.tenant.as_deref());
    let record = record.map_err(Error::local)?;
    loop {
        daemon.slots.freed.notified().await;
        if record.is_cancelled() {
            return Err(Error::local("The job was ended before its turn came"));
        }
        if let Some(slot) = daemon.slots.try_take(most, owner) {
            return Ok((slot, Some(record)));
        }
    }
}

/// Starts a worker, with pipes to and from it.
pub(super) fn worker_command(daemon: &Daemon) -> Command {
    let mut command = (daemon.worker)();
    for name in systemd::VARIABLES {
        command.env_remove(name);
    }
    // In its own group, so that Ctrl-C at the daemon's terminal does not cut a change short.
    command.process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command.into()
}

/// Gives a new worker the limits that the daemon itself was started with.
pub(super) fn settle_in(child: &Child) {
    restore_descriptor_limit(child.id().expect("the child has not been waited for"));
}

/// Has a worker carry out an order, and gives its report.
pub(super) async fn work(daemon: &Daemon, order: Order) -> Result<Dict> {
    let cannot = |error| Error::Local(format!("Cannot run a worker: {error}"));
    let order = order.pack(&daemon.config, daemon.policy.current().files())?;
    let mut child = worker_command(daemon).spawn().map_err(cannot)?;
    settle_in(&child);
    if let Some(mut input) = child.stdin.take() {
        // If the worker has died, its status says more than this error would.
        let _ = input.write_all(&order).await;
    }
    drop(order);
    let output = child.wait_with_output().await.map_err(cannot)?;
    match msgpack::decode(&output.stdout) {
        Ok(Value::Dict(report)) => Ok(report),
        _ => Err(Error::Local(format!(
            "The job ended without a result ({}). It was killed, or reached a limit",
            output.status
        ))),
    }
}
