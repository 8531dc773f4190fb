//! `service.enabled` and `service.disabled`: whether a service starts at boot.

use saltern_sdk::service::{self, Action, Boot};
use saltern_sdk::{Outcome, Result, Status, context, state};

use crate::CONTROLS;
use crate::execution::Control;

/// Has a service start at boot, without starting it now.
#[state(needs(CONTROLS))]
fn enabled(args: Control) -> Result<Outcome> {
    alone(&args, true)
}

/// Keeps a service from starting at boot, without stopping it now.
#[state(needs(CONTROLS))]
fn disabled(args: Control) -> Result<Outcome> {
    alone(&args, false)
}

fn alone(control: &Control, wanted: bool) -> Result<Outcome> {
    let status = service::inspect(&control.name)?;
    if !status.available && wanted && context::is_test() {
        return Ok(awaited(&control.name, "enabled"));
    }
    if !status.available {
        return Ok(unavailable(&control.name, wanted));
    }
    converge(control, &status, wanted, "in the desired state")
}

/// A service that does not exist is as good as stopped and disabled.
pub fn unavailable(name: &str, is_needed: bool) -> Outcome {
    let status = if is_needed {
        Status::Failed
    } else {
        Status::Succeeded
    };
    Outcome::new(status, format!("The named service {name} is not available"))
}

/// In a dry run, an earlier state may be what brings the service.
pub fn awaited(name: &str, done: &str) -> Outcome {
    Outcome::pending(format!(
        "Service {name} not present; if created in this state run, it would have been {done}"
    ))
}

pub fn is_enabled(status: &service::Status) -> bool {
    status.boot != Boot::Disabled
}

/// Enables or disables a service. `condition` ends the comment.
pub fn converge(
    control: &Control,
    status: &service::Status,
    wanted: bool,
    condition: &str,
) -> Result<Outcome> {
    let name = &control.name;
    let (action, state) = if wanted {
        (Action::Enable, "enabled")
    } else {
        (Action::Disable, "disabled")
    };
    if is_enabled(status) == wanted {
        return Ok(Outcome::succeeded(format!(
            "Service {name} is already {state}, and is {condition}"
        )));
    }
    let done = format!("Service {name} has been {state}, and is {condition}");
    let outcome = Outcome::applying(format!("Service {name} set to be {state}"), done, || {
        control.act(action)
    })?;
    // Disabling a static unit succeeds, and changes nothing.
    let changed =
        outcome.status == Status::Succeeded && is_enabled(&service::inspect(name)?) == wanted;
    Ok(if changed {
        outcome.change(name, true)
    } else {
        outcome
    })
}
