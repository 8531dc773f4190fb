//! The `{result, comment}` with which the `schedule` and `beacons` functions answer.

use saltern_formats::yaml;
use saltern_value::{Dict, Value, dict};

use super::Args;
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) fn reply(result: bool, comment: impl Into<Value>) -> Dict {
    dict! { "comment" => comment.into(), "result" => result }
}

/// The arguments, with those of `**kwargs` among them.
pub(super) fn flattened(args: &Args) -> Result<Args> {
    let all = args.dict("kwargs")?.unwrap_or_default().copy();
    all.update(&args.0.iter().filter(|(key, _)| *key != "kwargs").collect());
    Ok(Args(all))
}

/// Whether the function is only to say what it would do.
pub(super) fn is_test(caller: &Caller, args: &Args) -> bool {
    args.flag("test", false) || caller.call.is_test()
}

/// `entries`, or unless `return_yaml` is false the text of a config file that has them under `key`.
pub(super) fn listing(args: &Args, key: &str, entries: Value) -> Result<Value> {
    if !args.flag("return_yaml", true) {
        return Ok(entries);
    }
    let options = yaml::DumpOptions::default().flow_style(false);
    let text = yaml::dump(&dict! { key => entries }.into(), &options);
    Ok(text.map_err(Error::failed)?.into())
}
