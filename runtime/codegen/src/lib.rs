//! Turns guests into components and native code.
//!
//! The build script that precompiles the built-in modules and the sandbox that runs them must
//! agree on wasmtime's settings, so both take them from here.

use anyhow::{Context, Result, bail, ensure};
use wasmparser::{Parser, Payload};
use wasmtime::{Config, Engine};

/// The custom section that holds a module's manifest.
pub const MANIFEST_SECTION: &str = "saltern:manifest";

/// The settings that compiled code depends on.
pub fn config() -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        // wasmtime unwinds by frame pointers; the tables would only cost time at each load.
        .native_unwind_info(false)
        .generate_address_map(false)
        .wasm_backtrace_max_frames(None);
    config
}

/// An engine whose code runs on every processor of `target`, not only on this one.
pub fn portable_engine(target: &str) -> Result<Engine> {
    Ok(Engine::new(config().target(target)?)?)
}

/// Wraps a core module that was built with the SDK into a component.
pub fn componentize(core_module: &[u8]) -> Result<Vec<u8>> {
    let encoder = wit_component::ComponentEncoder::default();
    encoder.validate(true).module(core_module)?.encode()
}

/// The bytes of a component's manifest, which may lie in one of its core modules.
pub fn manifest(component: &[u8]) -> Result<&[u8]> {
    ensure!(
        Parser::is_component(component),
        "it is not a WebAssembly component"
    );
    let mut found = None;
    for payload in Parser::new(0).parse_all(component) {
        if let Payload::CustomSection(section) = payload.context("it is damaged")?
            && section.name() == MANIFEST_SECTION
            && found.replace(section.data()).is_some()
        {
            bail!("it has more than one {MANIFEST_SECTION} section");
        }
    }
    found.with_context(|| format!("it has no {MANIFEST_SECTION} section"))
}

/// The names of what a component imports from its host.
pub fn imports(component: &[u8]) -> Result<Vec<&str>> {
    let (mut names, mut depth) = (Vec::new(), 0_usize);
    for payload in Parser::new(0).parse_all(component) {
        match payload.context("it is damaged")? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth = depth.saturating_sub(1),
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    names.push(import.context("it is damaged")?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok(names)
}
