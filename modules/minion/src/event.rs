//! Events for the master's reactors.

use saltern_sdk::{Args, Map, Needs, Outcome, Result, Status, Value, ValueExt};
use saltern_sdk::{context, json, modules, needs, state};

const SENDS: Needs = needs![
    call("event.send"),
    event("{name}"),
    environment("*", when = "with_env"),
    grain("*", when = "with_grains"),
    pillar("*", when = "with_pillar"),
    option("*", when = "with_env_opts"),
];

/// An event.
#[derive(Args)]
pub struct Event {
    /// Its tag.
    name: String,
    /// Its data.
    data: Value,
    /// Whether the tag and the data are the state's changes.
    #[arg(default = true)]
    show_changed: bool,
    /// As for `event.send`: `with_env`, `with_grains`, `with_pillar`, and more data.
    #[arg(rest)]
    more: Map,
}

/// Sends an event to the master. Without one, it goes to the minion's own bus.
#[state(name = "event.send", alias = "event.fire_master", needs(SENDS), watch = send)]
pub fn send(mut args: Event) -> Result<Outcome> {
    let mut outcome = Outcome::pending("Event would have been fired");
    if args.show_changed {
        outcome = outcome.change("tag", &args.name).change("data", &args.data);
    }
    if !context::is_test() {
        args.more.retain(|key, _| !key.starts_with("__"));
        let sent = modules::call_with("event.send", &[json!(args.name), args.data], args.more)?;
        (outcome.status, outcome.comment) = match sent.is_true() {
            true => (Status::Succeeded, "Event fired".into()),
            false => (
                Status::Failed,
                "The event was not sent: there is no master, and no daemon is running".into(),
            ),
        };
    }
    Ok(outcome)
}

/// As event.send, but only in reaction to a change.
#[state(name = "event.wait", needs(SENDS), watch = send)]
pub fn wait(args: Event) -> Outcome {
    drop(args);
    Outcome::succeeded("")
}
