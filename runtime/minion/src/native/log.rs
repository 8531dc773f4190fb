//! `log`: writing to the minion's log from a template.

use saltern_value::Value;

use super::{Args, Native, pure};
use crate::caller::Caller;

macro_rules! level {
    ($signature:literal, $log:ident) => {
        pure(
            $signature,
            "Logs a message, with secrets masked, and returns True.",
            |caller, args| {
                tracing::$log!("{}", message(caller, args));
                Ok(Value::Bool(true))
            },
        )
    };
}

pub(super) static FUNCTIONS: &[Native] = &[
    level!("debug(message)", debug),
    level!("info(message)", info),
    level!("warning(message)", warn),
    level!("error(message)", error),
    level!("critical(message)", error),
    level!("exception(message)", error),
];

fn message(caller: &Caller, args: &Args) -> String {
    let mut message = args.value("message").to_string();
    caller.job.mask(&mut message);
    message
}
