//! The `state` functions about runs: which are under way, pausing them, and forbidding them.

use saltern_formats::msgpack;
use saltern_policy::{Capability, Request};
use saltern_value::{Dict, Value, dict};

use super::{Args, Native, native};
use crate::agenda::entries;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::{pause, run_lock};

/// The grain that lists what must not run.
const DISABLED: &str = "state_runs_disabled";

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Native] = &[
    native("running(concurrent=)", "A sentence on each other state run that is under way.",
        |caller, args| Ok(others(caller).into_iter().filter(|_| !args.flag("concurrent", false)).collect())),
    native("pause(jid, state_id=, duration=)",
        "Holds a run before the state of this ID, or before each, for so many seconds or until state.resume.", pause),
    native("resume(jid, state_id=)", "Takes back a pause, or all of a run's.", resume),
    native("soft_kill(jid, state_id=)", "Ends a run before the state of this ID, or before its next.", soft_kill),
    native("get_pauses(jid=)", "The pauses of the runs that are under way. It forgets those of any other.", get_pauses),
    native("disable(states)", "Forbids runs of these SLS files, of `highstate`, or of these state functions.",
        |caller, args| switch(caller, args, "disabled")),
    native("enable(states)", "Takes back state.disable.", |caller, args| switch(caller, args, "enabled")),
    native("list_disabled()", "What state.disable has forbidden.",
        |caller, _| Ok(caller.grain(DISABLED, "").unwrap_or_else(|| "".into()))),
    native("clear_cache()", "Removes the compiled states that Salt has left in the cache, and names them.", clear_cache),
];

/// Each sentence ends with its job's id. A run of `saltern call` is known only by its lock.
fn others(caller: &Caller) -> Vec<String> {
    let describe = |job: Value| {
        let text = |key| job.get(key).unwrap_or_default().to_string();
        let (function, pid, jid) = (text("fun"), text("pid"), text("jid"));
        let time = jiff::civil::DateTime::strptime("%Y%m%d%H%M%S%f", jid.get(..20).unwrap_or(&jid));
        let started = time.map_or(String::new(), |it| it.strftime(run_lock::TIME).to_string());
        (function.starts_with("state."))
            .then(|| run_lock::describe(&function, &pid, &started, &jid))
    };
    let mut runs =
        Vec::from_iter(super::saltutil::others(caller).filter_map(|it| describe(it.job)));
    let is_new = |holder: &String| {
        let jid = jid_in(holder);
        jid != caller.job.jid() && runs.iter().all(|run| jid_in(run) != jid)
    };
    let holder = run_lock::holder(&caller.job.cache).filter(is_new);
    runs.extend(holder);
    runs
}

fn jid_in(sentence: &str) -> &str {
    sentence.rsplit(' ').next().unwrap_or_default()
}

fn pause(caller: &Caller, args: &Args) -> Result<Value> {
    let seconds = args
        .get("duration")
        .filter(Value::is_true)
        .map(|it| it.to_str().parse::<u32>());
    let invalid = |_| Error::Arguments("Argument 'duration' must be a number of seconds".into());
    let pause = Dict::from_iter(
        seconds
            .transpose()
            .map_err(invalid)?
            .map(|it| ("duration", it)),
    );
    edit(caller, "state.pause", args, |all, id| add(all, id, &pause))
}

fn soft_kill(caller: &Caller, args: &Args) -> Result<Value> {
    edit(caller, "state.soft_kill", args, |all, id| {
        add(all, id, &dict! { "kill" => true })
    })
}

fn resume(caller: &Caller, args: &Args) -> Result<Value> {
    edit(caller, "state.resume", args, |all, id| {
        all.edit(|all| all.retain(|other, _| id != pause::ALL && *other != id));
    })
}

fn add(all: &Dict, id: &str, keys: &Dict) {
    let pause = entries(all.get(id));
    pause.update(keys);
    all.insert(id, pause);
}

fn edit(
    caller: &Caller,
    function: &str,
    args: &Args,
    change: impl FnOnce(&Dict, &str),
) -> Result<Value> {
    let (jid, id) = (args.text("jid", ""), args.text("state_id", pause::ALL));
    if !saltern_machine::journal::is_jid(&jid) {
        return Err(Error::Arguments(format!("{:?} is not a job id", &*jid)));
    }
    let request = Request::name(Capability::Call, function);
    caller
        .call
        .clear(&[request], &format!("{id} of job {jid}"))?;
    let file = pause::folder(&caller.job).file(&*jid);
    let all = pause::read(&file).unwrap_or_default();
    change(&all, &id);
    let bytes = msgpack::encode(&all.into()).map_err(Error::failed)?;
    caller.call.charge_cache(&file.path(), bytes.len() as u64)?;
    (file.write(&bytes, 0o600)).map_err(|error| Error::file("write", &file.path(), error))?;
    Ok(Value::None)
}

fn get_pauses(caller: &Caller, args: &Args) -> Result<Value> {
    let (folder, runs, found) = (pause::folder(&caller.job), others(caller), Dict::new());
    let wanted = args.items("jid");
    let is_wanted =
        |jid: &String| wanted.is_empty() || wanted.iter().any(|it| *it.to_str() == **jid);
    for jid in folder.names().into_iter().filter(is_wanted) {
        let file = folder.file(&jid);
        if jid == caller.job.jid() || runs.iter().any(|run| jid_in(run) == jid) {
            found.insert(jid, pause::read(&file).unwrap_or_default());
        } else if !caller.call.is_test() {
            (file.remove()).map_err(|error| Error::file("remove", &file.path(), error))?;
        }
    }
    Ok(found.into())
}

/// `word` is what the states are to be.
fn switch(caller: &Caller, args: &Args, word: &str) -> Result<Value> {
    let before = caller
        .grain(DISABLED, "")
        .and_then(|it| it.items())
        .unwrap_or_default();
    let (mut disabled, mut lines) = (before.clone(), Vec::new());
    for item in args.items("states") {
        for name in item.to_str().split(',').map(str::trim) {
            let is_done = disabled.contains(&name.into()) == (word == "disabled");
            match (is_done, word) {
                (true, _) => {}
                (_, "disabled") => disabled.push(name.into()),
                _ => disabled.retain(|other| *other != name),
            }
            lines.push(format!(
                "Info: {name} state {}{word}.",
                if is_done { "already " } else { "" }
            ));
        }
    }
    if disabled != before {
        caller.execute(
            "grains.setval",
            &[DISABLED.into(), disabled.into()],
            &Dict::new(),
        )?;
    }
    Ok(dict! { "res" => true, "msg" => lines.join("\n") }.into())
}

fn clear_cache(caller: &Caller, _: &Args) -> Result<Value> {
    let cache = &caller.job.cache;
    let mut names = cache.names();
    names.retain(|name| name.ends_with(".cache.p"));
    for file in names.iter().map(|name| cache.file(name)) {
        let request = Request::name(Capability::Call, "state.clear_cache");
        caller
            .call
            .clear(&[request], &format!("removed {}", file.path().display()))?;
        (file.remove()).map_err(|error| Error::file("remove", &file.path(), error))?;
    }
    Ok(names.into())
}
