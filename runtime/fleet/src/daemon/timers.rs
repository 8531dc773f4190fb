//! Runs the `schedule`.

use std::cell::RefCell;
use std::rc::Rc;

use jiff::ZonedDateTime;
use saltern_minion::{Request, Section};
use saltern_schedule::{Entry, Run, Timer};
use saltern_value::{Dict, Value, dict};
use tokio::task::spawn_local;

use super::{Daemon, jobs};
use crate::crypto::random_fraction;

#[derive(Default)]
pub(super) struct Timers(RefCell<Vec<Scheduled>>);

struct Scheduled {
    name: String,
    definition: Value,
    /// An error is why it never runs.
    timer: Result<Timer, String>,
    /// Each of its running jobs holds a clone.
    running: Rc<()>,
}

impl Timers {
    /// Starts the jobs that are due.
    pub(super) fn tick(&self, daemon: &Rc<Daemon>) {
        let Some(now) = self.update(daemon) else {
            return;
        };
        for job in self.0.borrow_mut().iter_mut() {
            let Ok(timer) = &mut job.timer else { continue };
            match timer.tick(&now, random_fraction()) {
                Ok(None) => {}
                Ok(Some(run)) => {
                    if let Err(reason) = job.start(daemon, run) {
                        tracing::info!("{reason}");
                    }
                }
                Err(error) => {
                    tracing::error!("The scheduled job {} does not run: {error}", job.name)
                }
            }
        }
    }

    /// Starts a job, whatever its times say.
    pub(super) fn run(&self, daemon: &Rc<Daemon>, name: &str) -> Result<(), String> {
        self.update(daemon);
        let all = self.0.borrow();
        let job = all.iter().find(|job| job.name == name);
        (job.ok_or_else(|| format!("The daemon has no scheduled job {name}"))?)
            .start(daemon, Run::Job)
    }

    pub(super) fn status(&self, daemon: &Daemon, name: &str) -> Dict {
        self.update(daemon);
        let all = self.0.borrow();
        match all
            .iter()
            .find(|job| job.name == name)
            .map(|job| &job.timer)
        {
            Some(Ok(timer)) => timer.status(),
            Some(Err(error)) => dict! { "_error" => error },
            None => Dict::new(),
        }
    }

    /// Takes up any change to the entries, and gives the time if there are any.
    fn update(&self, daemon: &Daemon) -> Option<ZonedDateTime> {
        let facts = daemon.agenda.facts();
        let when = |name: &str| {
            let mut sources = facts.pillar.iter().chain([&facts.grains]);
            sources.find_map(|data| data.get("whens")?.get(name))
        };
        let wanted = saltern_schedule::jobs(&daemon.agenda.entries(Section::Schedule), when);
        let mut old = self.0.take();
        // Reading the time zone takes memory that a daemon with no schedule does without.
        let now = (!wanted.is_empty()).then(ZonedDateTime::now)?;
        let renew = |(name, definition)| {
            let index = old.iter().position(|job| job.name == name);
            match index.map(|index| old.remove(index)) {
                Some(job) if job.definition == definition => job,
                old => Scheduled::new(name, definition, old, &now),
            }
        };
        self.0.replace(wanted.into_iter().map(renew).collect());
        Some(now)
    }
}

impl Scheduled {
    fn new(name: String, definition: Value, old: Option<Self>, now: &ZonedDateTime) -> Self {
        let (old, running) = old
            .map(|old| (old.timer.ok(), old.running))
            .unwrap_or_default();
        let timer = Timer::new(definition.clone(), old, now, random_fraction());
        match timer.as_ref().map(Timer::entry) {
            Ok(entry) => {
                for warning in &entry.warnings {
                    tracing::warn!("The scheduled job {name}: {warning}");
                }
            }
            Err(error) => tracing::error!("The scheduled job {name} will not run: {error}"),
        }
        Self {
            name,
            definition,
            timer,
            running,
        }
    }

    /// The error says why it does not start.
    fn start(&self, daemon: &Rc<Daemon>, run: Run) -> Result<(), String> {
        let cannot = |reason: &str| format!("The scheduled job {} {reason}", self.name);
        let timer = self.timer.as_ref();
        let entry = timer
            .map_err(|error| cannot(&format!("cannot run: {error}")))?
            .entry();
        if Rc::strong_count(&self.running) > entry.most_running {
            return Err(cannot("is still running"));
        }
        let link = (daemon.link()).ok_or_else(|| cannot("waits for the master"))?;
        let job = job(entry, run);
        job.insert("schedule", &self.name);
        let keys = [
            ("returner", "ret"),
            ("return_config", "ret_config"),
            ("return_kwargs", "ret_kwargs"),
        ];
        for (key, published_as) in keys {
            if let Some(value) = self.definition.get(key) {
                job.insert(published_as, value);
            }
        }
        let work = jobs::run(daemon.clone(), link, job.into(), entry.is_reported);
        let running = self.running.clone();
        spawn_local(async move {
            work.await;
            drop(running);
        });
        Ok(())
    }
}

fn job(entry: &Entry, run: Run) -> Dict {
    let substitute = entry
        .skip_function
        .as_ref()
        .filter(|_| run == Run::Substitute);
    let mut request = Request::new(substitute.unwrap_or(&entry.function));
    if substitute.is_none() {
        (request.args, request.kwargs) = (entry.args.clone(), entry.kwargs.clone());
    }
    let job = jobs::own((&request.function).into(), request.wire_arguments());
    if let Some(metadata) = entry.metadata.as_ref().map(Dict::copy) {
        let now = ZonedDateTime::now();
        // Salt's three stamps. Its last has the month where the minute was meant.
        metadata.update(&dict! {
            "_TOS" => now.strftime("%z").to_string(),
            "_TS" => now.strftime("%a %b %e %H:%M:%S %Y").to_string(),
            "_TT" => now.timestamp().strftime("%Y %B %d %a %H %m").to_string(),
        });
        job.insert("metadata", metadata);
    }
    job
}
