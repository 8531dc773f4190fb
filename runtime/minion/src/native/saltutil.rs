//! `saltutil`: the daemon's other jobs, and its grains and pillar.

use rustix::process::Signal;
use saltern_pattern::fnmatch;
use saltern_policy::{Capability, Request};
use saltern_value::{Dict, Value};

use super::{Args, Native, native, pure};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::refresh::tell_daemon;
use crate::running::{self, Listed};

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "find_job(jid)",
        "The job with this id, if it is running or waiting.",
        |caller, args| Ok(find(caller, args).map_or_else(|| Dict::new().into(), |it| it.job)),
    ),
    native(
        "running()",
        "The jobs that are running or waiting.",
        |caller, _| Ok(others(caller).map(|it| it.job).collect()),
    ),
    native(
        "is_running(fun)",
        "The jobs whose function matches a glob.",
        |caller, args| {
            let matches = |job: &Value| {
                fnmatch(
                    &job.get("fun").unwrap_or_default().to_str(),
                    &args.text("fun", ""),
                )
            };
            Ok(others(caller).map(|it| it.job).filter(matches).collect())
        },
    ),
    native(
        "signal_job(jid, sig)",
        "Sends a signal, by its number, to a job and the programs that it runs.",
        |caller, args| {
            let number = args.text("sig", "");
            let known = number.parse().ok().and_then(Signal::from_named_raw);
            let known = known.ok_or_else(|| {
                Error::Arguments(format!("{number} is not the number of a signal"))
            })?;
            signal(caller, "saltutil.signal_job", args, known)
        },
    ),
    native(
        "term_job(jid)",
        "Asks a job to stop. A state run reports what it has done.",
        |caller, args| signal(caller, "saltutil.term_job", args, Signal::TERM),
    ),
    native("kill_job(jid)", "Ends a job at once.", |caller, args| {
        signal(caller, "saltutil.kill_job", args, Signal::KILL)
    }),
    native(
        "term_all_jobs()",
        "As saltutil.term_job, for every other job.",
        |caller, _| signal_all(caller, "saltutil.term_all_jobs", Signal::TERM),
    ),
    native(
        "kill_all_jobs()",
        "As saltutil.kill_job, for every other job.",
        |caller, _| signal_all(caller, "saltutil.kill_all_jobs", Signal::KILL),
    ),
    native(
        "refresh_modules(**kwargs)",
        "Has this job look for modules again. Every other job does so as it starts.",
        |caller, _| {
            caller.job.reload_modules();
            Ok(true.into())
        },
    )
    .needs(&[])
    .alias("refresh_matchers"),
    native(
        "refresh_beacons()",
        "Has the daemon fetch its pillar again, and its beacons take up that and any new modules.",
        |caller, _| tell_daemon(caller).map(|()| true.into()),
    )
    .needs(&[]),
    native(
        "refresh_pillar(wait=, timeout=, clean_cache=)",
        "Has the daemon fetch its grains and pillar again. The next job waits for them.",
        refresh,
    )
    .needs(&[])
    .alias("pillar_refresh"),
    // It tells the caller nothing, so any module may call it.
    pure(
        "refresh_grains(refresh_pillar=, clean_pillar_cache=)",
        "Has this job read its grains again. Unless a module calls it, so does the daemon, with its pillar.",
        |caller, _| {
            caller.job.reload_grains();
            if caller.call.grant().is_author() {
                tell_daemon(caller)?;
            }
            Ok(true.into())
        },
    ),
];

pub(super) fn others(caller: &Caller) -> impl Iterator<Item = Listed> {
    let job = &caller.job;
    let all = running::list(&job.minion.config, job.machine.settings().tenant.as_deref());
    all.into_iter().filter(|other| other.jid() != job.jid())
}

fn find(caller: &Caller, args: &Args) -> Option<Listed> {
    others(caller).find(|job| job.jid() == *args.text("jid", ""))
}

/// `function` is the one that was called.
fn signal(caller: &Caller, function: &str, args: &Args, signal: Signal) -> Result<Value> {
    find(caller, args).map_or(Ok("".into()), |job| send(caller, function, &job, signal))
}

/// Those that wait go first, or each would start as another ends. One that cannot be signalled spares no other.
fn signal_all(caller: &Caller, function: &str, signal: Signal) -> Result<Value> {
    let mut jobs = Vec::from_iter(others(caller));
    jobs.sort_by_key(|job| !job.is_queued());
    let send = |job: &Listed| match send(caller, function, job, signal) {
        Err(Error::Failed(cause)) => Ok(cause.into()),
        sent => sent,
    };
    jobs.iter().map(send).collect()
}

fn send(caller: &Caller, function: &str, job: &Listed, signal: Signal) -> Result<Value> {
    let said = job.describe_signal(signal);
    let request = Request::name(Capability::Call, function);
    job.signal(&caller.call.clear(&[request], &said)?, signal)?;
    Ok(said.into())
}

/// Has this job and the daemon read their grains and pillar again.
pub(super) fn reload(caller: &Caller) -> Result<()> {
    caller.job.reload_grains();
    caller.pillar.reload(&caller.job);
    tell_daemon(caller)
}

fn refresh(caller: &Caller, args: &Args) -> Result<Value> {
    reload(caller)?;
    // Fetching it also tells the master, whose idea of this minion decides whom `salt` waits for.
    Ok((!args.flag("wait", false) || !caller.pillar().contains("_errors")).into())
}
