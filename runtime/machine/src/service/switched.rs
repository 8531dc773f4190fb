//! Trees manage the service `salt-minion`, and starting Salt's unit stops Saltern's. So once an operator
//! has switched, that name means Saltern.

use super::{Action, Boot, Manager, manager, read_status};
use crate::{Call, Error, Result};

const SALT: &str = "salt-minion";
const SALTERN: &str = "saltern-minion";

/// The service that `name` means.
pub(super) fn meant<'a>(call: &Call, name: &'a str) -> Result<&'a str> {
    if name.strip_suffix(".service").unwrap_or(name) != SALT || manager(call) == Manager::Sysv {
        return Ok(name);
    }
    let own = read_status(call, SALTERN)?;
    let has_switched = own.running || own.boot == Boot::Enabled;
    Ok(if has_switched { SALTERN } else { name })
}

/// The same, for an action. A tree that keeps Salt off must not take a fleet's minions with it.
pub(super) fn meant_for<'a>(call: &Call, name: &'a str, action: Action) -> Result<&'a str> {
    let (meant, verb) = (meant(call, name)?, action.verb());
    if meant != name && matches!(verb, "stop" | "disable" | "mask") {
        return Err(Error::failed(format!(
            "Cannot {verb} {name}: that name now means Saltern, which would then answer no more. \
             To {verb} Saltern, name {SALTERN}. To keep Salt off, run: systemctl mask {SALT}"
        )));
    }
    Ok(meant)
}
