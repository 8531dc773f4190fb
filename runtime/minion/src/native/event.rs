//! `event`: putting events on the master's bus, for its reactors, or on the minion's own.

use saltern_policy::{Capability, Request};
use saltern_value::{Dict, Value, dict};

use super::{Args, Native, native};
use crate::bus::Ask;
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "send(tag, data=, with_env=, with_grains=, with_pillar=, with_env_opts=, preload=, **kwargs)",
        "Sends an event to the master, or without one to the minion's own bus. Each with_ is True for everything, or a list of keys.",
        send,
    )
    .needs(&[
        "event {tag}",
        "grain * if with_grains",
        "pillar * if with_pillar",
        "option * if with_env_opts",
    ]),
    native(
        "fire_master(data, tag)",
        "Sends an event to the master. False if there is none.",
        |caller, args| {
            Ok(caller
                .send_event(&args.text("tag", ""), args.value("data"))?
                .into())
        },
    )
    .needs(&["event {tag}"]),
    native(
        "fire(data, tag)",
        "Puts an event on the minion's own bus, where state.event shows it. False if no daemon is running.",
        |caller, args| fire(caller, &args.text("tag", ""), args.value("data")),
    )
    .needs(&["event {tag}"]),
];

fn fire(caller: &Caller, tag: &str, data: Value) -> Result<Value> {
    let request = Request::name(Capability::Event, tag);
    caller.call.clear(&[request], "for the minion's own bus")?;
    // Salt's daemon acts on these, and scripts know that.
    if ["beacons_refresh", "grains_refresh", "pillar_refresh"].contains(&tag) {
        crate::refresh::tell_daemon(caller)?;
    }
    let reply = caller.ask_daemon(&Ask::Fire(tag.into(), caller.event_data(data)?))?;
    Ok(reply.is_some().into())
}

fn send(caller: &Caller, args: &Args) -> Result<Value> {
    if args.flag("preload", false) {
        return Err(Error::Arguments(
            "Argument 'preload' is not supported. Put its keys in data".into(),
        ));
    }
    let data = Dict::new();
    let variables = || {
        saltern_machine::process::variables(&caller.call)
            .into_iter()
            .collect()
    };
    let sources: [(_, _, &dyn Fn() -> Dict); 3] = [
        ("with_env", "environ", &variables),
        ("with_grains", "grains", &|| caller.facts().all()),
        ("with_pillar", "pillar", &|| caller.pillar()),
    ];
    for (argument, key, source) in sources {
        if args.flag(argument, false) {
            let keys = args.value(argument).items();
            let is_wanted =
                |(key, _): &(Value, Value)| keys.as_ref().is_none_or(|keys| keys.contains(key));
            data.insert(key, source().iter().filter(is_wanted).collect::<Dict>());
        }
    }
    if args.flag("with_env_opts", false) {
        let option = |name| caller.job.option(name);
        data.update(&dict! { "saltenv" => option("saltenv"), "pillarenv" => option("pillarenv") });
    }
    for given in ["kwargs", "data"] {
        data.update(&args.dict(given)?.unwrap_or_default());
    }
    let tag = args.text("tag", "");
    match caller.job.master {
        Some(_) => Ok(caller.send_event(&tag, data.into())?.into()),
        None => fire(caller, &tag, data.into()),
    }
}
