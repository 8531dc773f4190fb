//! Has the linker put the functions that most runs enter side by side.
//!
//! The kernel maps code 64 KiB at a time. Those functions are a tenth of the binary's, and scattered,
//! so that a run would otherwise map half of all its code. `tools/order-functions` writes the list,
//! and a name that no longer exists does no harm.

#![expect(
    clippy::disallowed_methods,
    reason = "a build script works on the checkout"
)]

use std::path::Path;
use std::{env, fs, io};

const HOT: &str = include_str!("hot-functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=hot-functions.txt");
    if env::var("PROFILE").is_ok_and(|profile| profile != "release") {
        return Ok(());
    }
    let sections: String = (HOT.lines())
        .map(|name| format!(".text.{name}* .text.unlikely.{name}*\n"))
        .collect();
    let script = Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("hot.ld");
    let text = format!("SECTIONS {{ .text.hot : {{ *(\n{sections}) }} }} INSERT BEFORE .text;\n");
    fs::write(&script, text)?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
