//! Sends what a module prints to the log.
//!
//! On this target `std` drops it, and offers no hook. So the linker puts functions of ours in place
//! of the two that all the printing macros call, in the module's dependencies too.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::TARGET;
use super::references::References;
use crate::files;

const PRINTERS: [&str; 2] = ["std::io::_print", "std::io::_eprint"];

/// Compiles the stand-ins, and gives the arguments with which `rustc` links them. A module that
/// prints nothing needs none.
pub(super) fn to_log(references: &References, folder: &Path) -> Result<Vec<String>> {
    let Some(log) = references.import("saltern:host/log@") else {
        return Ok(Vec::new());
    };
    let mut source = include_str!("printing.rs.in").replace("__LOG__", log);
    let mut arguments = Vec::new();
    for (index, function) in references.symbols() {
        if PRINTERS.contains(&function.path.as_str()) {
            let symbol = function.mangled;
            writeln!(source, "\n#[unsafe(export_name = \"__wrap_{symbol}\")]")?;
            writeln!(source, "fn print_{index}(it: Arguments) {{ print(it) }}")?;
            arguments.push(format!("-Clink-arg=--wrap={symbol}"));
        }
    }
    if arguments.is_empty() {
        return Ok(arguments);
    }
    files::write(&folder.join("printing.rs"), source)?;
    let status = Command::new("rustc")
        .current_dir(folder)
        .args(["printing.rs", "--edition=2024", "--target", TARGET])
        .args(["--crate-type=lib", "--emit=obj", "-Copt-level=s"])
        .status()
        .context("cannot run rustc")?;
    ensure!(status.success(), "the code behind println! did not compile");
    let object = folder.join("printing.o");
    arguments.push(format!("-Clink-arg={}", object.display()));
    Ok(arguments)
}
