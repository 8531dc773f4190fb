//! The built-in beacons. The daemon polls each, and sends what it gives to the master.

mod cert_info;
mod inotify;
mod pkg;
mod ps;
mod service;
mod status;
mod usage;

saltern_sdk::module! {
    /// Tells the master of changes to files, services and packages, and of how full the machine is.
    name = "beacons",
    functions = [
        cert_info::cert_info, inotify::inotify, pkg::pkg, ps::ps, service::service, status::status,
        usage::diskusage, usage::load, usage::memusage,
    ],
}
