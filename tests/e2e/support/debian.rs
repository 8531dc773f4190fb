//! Throwaway Debian roots: an overlay on a cached base, in namespaces of its own.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::Context;
use tempfile::TempDir;

use super::{Program, Result, digest, lock, run, tools};

/// The root that every other is laid over. It has package lists, and starts no daemon.
pub(super) fn base() -> PathBuf {
    tools().join("debian/base")
}

/// A running root. Of all that it can change, it shares at most the network with this machine.
pub struct Debian {
    unshare: Child,
    /// The root's first process.
    pid: u32,
    /// Topmost first.
    layers: Vec<PathBuf>,
    scratch: TempDir,
}

/// A root's first process.
#[derive(Clone, Copy)]
pub enum Init {
    /// One that only waits.
    Idle,
    /// A real systemd. The root has no network then, and packages start their daemons.
    Systemd,
}

/// A source on this machine, its path in the root, and `ro` or `rw`.
type Mount = (PathBuf, PathBuf, &'static str);

impl Debian {
    /// Where the binary under test is, inside the root.
    pub const SALTERN: &str = "/opt/saltern/bin/saltern";

    /// Starts a root with `packages` installed, the binary and Salt mounted in, and each of the
    /// `shared` folders writable at its own path.
    pub fn new(init: Init, packages: &[&str], shared: &[&Path]) -> Result<Self> {
        let mut packages = packages.to_vec();
        let mut mounts = vec![(Program::Saltern.path(), Self::SALTERN.into(), "ro")];
        let venvs = [Program::Salt, Program::Salt3006].map(Program::venv);
        for venv in venvs.into_iter().flatten().filter(|venv| venv.exists()) {
            let python = venv.join("bin/python").canonicalize()?;
            match python.ancestors().nth(2).context("Python is in a bin/")? {
                prefix if prefix == "/usr" => packages.push("python3"),
                prefix => mounts.push((prefix.into(), prefix.into(), "ro")),
            }
            mounts.push((venv.clone(), venv, "ro"));
        }
        mounts.extend(shared.iter().map(|path| (path.into(), path.into(), "rw")));
        mounts.sort();
        mounts.dedup();
        packages.sort_unstable();
        packages.dedup();

        let mut layers = vec![base()];
        if !packages.is_empty() {
            layers.insert(0, layer(&packages)?);
        }
        let root = Self::start(init, layers, &mounts)?;
        if let Init::Systemd = init {
            root.sh("systemctl is-system-running --wait || true")?;
        }
        Ok(root)
    }

    /// Starts a root with `packages` installed, and neither the binary, nor Salt, nor any Python.
    pub fn bare(packages: &[&str]) -> Result<Self> {
        let mut packages = packages.to_vec();
        packages.sort_unstable();
        Self::start(Init::Idle, vec![layer(&packages)?, base()], &[])
    }

    fn start(init: Init, layers: Vec<PathBuf>, mounts: &[Mount]) -> Result<Self> {
        // Beside the layers: /tmp may be small, or unfit for an overlay.
        let scratch = TempDir::with_prefix_in("scratch-", tools().join("debian"))?;
        let mut command = Command::new("unshare");
        let (namespaces, script) = match init {
            Init::Idle => (
                "--mount --pid --uts --ipc --kill-child",
                include_str!("debian.sh"),
            ),
            Init::Systemd => ("--mount", include_str!("systemd.sh")),
        };
        command
            .args(namespaces.split(' '))
            .args(["sh", "-c", script, "debian"])
            .arg(scratch.path())
            .arg(std::env::join_paths(&layers)?);
        for (source, target, access) in mounts {
            command.arg(source).arg(target).arg(access);
        }
        let mut unshare = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut line = String::new();
        BufReader::new(unshare.stdout.take().expect("stdout is piped")).read_line(&mut line)?;
        Ok(Self {
            pid: line.trim().parse().context("the root did not start")?,
            unshare,
            layers,
            scratch,
        })
    }

    /// `program`, run inside the root in `folder`, with a clean environment.
    pub fn command(&self, folder: &Path, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command
            .args(["--target", &self.pid.to_string()])
            .args(["--all", "--root", "--wd"])
            .args(["env", "--chdir"])
            .arg(folder)
            .arg(program)
            .env_clear()
            .env("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin")
            .env("HOME", "/root")
            .env("LANG", "C.UTF-8")
            .env("DEBIAN_FRONTEND", "noninteractive");
        command
    }

    /// Runs a script inside the root. Each of its commands must succeed.
    pub fn sh(&self, script: &str) -> Result<String> {
        run(self.command(Path::new("/"), "sh").args(["-ec", script]))
    }

    /// The folder that holds all that was written since the start, with a whiteout (a device
    /// numbered 0) for what was removed.
    pub fn changes(&self) -> PathBuf {
        self.scratch.path().join("upper")
    }

    /// Where this machine keeps what the root had at `path` when it started, if anything.
    pub fn original(&self, path: &Path) -> Option<PathBuf> {
        let path = path.strip_prefix("/").ok()?;
        let mut copies = self.layers.iter().map(|layer| layer.join(path));
        copies.find(|copy| copy.symlink_metadata().is_ok())
    }

    /// Ends every process inside, and unmounts the root.
    fn stop(&mut self) {
        // Waiting closes standard input, at which the first process exits.
        let _ = self.unshare.wait();
    }
}

impl Drop for Debian {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The layer that adds `packages` to the base. It is built on first use, and kept.
fn layer(packages: &[&str]) -> Result<PathBuf> {
    let packages = packages.join(" ");
    let layer = tools().join("debian/layers").join(&digest(&packages)[..16]);
    let _lock = lock(&layer)?;
    if !layer.exists() {
        let mut root = Debian::start(Init::Idle, vec![base()], &[])?;
        let install = format!("apt-get install -y --no-install-recommends {packages}");
        // The base's package lists may be older than the mirror.
        root.sh(&format!("{install} || {{ apt-get update; {install}; }}"))?;
        root.sh("apt-get clean")?;
        root.stop();
        fs::rename(root.changes(), &layer)?;
    }
    Ok(layer)
}
