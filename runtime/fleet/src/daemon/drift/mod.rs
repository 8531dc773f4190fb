//! `saltern_drift`: watches the paths of the last highstate, and has a worker check those that change.
//!
//! Each path is at all times either watched or *suspect*. A suspect is watched again before it is looked at,
//! so no change falls between the two.

mod backoff;
mod watcher;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use saltern_config::Drift;
use saltern_machine::file::Look;
use saltern_minion::PrivateKeys;
use saltern_minion::drift::{self, Checked, Watchlist};
use saltern_value::{Dict, Value, dict};
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout_at};

use self::backoff::Backoff;
use self::watcher::{Heard, Watcher};
use super::{Daemon, TICK, jobs};
use crate::drift_check::{self, write_paths};
use crate::error::Result;
use crate::worker::Order;

/// How long a change must be over before it is looked at, so that an editor has finished.
const CALM: Duration = Duration::from_millis(20);

/// How many times that is waited for.
const CALM_TRIES: usize = 25;

/// How often it asks whether a state run or a package manager has ended, while a change waits for that.
const POLL: Duration = Duration::from_millis(100);

/// How often it looks at the paths that it cannot watch.
const SWEEP: Duration = Duration::from_secs(5);

/// How long the first check waits for a master, whose pillar may forbid repairs.
const FIRST_LINK: Duration = Duration::from_secs(30);

/// How many events wait for a master that is away.
const BACKLOG: usize = 200;

/// Never ends.
pub(super) async fn run(daemon: Rc<Daemon>, mode: Drift) {
    let (events, backlog) = mpsc::channel(BACKLOG);
    spawn_local(deliver(daemon.clone(), backlog));
    let folder = drift::folder(&daemon.config);
    // Only a resolved path can be watched.
    #[expect(clippy::disallowed_methods, reason = "the cache may lie behind a link")]
    let real = folder.make().and_then(|_| folder.path().canonicalize());
    let named = Watchlist::file(&daemon.config).path();
    let file = real.map_or(named.clone(), |it| {
        it.join(named.file_name().unwrap_or_default())
    });
    let mut guard = Guard {
        daemon,
        mode,
        events,
        suspects: BTreeSet::from([file.clone()]),
        file: (file, Look::default()),
        list: Watchlist::default(),
        watcher: Watcher::default(),
        unwatched: BTreeSet::new(),
        next_sweep: None,
        known_wrong: HashMap::new(),
        drifts: Backoff::new(backoff::DRIFT),
        false_alarms: Backoff::new(backoff::FALSE_ALARM),
    };
    let start = Instant::now();
    while guard.daemon.link().is_none() && start.elapsed() < FIRST_LINK {
        sleep(POLL).await;
    }
    loop {
        guard.wait_for_change().await;
        guard.wait_for_others().await;
        guard.reload();
        let changed = guard.look();
        if !changed.is_empty() {
            guard.check(changed).await;
        }
    }
}

/// Sends each event to the masters, as soon as one is there.
async fn deliver(daemon: Rc<Daemon>, mut backlog: mpsc::Receiver<Dict>) {
    while let Some(event) = backlog.recv().await {
        let load = dict! { "events" => vec![event], "pretag" => Value::None };
        while !daemon.tell_masters(&load, "drift").await {
            sleep(TICK).await;
        }
    }
}

struct Guard {
    daemon: Rc<Daemon>,
    mode: Drift,
    events: mpsc::Sender<Dict>,
    /// The watchlist's file, which is watched as its paths are, and how that looked when it was read.
    file: (PathBuf, Look),
    list: Watchlist,
    watcher: Watcher,
    suspects: BTreeSet<PathBuf>,
    /// The paths for which the kernel has refused a watch. Each sweep suspects them.
    unwatched: BTreeSet<PathBuf>,
    next_sweep: Option<Instant>,
    /// How each path looked that has been told of and not repaired, so that this is told once.
    known_wrong: HashMap<PathBuf, Look>,
    drifts: Backoff,
    false_alarms: Backoff,
}

impl Guard {
    /// Until a suspect is due, and has stopped changing.
    async fn wait_for_change(&mut self) {
        loop {
            if self
                .next_sweep
                .take_if(|it| *it <= Instant::now())
                .is_some()
            {
                self.suspects.extend(self.unwatched.iter().cloned());
            }
            let pauses = self.suspects.iter().map(|path| self.pause(path));
            match pauses.min() {
                Some(None) => break,
                end => {
                    self.listen(end.flatten().into_iter().chain(self.next_sweep).min())
                        .await
                }
            };
        }
        for _ in 0..CALM_TRIES {
            for path in self.due() {
                // A refusal comes again when the path is looked at.
                let _ = self.watcher.add(&path);
            }
            if !self.listen_for(CALM).await {
                break;
            }
        }
    }

