//! `mine`: reading the mine, and filling it with the results of functions.

use std::sync::atomic::Ordering::Relaxed;

use saltern_policy::FunctionKind;
use saltern_value::{Dict, Value, dict};

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::mine::{self, Query, shareable, store};
use crate::secrecy::SHOW_SECRETS;

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "get(tgt, fun, tgt_type=, exclude_minion=)",
        "What the minions of a target have put in the mine.",
        get,
    ),
    native(
        "send(name=, *args, func=, **kwargs)",
        "Runs a function, and puts its result in the mine. `func` is the older word for `name`.",
        send,
    ),
    native(
        "update(clear=, mine_functions=)",
        "Runs mine_functions, and puts their results in the mine.",
        update,
    ),
    native(
        "valid()",
        "The entries of mine_functions whose function exists.",
        valid,
    ),
    native(
        "delete(fun)",
        "Takes one result out of the mine.",
        |caller, args| mine::delete(caller, args.value("fun")),
    )
    .needs(&["mine {fun}"]),
    native("flush()", "Empties the mine.", |caller, _| {
        store(caller, &Dict::new(), true)
    })
    .needs(&["mine *"]),
];

fn get(caller: &Caller, args: &Args) -> Result<Value> {
    let query = Query {
        target: (args.value("tgt"), args.text("tgt_type", "glob")),
        functions: args.value("fun"),
        excludes_self: args.flag("exclude_minion", false),
    };
    mine::get(caller, &query)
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
    let may_choose = caller.call.grant().is_author();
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
fn configured(caller: &Caller) -> Value {
    let found = super::config::joined(caller, &super::config::JOINED, "mine_functions");
    found.unwrap_or_else(|| Dict::new().into())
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
    let Some(functions) = definitions(given.unwrap_or_else(|| configured(caller))) else {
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
    let Some(functions) = definitions(configured(caller)) else {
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
