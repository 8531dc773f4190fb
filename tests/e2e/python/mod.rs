//! A tree's own Python files; and with the module in `sampler/`, modules that are built from Python
//! and modules inside a Python minion.

mod extension;
mod files;
mod imports;
mod kinds;
mod lookups;
mod network;
mod ordinary;
pub mod scene;
mod sdk;
mod trust;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::Trial;

use crate::support::{Minion, Program, Result, checkout, digest, lock, run, tools, write};

pub fn trials() -> Vec<Trial> {
    [
        files::trials(),
        trust::trials(),
        imports::trials(),
        network::trials(),
        lookups::trials(),
        kinds::trials(),
        sdk::trials(),
        ordinary::trials(),
        extension::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// `saltern module ACTION`, in a project's folder.
fn module(action: &str, project: &Path) -> Command {
    let mut path = tools().join("python/bin:").into_os_string();
    path.push(env::var_os("PATH").unwrap_or_default());
    let mut command = Command::new(Program::Saltern.path());
    command.args(["module", action]).current_dir(project);
    command.env("PATH", path);
    command
}

/// Copies what is in one folder into another.
fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    run(Command::new("cp").arg("-a").arg(from.join(".")).arg(to)).map(drop)
}

/// A minion that has the sampler, with leave to write `root/allowed*`, and these `limits`.
///
/// Building and compiling it take half a minute, so the results are kept between tests.
fn with_sampler(limits: &str) -> Result<Minion> {
    let kept = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("sampler");
    let _lock = lock(&kept)?;
    copy(&checkout("tests/e2e/python/sampler"), &kept)?;
    run(&mut module("build", &kept))?;
    let component = fs::read(kept.join("sampler.wasm"))?;

    let minion = Minion::new()?;
    write(&minion.path("conf/modules.d/sampler.wasm"), &component)?;
    minion.policy(&format!(
        "modules:
           sampler:
             digest: sha256:{}
             write: ['{}/allowed*']
             commands: [cat]
             functions: [test.echo]
             urls: ['salt://note']
             pillar: [shop]
             grains: [id]
             limits: {{{limits}}}",
        digest(&component),
        minion.root().display(),
    ))?;
    let code = minion.path("run/var/cache/salt/minion/saltern/code");
    let kept_code = kept.join(format!("code-{}", digest(&component)));
    if kept_code.exists() {
        copy(&kept_code, &code)?;
    }
    minion.call(&["sampler.echo"])?.ok()?;
    copy(&code, &kept_code)?;
    Ok(minion)
}
