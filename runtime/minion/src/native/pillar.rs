//! `pillar`: reading the minion's data.
//!
//! As in Salt 3008, these return aliases, and mask the values when a job asks for them directly.

use saltern_sandbox::Data;
use saltern_value::{Dict, MAX_DEPTH, Value, merge};

use super::filter_by::filter_by;
use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::pillar::Pillar;

const MASK: &str = "**********";
const KEYS_OR_ALL: &[&str] = &["pillar {keys[]}", "pillar * if !keys"];

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "get(key, default=, merge=, merge_nested_lists=, delimiter=, pillarenv=, saltenv=, unmask=)",
        "A value by its path, or the default. With merge, the value is merged over the default.",
        get,
    ).needs(&["pillar {key}"])
    .alias("fetch"),
    native(
        "item(*keys, default=, delimiter=, pillarenv=, saltenv=, unmask=)",
        "These values, by path.",
        |caller, args| Ok(shown(caller, args, &selected(caller, args)?)),
    ).needs(&["pillar {keys[]}"]),
    native(
        "items(*keys, pillar=, pillarenv=, saltenv=, unmask=)",
        "All of the pillar, or these keys of it.",
        items,
    ).needs(KEYS_OR_ALL)
    .alias("data"),
    native(
        "ls(*keys, pillar=, pillarenv=, saltenv=, unmask=)",
        "The keys at the top.",
        |caller, args| {
            Ok(items(caller, args)?
                .as_dict()
                .into_iter()
                .flat_map(Dict::keys)
                .collect())
        },
    ).needs(KEYS_OR_ALL),
    native(
        "obfuscate(*keys, pillar=, pillarenv=, saltenv=, unmask=)",
        "The pillar with the name of its type in place of each value.",
        |caller, args| {
            let type_name = |value: &Value| format!("<{}>", value.type_name()).into();
            Ok(map_scalars(&items(caller, args)?, &type_name, 0))
        },
    ).needs(KEYS_OR_ALL),
    native(
        "raw(key=, unmask=)",
        "The pillar, or one key at its top. It is masked only on request.",
        raw,
    ).needs(&["pillar {key}", "pillar * if !key"]),
    native(
        "keys(key, delimiter=, unmask=)",
        "The keys of the map at this path.",
        keys,
    ).needs(&["pillar {key}"]),
    native(
        "filter_by(lookup_dict, pillar, merge=, default=, base=)",
        "The entry of a table that a pillar value selects.",
        |caller, args| {
            filter_by(caller.look_up(Data::Pillar, &args.text("pillar", ""), ":")?, args)
        },
    ).needs(&["pillar {pillar}"]),
];

/// The caller's pillar, or another where the arguments ask for one.
fn pillar(caller: &Caller, args: &Args) -> Result<Value> {
    let follows_saltenv = caller.job.flag("pillarenv_from_saltenv");
    let environment = args
        .get("pillarenv")
        .or_else(|| args.get("saltenv").filter(|_| follows_saltenv));
    Ok(Value::Dict(match (args.dict("pillar")?, environment) {
        (None, None) => caller.pillar(),
        (overrides, environment) => {
            caller.check_data(Data::Pillar, "", "")?;
            Pillar::new(overrides, environment.map(|it| it.to_string())).data(caller)
        }
    }))
}

fn get(caller: &Caller, args: &Args) -> Result<Value> {
    let key = args.text("key", "");
    let delimiter = args.text("delimiter", ":");
    caller.check_data(Data::Pillar, &key, &delimiter)?;
    let found = pillar(caller, args)?.traverse(&key, &delimiter);
    let default = args.default();
    let value = match (
        found,
        args.flag("merge", false).then(|| default.deep_copy()),
    ) {
        (Some(Value::Dict(own)), Some(Value::Dict(merged))) => {
            let lists = args
                .get("merge_nested_lists")
                .map_or_else(|| caller.job.flag("pillar_merge_lists"), |it| it.is_true());
            merge::update(&merged, &own, lists);
            merged.into()
        }
        (Some(Value::List(own)), Some(Value::List(defaults))) => {
            let defaults = defaults.snapshot();
            defaults
                .iter()
                .cloned()
                .chain(own.iter().filter(|item| !defaults.contains(item)))
                .collect()
        }
        (Some(own), _) => own,
        (None, Some(copy @ (Value::Dict(_) | Value::List(_)))) => copy,
        (None, _)
            if args.given("default").is_none() && caller.job.flag("pillar_raise_on_missing") =>
        {
            return Err(missing(&key));
        }
        (None, _) => default,
    };
    Ok(if hides(caller, args) {
        masked(&value)
    } else {
        value
    })
}

