//! `saltern module`, and the other ways in which a third party's module reaches a minion.

#[expect(dead_code, reason = "its main only reads the command line")]
#[path = "../../../runtime/minion/examples/embed.rs"]
mod embed;
mod installing;
mod loading;
mod ordinary;
mod publishing;
mod registry;
mod writing;

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Program, Result, checkout, lock, run, tools, write};

pub fn trials() -> Vec<Trial> {
    let areas = [
        installing::trials,
        loading::trials,
        ordinary::trials,
        publishing::trials,
        writing::trials,
    ];
    areas.iter().flat_map(|area| area()).collect()
}

/// An author's machine: an empty folder, and `saltern` and the languages' tools on `PATH`.
struct Desk {
    minion: Minion,
}

impl Desk {
    fn new() -> Result<Self> {
        let minion = Minion::new()?;
        fs::create_dir(minion.path("bin"))?;
        symlink(Program::Saltern.path(), minion.path("bin/saltern"))?;
        Ok(Self { minion })
    }

    /// One that holds the module `rogue.wasm`.
    fn with_rogue() -> Result<Self> {
        let desk = Self::new()?;
        desk.minion.install_guest("rogue")?;
        fs::rename(
            desk.minion.path("modules/rogue.wasm"),
            desk.path("rogue.wasm"),
        )?;
        Ok(desk)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.minion.root().join(name)
    }

    /// A script in the desk's folder, for which the desk's minion is the default one.
    fn command(&self, script: &str) -> Command {
        let mut path = OsString::new();
        for folder in [self.minion.path("bin:"), tools().join("python/bin:")] {
            path.push(folder);
        }
        path.push(env::var_os("PATH").unwrap_or_default());
        let mut command = self.minion.program("sh");
        command
            .args(["-ec", script])
            .env("PATH", path)
            .env("SALT_CONFIG_DIR", self.minion.path("conf"))
            .env("DOCKER_CONFIG", self.path("docker"))
            .env("CARGO_TARGET_DIR", builds())
            .env_remove("RUSTFLAGS");
        command
    }

    /// Runs a script that must succeed.
    fn sh(&self, script: &str) -> Result<String> {
        run(&mut self.command(script))
    }

    /// Runs a script that must fail, and say `why`.
    fn refused(&self, script: &str, why: &str) -> Result<()> {
        let answer = Answer::of(&mut self.command(script))?;
        assert_ne!(answer.code, 0, "{script}: {answer}");
        assert_has(&answer.to_string(), why);
        Ok(())
    }

    fn copy_in(&self, folder: &str) -> Result<()> {
        run(Command::new("cp")
            .arg("-R")
            .arg(checkout(folder))
            .arg(self.minion.root()))
        .map(drop)
    }

    /// Signs a module with the key `NAME.key`, made if need be, and gives the policy that trusts it.
    fn sign(&self, module: &str, name: &str) -> Result<String> {
        let is_new = !self.path(&format!("{name}.key")).exists();
        let flags = if is_new {
            "--new-key --no-password"
        } else {
            ""
        };
        self.sh(&format!(
            "saltern module sign {module} --key {name}.key {flags}"
        ))?;
        let key = self.sh(&format!("tail -n 1 {name}.pub"))?;
        Ok(format!("signers:\n  {name}: {key}"))
    }

    /// Has `rogue` write a file in the desk's folder.
    fn rogue_writes(&self, name: &str) -> Result<Answer> {
        self.minion.apply(&writing_of(&self.path(name)))
    }
}

/// A state in which `rogue` writes `path`.
fn writing_of(path: &Path) -> String {
    format!(
        "{0}:\n  rogue.narrow:\n    - steps: write {0}\n",
        path.display()
    )
}

/// The one target folder of every project, so that the SDK's dependencies are compiled once.
fn builds() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("modules")
}

/// Keeps other tests from building: cargo takes projects that share a folder for one another.
fn turn_to_build() -> Result<fs::File> {
    lock(&builds())
}

/// Copies a component, with each text replaced by another of its length.
fn alter(from: &Path, to: &Path, edits: &[(&str, &str)]) -> Result<()> {
    let mut bytes = fs::read(from)?;
    for (old, new) in edits {
        let places: Vec<_> = (0..bytes.len())
            .filter(|at| bytes[*at..].starts_with(old.as_bytes()))
            .collect();
        assert!(!places.is_empty(), "{} has no {old}", from.display());
        for at in places {
            bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
        }
    }
    write(to, bytes)
}

/// The edit that makes the next version of a module.
const NEWER: (&str, &str) = (r#""version":"0."#, r#""version":"9."#);

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