    /// Until no state run and no package manager is at work.
    async fn wait_for_others(&mut self) {
        let mut said = None;
        while let Some(other) = drift::obstacle(&self.daemon.config) {
            if said.replace(other) != Some(other) {
                tracing::info!("The check for drift waits for {other} to end");
            }
            self.listen_for(POLL).await;
        }
    }

    /// When `path` may be checked again, unless that is now.
    fn pause(&self, path: &Path) -> Option<Instant> {
        let end = self.drifts.end(path).max(self.false_alarms.end(path));
        end.filter(|end| *end > Instant::now())
    }

    fn due(&self) -> Vec<PathBuf> {
        let due = self.suspects.iter().filter(|it| self.pause(it).is_none());
        due.cloned().collect()
    }

    /// Gives whether anything came under suspicion in that time.
    async fn listen_for(&mut self, time: Duration) -> bool {
        let (end, mut is_any) = (Instant::now() + time, false);
        while Instant::now() < end {
            is_any |= self.listen(Some(end)).await;
        }
        is_any
    }

    /// Waits for the kernel, or for the `end`. Gives whether a path that is due came under suspicion.
    async fn listen(&mut self, end: Option<Instant>) -> bool {
        let heard = match end {
            Some(end) => (timeout_at(end.into(), self.watcher.hear()).await).unwrap_or_default(),
            None => self.watcher.hear().await,
        };
        let mut suspects = Vec::<PathBuf>::new();
        for heard in heard {
            match heard {
                Heard::At(path) => suspects.extend(self.list.look(&path).map(|_| path)),
                Heard::Names(path) => {
                    suspects.extend((self.list.look(&path)).and_then(|it| it.names.map(|_| path)));
                }
                Heard::Below(top) => suspects.extend(self.below(&top)),
                Heard::Overflow => {
                    let comment = "The kernel has dropped events, so every managed path is checked";
                    self.say("overflow", comment.into(), &Dict::new());
                    suspects.extend(self.below(Path::new("/")));
                }
            }
        }
        let is_any = suspects.iter().any(|path| self.pause(path).is_none());
        self.suspects.extend(suspects);
        is_any
    }

    /// All that it watches at and below `top`.
    fn below(&self, top: &Path) -> Vec<PathBuf> {
        let file = Some(&self.file.0).filter(|file| file.starts_with(top));
        self.list.below(top).chain(file).cloned().collect()
    }

    /// Takes up the watchlist that a highstate or a check has left.
    fn reload(&mut self) {
        let (file, look) = &mut self.file;
        // As with any path, the watch comes before the look.
        let _ = self.watcher.add(file);
        let now = Look::at(file, false);
        if std::mem::replace(look, now) == now {
            return;
        }
        let list = Watchlist::read(&self.daemon.config).unwrap_or_else(|error| {
            let comment = format!("Nothing is watched for drift. {error}");
            self.say("unwatched", comment, &Dict::new());
            Watchlist::default()
        });
        let (old, all) = (std::mem::replace(&mut self.list, list), Path::new("/"));
        let (list, file) = (&self.list, &self.file.0);
        let is_new = old.jid != list.jid;
        let news = list
            .below(all)
            .filter(|it| is_new || old.look(it) != list.look(it));
        self.suspects.extend(news.cloned());
        (self.watcher).retain(|path| file.starts_with(path) || list.below(path).next().is_some());
        (self.unwatched).retain(|path| path == file || list.look(path).is_some());
        if is_new {
            self.known_wrong.clear();
            self.drifts.forgive();
            self.false_alarms.forgive();
        }
        match list.below(all).count() {
            0 => tracing::info!("No path is watched for drift until a highstate has managed some"),
            count if is_new => {
                tracing::info!(
                    "Watching {count} paths of the highstate {} for drift",
                    list.jid
                );
            }
            _ => {}
        }
    }