fn selected(caller: &Caller, args: &Args) -> Result<Value> {
    for key in args.items("keys") {
        caller.check_data(Data::Pillar, &key.to_str(), &args.text("delimiter", ":"))?;
    }
    let pillar = pillar(caller, args)?;
    let entry = |key: Value| {
        let found = pillar.traverse(&key.to_str(), &args.text("delimiter", ":"));
        (
            key,
            found
                .or_else(|| args.get("default"))
                .unwrap_or_else(|| "".into()),
        )
    };
    Ok(args
        .items("keys")
        .into_iter()
        .map(entry)
        .collect::<Dict>()
        .into())
}

fn items(caller: &Caller, args: &Args) -> Result<Value> {
    if !args.items("keys").is_empty() {
        return Ok(shown(caller, args, &selected(caller, args)?));
    }
    let all = pillar(caller, args)?;
    let never_masks = caller
        .job
        .option("pillar_mask_output")
        .is_some_and(|it| !it.is_true());
    Ok(if never_masks && args.get("unmask").is_none() {
        all.deep_copy()
    } else {
        shown(caller, args, &all.deep_copy())
    })
}

fn raw(caller: &Caller, args: &Args) -> Result<Value> {
    let value = match args.get("key").filter(Value::is_true) {
        Some(key) => {
            caller.check_data(Data::Pillar, &key.to_str(), "")?;
            (caller.pillar().get(&key)).unwrap_or_else(|| Dict::new().into())
        }
        None => caller.all(Data::Pillar)?,
    };
    Ok(if args.get("unmask").is_none_or(|it| it.is_true()) {
        value
    } else {
        masked(&value)
    })
}

fn keys(caller: &Caller, args: &Args) -> Result<Value> {
    let key = args.text("key", "");
    match caller.look_up(Data::Pillar, &key, &args.text("delimiter", ":"))? {
        Some(Value::Dict(map)) => Ok(map.keys().collect()),
        Some(_) => Err(Error::Failed(format!(
            "Pillar value in key {key} is not a dict"
        ))),
        None => Err(missing(&key)),
    }
}

fn missing(key: &str) -> Error {
    Error::NotFound(format!("Pillar key not found: {key}"))
}

/// Whether the value goes straight to whoever asked for the job, who did not say `unmask=True`.
fn hides(caller: &Caller, args: &Args) -> bool {
    args.get("unmask")
        .map_or(caller.depth == 1, |unmask| !unmask.is_true())
}

fn shown(caller: &Caller, args: &Args, value: &Value) -> Value {
    if hides(caller, args) {
        masked(value)
    } else {
        value.clone()
    }
}

/// Its dicts stay ordered, so that the `yaml` filter does not sort them.
fn masked(value: &Value) -> Value {
    map_scalars(
        value,
        &|scalar| {
            if scalar.is_true() {
                MASK.into()
            } else {
                scalar.clone()
            }
        },
        0,
    )
}

/// New, plain lists and dicts around what `change` makes of each scalar.
fn map_scalars(value: &Value, change: &dyn Fn(&Value) -> Value, depth: usize) -> Value {
    let inner = |item: Value| map_scalars(&item, change, depth + 1);
    match value {
        Value::List(items) if depth < MAX_DEPTH => items.iter().map(inner).collect(),
        Value::Dict(map) if depth < MAX_DEPTH => map
            .iter()
            .map(|(key, item)| (key, inner(item)))
            .collect::<Dict>()
            .into(),
        scalar => change(scalar),
    }
}
