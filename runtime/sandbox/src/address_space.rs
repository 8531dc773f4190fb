//! Living within `ulimit -v`.
//!
//! Code that was compiled ahead checks no bounds. Each of its memories lies in 4 GiB of address space,
//! which no 32-bit address can leave. Where that cannot be had, code must be compiled anew, with checks.

use rustix::process::{Resource, getrlimit};
use wasmtime::Config;

/// Room for the pool of the built-in modules, and for as many instances again of others.
const PLENTY: u64 = 4 << 40;

/// Whether this process has too little address space for code that was compiled ahead.
pub fn is_address_space_scarce() -> bool {
    (getrlimit(Resource::As).current).is_some_and(|bytes| bytes < PLENTY)
}

/// The settings for code that this process compiles and runs.
pub(crate) fn config() -> Config {
    let mut config = saltern_codegen::config();
    if is_address_space_scarce() {
        config
            .memory_reservation(4 << 20)
            .memory_reservation_for_growth(64 << 20)
            .memory_guard_size(64 << 10)
            // Each thread's heap reserves address space too.
            .parallel_compilation(false);
    }
    config
}
