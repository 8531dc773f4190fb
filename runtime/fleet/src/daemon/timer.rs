//! Runs the `schedule`.

use std::rc::Rc;

use jiff::ZonedDateTime;
use saltern_value::{Dict, Value};
use tokio::task::spawn_local;

use super::{Daemon, TICK, jobs};
use crate::options::Options;
use crate::schedule::Entry;

/// An entry of the schedule, as it was written and as it is understood.
struct Timer {
    name: Value,
    definition: Value,
    /// `None` if it is disabled or faulty.
    entry: Option<Entry>,
    next: Option<ZonedDateTime>,
    /// Each of its running jobs holds a clone.
    running: Rc<()>,
}

/// Starts once a link is up. The pillar may change the schedule at any refresh.
pub(super) async fn run(daemon: Rc<Daemon>) {
    let mut timers: Vec<Timer> = Vec::new();
    loop {
        tokio::time::sleep(TICK).await;
        // Or a policy that is damaged before any job has come would give way to an older one.
        daemon.policy.refresh();
        let Some(link) = daemon.link() else { continue };
        let pillar = link.facts(&daemon).await.pillar.clone();
        let schedule = saltern_minion::schedule(&daemon.config, &pillar.unwrap_or_default());
        if schedule.is_empty() && timers.is_empty() {
            continue;
        }
        let now = ZonedDateTime::now();
        update(&mut timers, &schedule, &now);
        for timer in &mut timers {
            let Some(entry) = &timer.entry else { continue };
            if timer.next.as_ref().is_none_or(|next| now < *next) {
                continue;
            }
            timer.next = entry.next(&now);
            if Rc::strong_count(&timer.running) > entry.most_running {
                tracing::info!("The scheduled job {} is still running", timer.name);
                continue;
            }
            let job = jobs::own(entry.function.clone(), entry.arguments.clone());
            job.insert("schedule", &timer.name);
            if let Some(metadata) = timer.definition.get("metadata") {
                job.insert("metadata", metadata);
            }
            let work = jobs::run(daemon.clone(), link.clone(), job.into(), entry.is_reported);
            let running = timer.running.clone();
            spawn_local(async move {
                work.await;
                drop(running);
            });
        }
    }
}

/// An entry that has not changed keeps its time.
fn update(timers: &mut Vec<Timer>, schedule: &Dict, now: &ZonedDateTime) {
    let is_enabled = schedule.get("enabled").is_none_or(|flag| flag.is_true());
    timers.retain(|timer| {
        is_enabled && schedule.get(&timer.name).as_ref() == Some(&timer.definition)
    });
    for (name, definition) in schedule.iter().filter(|_| is_enabled) {
        if name == "enabled" || timers.iter().any(|timer| timer.name == name) {
            continue;
        }
        let entry = Entry::parse(&definition)
            .inspect_err(|error| tracing::error!("The scheduled job {name} will not run: {error}"))
            .ok()
            .filter(|_| definition.get("enabled").is_none() || definition.flag("enabled"));
        timers.push(Timer {
            next: entry.as_ref().and_then(|entry| entry.first(now)),
            name,
            definition,
            entry,
            running: Rc::default(),
        });
    }
}
