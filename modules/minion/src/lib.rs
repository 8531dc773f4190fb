//! The states that manage the minion itself. Each decides what to do, and has one of the host's functions do it.

mod beacon;
mod event;
mod install;
mod saltutil;
mod schedule;

use saltern_sdk::{Outcome, Status, Value, ValueExt, context};

saltern_sdk::module! {
    /// Keeps the minion's schedule and beacons, sends events, and syncs and installs modules.
    name = "minion",
    functions = [
        beacon::absent, beacon::disabled, beacon::enabled, beacon::present,
        event::send, event::wait,
        install::component_installed, install::component_removed,
        install::library_installed, install::library_removed,
        saltutil::sync_all, saltutil::sync_beacons, saltutil::sync_clouds, saltutil::sync_engines,
        saltutil::sync_executors, saltutil::sync_grains, saltutil::sync_log_handlers,
        saltutil::sync_matchers, saltutil::sync_modules, saltutil::sync_output,
        saltutil::sync_outputters, saltutil::sync_pillar, saltutil::sync_proxymodules,
        saltutil::sync_renderers, saltutil::sync_resources, saltutil::sync_returners,
        saltutil::sync_sdb, saltutil::sync_serializers, saltutil::sync_states, saltutil::sync_thorium,
        saltutil::sync_tops, saltutil::sync_utils, saltutil::sync_wrapper,
        schedule::absent, schedule::disabled, schedule::enabled, schedule::present,
    ],
}

/// The outcome of a change, from the `result` and `comment` of the function that made or predicted it.
fn reported(answer: &Value, done: String, name: &str, change: Value) -> Outcome {
    let said = answer["comment"].to_text();
    match (answer["result"].is_true(), context::is_test()) {
        (false, _) => Outcome::failed(said),
        (true, true) => Outcome::new(Status::Pending, said).change(name, change),
        (true, false) => Outcome::succeeded(done).change(name, change),
    }
}
