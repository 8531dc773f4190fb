//! End-to-end tests: everything here runs the real binary. `docs/contributing.md` is the guide.
//!
//! Each area is a module with a `trials` function, listed in [`AREAS`].

#![expect(clippy::disallowed_methods, reason = "a test sets its scene by path")]

mod accounts;
mod atomic;
mod audit;
mod authoring;
mod cases;
mod check;
mod cmd;
mod command_line;
mod configuration;
mod defaults;
mod demo;
mod downloads;
mod drift;
mod embedded;
mod engine_arguments;
mod examples;
mod faults;
mod file;
mod fleet;
mod formats;
mod harness;
mod labels;
pub mod libraries;
mod logging;
mod network;
mod packages;
mod parity;
mod pkg;
mod plan;
mod provision;
mod proxy;
mod python;
mod reference;
mod render;
mod spm;
pub mod ssh;
mod states;
pub mod support;
mod switching;
mod system_files;
mod tenants;
mod x509;

use libtest_mimic::{Arguments, Trial};
use rustix::fs::Mode;

const AREAS: &[fn() -> Vec<Trial>] = &[
    // One area a line.
    accounts::trials,
    atomic::trials,
    audit::trials,
    authoring::trials,
    cases::trials,
    check::trials,
    command_line::trials,
    configuration::trials,
    defaults::trials,
    demo::trials,
    cmd::trials,
    downloads::trials,
    drift::trials,
    embedded::trials,
    examples::trials,
    faults::trials,
    file::trials,
    fleet::trials,
    formats::trials,
    harness::trials,
    libraries::trials,
    logging::trials,
    network::trials,
    packages::trials,
    parity::trials,
    plan::trials,
    provision::trials,
    proxy::trials,
    python::trials,
    reference::trials,
    render::trials,
    pkg::trials,
    ssh::trials,
    spm::trials,
    states::trials,
    engine_arguments::trials,
    labels::trials,
    tenants::trials,
    switching::trials,
    system_files::trials,
    x509::trials,
];

fn main() -> std::process::ExitCode {
    // The modes of new files are compared, so they must not depend on who runs the tests.
    rustix::process::umask(Mode::from_raw_mode(0o022));
    let trials = AREAS.iter().flat_map(|area| area()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
