//! A check for drift: running the states of the last highstate that own what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use saltern_config::Drift;
use saltern_machine::file::{Look, Survey, path_to_text};
use saltern_states::{Focus, Plan};
use saltern_value::{Dict, Value, dict};

use super::session::{Halt, Session};
use crate::caller::Caller;
use crate::drift::baseline::{Baseline, has_failed};
use crate::drift::gate::{self, Gate};
use crate::drift::{self, Checked, Watchlist};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::native::Args;
use crate::run_lock::RunLock;
use crate::{Minion, Request};

/// The most paths that a line of the log names.
const MAX_LOGGED: usize = 5;

/// What is done with the states of a path that has changed. All but the first is a dry run.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Course {
    Repair,
    Report,
    /// The operator has turned them off.
    Disabled,
    /// Another job has changed the path, on purpose.
    Released(String),
}

impl Minion {
    /// Runs the states that own those of `paths` that have changed, and the states that react to them.
    /// `request` describes the job. `None` if a state run is in the way.
    pub fn check_drift(
        &self,
        request: &Request,
        mode: Drift,
        paths: &[PathBuf],
    ) -> Result<Option<Checked>> {
        let config = &self.config;
        let cannot = |error| Error::file("use", drift::folder(config).path(), error);
        let Some(_gate) = Gate::shut(config).map_err(cannot)? else {
            return Ok(None);
        };
        let mut watchlist = Watchlist::read(config)?;
        let change = |path: &PathBuf| Some((path.clone(), watchlist.change(path)?));
        if paths.iter().find_map(change).is_none() {
            return Ok(Some(Checked::default()));
        }
        let baseline = Baseline::read(config, &watchlist.jid)?;
        let caller = baseline.resume(Job::new(self, request)?);
        let Ok(_turn) = RunLock::take(&caller, false) else {
            return Ok(None);
        };
        caller.job.machine.begin(Vec::new());
        // What is wrong may hold a newer secret than the highstate knew.
        (request.pillar.iter()).for_each(|pillar| caller.job.learn_secrets(pillar));
        // As before any real run, so that nothing reacts on the files of one that was killed.
        if mode == Drift::Repair {
            caller.job.machine.recover();
            super::atomic::after_killed(&caller);
        }
        let mut changed: BTreeMap<_, _> = paths.iter().filter_map(change).collect();
        let runs = gate::runs(config);
        let others = runs.names();
        for jid in &others {
            changed.extend(self.release(jid, &mut watchlist));
        }

        let mut check = Check {
            caller: &caller,
            baseline,
            watchlist,
            changed,
            checked: Checked::default(),
        };
        let done = check.run(mode).and_then(|()| {
            // A highstate that has run out of patience may have left its own.
            if Watchlist::read(config)?.jid == check.watchlist.jid {
                check.watchlist.write(config)?;
            }
            let mut names = others.iter().map(|jid| runs.file(jid));
            (names.try_for_each(|name| name.remove().map(drop))).map_err(cannot)
        });
        // What has been repaired must be told of, whatever else has gone wrong.
        match done.and(caller.job.machine.finish().map_err(Error::from)) {
            Err(error) if check.checked.events.is_empty() => return Err(error),
            Err(error) => tracing::error!("{error}"),
            Ok(()) => {}
        }
        Ok(Some(check.checked))
    }

    /// Notes the states whose paths the job `jid` has changed, and gives those paths.
    fn release(&self, jid: &str, watchlist: &mut Watchlist) -> BTreeMap<PathBuf, Look> {
        let Ok(job) = self.journal(None, jid) else {
            return BTreeMap::new();
        };
        let touched = watchlist.touched_by(&job.written());
        let by = format!("{jid} ({})", job.header.function);
        let owners = Vec::from_iter(touched.keys().flat_map(|it| watchlist.owners(it)).copied());
        (watchlist.released).extend(owners.into_iter().map(|state| (state, by.clone())));
        touched
    }
}

struct Check<'a> {
    caller: &'a Caller,
    baseline: Baseline,
    watchlist: Watchlist,
    /// How each path looked as the check began.
    changed: BTreeMap<PathBuf, Look>,
    checked: Checked,
}

