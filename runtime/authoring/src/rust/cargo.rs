//! Running cargo on a module's crate.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::TARGET;
use crate::files;

/// The author's `release` under another name, so that no file is reused that was compiled without
/// `rustc.sh`, and has paths in it.
const PROFILE: &str = "saltern";

/// Cargo resets `strip` for the packages that have any setting of their own. With it fixed, both
/// compilations share their macros and build scripts, which are most of the work.
const ALWAYS: [&str; 2] = ["inherits='release'", "package.'*'.strip=false"];

/// Cargo, for one project.
pub(super) struct Cargo<'a> {
    project: &'a Path,
    wrapper: PathBuf,
    sysroot: String,
}

/// A crate, as WebAssembly.
pub(super) struct Compiled {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl<'a> Cargo<'a> {
    /// Checks that Rust has the target, and puts the compiler's wrapper into `folder`.
    pub fn new(project: &'a Path, folder: &Path) -> Result<Self> {
        let output = Command::new("rustc")
            .current_dir(project)
            .args([
                "--print=sysroot",
                "--print=target-libdir",
                "--target",
                TARGET,
            ])
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run rustc. Install Rust: see https://rustup.rs")?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let (sysroot, libraries) = printed.trim().split_once('\n').unwrap_or_default();
        ensure!(
            Path::new(libraries).is_dir(),
            "Rust's {TARGET} target is missing. Run `rustup target add {TARGET}`"
        );
        let wrapper = folder.join("rustc.sh");
        (files::at(&wrapper).write(include_bytes!("rustc.sh"), 0o755))
            .with_context(|| format!("cannot write {}", wrapper.display()))?;
        Ok(Self {
            project,
            wrapper,
            sysroot: sysroot.into(),
        })
    }

    /// Compiles the crate with these settings of the profile, and further arguments for `rustc`.
    pub fn compile(&self, settings: &[&str], arguments: &[impl AsRef<str>]) -> Result<Compiled> {
        let settings = ALWAYS.iter().chain(settings);
        let output = self.output(
            Command::new("cargo")
                .args(["rustc", "--lib", "--profile", PROFILE, "--target", TARGET])
                .args(settings.map(|it| format!("--config=profile.{PROFILE}.{it}")))
                .args(["--message-format=json-render-diagnostics", "--"])
                .args(arguments.iter().map(AsRef::as_ref))
                .env("RUSTC_WRAPPER", &self.wrapper)
                .env(
                    "SALTERN_NEXT_WRAPPER",
                    env::var_os("RUSTC_WRAPPER").unwrap_or_default(),
                )
                .env("SALTERN_SYSROOT", &self.sysroot),
        )?;

        // Cargo says where it put the file, which a setting may have moved. The package comes last.
        let artifact = output.lines().rev().find_map(|line| {
            let message: Value = serde_json::from_str(line).ok()?;
            let mut paths = message["filenames"]
                .as_array()?
                .iter()
                .filter_map(Value::as_str);
            let path = paths.find(|path| path.ends_with(".wasm"))?;
            let name = message["target"]["name"].as_str()?;
            Some((name.replace('-', "_"), path.to_owned()))
        });
        let (name, path) = artifact.context(
            "cargo made no WebAssembly: put crate-type = [\"cdylib\"] under [lib] in Cargo.toml",
        )?;
        let bytes = fs::read(&path).with_context(|| format!("cannot read {path}"))?;
        Ok(Compiled { name, bytes })
    }

    /// A key of the table `package.metadata.saltern` in `Cargo.toml`, or null.
    pub fn setting(&self, key: &str) -> Result<Value> {
        let arguments = ["metadata", "--no-deps", "--format-version=1"];
        let metadata: Value =
            serde_json::from_str(&self.output(Command::new("cargo").args(arguments))?)?;
        let manifest = self.project.join("Cargo.toml");
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let own = packages.find(|it| it["manifest_path"].as_str() == manifest.to_str());
        Ok(own.map_or(Value::Null, |it| it["metadata"]["saltern"][key].clone()))
    }

    fn output(&self, cargo: &mut Command) -> Result<String> {
        let output = (cargo.current_dir(self.project).stderr(Stdio::inherit()))
            .output()
            .context("cannot run cargo")?;
        ensure!(output.status.success(), "the module did not compile");
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
