//! Modules in Rust.
//!
//! A crate is compiled twice. The first result only tells what it calls: the optimiser would leave
//! nothing of a `Path::exists`, which on this target is always false.

mod cargo;
mod printing;
mod references;
mod symbol;
mod unusable;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use self::cargo::Cargo;
use self::references::References;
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
            include_str!("../../templates/rust/Cargo.toml.in"),
        ),
        ("src/lib.rs", include_str!("../../templates/rust/lib.rs")),
    ],
    build,
};

/// Optimising across crates would inline the functions of `std` that are looked for, or replaced.
const NO_LTO: &str = "lto=false";
const UNOPTIMISED: &[&str] = &["opt-level=0", "package.'*'.opt-level=0", NO_LTO];

/// The key under which an author lists the uses of `std` that do no harm.
const HARMLESS: &str = "harmless";

fn build(project: &Path, kit: &Path) -> Result<Vec<u8>> {
    let folder = kit.join("rust");
    let cargo = Cargo::new(project, &folder)?;
    // The second time shows the warnings.
    let plain = cargo.compile(
        UNOPTIMISED,
        &[&references::ARGUMENTS[..], &["-Awarnings"]].concat(),
    )?;
    let references = References::of(&plain.bytes).context("cannot read what cargo made")?;
    refuse_unusable(&cargo, &references, &plain.name)?;

    let printing = printing::to_log(&references, &folder)?;
    let settings: &[_] = if printing.is_empty() { &[] } else { &[NO_LTO] };
    saltern_codegen::componentize(&cargo.compile(settings, &printing)?.bytes)
        .context("cannot make a component of the crate, which must use module! once")
}

fn refuse_unusable(cargo: &Cargo, references: &References, name: &str) -> Result<()> {
    let harmless: Option<Vec<String>> = serde_json::from_value(cargo.setting(HARMLESS)?)
        .with_context(|| {
            format!("Cargo.toml: package.metadata.saltern.{HARMLESS} must be a list of names")
        })?;
    let lines: Vec<_> = (unusable::uses(references, name).iter())
        .filter(|it| !harmless.iter().flatten().any(|name| it.is_named(name)))
        .map(|it| format!("  {it}"))
        .collect();
    ensure!(
        lines.is_empty(),
        "the module uses parts of std that cannot work in the sandbox:\n{}\n\
         If such a call is never made, or its failure does no harm, name its crate or function in Cargo.toml:\n  \
         [package.metadata.saltern]\n  {HARMLESS} = [\"NAME\"]",
        lines.join("\n")
    );
    Ok(())
}
