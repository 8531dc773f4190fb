//! Has a worker poll each beacon, and sends its events on.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use saltern_minion::{BeaconEntry, Section};
use saltern_value::{Dict, Value, dict};
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::sleep;

use super::bus::{receive, send};
use super::{Daemon, TICK, jobs};
use crate::options::Options;
use crate::worker::Order;

/// How long a beacon whose worker has died waits for another.
const RETRY: Duration = Duration::from_secs(10);

/// The most events in one message to a master.
const BATCH: usize = 500;

#[derive(Default)]
pub(super) struct Beacons(RefCell<Vec<Running>>);

/// Dropping it ends the worker's input, at which that closes the beacon and exits.
struct Running {
    name: Value,
    options: Value,
    task: JoinHandle<()>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Beacons {
    /// Takes up any change to the entries. A beacon that has not changed keeps its watches and its memory.
    pub(super) fn update(&self, daemon: &Rc<Daemon>) {
        let mut wanted = daemon.agenda.entries(Section::Beacons);
        if wanted.remove("enabled").is_some_and(|flag| !flag.is_true()) {
            wanted = Dict::new();
        }
        let mut all = self.0.borrow_mut();
        all.retain(|it| wanted.get(&it.name).as_ref() == Some(&it.options));
        for (name, options) in wanted.iter() {
            if all.iter().all(|it| it.name != name) {
                let task = spawn_local(keep_up(daemon.clone(), name.to_string(), options.clone()));
                all.push(Running {
                    name,
                    options,
                    task,
                });
            }
        }
    }
}

async fn keep_up(daemon: Rc<Daemon>, name: String, options: Value) {
    let entry = match BeaconEntry::parse(&name, &options) {
        Ok(entry) if entry.is_enabled => entry,
        Ok(_) => return,
        Err(error) => return tracing::error!("The beacon {name} will not run: {error}"),
    };
    let beacon = Beacon {
        daemon,
        name,
        options,
        entry,
    };
    while let Err(error) = beacon.run().await {
        tracing::error!(
            "The worker of the beacon {} has ended, and is started again: {error}",
            beacon.name
        );
        sleep(RETRY).await;
    }
}

struct Beacon {
    daemon: Rc<Daemon>,
    name: String,
    options: Value,
    entry: BeaconEntry,
}

impl Beacon {
    /// Ends well only after the poll of a beacon that has `run_once`.
    async fn run(&self) -> io::Result<()> {
        let daemon = &*self.daemon;
        let mut command = jobs::worker_command(daemon);
        let mut child = command.arg("--beacon").spawn()?;
        jobs::settle_in(&child);
        let (mut input, mut output) =
            (child.stdin.take().zip(child.stdout.take())).expect("both are pipes");
        let tick = daemon.config.seconds("loop_interval").unwrap_or(TICK);
        let interval = self.entry.interval.unwrap_or(tick).max(tick);
        let (mut told, mut last_said, mut next_poll) = (None, None, Instant::now());
        loop {
            let message = dict! { "poll" => Instant::now() >= next_poll };
            let (facts, policy) = (
                daemon.agenda.facts(),
                daemon.policy.current().files().clone(),
            );
            let is_told = |(old, rules): &(Rc<_>, _)| Rc::ptr_eq(old, &facts) && *rules == policy;
            if !told.as_ref().is_some_and(is_told) {
                let order = Order {
                    job: Some(dict! { "name" => &self.name, "options" => &self.options }.into()),
                    pillar: facts.pillar.clone(),
                    ..Order::default()
                };
                let order = order
                    .pack(&daemon.config, &policy)
                    .map_err(io::Error::other)?;
                message.insert("order", &order[..]);
                told = Some((facts, policy));
            }
            send(&mut input, &message.into()).await?;
            let reply = receive(&mut output).await?;
            if reply.is_true() {
                next_poll = Instant::now() + interval;
                // A beacon may fail for days, and one line says it all.
                let error = reply.text("error");
                if last_said.replace(error.clone()).as_ref() != Some(&error) {
                    match error.is_empty() {
                        true => tracing::info!("The beacon {} is running", self.name),
                        false => tracing::error!("The beacon {} fails: {error}", self.name),
                    }
                }
                self.announce(&reply.list("events")).await;
                if self.entry.runs_once && error.is_empty() {
                    return Ok(());
                }
            }
            // One that avoids state runs must see each of them begin and end.
            sleep(if self.entry.avoids_state_runs {
                tick
            } else {
                interval
            })
            .await;
        }
    }

    /// Returns once a master has them. Until then there is no poll, and what changes is reported afterwards.
    async fn announce(&self, events: &[Value]) {
        let (daemon, id) = (&self.daemon, self.daemon.config.id());
        let tagged = events.iter().filter_map(Value::as_dict).map(|data| {
            let end = data
                .remove("tag")
                .map_or(String::new(), |tag| tag.to_string());
            let tag = format!("salt/beacon/{id}/{}/{end}", self.name);
            data.insert("id", data.get("id").unwrap_or_else(|| id.into()));
            daemon.bus.fire(&tag, &data.clone().into());
            dict! { "tag" => tag, "data" => data.clone(), "beacon_name" => &self.entry.module }
        });
        for batch in Vec::from_iter(tagged).chunks(BATCH) {
            let load = dict! { "events" => batch.to_vec(), "pretag" => Value::None };
            let source = format!("the beacon {}", self.name);
            while !daemon.tell_masters(&load, &source).await {
                sleep(TICK).await;
            }
        }
    }
}
