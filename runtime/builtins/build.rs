//! Compiles the guests under `modules/`, and writes the table that embeds them.

#![expect(
    clippy::disallowed_methods,
    reason = "a build script works on the checkout"
)]

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzEncoder;
use sha2::{Digest, Sha256};

const GUEST_TARGET: &str = "wasm32-unknown-unknown";

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={}", format!("{error:#}").replace('\n', " "));
    }
}

fn build() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=../../modules");
    println!("cargo::rerun-if-changed=../../wit");
    ensure_guest_target()?;

    // Outside `OUT_DIR`, so that every profile, and clippy, share one build of the guests.
    let target_dir = match setting("SALTERN_GUEST_TARGET_DIR") {
        Some(folder) => PathBuf::from(folder),
        None => out.ancestors().nth(4).unwrap_or(&out).join("guests"),
    };
    let guests = guests(&root.join("modules"))?;
    compile(&root.join("modules"), &guests, &target_dir)?;

    let mut table = String::from("&[\n");
    for guest in &guests {
        table += &embed(guest, &target_dir, &out).with_context(|| format!("module {guest}"))?;
    }
    Ok(fs::write(out.join("all.rs"), table + "]\n")?)
}

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok()
}

fn ensure_guest_target() -> Result<()> {
    let mut rustc = Command::new(env::var("RUSTC")?);
    let output = rustc
        .args(["--print", "target-libdir", "--target", GUEST_TARGET])
        .output()?;
    let libraries = fs::read_dir(String::from_utf8(output.stdout)?.trim());
    ensure!(
        libraries.is_ok_and(|mut files| files.next().is_some()),
        "Rust's {GUEST_TARGET} target is missing. Run `rustup target add {GUEST_TARGET}`, \
         or `tools/ensure-wasm-target` where rustup cannot download it."
    );
    Ok(())
}

/// The folders of the guests to embed.
fn guests(modules: &Path) -> Result<BTreeSet<String>> {
    let wanted = setting("SALTERN_MODULES");
    let mut guests = BTreeSet::new();
    for entry in fs::read_dir(modules)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let package = fs::read_to_string(entry.path().join("Cargo.toml")).unwrap_or_default();
        let is_wanted = wanted
            .as_ref()
            .is_none_or(|list| list.split(',').any(|it| it == name));
        if package.contains("\"cdylib\"") && is_wanted {
            guests.insert(name);
        }
    }
    Ok(guests)
}

fn compile(modules: &Path, guests: &BTreeSet<String>, target_dir: &Path) -> Result<()> {
    let status = Command::new(env::var("CARGO")?)
        .current_dir(modules)
        .args([
            "build",
            "--quiet",
            "--locked",
            "--release",
            "--target",
            GUEST_TARGET,
        ])
        .args(
            guests
                .iter()
                .map(|guest| format!("--package=saltern-module-{guest}")),
        )
        .env("CARGO_TARGET_DIR", target_dir)
        // These are meant for the host.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(
        status.success(),
        "the guests under modules/ did not compile"
    );
    Ok(())
}

/// Puts a guest's native code and component in `out`, and returns its row of the table.
fn embed(guest: &str, target_dir: &Path, out: &Path) -> Result<String> {
    let file = format!("saltern_module_{}.wasm", guest.replace('-', "_"));
    let core_module = fs::read(target_dir.join(GUEST_TARGET).join("release").join(file))?;
    let component = saltern_codegen::componentize(&core_module)?;
    let digest = format!("sha256:{:x}", Sha256::digest(&component));

    let manifest = saltern_codegen::manifest(&component)?;
    let parsed: serde_json::Value = serde_json::from_slice(manifest)?;
    let [namespaces, beacons] = [false, true].map(|is_beacon| {
        let functions = parsed["functions"].as_array().into_iter().flatten();
        let names = functions
            .filter(|function| (function["kind"] == "beacon") == is_beacon)
            .filter_map(|function| function["name"].as_str()?.split('.').next());
        Vec::from_iter(BTreeSet::from_iter(names))
    });

    let entry = |function: &serde_json::Value| {
        let (name, json) = (&function["name"], function.to_string());
        format!("Entry {{ name: {name}, json: {json:?} }},")
    };
    let functions = parsed["functions"].as_array().into_iter().flatten();
    let (name, functions) = (&parsed["name"], String::from_iter(functions.map(entry)));

    let code_file = format!("{guest}.cwasm");
    fs::write(
        out.join(&code_file),
        precompile(guest, &component, target_dir)?,
    )?;
    let packed_file = format!("{guest}.wasm.gz");
    io::copy(
        &mut GzEncoder::new(&component[..], Compression::default()),
        &mut fs::File::create(out.join(&packed_file))?,
    )?;
    Ok(format!(
        "Builtin {{ name: {name}, namespaces: &{namespaces:?}, beacons: &{beacons:?}, \
         digest: {digest:?}, functions: &[{functions}], code: on_a_page!({code_file:?}), \
         packed: include_bytes!({packed_file:?}) }},\n",
    ))
}

/// Native code takes seconds a guest, so the last result is kept, behind a key of its inputs.
fn precompile(guest: &str, component: &[u8], target_dir: &Path) -> Result<Vec<u8>> {
    let engine = saltern_codegen::portable_engine(&env::var("TARGET")?)?;
    let mut hasher = DefaultHasher::new();
    (engine.precompile_compatibility_hash(), component).hash(&mut hasher);
    let key = hasher.finish().to_le_bytes();

    let kept = target_dir.join(format!("{guest}.native"));
    if let Some(code) = fs::read(&kept).unwrap_or_default().strip_suffix(&key) {
        return Ok(code.to_vec());
    }
    let code = engine.precompile_component(component)?;
    fs::write(kept, [&code[..], &key].concat())?;
    Ok(code)
}
