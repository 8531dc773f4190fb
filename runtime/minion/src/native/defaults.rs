//! `defaults`: a formula's default settings.

use saltern_formats::{json, text, yaml};
use saltern_value::{Dict, Value, merge};

use super::{Args, Native, native, pure};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "get(key, default=)",
        "A value from FORMULA/defaults.yaml or .json; the key is FORMULA:PATH.",
        get,
    ),
    pure(
        "merge(dest, src, merge_lists=, in_place=, convert_none=)",
        "Merges src into dest, which is changed unless in_place is False.",
        |_, args| {
            let dest = destination(args)?;
            merge::update(
                &dest,
                &source(args.value("src"), args)?,
                args.flag("merge_lists", false),
            );
            Ok(dest.into())
        },
    ),
    pure(
        "update(dest, defaults, merge_lists=, in_place=, convert_none=)",
        "Lays each entry of dest over a copy of the defaults.",
        update,
    ),
    pure(
        "deepcopy(source)",
        "A copy that shares nothing with the source.",
        |_, args| Ok(args.value("source").deep_copy()),
    ),
];

fn get(caller: &Caller, args: &Args) -> Result<Value> {
    let key = args.text("key", "");
    let (formula, path) = key.split_once(':').unwrap_or((&key, ""));
    let defaults = load(caller, formula)?;
    Ok(if path.is_empty() {
        defaults
    } else {
        defaults
            .traverse(path, ":")
            .unwrap_or_else(|| args.default())
    })
}

fn load(caller: &Caller, formula: &str) -> Result<Value> {
    for (ending, parse) in [
        ("yaml", yaml::parse as fn(&str) -> _),
        ("json", json::parse),
    ] {
        let name = format!("{formula}/defaults.{ending}");
        if let Some(file) = caller.job.files.open("base", &name)? {
            let data = text::decode(&file.read()?).and_then(|text| parse(&text));
            let data = data.map_err(|error| Error::Failed(format!("{name}: {error}")))?;
            return Ok(if data.is_true() {
                data
            } else {
                Dict::new().into()
            });
        }
    }
    Ok(Value::None)
}

fn update(_: &Caller, args: &Args) -> Result<Value> {
    let (nodes, defaults) = (destination(args)?, source(args.value("defaults"), args)?);
    for (name, own) in nodes.iter() {
        let merged = defaults.deep_copy();
        merge::update(&merged, &source(own, args)?, args.flag("merge_lists", true));
        nodes.insert(name, merged);
    }
    Ok(nodes.into())
}

fn destination(args: &Args) -> Result<Dict> {
    match (args.flag("in_place", true), args.value("dest")) {
        (true, Value::None) => Err(Error::failed("Can't perform in-place merge into NoneType")),
        (true, dest) => source(dest, args),
        (false, dest) => source(dest.deep_copy(), args),
    }
}

fn source(value: Value, args: &Args) -> Result<Dict> {
    match value {
        Value::None if args.flag("convert_none", true) => Ok(Dict::new()),
        other => mergeable(&other),
    }
}

/// One side of a merge.
pub(super) fn mergeable(value: &Value) -> Result<Dict> {
    let kind = value.type_name();
    let wrong = || Error::Failed(format!("Cannot merge a {kind}: it must be a dictionary"));
    value.as_dict().cloned().ok_or_else(wrong)
}