impl Check<'_> {
    fn run(&mut self, mode: Drift) -> Result<()> {
        let own = self.own_courses()?;
        let usual = match mode {
            Drift::Repair => Course::Repair,
            Drift::Report => Course::Report,
        };
        // The owners of one path go together, since one's work may build on another's.
        let mut courses = BTreeMap::new();
        for owners in self.changed.keys().map(|it| self.watchlist.owners(it)) {
            let course = owners.iter().filter_map(|state| own.get(state)).max();
            let course = course.unwrap_or(&usual);
            for &state in owners {
                let known = courses.entry(state).or_insert(course);
                *known = course.max(*known);
            }
        }
        for course in BTreeSet::from_iter(courses.values().copied()) {
            let due = courses.iter().filter(|(_, it)| **it == course);
            let unreached = &self.baseline.unreached;
            let focus = Focus {
                due: due.map(|(state, _)| *state).collect(),
                barred: own.keys().chain(unreached).copied().collect(),
                failed: &self.baseline.failed | unreached,
            };
            self.take(course, focus)?;
        }
        Ok(())
    }

    /// The states that must not run for real, and why.
    fn own_courses(&self) -> Result<BTreeMap<usize, Course>> {
        let session = self.session(true)?;
        let mut courses = BTreeMap::new();
        for (index, state) in self.baseline.states.iter().enumerate() {
            let text = |key| state.get(key).unwrap_or_default().to_string();
            let function = format!("{}.{}", text("state"), text("fun"));
            let names = ["highstate".to_owned(), text("__sls__")];
            if session.check_enabled(&names).is_err()
                || session.options.check_function(&function).is_err()
            {
                courses.insert(index, Course::Disabled);
            }
        }
        let released = self.watchlist.released.iter();
        courses.extend(released.map(|(state, by)| (*state, Course::Released(by.clone()))));
        Ok(courses)
    }

    fn session(&self, test: bool) -> Result<Session> {
        let args = Args(dict! { "test" => test, "force" => true });
        Session::show(self.caller, &args).map_err(error)
    }

    /// Runs what is in `focus`, and takes note of what comes of it.
    fn take(&mut self, course: &Course, focus: Focus) -> Result<()> {
        let (job, is_real) = (&self.caller.job, *course == Course::Repair);
        let is_due = |path: &&PathBuf| {
            let mut owners = self.watchlist.owners(path).iter();
            owners.any(|state| focus.due.contains(state))
        };
        let paths = Vec::from_iter(self.changed.keys().filter(is_due).cloned());
        let mut session = self.session(!is_real)?;
        // Those that are disabled are asked only what they would do.
        session.options.disabled_functions.retain(|_| is_real);
        let Baseline { states, order, .. } = &self.baseline;
        let plan = Plan::again(states, order, focus, &session.options);
        let plan = plan.map_err(|errors| error(errors.into()))?;
        let survey = Arc::new(Survey::beside(self.watchlist.looks()));
        *job.drift.survey.lock() = Some(survey.clone());
        let results = session.execute(&plan).into_dict().unwrap_or_default();

        let has_news =
            |it: &Value| has_failed(it) || it.get("changes").is_some_and(|it| it.is_true());
        let states_where = |test: &dyn Fn(&Value) -> bool| {
            let tags = results.iter().filter(|(_, result)| test(result));
            BTreeSet::from_iter(tags.filter_map(|(tag, _)| self.baseline.state(&tag.to_str())))
        };
        let drifted = states_where(&has_news);
        let are_right = states_where(&|it: &Value| !has_failed(it) && (is_real || !has_news(it)));
        let mut wrong = Vec::new();
        for path in &paths {
            let owners = self.watchlist.owners(path);
            if let Some(&state) = owners.iter().find(|state| drifted.contains(state)) {
                wrong.push((path, state));
                match owners.iter().all(|state| are_right.contains(state)) {
                    true => self.checked.repaired.push(path.clone()),
                    false => self.checked.wrong.push(path.clone()),
                }
            }
        }
        if !wrong.is_empty() {
            let news = results.iter().filter(|(_, result)| has_news(result));
            let event = self.event(course, &wrong, news.collect())?;
            self.checked.events.push(event);
        }
        let mut seen = survey.take();
        for path in &paths {
            // A state whose condition holds looks at nothing.
            seen.looks.entry(path.clone()).or_insert(self.changed[path]);
        }
        (self.watchlist).update(self.caller, &self.baseline, seen, &are_right);
        Ok(())
    }

    /// Logs and journals that the paths were `wrong`, each for one of its states, and gives the event.
    fn event(
        &self,
        course: &Course,
        wrong: &[(&PathBuf, usize)],
        results: Dict,
    ) -> Result<(String, Dict)> {
        let (kind, comment) = match course {
            Course::Repair if results.values().any(|it| has_failed(&it)) => {
                ("failed", "Drift was found, and its repair failed".into())
            }
            Course::Repair => ("repaired", "Drift was repaired".into()),
            Course::Report => ("found", "Drift was found, and is left as it is".into()),
            Course::Disabled => (
                "found",
                "Drift was found, and is left as it is because of state.disable".into(),
            ),
            Course::Released(by) => (
                "released",
                format!("What job {by} changed is not repaired until the next highstate"),
            ),
        };
        let job = &self.caller.job;
        let tag = drift::tag(&job.config, kind);
        let paths = Vec::from_iter(wrong.iter().map(|(path, _)| path_to_text(path)));
        for (path, (_, state)) in paths.iter().zip(wrong) {
            let id = (self.baseline.states.get(*state)).and_then(|it| it.get("__id__"));
            let call = (self.caller.call.clone()).with_state(id.unwrap_or_default().to_string());
            call.record_event(&tag, &format!("{comment}: {path}"))?;
        }
        let mut named = paths[..paths.len().min(MAX_LOGGED)].join(", ");
        if paths.len() > MAX_LOGGED {
            named += &format!(" and {} more", paths.len() - MAX_LOGGED);
        }
        tracing::warn!("Job {}: {comment}: {named}", job.jid());
        for failure in results.values().filter(has_failed) {
            let text = |key| failure.get(key).unwrap_or_default();
            tracing::error!("Job {}: {}: {}", job.jid(), text("__id__"), text("comment"));
        }
        let data = dict! {
            "comment" => comment,
            "paths" => paths,
            "jid" => job.jid(),
            "highstate" => &self.baseline.jid,
            "states" => results,
        };
        let data = self.caller.without_secrets(&data.into())?;
        Ok((tag, data.into_dict().unwrap_or_default()))
    }
}

fn error(halt: Halt) -> Error {
    match halt {
        Halt::Error(error) => error,
        Halt::Report { messages, .. } => Error::Failed(messages.join(" ")),
    }
}
