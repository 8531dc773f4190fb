//! What an operator asks a machine every day: Salt's `disk`, `status` and `data`, the parts of
//! `network` that read the kernel's tables or run a tool, and `logrotate`.

mod data;
mod disk;
mod logrotate;
mod network;
mod status;

use saltern_sdk::process::{Command, Output};
use saltern_sdk::{Result, Value, file, run};

saltern_sdk::module! {
    /// Disks, load, processes, routes and sockets; the rotation of logs; and a store of values.
    name = "admin",
    functions = [
        data::cas, data::clear, data::dump, data::get, data::has_key, data::keys, data::load,
        data::pop, data::update, data::values,
        disk::devices::blkid, disk::devices::dump, disk::devices::format, disk::devices::fstype,
        disk::devices::get_fstype_from_path, disk::devices::resize2fs, disk::devices::tune,
        disk::devices::wipe,
        disk::space::inodeusage, disk::space::percent, disk::space::usage, disk::state::status,
        logrotate::get, logrotate::set, logrotate::set_state, logrotate::show_conf,
        network::hostname::mod_hostname,
        network::reach::connect, network::reach::dig, network::reach::ping,
        network::reach::traceroute,
        network::routes::arp, network::routes::default_route, network::routes::get_route,
        network::routes::ip_neighs, network::routes::ip_neighs6, network::routes::routes,
        network::sockets::active_tcp, network::sockets::netstat,
        status::all_status,
        status::counters::cpuinfo, status::counters::cpustats, status::counters::diskstats,
        status::counters::loadavg, status::counters::meminfo, status::counters::netdev,
        status::counters::netstats, status::counters::version, status::counters::vmstats,
        status::diskusage, status::uptime,
        status::master::master, status::master::ping_master,
        status::processes::nproc, status::processes::pid, status::processes::procs,
        status::processes::w,
        status::states::loadavg, status::states::process,
    ],
}

/// One of the kernel's tables. It is empty if this kernel has none.
fn kernel_table(path: &str) -> Result<String> {
    let bytes = file::read(path)?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The words of each line that has any.
fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let rows = text.lines().map(|line| line.split_whitespace().collect());
    rows.filter(|words: &Vec<_>| !words.is_empty())
}

/// Each name with the value in its place.
fn record<T: Into<Value>>(names: &str, values: impl IntoIterator<Item = T>) -> Value {
    let fields = names.split_whitespace().zip(values);
    fields.map(|(name, value)| (name, value.into())).collect()
}

/// A program whose output is parsed, and so must not be translated.
fn tool(program: &str) -> Command<'static> {
    Command::new(program).env("LC_ALL", "C")
}

/// Whether a program succeeded. If it did not, the job fails too, as in Salt.
fn passes(output: &Output) -> bool {
    if !output.success() {
        run::set_exit_code(output.code());
    }
    output.success()
}