    /// Watches the suspects that are due, and gives how those look that have changed.
    fn look(&mut self) -> BTreeMap<PathBuf, Look> {
        let (mut due, was_whole, mut refusal) = (self.due(), self.unwatched.is_empty(), None);
        for path in &due {
            self.suspects.remove(path);
            match self.watcher.add(path) {
                Ok(()) => drop(self.unwatched.remove(path)),
                Err(error) => {
                    self.unwatched.insert(path.clone());
                    refusal = Some(error);
                }
            }
        }
        if let Some(cause) = refusal.filter(|_| was_whole) {
            let (count, seconds) = (self.unwatched.len(), SWEEP.as_secs());
            let comment = format!(
                "{cause}. Every managed path is checked now, and the {count} that are not watched every {seconds} seconds"
            );
            self.say("unwatched", comment, &Dict::new());
            due = self.below(Path::new("/"));
        }
        if !self.unwatched.is_empty() {
            self.next_sweep.get_or_insert(Instant::now() + SWEEP);
        } else if !was_whole {
            tracing::warn!("Every managed path is watched for drift again");
        }
        let mut changed = BTreeMap::new();
        for path in due {
            match self.list.change(&path) {
                None => drop(self.known_wrong.remove(&path)),
                Some(look) if self.known_wrong.get(&path) == Some(&look) => {}
                Some(look) => drop(changed.insert(path, look)),
            }
        }
        changed
    }

    async fn check(&mut self, changed: BTreeMap<PathBuf, Look>) {
        let paths = Vec::from_iter(changed.keys().cloned());
        let daemon = self.daemon.clone();
        let mut work = std::pin::pin!(have_checked(&daemon, self.mode, &paths));
        let outcome = loop {
            tokio::select! {
                outcome = &mut work => break outcome,
                _ = self.listen(None) => {}
            }
        };
        let checked = match outcome {
            Ok(Some(checked)) => checked,
            Ok(None) => {
                self.suspects.extend(changed.into_keys());
                self.listen_for(TICK).await;
                return;
            }
            Err(error) => {
                let comment = format!("The check for drift failed. {error}");
                self.say("failed", comment, &dict! { "paths" => write_paths(&paths) });
                Checked {
                    wrong: paths.clone(),
                    ..Checked::default()
                }
            }
        };
        for (tag, data) in checked.events {
            self.send(tag, data);
        }
        self.known_wrong
            .retain(|path, _| !changed.contains_key(path));
        let seen = |path: &PathBuf| Some((path.clone(), *changed.get(path)?));
        (self.known_wrong).extend(checked.wrong.iter().filter_map(seen));

        let drifted = BTreeSet::from_iter(checked.wrong.iter().chain(&checked.repaired));
        let others = paths.iter().filter(|path| !drifted.contains(path));
        self.false_alarms.strike(others, Instant::now());
        let paused = self.drifts.strike(drifted, Instant::now());
        if let Some((first, pause)) = paused.iter().max_by_key(|(_, pause)| *pause) {
            let (first, seconds) = (first.display(), pause.as_secs());
            let comment = format!(
                "Something keeps changing {first}: it has drifted {} times or more. It is left alone for {seconds} seconds",
                backoff::DRIFT.strikes
            );
            let paths = write_paths(paused.iter().map(|(path, _)| *path));
            self.say(
                "backoff",
                comment,
                &dict! { "paths" => paths, "seconds" => seconds },
            );
        }
    }

    /// Logs a `comment` of its own, and sends that and `more` as an event.
    fn say(&self, kind: &str, comment: String, more: &Dict) {
        tracing::warn!("{comment}");
        let data = dict! { "comment" => comment };
        data.update(more);
        let secrets = &self.daemon.agenda.facts().secrets;
        let data = secrets.mask_value(&data.into(), PrivateKeys::Masked);
        let tag = drift::tag(&self.daemon.config, kind);
        self.send(tag, data.into_dict().unwrap_or_default());
    }

    fn send(&self, tag: String, data: Dict) {
        data.insert("id", self.daemon.config.id());
        self.daemon.bus.fire(&tag, &data.clone().into());
        if (self
            .events
            .try_send(dict! { "tag" => &tag, "data" => data }))
        .is_err()
        {
            tracing::error!("Too many events wait for the master: dropping {tag}");
        }
    }
}

/// Has a worker check `paths`. `None` if a state run got in its way.
async fn have_checked(daemon: &Daemon, mode: Drift, paths: &[PathBuf]) -> Result<Option<Checked>> {
    let link = daemon.link();
    let facts = match &link {
        Some(link) => link.facts(daemon).await,
        None => Rc::default(),
    };
    let mode = match facts.blacks_out(&drift_check::function(mode).into()) {
        true => Drift::Report,
        false => mode,
    };
    let order = Order {
        job: Some(
            jobs::own(
                drift_check::function(mode).into(),
                Vec::<Value>::new().into(),
            )
            .into(),
        ),
        drifted: Some(write_paths(paths)),
        master: link.and_then(|link| link.master()),
        pillar: facts.pillar.clone(),
        ..Order::default()
    };
    drift_check::read_report(&jobs::work(daemon, order).await?.into())
}
