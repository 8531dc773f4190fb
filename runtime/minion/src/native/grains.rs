//! `grains`: reading facts about the machine.

use saltern_sandbox::Data;
use saltern_value::{Dict, Value};

use super::filter_by::filter_by;
use super::{ALL_GRAINS, Args, Native, native};
use crate::caller::Caller;
use crate::error::Result;

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "get(key, default=, delimiter=, ordered=)",
        "A grain by its path, or the default.",
        get,
    )
    .needs(&["grain {key}"])
    .alias("fetch"),
    native(
        "has_value(key)",
        "Whether there is a grain at this path.",
        |caller, args| {
            Ok(caller
                .look_up(Data::Grains, &args.text("key", ""), ":")?
                .is_some()
                .into())
        },
    )
    .needs(&["grain {key}"]),
    native(
        "equals(key, value)",
        "Whether a grain prints as this value does.",
        |caller, args| Ok((get(caller, args)?.to_str() == args.value("value").to_str()).into()),
    )
    .needs(&["grain {key}"]),
    native(
        "item(*keys, default=, delimiter=, sanitize=)",
        "These grains, by path.",
        item,
    )
    .needs(&["grain {keys[]}"]),
    native(
        "items(sanitize=)",
        "Every grain. With sanitize, those that name the machine are hidden.",
        |caller, args| Ok(sanitized(caller.facts().all().copy(), args)),
    )
    .needs(ALL_GRAINS),
    native("ls()", "The names of the grains.", |caller, _| {
        let mut names: Vec<_> = caller
            .facts()
            .all()
            .keys()
            .map(|name| name.to_str())
            .collect();
        names.sort();
        Ok(names.into())
    })
    .needs(ALL_GRAINS),
    native(
        "filter_by(lookup_dict, grain=, merge=, default=, base=)",
        "The entry of a table that a grain selects; os_family by default.",
        |caller, args| {
            filter_by(
                caller.look_up(Data::Grains, &args.text("grain", "os_family"), ":")?,
                args,
            )
        },
    )
    .needs(&["grain {grain}", "grain os_family if !grain"]),
];

fn get(caller: &Caller, args: &Args) -> Result<Value> {
    let found = caller.look_up(
        Data::Grains,
        &args.text("key", ""),
        &args.text("delimiter", ":"),
    )?;
    Ok(found.unwrap_or_else(|| args.default()))
}

fn item(caller: &Caller, args: &Args) -> Result<Value> {
    let entry = |key: Value| {
        let found = caller.look_up(Data::Grains, &key.to_str(), &args.text("delimiter", ":"))?;
        Ok((key, found.unwrap_or_else(|| args.default())))
    };
    Ok(sanitized(
        args.items("keys")
            .into_iter()
            .map(entry)
            .collect::<Result<_>>()?,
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
