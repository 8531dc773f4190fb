//! `schedule`: the jobs that the daemon runs by itself.

mod edit;
mod item;
mod times;

use saltern_schedule::SETTINGS;
use saltern_value::{Dict, Value};

use super::reply::{flattened, is_test, listing, reply};
use super::{Args, Native, native};
use crate::agenda::{Agenda, Section};
use crate::caller::Caller;
use crate::error::{Error, Result};

/// A row of the table. The function gets a [`Schedule`].
macro_rules! function {
    ($signature:literal, $run:expr, $doc:literal) => {
        native($signature, $doc, |caller, args| {
            $run(&Schedule::new(caller, $signature, args)?).map(Value::from)
        })
        .needs(&["option schedule", "pillar schedule"])
    };
}

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Native] = &[
    function!("list(show_all=, show_disabled=, where=, return_yaml=, offline=)", list,
        "The scheduled jobs: all, those of `opts` or of `pillar`, or with `offline` the saved ones."),
    function!("is_enabled(name=)", is_enabled,
        "One scheduled job; or, without a name, whether the schedule runs at all."),
    function!("build_schedule_item(name, **kwargs)", item::build_schedule_item,
        "The job that schedule.add would make of these arguments."),
    function!("add(name, **kwargs)", edit::add,
        "Adds a job: `function`, `job_args`, `job_kwargs`, and the keys that say when it runs.\n\n\
         Like each function that changes the schedule, it takes `test`; `persist=False`, to change only the \
         running daemon; and `offline=True`, to change only the saved file."),
    function!("modify(name, **kwargs)", edit::modify,
        "Replaces a job with the one that schedule.add would make. Only its function is kept."),
    function!("delete(name, **kwargs)", edit::delete, "Removes a job."),
    function!("purge(**kwargs)", edit::purge, "Removes every job but the pillar's."),
    function!("enable_job(name, **kwargs)", |it| edit::switch_job(it, true), "Lets a job run."),
    function!("disable_job(name, **kwargs)", |it| edit::switch_job(it, false), "Keeps a job from running."),
    function!("enable(**kwargs)", |it| edit::switch(it, true), "Lets the schedule run."),
    function!("disable(**kwargs)", |it| edit::switch(it, false), "Keeps every job from running."),
    function!("save(**kwargs)", edit::save, "Saves the jobs but the pillar's, in minion.d/_schedule.conf."),
    function!("reload()", edit::reload, "Has the daemon take up the saved jobs, and fetch its pillar again."),
    function!("copy(name, target, **kwargs)", |it| edit::copy(it, false),
        "Adds a job to the schedules of other minions, as the master's `peer` allows."),
    function!("move(name, target, **kwargs)", |it| edit::copy(it, true),
        "As schedule.copy, and then removes the job here."),
    function!("run_job(name, force=)", times::run_job, "Has the daemon start a job now. `force` starts a disabled one."),
    function!("skip_job(name, current_time, **kwargs)", times::skip_job,
        "Leaves out the run at a time, which is written in ISO 8601 or as `time_fmt` says."),
    function!("postpone_job(name, current_time, new_time, **kwargs)", times::skip_job,
        "As schedule.skip_job, and adds a run at another time."),
    function!("show_next_fire_time(name, **kwargs)", times::show_next_fire_time, "When a job is next due."),
    function!("job_status(name, time_fmt=)", times::job_status, "A job, with when it last ran and is next due."),
];

/// One call of one of the functions.
struct Schedule<'a> {
    agenda: Agenda<'a>,
    function: String,
    args: Args,
    /// That of the job in question.
    name: String,
    is_test: bool,
}

impl<'a> Schedule<'a> {
    fn new(caller: &'a Caller, signature: &str, args: &Args) -> Result<Self> {
        let args = flattened(args)?;
        if args.given("name").is_some_and(|name| name == "") {
            return Err(Error::Arguments("Job name is required.".into()));
        }
        Ok(Self {
            agenda: Agenda {
                caller,
                section: Section::Schedule,
                is_offline: args.flag("offline", false),
                persists: args.flag("persist", true),
            },
            function: format!(
                "schedule.{}",
                signature.split('(').next().unwrap_or_default()
            ),
            name: args.text("name", "").to_string(),
            is_test: is_test(caller, &args),
            args,
        })
    }

    /// The job in question, as it is listed.
    fn job(&self) -> Result<Option<Dict>> {
        let job = self.agenda.all()?.get(&*self.name);
        let job = job.filter(|_| !SETTINGS.contains(&&*self.name));
        Ok(job.map(|job| item::shown(&self.name, &job)))
    }

    fn no_such_job(&self) -> Dict {
        reply(false, format!("Job {} does not exist.", self.name))
    }
}

fn list(it: &Schedule) -> Result<Value> {
    let args = &it.args;
    let all = match &*args.text("where", "") {
        "" => it.agenda.all()?,
        "opts" => it.agenda.own()?,
        "pillar" => it.agenda.of_pillar()?,
        _ => {
            return Err(Error::Arguments(
                "Argument 'where' must be opts or pillar".into(),
            ));
        }
    };
    let is_tenant = it.agenda.caller.call.grant().tenant().is_some();
    let saved = (args.flag("return_yaml", true) && !is_tenant)
        .then(|| it.agenda.read().ok()?.get("schedule"));
    for (name, job) in all
        .iter()
        .filter(|(name, _)| !SETTINGS.contains(&&*name.to_str()))
    {
        let job = item::shown(&name.to_str(), &job);
        if let Some(saved) = &saved {
            job.insert(
                "saved",
                saved
                    .as_ref()
                    .and_then(|it| it.get(&name.to_str()))
                    .is_some(),
            );
        }
        let is_hidden = name.to_str().starts_with("__") && !args.flag("show_all", false);
        match is_hidden || !(item::is_enabled(&job) || args.flag("show_disabled", true)) {
            true => all.remove(&name),
            false => all.insert(name, job),
        };
    }
    listing(args, "schedule", all.into())
}

fn is_enabled(it: &Schedule) -> Result<Value> {
    Ok(match it.name.is_empty() {
        true => it.agenda.all()?.get("enabled").unwrap_or(true.into()),
        false => it.job()?.unwrap_or_default().into(),
    })
}
