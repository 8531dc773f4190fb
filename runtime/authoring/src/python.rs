//! Modules in Python. The SDK has the steps of a build, in its `build.py`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use saltern_policy::Capability;

use crate::Language;

const SDK: &str = "python/sdk";

pub(crate) const PYTHON: Language = Language {
    name: "python",
    marker: "pyproject.toml",
    kit: &[SDK, "wit"],
    templates: &[
        (
            "pyproject.toml",
            include_str!("../templates/python/pyproject.toml.in"),
        ),
        ("module.py", include_str!("../templates/python/module.py")),
    ],
    build,
};

fn build(project: &Path, kit: &Path) -> Result<Vec<u8>> {
    let output = kit.join("component.wasm");
    let status = Command::new("python3")
        .current_dir(project)
        .arg("-B")
        .arg(kit.join(SDK).join("build.py"))
        .args([kit, output.as_path()])
        .arg(serde_json::to_string(&reasons())?)
        .status()
        .context("cannot run python3. Install Python 3.11 or later")?;
    ensure!(status.success(), "the module did not build");
    fs::read(&output).with_context(|| format!("cannot read {}", output.display()))
}

/// The interfaces that each capability gives a module a reason to import.
fn reasons() -> BTreeMap<&'static str, &'static [&'static str]> {
    let all = Capability::ALL.iter();
    all.map(|can| (can.name(), can.interfaces())).collect()
}
