//! `grains`: reading facts about the machine.

use saltern_value::{Dict, Value};

use super::filter_by::filter_by;
use super::{Args, Native, lookup};
use crate::caller::Caller;
use crate::error::Result;

pub(super) static FUNCTIONS: &[Native] = &[
    lookup(
        "get(key, default=, delimiter=, ordered=)",
        "A grain by its path, or the default.",
        get,
    )
    .alias("fetch"),
    lookup(
        "has_value(key)",
        "Whether there is a grain at this path.",
        |caller, args| Ok(caller.grain(&args.text("key", ""), ":").is_some().into()),
    ),
    lookup(
        "equals(key, value)",
        "Whether a grain prints as this value does.",
        |caller, args| Ok((get(caller, args)?.to_str() == args.value("value").to_str()).into()),
    ),
    lookup(
        "item(*keys, default=, delimiter=, sanitize=)",
        "These grains, by path.",
        item,
    ),
    lookup(
        "items(sanitize=)",
        "Every grain. With sanitize, those that name the machine are hidden.",
        |caller, args| Ok(sanitized(caller.facts().all().copy(), args)),
    ),
    lookup("ls()", "The names of the grains.", |caller, _| {
        let mut names: Vec<_> = caller
            .facts()
            .all()
            .keys()
            .map(|name| name.to_str())
            .collect();
        names.sort();
        Ok(names.into())
    }),
    lookup(
        "filter_by(lookup_dict, grain=, merge=, default=, base=)",
        "The entry of a table that a grain selects; os_family by default.",
        |caller, args| filter_by(caller.grain(&args.text("grain", "os_family"), ":"), args),
    ),
];

fn get(caller: &Caller, args: &Args) -> Result<Value> {
    let found = caller.grain(&args.text("key", ""), &args.text("delimiter", ":"));
    Ok(found.unwrap_or_else(|| args.default()))
}

fn item(caller: &Caller, args: &Args) -> Result<Value> {
    let entry = |key: Value| {
        let found = caller.grain(&key.to_str(), &args.text("delimiter", ":"));
        (key, found.unwrap_or_else(|| args.default()))
    };
    Ok(sanitized(
        args.items("keys").into_iter().map(entry).collect(),
        args,
    ))
}

fn sanitized(grains: Dict, args: &Args) -> Value {
    for (name, value) in grains.iter().filter(|_| args.flag("sanitize", false)) {
        let hidden = match &*name.to_str() {
            "domain" => "DOMAINNAME".into(),
            "fqdn" | "id" => "MINION.DOMAINNAME".into(),
            "host" | "localhost" | "nodename" => "MINION".into(),
            "serialnumber" => {
                let serial = value.to_str();
                let shown = serial.chars().count() * 3 / 4;
                String::from_iter(
                    serial
                        .chars()
                        .enumerate()
                        .map(|(at, c)| if at < shown { c } else { 'X' }),
                )
            }
            _ => continue,
        };
        grains.insert(name, hidden);
    }
    grains.into()
}
