//! `mine`: results that minions leave for one another at the master. Without a master, this
//! minion's own are kept in its cache.

use std::fs;
use std::io::{ErrorKind, Write};
use std::sync::atomic::Ordering::Relaxed;

use saltern_formats::msgpack;
use saltern_machine::Turn;
use saltern_policy::{Capability, FunctionKind, Request};
use saltern_secrets::MASK;
use saltern_states::Candidate;
use saltern_value::{Dict, Value, dict};

use super::{Args, Native, lookup, matching};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::files::cache;
use crate::secrecy::SHOW_SECRETS;

pub(super) static FUNCTIONS: &[Native] = &[
    lookup(
        "get(tgt, fun, tgt_type=, exclude_minion=)",
        "What the minions of a target have put in the mine.",
        get,
    ),
    lookup(
        "send(name=, *args, func=, **kwargs)",
        "Runs a function, and puts its result in the mine. `func` is the older word for `name`.",
        send,
    ),
    lookup(
        "update(clear=, mine_functions=)",
        "Runs mine_functions, and puts their results in the mine.",
        update,
    ),
    lookup(
        "valid()",
        "The entries of mine_functions whose function exists.",
        valid,
    ),
    lookup("delete(fun)", "Takes one result out of the mine.", delete),
    lookup("flush()", "Empties the mine.", |caller, _| {
        store(caller, &Dict::new(), true)
    }),
];

/// The file and the key of Salt's own, so that a minion keeps its mine when it changes over.
const STORE: &str = "datastore";
const KEY: &str = "mine_cache";

fn load(caller: &Caller) -> Result<Dict> {
    let path = caller.job.cache_dir().join(STORE);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Dict::new()),
        read => read.map_err(|error| cache::cannot("read", &path, error))?,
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

fn check_change(caller: &Caller, name: &str) -> Result<()> {
    let request = Request::name(Capability::Mine, name);
    caller.call.check(&request)?;
    Ok(caller.call.refuse_in_test(&request)?)
}

fn record(caller: &Caller, name: &str, what: &str) {
    (caller.call).record_message(&Request::name(Capability::Mine, name), what);
}

