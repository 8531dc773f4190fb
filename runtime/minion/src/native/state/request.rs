//! State runs that are predicted now, and kept until someone runs or clears them.

use saltern_formats::wire;
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::native::Args;

/// It holds `{format, requests}`. Each request has `mods`, `kwargs` and `test_run`.
const FILE: &str = "state_requests.json";
const FORMAT: i128 = 1;

pub(super) fn request(caller: &Caller, args: &Args) -> Result<Value> {
    let (mods, kwargs) = (args.value("mods"), given(args)?);
    kwargs.insert("test", true);
    let name = kwargs
        .get("name")
        .map_or("default".into(), |it| it.to_str());
    let predicted = apply(caller, &mods, &kwargs)?;
    // The job that shows the request may not know this one's secrets.
    let test_run = caller.without_secrets(&predicted)?;
    let request = dict! { "test_run" => test_run, "mods" => mods, "kwargs" => kwargs };
    edit(caller, |requests| requests.insert(name, request))?;
    Ok(predicted)
}

pub(super) fn check(caller: &Caller, args: &Args) -> Result<Value> {
    let requests = read(caller)?;
    match args
        .get("name")
        .filter(|it| it.is_true() && !requests.is_empty())
    {
        Some(name) => (requests.get(&*name.to_str()))
            .ok_or_else(|| Error::NotFound(format!("There is no state request '{name}'"))),
        None => Ok(requests.into()),
    }
}

pub(super) fn clear(caller: &Caller, args: &Args) -> Result<Value> {
    let was_there = match args.get("name").filter(Value::is_true) {
        Some(name) => edit(caller, |all| {
            all.is_empty() || all.remove(&*name.to_str()).is_some()
        })?,
        None => {
            refuse_in_test(caller)?;
            let removed = caller.job.cache.file(FILE).remove();
            removed
                .map(|_| true)
                .map_err(|error| cannot(caller, "remove", error))?
        }
    };
    Ok(was_there.into())
}

pub(super) fn run(caller: &Caller, args: &Args) -> Result<Value> {
    let name = args.text("name", "default");
    let Some(request) = read(caller)?.get(&*name) else {
        return Ok(Dict::new().into());
    };
    let kwargs = request
        .get("kwargs")
        .and_then(Value::into_dict)
        .unwrap_or_default();
    kwargs.remove("test");
    kwargs.update(&given(args)?);
    let results = apply(caller, &request.get("mods").unwrap_or_default(), &kwargs)?;
    // A request stays if its states did not run, as when another run was in the way.
    let is_trial = ["test", "mock"]
        .into_iter()
        .any(|key| kwargs.get(key).is_some_and(|it| it.is_true()));
    if results.as_dict().is_some() && !is_trial && !caller.call.is_test() {
        edit(caller, |requests| requests.remove(&*name))?;
    }
    Ok(results)
}

/// The named arguments, less those that describe this job.
fn given(args: &Args) -> Result<Dict> {
    let all = args.dict("kwargs")?.unwrap_or_default();
    Ok(all
        .iter()
        .filter(|(key, _)| !key.to_str().starts_with("__pub_"))
        .collect())
}

fn apply(caller: &Caller, mods: &Value, kwargs: &Dict) -> Result<Value> {
    let kwargs = kwargs.deep_copy();
    kwargs.remove("name");
    caller.execute("state.apply", std::slice::from_ref(mods), &kwargs)
}

fn read(caller: &Caller) -> Result<Dict> {
    let bytes = caller.job.cache.file(FILE).read();
    let Some(bytes) = bytes.map_err(|error| cannot(caller, "read", error))? else {
        return Ok(Dict::new());
    };
    let stored = wire::decode(&String::from_utf8_lossy(&bytes)).ok();
    let stored = stored.filter(|it| it.get("format") == Some(Value::Int(FORMAT)));
    stored
        .and_then(|it| it.get("requests")?.into_dict())
        .ok_or_else(|| {
            cannot(
                caller,
                "read",
                "it is damaged, or from a later release. state.clear_request removes it",
            )
        })
}

/// Changes the requests, while no other job does.
fn edit<T>(caller: &Caller, change: impl FnOnce(&Dict) -> T) -> Result<T> {
    refuse_in_test(caller)?;
    let (cache, fail) = (&caller.job.cache, |error| cannot(caller, "write", error));
    let turn = cache
        .file("state_requests.lock")
        .open_in_place()
        .map_err(fail)?;
    turn.lock().map_err(fail)?;
    let requests = read(caller)?;
    let outcome = change(&requests);
    let stored = dict! { "format" => Value::Int(FORMAT), "requests" => requests };
    let (file, text) = (cache.file(FILE), wire::encode(&stored.into()));
    caller.call.charge_cache(&file.path(), text.len() as u64)?;
    file.write(text.as_bytes(), 0o600).map_err(fail)?;
    Ok(outcome)
}

fn refuse_in_test(caller: &Caller) -> Result<()> {
    match caller.call.is_test() {
        true => Err(Error::failed("A dry run cannot change the state requests")),
        false => Ok(()),
    }
}

fn cannot(caller: &Caller, action: &str, cause: impl std::fmt::Display) -> Error {
    let path = caller.job.cache.file(FILE).path();
    Error::Failed(format!("Cannot {action} {}: {cause}", path.display()))
}
