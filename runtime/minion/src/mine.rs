//! The mine: results that minions leave for one another at the master. Without a master, this
//! minion's own are kept in its cache.

use std::io::Write;

use saltern_formats::msgpack;
use saltern_machine::{Clearance, Turn};
use saltern_policy::{Capability, Request};
use saltern_secrets::MASK;
use saltern_states::{Candidate, Matcher};
use saltern_value::{Dict, Str, Value, dict};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::master::Question;
use crate::secrecy::SHOW_SECRETS;

/// The file and the key of Salt's own, so that a minion keeps its mine when it changes over.
const STORE: &str = "datastore";
const KEY: &str = "mine_cache";

fn load(caller: &Caller) -> Result<Dict> {
    let file = caller.job.cache.file(STORE);
    let path = file.path();
    let Some(bytes) = file
        .read()
        .map_err(|error| Error::file("read", &path, error))?
    else {
        return Ok(Dict::new());
    };
    let store = msgpack::decode(&bytes).ok().and_then(Value::into_dict);
    store.ok_or_else(|| {
        Error::Failed(format!(
            "{} is damaged. Remove it, then run mine.update",
            path.display()
        ))
    })
}

fn mine_of(store: &Dict) -> Dict {
    store
        .get(KEY)
        .and_then(Value::into_dict)
        .unwrap_or_default()
}

fn clear_change(caller: &Caller, names: &[Str], what: &str) -> Result<Clearance> {
    let requests = Vec::from_iter(
        names
            .iter()
            .map(|name| Request::name(Capability::Mine, name)),
    );
    Ok(caller.call.clear(&requests, what)?)
}

pub(crate) fn delete(caller: &Caller, name: Value) -> Result<Value> {
    let clearance = clear_change(caller, &[name.to_str()], "removed")?;
    match caller.job.file_master() {
        Some(master) => {
            (master.tell(&clearance, "_mine_delete", dict! { "fun" => name })).map(|_| true.into())
        }
        None => edit(caller, &clearance, |mine| drop(mine.remove(&name))),
    }
}

/// A `result` as other minions may see it.
pub(crate) fn shareable(caller: &Caller, name: &Value, result: &Value) -> Result<Value> {
    let masked = caller.without_secrets(result)?;
    if masked.to_string().contains(MASK) {
        caller.call.note(&format!(
            "The mine gets {MASK} for a secret in {name}. To share that with other minions, pass {SHOW_SECRETS}=True."
        ));
    }
    Ok(masked)
}

/// Adds results that are [`shareable`] by name, to an empty mine if `clear`. Everything enters the mine here.
pub(crate) fn store(caller: &Caller, results: &Dict, clear: bool) -> Result<Value> {
    if clear {
        clear_change(caller, &["*".into()], "removed")?;
    }
    let clearance = clear_change(
        caller,
        &Vec::from_iter(results.keys().map(|it| it.to_str())),
        "stored",
    )?;
    let Some(master) = caller.job.file_master() else {
        return edit(caller, &clearance, |mine| {
            if clear {
                mine.edit(|all| all.clear());
            }
            mine.update(results);
        });
    };
    // A master fails at `clear: true`, and stores nothing.
    if clear {
        master.tell(&clearance, "_mine_flush", Dict::new())?;
    }
    if !results.is_empty() {
        master.tell(
            &clearance,
            "_mine",
            dict! { "data" => results.clone(), "clear" => false },
        )?;
    }
    Ok(true.into())
}

/// Changes the mine of a minion that has no master.
fn edit(caller: &Caller, _: &Clearance, change: impl FnOnce(&Dict)) -> Result<Value> {
    let file = caller.job.cache.file(STORE);
    let path = file.path();
    let _turn = Turn::at(&caller.call, &path)?;
    let store = load(caller)?;
    let mine = mine_of(&store);
    change(&mine);
    store.insert(KEY, mine);
    let bytes = msgpack::encode(&store.into()).map_err(Error::failed)?;
    caller.call.charge_cache(&path, bytes.len() as u64)?;
    let write = || {
        let mut draft = file.draft()?.durable();
        draft.file.write_all(&bytes)?;
        caller.job.machine.publish(draft)
    };
    write().map_err(|error| Error::file("write", &path, error))?;
    Ok(true.into())
}

/// What to read from the mine.
pub(crate) struct Query {
    /// Whose results, and the matcher that reads that.
    pub(crate) target: (Value, Str),
    /// One name, several with commas between them, or a list.
    pub(crate) functions: Value,
    pub(crate) excludes_self: bool,
}

pub(crate) fn get(caller: &Caller, query: &Query) -> Result<Value> {
    for name in query.functions.one_or_many().iter().map(Value::to_str) {
        for name in name.split(',') {
            caller.call.check(&Request::name(Capability::Mine, name))?;
        }
    }
    let Some(master) = caller.job.file_master() else {
        return get_own(caller, query);
    };
    let load = dict! {
        "tgt" => &query.target.0,
        "tgt_type" => query.target.1.clone(),
        "fun" => &query.functions,
    };
    let found = master.ask_for_map(Question::Mine, load)?;
    if query.excludes_self {
        found.remove(caller.id());
    }
    Ok(found.into())
}

fn get_own(caller: &Caller, query: &Query) -> Result<Value> {
    let (target, kind) = &query.target;
    let matcher: Matcher = kind.trim_end_matches('_').parse().map_err(Error::failed)?;
    let matches =
        || (matcher.matches(target, ":", caller)).inspect_err(|error| tracing::error!("{error}"));
    if query.excludes_self || !matches().unwrap_or(false) {
        return Ok(Dict::new().into());
    }
    let mine = mine_of(&load(caller)?);
    let by_minion = |name: &Value| {
        let result = mine.get(name)?;
        // Salt wraps a result that has allow_tgt.
        let result = result
            .get("__saltmine_acl__")
            .and(result.get("__data__"))
            .unwrap_or(result);
        Some(dict! { caller.id() => result })
    };
    let names = match query.functions.clone() {
        Value::Str(names) if names.contains(',') => names.split(',').map(Value::from).collect(),
        name @ Value::Str(_) => return Ok(by_minion(&name).unwrap_or_default().into()),
        names => names.one_or_many(),
    };
    Ok(names
        .iter()
        .filter_map(|name| Some((name, by_minion(name)?)))
        .collect::<Dict>()
        .into())
}
