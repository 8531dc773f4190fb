//! Rebooting and stopping the machine.

use saltern_policy::{Capability, Request};

use crate::process::Tools;
use crate::{Call, Error, Result};

/// Does `reboot`, `shutdown`, `poweroff` or `halt`, and gives what the system says. Needs `power`.
pub fn request(call: &Call, action: &str, time: Option<&str>) -> Result<String> {
    let when = time.unwrap_or("now");
    let (program, arguments) = match (action, time) {
        ("reboot", _) => ("shutdown", vec!["-r", when]),
        ("shutdown", _) => ("shutdown", vec!["-h", when]),
        ("poweroff" | "halt", None) => (action, vec![]),
        _ => {
            return Err(Error::failed(format!(
                "Cannot {action} {when}: use reboot or shutdown, or poweroff or halt without a time"
            )));
        }
    };
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let mut numbers = when.strip_prefix('+').unwrap_or(when).splitn(2, ':');
    if when != "now" && !numbers.all(is_number) {
        return Err(Error::failed(format!(
            "Cannot {action} at {when:?}: give a number of minutes, or a time such as '23:30'"
        )));
    }
    call.effect(&Request::name(Capability::Power, action), |effect| {
        effect.after(when);
        Tools::new(call).tool(program).args(arguments).say()
    })
}
