//! `service.masked` and `service.unmasked`.

use saltern_sdk::service::{self, Manager};
use saltern_sdk::{Outcome, Result, bail, json, state};

use crate::CONTROLS;
use crate::execution::Mask;

/// Keeps anything from starting a service.
#[state(needs(CONTROLS))]
fn masked(args: Mask) -> Result<Outcome> {
    converge(&args, true)
}

/// Keeps a service free of a mask.
#[state(needs(CONTROLS))]
fn unmasked(args: Mask) -> Result<Outcome> {
    converge(&args, false)
}

pub fn converge(mask: &Mask, wanted: bool) -> Result<Outcome> {
    if service::current_manager() == Manager::Sysv {
        bail!("Service masking not available on this minion");
    }
    let (name, scope) = (&mask.name, if mask.runtime { "runtime " } else { "" });
    let (tense, state) = if wanted {
        ("is", "masked")
    } else {
        ("was", "unmasked")
    };
    if mask.is_set()? == wanted {
        return Ok(Outcome::succeeded(format!(
            "Service {name} {tense} already {scope}{state}"
        )));
    }
    let would = format!("Service {name} would be {scope}{state}");
    let outcome = Outcome::applying(would, format!("Service {name} was {scope}{state}"), || {
        mask.set(wanted)
    })?;
    Ok(outcome.change(
        format!("{scope}masked"),
        json!({"old": !wanted, "new": wanted}),
    ))
}
