//! Salt's `service` module.

mod boot;
mod execution;
mod masks;
mod running;

use saltern_sdk::{Needs, needs};

const ASKS: Needs = needs![service_status("{name}")];
const CONTROLS: Needs = needs![service("{name}")];

saltern_sdk::module! {
    /// Starts, stops, enables and masks services, under systemd or SysV init.
    name = "service",
    functions = [
        boot::disabled, boot::enabled, masks::masked, masks::unmasked, running::dead, running::running,
        execution::available, execution::disable, execution::disabled, execution::enable,
        execution::enabled, execution::force_reload, execution::get_all, execution::get_disabled,
        execution::get_enabled, execution::get_running, execution::get_static, execution::mask,
        execution::masked, execution::missing, execution::offline, execution::reload,
        execution::restart, execution::show, execution::start, execution::status, execution::stop,
        execution::systemctl_reload, execution::unmask,
    ],
}
