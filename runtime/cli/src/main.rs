//! The `saltern` binary.

use clap::Parser;

/// A Salt minion whose modules are sandboxed WebAssembly components
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
struct Cli {}

fn main() {
    Cli::parse();
}
