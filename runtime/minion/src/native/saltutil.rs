//! `saltutil`: the daemon's other jobs, and its grains and pillar.

use std::path::PathBuf;
use std::time::SystemTime;

use rustix::process::Signal;
use saltern_config::Config;
use saltern_pattern::fnmatch;
use saltern_policy::{Capability, Request};
use saltern_value::{Dict, Value};

use super::{Args, Native, lookup, pure};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::files::cache;
use crate::running::{self, Listed};

pub(super) static FUNCTIONS: &[Native] = &[
    lookup(
        "find_job(jid)",
        "The job with this id, if it is running or waiting.",
        |caller, args| Ok(find(caller, args).map_or_else(|| Dict::new().into(), |it| it.job)),
    ),
    lookup(
        "running()",
        "The jobs that are running or waiting.",
        |caller, _| Ok(others(caller).map(|it| it.job).collect()),
    ),
    lookup(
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
    lookup(
        "signal_job(jid, sig)",
        "Sends a signal, by its number, to a job and the programs that it runs.",
        |caller, args| {
            let number = args.text("sig", "");
            let known = number.parse().ok().and_then(Signal::from_named_raw);
            let known = known.ok_or_else(|| {
                Error::Arguments(format!("{number} is not the number of a signal"))
            })?;
            signal(caller, args, known)
        },
    ),
    lookup(
        "term_job(jid)",
        "Asks a job to stop. A state run reports what it has done.",
        |caller, args| signal(caller, args, Signal::TERM),
    ),
    lookup("kill_job(jid)", "Ends a job at once.", |caller, args| {
        signal(caller, args, Signal::KILL)
    }),
    lookup(
        "refresh_pillar(wait=, timeout=, clean_cache=)",
        "Has the daemon fetch its grains and pillar again. The next job waits for them.",
        refresh,
    )
    .alias("pillar_refresh"),
    // It tells the caller nothing, so any module may call it.
    pure(
        "refresh_grains(refresh_pillar=, clean_pillar_cache=)",
        "Has this job read its grains again. Unless a module calls it, so does the daemon, with its pillar.",
        |caller, _| {
            caller.job.reload_grains();
            if caller.call.grant().module().is_none() {
                tell_daemon(caller)?;
            }
            Ok(true.into())
        },
    ),
];

/// The file whose time changes when a job wants the daemon to fetch its grains and pillar again.
pub fn refresh_stamp(config: &Config) -> PathBuf {
    config.cachedir().join("saltern/refresh")
}

fn others(caller: &Caller) -> impl Iterator<Item = Listed> {
    let job = &caller.job;
    let all = running::list(&job.minion.config, job.machine.settings().tenant.as_deref());
    all.into_iter().filter(|other| other.jid() != job.jid())
}

fn find(caller: &Caller, args: &Args) -> Option<Listed> {
    others(caller).find(|job| job.jid() == *args.text("jid", ""))
}

fn signal(caller: &Caller, args: &Args, signal: Signal) -> Result<Value> {
    let request = Request::name(Capability::Call, "saltutil.signal_job");
    caller.call.refuse_in_test(&request)?;
    let said = find(caller, args)
        .map(|job| job.signal(signal))
        .transpose()?;
    if let Some(said) = &said {
        caller.call.record_message(&request, said);
    }
    Ok(said.unwrap_or_default().into())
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

/// A tenant's pillar is compiled for each job, and the daemon's is not its business.
pub(crate) fn tell_daemon(caller: &Caller) -> Result<()> {
    if caller.job.machine.settings().tenant.is_some() {
        return Ok(());
    }
    let path = refresh_stamp(&caller.job.minion.config);
    cache::store(&caller.job.machine, &path, |file| {
        // The kernel's own time for a file is too coarse to tell two refreshes apart.
        let touched = file.set_modified(SystemTime::now());
        touched.map_err(|error| cache::cannot("write", &path, error))
    })
}
