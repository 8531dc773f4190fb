//! Modules in Rust.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::Language;

const TARGET: &str = "wasm32-unknown-unknown";

pub(crate) const RUST: Language = Language {
    name: "rust",
    marker: "Cargo.toml",
    kit: &[
        "modules/Cargo.toml",
        "modules/sdk",
        "modules/sdk-macros",
        "wit",
    ],
    templates: &[
        (
            "Cargo.toml",
            include_str!("../templates/rust/Cargo.toml.in"),
        ),
        ("src/lib.rs", include_str!("../templates/rust/lib.rs")),
    ],
    build,
};

fn build(project: &Path, _kit: &Path) -> Result<Vec<u8>> {
    ensure_target(project)?;
    let output = Command::new("cargo")
        .current_dir(project)
        .args(["build", "--lib", "--release", "--target", TARGET])
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "the module did not compile");

    // Cargo says where it put the file, which a setting may have moved. The package comes last.
    let messages = String::from_utf8_lossy(&output.stdout);
    let artifact = messages.lines().rev().find_map(|line| {
        let message: Value = serde_json::from_str(line).ok()?;
        let mut names = message["filenames"]
            .as_array()?
            .iter()
            .filter_map(Value::as_str);
        names
            .find(|name| name.ends_with(".wasm"))
            .map(str::to_owned)
    });
    let artifact = artifact.context(
        "cargo made no WebAssembly: put crate-type = [\"cdylib\"] under [lib] in Cargo.toml",
    )?;
    let core_module = fs::read(&artifact).with_context(|| format!("cannot read {artifact}"))?;
    saltern_codegen::componentize(&core_module)
        .context("cannot make a component of the crate, which must use module! once")
}

fn ensure_target(project: &Path) -> Result<()> {
    let output = Command::new("rustc")
        .current_dir(project)
        .args(["--print", "target-libdir", "--target", TARGET])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run rustc. Install Rust: see https://rustup.rs")?;
    ensure!(
        Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir(),
        "Rust's {TARGET} target is missing. Run `rustup target add {TARGET}`"
    );
    Ok(())
}
