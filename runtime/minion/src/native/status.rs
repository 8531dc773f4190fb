//! `status`: the time, and a proxy's connection.

use jiff::ZonedDateTime;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};

use saltern_value::{Value, dict};

use super::{Args, Native, native, pure};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) static FUNCTIONS: &[Native] = &[pure(
    "time(format=)",
    "The local time, in a format of strftime's.",
    |_, args| {
        let format = args.text("format", "%A, %d. %B %Y %I:%M%p");
        let like_c = Config::new().custom(PosixCustom::new()).lenient(true);
        // Python's %f is always six digits.
        let format = format
            .split("%%")
            .map(|part| part.replace("%f", "%6f"))
            .collect::<Vec<_>>()
            .join("%%");
        let text =
            BrokenDownTime::from(&ZonedDateTime::now()).to_string_with_config(&like_c, format);
        Ok(text.map_err(Error::failed)?.into())
    },
),
native(
    "proxy_reconnect(proxy_name, opts=)",
    "Connects a proxy anew if its device is not alive. It is `False` if the proxy module has no `alive`.",
    proxy_reconnect,
).needs(&[]),
];

fn proxy_reconnect(caller: &Caller, args: &Args) -> Result<Value> {
    match caller.job.device() {
        Ok(device) if device.proxytype() == *args.text("proxy_name", "") => {
            caller.tell_device(dict! { "action" => "revive" })
        }
        _ => Ok(false.into()),
    }
}
