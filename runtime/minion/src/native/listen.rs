//! `state.event`: showing the events on the minion's own bus.

use std::io::{self, Write};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use saltern_formats::json;
use saltern_machine::process::interrupted;
use saltern_pattern::{Regex, fnmatch};
use saltern_value::Value;

use super::{Args, Native, native};
use crate::agenda::no_daemon;
use crate::bus::{self, Ask};
use crate::caller::Caller;
use crate::error::{Error, Result};

/// How often it looks whether it is to stop.
const POLL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 200_000_000,
};

pub(super) static FUNCTIONS: &[Native] = &[native(
    "event(tagmatch=, count=, quiet=, sock_dir=, pretty=, node=)",
    "Prints each event on the minion's own bus whose tag matches a glob or a regular expression, and ends after `count`.",
    listen,
)];

fn listen(caller: &Caller, args: &Args) -> Result<Value> {
    const NAME: &str = "state.event";
    caller.check_operator(NAME)?;
    if args.get("sock_dir").is_some() || &*args.text("node", "minion") != "minion" {
        return Err(Error::Arguments(
            "state.event hears only this minion's daemon. For a master's events, use `salt-run state.event`".into(),
        ));
    }
    let left = args.text("count", "-1").parse::<i64>();
    let mut left =
        left.map_err(|_| Error::Arguments("Argument 'count' must be a whole number".into()))?;
    let glob = args.text("tagmatch", "*");
    let regex = Regex::new(&glob).ok();
    let matches = |tag: &str| {
        fnmatch(tag, &glob)
            || regex
                .iter()
                .any(|it| matches!(it.fullmatch(tag), Ok(Some(_))))
    };
    let is_pretty = args.flag("pretty", false);
    let options = json::DumpOptions::default()
        .sort_keys(is_pretty)
        .indent(is_pretty.then_some(4))
        .repr_fallback(true);
    let (_, mut stream) = (caller.reach_daemon(&Ask::Listen)?).ok_or_else(|| no_daemon(NAME))?;
    tracing::info!("Listening for events");
    while !interrupted() {
        if !matches!(
            poll(&mut [PollFd::new(&stream, PollFlags::IN)], Some(&POLL)),
            Ok(1)
        ) {
            continue;
        }
        let event =
            bus::receive(&mut stream).map_err(|_| Error::failed("The daemon has stopped"))?;
        let [tag, data] = &caller.without_secrets(&event)?.one_or_many()[..] else {
            continue;
        };
        if !matches(&tag.to_str()) {
            continue;
        }
        if !args.flag("quiet", false) {
            let data = json::dump(data, &options).map_err(Error::failed)?;
            writeln!(io::stdout(), "{tag}\t{data}").map_err(Error::failed)?;
        }
        if (0..=1).contains(&left) {
            break;
        }
        left = left.saturating_sub(1);
    }
    Ok(Value::None)
}
