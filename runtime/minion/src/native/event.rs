//! `event`: putting events on the master's bus, for its reactors.

use saltern_value::{Dict, Value, dict};

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::Result;

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "send(tag, data=, with_env=, with_grains=, with_pillar=, with_env_opts=, **kwargs)",
        "Sends an event to the master. Each with_ is True for everything, or a list of keys.",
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
];

fn send(caller: &Caller, args: &Args) -> Result<Value> {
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
    Ok(caller
        .send_event(&args.text("tag", ""), data.into())?
        .into())
}
