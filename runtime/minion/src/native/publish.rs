//! `publish`: running functions on other minions, and runners on the master.

use std::time::Duration;

use saltern_value::{Dict, Value};

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::master::values;
use crate::returner_names;

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "publish(tgt, fun, arg=, tgt_type=, returner=, timeout=)",
        "Runs a function on other minions, as the master's `peer` allows, and gives their values.",
        |caller, args| Ok(values(&publish(caller, args)?).into()),
    )
    .needs(&["publish {fun}"]),
    native(
        "full_data(tgt, fun, arg=, tgt_type=, returner=, timeout=)",
        "The same as publish.publish, with each value under `ret`.",
        |caller, args| Ok(publish(caller, args)?.into()),
    )
    .needs(&["publish {fun}"]),
    native(
        "runner(fun, arg=, timeout=)",
        "Runs a runner on the master, as its `peer_run` allows.",
        |caller, args| caller.run_on_master(&args.text("fun", ""), arguments(args), timeout(args)?),
    )
    .needs(&["publish {fun}"]),
];

fn publish(caller: &Caller, args: &Args) -> Result<Dict> {
    let (target, kind) = (args.value("tgt"), args.text("tgt_type", "glob"));
    caller.publish(
        (&target, &kind),
        &args.text("fun", ""),
        arguments(args),
        &returner_names(args.get("returner")),
        timeout(args)?,
    )
}

/// Text is read as on the command line, so that it may hold a list.
fn arguments(args: &Args) -> Vec<Value> {
    match args.value("arg") {
        Value::None => Vec::new(),
        Value::Str(text) => crate::arguments::value(&text).one_or_many(),
        _ => args.items("arg"),
    }
}

fn timeout(args: &Args) -> Result<Duration> {
    let seconds = args.text("timeout", "5").parse().ok();
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or_else(|| Error::Arguments("Argument 'timeout' must be a number of seconds".into()))
}
