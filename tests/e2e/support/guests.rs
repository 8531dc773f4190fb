//! The purpose-built modules under `tests/guests/`, compiled when a test first asks for one.

use std::path::PathBuf;
use std::process::Command;

use super::{Minion, Result, checkout, digest, lock, run, write};

const TARGET: &str = "wasm32-unknown-unknown";

impl Minion {
    /// Puts a guest in the folder `modules`, for the option `module_dirs`, and gives its digest.
    pub fn install_guest(&self, name: &str) -> Result<String> {
        let component = component(name)?;
        write(&self.path(&format!("modules/{name}.wasm")), &component)?;
        Ok(format!("sha256:{}", digest(component)))
    }
}

fn component(name: &str) -> Result<Vec<u8>> {
    let folder = std::env::var_os("SALTERN_GUEST_TARGET_DIR")
        .map_or_else(|| checkout("target/guests"), PathBuf::from);
    let _turn = lock(&folder.join("tests"))?;
    run(Command::new(env!("CARGO"))
        .current_dir(checkout("modules"))
        .args(["build", "--quiet", "--release", "--target", TARGET])
        .arg(format!("--package=saltern-guest-{name}"))
        .env("CARGO_TARGET_DIR", &folder)
        .env_remove("RUSTFLAGS"))?;
    let core_module =
        std::fs::read(folder.join(format!("{TARGET}/release/saltern_guest_{name}.wasm")))?;
    saltern_codegen::componentize(&core_module)
}