fn delete(caller: &Caller, args: &Args) -> Result<Value> {
    let name = args.value("fun");
    check_change(caller, &name.to_str())?;
    record(caller, &name.to_str(), "removed");
    match caller.job.file_master() {
        Some(master) => master
            .request("_mine_delete", dict! { "fun" => name })
            .map(|_| true.into()),
        None => edit(caller, |mine| drop(mine.remove(&name))),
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
    for name in results.keys().chain(clear.then(|| "*".into())) {
        check_change(caller, &name.to_str())?;
    }
    if clear {
        record(caller, "*", "removed");
    }
    for name in results.keys() {
        record(caller, &name.to_str(), "stored");
    }
    let Some(master) = caller.job.file_master() else {
        return edit(caller, |mine| {
            if clear {
                mine.edit(|all| all.clear());
            }
            mine.update(results);
        });
    };
    // A master fails at `clear: true`, and stores nothing.
    if clear {
        master.request("_mine_flush", Dict::new())?;
    }
    if !results.is_empty() {
        master.request(
            "_mine",
            dict! { "data" => results.clone(), "clear" => false },
        )?;
    }
    Ok(true.into())
}

/// Changes the mine of a minion that has no master.
fn edit(caller: &Caller, change: impl FnOnce(&Dict)) -> Result<Value> {
    let path = caller.job.cache_dir().join(STORE);
    let _turn = Turn::at(&caller.call, &path)?;
    let store = load(caller)?;
    let mine = mine_of(&store);
    change(&mine);
    store.insert(KEY, mine);
    let bytes = msgpack::encode(&store.into()).map_err(Error::failed)?;
    caller.call.charge_disk(&path, bytes.len() as u64)?;
    cache::store(&caller.job.machine, &path, |file| {
        let written = file.write_all(&bytes).and_then(|()| file.sync_all());
        written.map_err(|error| cache::cannot("write", &path, error))
    })?;
    Ok(true.into())
}

pub(crate) fn get(caller: &Caller, args: &Args) -> Result<Value> {
    for name in args.items("fun").iter().map(Value::to_str) {
        for name in name.split(',') {
            caller.call.check(&Request::name(Capability::Mine, name))?;
        }
    }
    let Some(master) = caller.job.file_master() else {
        return get_own(caller, args);
    };
    let load = dict! {
        "tgt" => args.value("tgt"),
        "tgt_type" => args.text("tgt_type", "glob"),
        "fun" => args.value("fun"),
    };
    let found = master.request_map("_mine_get", load)?;
    if args.flag("exclude_minion", false) {
        found.remove(caller.id());
    }
    Ok(found.into())
}

fn get_own(caller: &Caller, args: &Args) -> Result<Value> {
    if args.flag("exclude_minion", false)
        || !matching::is_target(&args.value("tgt"), "glob", caller, args)?
    {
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
    let names = match args.value("fun") {
        Value::Str(names) if names.contains(',') => names.split(',').map(Value::from).collect(),
        name @ Value::Str(_) => return Ok(by_minion(&name).unwrap_or_default().into()),
        _ => args.items("fun"),
    };
    Ok(names
        .iter()
        .filter_map(|name| Some((name, by_minion(name)?)))
        .collect::<Dict>()
        .into())
}

/// Runs the function that `name` stands for. Of `kwargs`, some are the mine's own.
fn run(caller: &Caller, name: &Value, args: &[Value], kwargs: &Dict) -> Result<Value> {
    let kwargs = kwargs.copy();
    let function = kwargs
        .remove("mine_function")
        .unwrap_or_else(|| name.clone());
    // These say which other minions may read the result. The master sees to that.
    let limits = ["allow_tgt", "allow_tgt_type"]
        .map(|key| Some((key, kwargs.remove(key).filter(Value::is_true)?)));
    let limits: Dict = limits.into_iter().flatten().collect();
    let is_asked = kwargs.remove(SHOW_SECRETS).is_some_and(|it| it.is_true());
    let mut result = caller.aside().execute(&function.to_str(), args, &kwargs)?;
    let may_choose = caller.call.grant().module().is_none();
    if !(may_choose && (is_asked || caller.job.shows_secrets.load(Relaxed))) {
        result = shareable(caller, name, &result)?;
    }
    if !limits.contains("allow_tgt") {
        return Ok(result);
    }
    limits.update(&dict! { "__data__" => result, "__saltmine_acl__" => 1 });
    Ok(limits.into())
}

fn send(caller: &Caller, args: &Args) -> Result<Value> {
    let kwargs = args.dict("kwargs")?.unwrap_or_default().copy();
    let name = match (args.get("name"), args.get("func")) {
        // Beside a name, it is an argument of the function.
        (Some(name), Some(func)) => {
            kwargs.insert("func", func);
            name
        }
        (Some(name), None) | (None, Some(name)) => name,
        (None, None) => {
            return Err(Error::Arguments(
                "mine.send is missing the required argument 'name', which is m_name in module.run"
                    .into(),
            ));
        }
    };
    let result = run(caller, &name, &args.items("args"), &kwargs)?;
    store(caller, &dict! { name => result }, false)
}

/// The option `mine_functions`, with the pillar's.
fn configured(caller: &Caller) -> Result<Value> {
    let arguments = dict! { "value" => "mine_functions", "default" => Dict::new() };
    super::config::joined(caller, &Args(arguments))
}

/// Definitions by name, if there are any. A list has only names.
fn definitions(functions: Value) -> Option<Dict> {
    match functions {
        Value::Dict(functions) if !functions.is_empty() => Some(functions),
        Value::List(names) => Some(names.iter().map(|name| (name, Value::None)).collect()),
        _ => None,
    }
}

/// The positional and the named arguments in a definition.
fn arguments(definition: &Value) -> (Vec<Value>, Dict) {
    let alone = || Vec::from_iter(definition.as_dict().cloned().map(Value::from));
    let parts = definition.items().unwrap_or_else(alone);
    let (named, positional): (Vec<_>, Vec<_>) =
        parts.into_iter().partition(|part| part.as_dict().is_some());
    let named = named.iter().filter_map(Value::as_dict).flat_map(Dict::iter);
    (positional, named.collect())
}

fn update(caller: &Caller, args: &Args) -> Result<Value> {
    let given = args.get("mine_functions").filter(Value::is_true);
    let Some(functions) = definitions(given.map_or_else(|| configured(caller), Ok)?) else {
        return Ok(Value::None);
    };
    let results = Dict::new();
    for (name, definition) in functions.iter() {
        let (positional, named) = arguments(&definition);
        // One function's failure does not keep the others out of the mine.
        match run(caller, &name, &positional, &named) {
            Ok(result) => drop(results.insert(name, result)),
            Err(error) => tracing::error!("mine_functions: {name}: {error}"),
        }
    }
    store(caller, &results, args.flag("clear", false))
}

fn valid(caller: &Caller, _: &Args) -> Result<Value> {
    let Some(functions) = definitions(configured(caller)?) else {
        return Ok(Value::None);
    };
    let entry = |(name, definition): (Value, Value)| {
        let (mut all, named) = arguments(&definition);
        let function = named.remove("mine_function");
        let wanted = function.as_ref().unwrap_or(&name).to_str();
        caller.registry().get(FunctionKind::Execution, &wanted)?;
        let Some(function) = function else {
            return Some((name, definition));
        };
        named.remove("allow_tgt");
        named.remove("allow_tgt_type");
        all.extend(named.iter().map(|(key, it)| dict! { key => it }.into()));
        Some((name, dict! { function => all }.into()))
    };
    Ok(functions.iter().filter_map(entry).collect::<Dict>().into())
}
