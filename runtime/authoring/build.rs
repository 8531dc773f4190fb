//! Writes the table that embeds the SDKs and the WIT.

#![expect(
    clippy::disallowed_methods,
    reason = "a build script works on the checkout"
)]

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

type Result = std::result::Result<(), Box<dyn std::error::Error>>;

/// The files and folders of the checkout that a module's author needs.
const PARTS: &[&str] = &[
    "modules/Cargo.toml",
    "modules/sdk",
    "modules/sdk-macros",
    "python/sdk/build.py",
    "python/sdk/saltern_sdk",
    "wit",
];

fn main() -> Result {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let mut table = String::from("&[\n");
    for part in PARTS {
        println!("cargo::rerun-if-changed={}", root.join(part).display());
        embed(&root, part, &mut table)?;
    }
    let out = Path::new(&env::var("OUT_DIR")?).join("kit.rs");
    Ok(fs::write(out, table + "]\n")?)
}

fn embed(root: &Path, name: &str, table: &mut String) -> Result {
    let path = root.join(name);
    if path.is_file() {
        return Ok(writeln!(table, "({name:?}, include_bytes!({path:?})),")?);
    }
    let mut children = Vec::new();
    for entry in fs::read_dir(path)? {
        children.push(entry?.file_name().to_string_lossy().into_owned());
    }
    children.retain(|child| !child.starts_with('.') && child != "__pycache__");
    children.sort();
    children
        .iter()
        .try_for_each(|child| embed(root, &format!("{name}/{child}"), table))
}
