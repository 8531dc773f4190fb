//! A masterless minion in a scratch folder, which Saltern and Salt can both be run as.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::{Debian, Init, Result, read_optional, run, tools, write};

/// Who answers a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Program {
    /// The binary under test.
    Saltern,
    /// Salt 3008.
    Salt,
    /// Salt 3006.
    Salt3006,
}

impl Program {
    /// The `saltern` or `salt-call` executable.
    pub fn path(self) -> PathBuf {
        match self.venv() {
            Some(venv) => venv.join("bin/salt-call"),
            None => std::env::var_os("SALTERN_BIN")
                .map_or_else(|| env!("CARGO_BIN_EXE_saltern").into(), PathBuf::from),
        }
    }

    /// The Python environment that holds a release of Salt.
    pub fn venv(self) -> Option<PathBuf> {
        let venv = tools().join(match self {
            Self::Saltern => return None,
            Self::Salt => "salt3008",
            Self::Salt3006 => "salt3006",
        });
        Some(venv.canonicalize().unwrap_or(venv))
    }
}

/// A minion called `web01`, whose folder is removed when it is dropped.
///
/// The folder holds `conf/`, `states/` (the file root), `pillar/`, `run/` (the `root_dir`) and
/// `root/`, an empty place for states to manage, which they know as `pillar.root`.
pub struct Minion {
    folder: PathBuf,
    debian: Option<Debian>,
    variables: Vec<(&'static str, OsString)>,
}

impl Minion {
    /// A minion on this machine. Its states must stay inside [`Self::root`].
    pub fn new() -> Result<Self> {
        Self::at(Self::temporary()?, None)
    }

    /// A minion inside a throwaway Debian root that also has `packages`.
    pub fn in_debian(packages: &[&str]) -> Result<Self> {
        Self::at(Self::temporary()?, Some((Init::Idle, packages)))
    }

    /// The same, with a real systemd booted in the root, and no network.
    pub fn under_systemd(packages: &[&str]) -> Result<Self> {
        Self::at(Self::temporary()?, Some((Init::Systemd, packages)))
    }

    /// A minion in `folder`, which has the same path inside the Debian root, if there is one.
    pub fn at(folder: PathBuf, debian: Option<(Init, &[&str])>) -> Result<Self> {
        let mut minion = Self {
            folder,
            debian: None,
            variables: Vec::new(),
        };
        for name in ["conf", "states", "pillar", "root"] {
            fs::create_dir_all(minion.path(name))?;
        }
        let config = json!({
            "id": "web01",
            "file_client": "local",
            "enable_fqdns_grains": false,
            "root_dir": minion.path("run"),
            "file_roots": {"base": [minion.path("states")]},
            "pillar_roots": {"base": [minion.path("pillar")]},
        });
        write(&minion.path("conf/minion"), config.to_string())?;
        write(&minion.path("pillar/top.sls"), "base: {'*': [data]}\n")?;
        minion.pillar("")?;
        if let Some((init, packages)) = debian {
            minion.debian = Some(Debian::new(init, packages, &[&minion.folder])?);
        }
        Ok(minion)
    }

    fn temporary() -> Result<PathBuf> {
        let folder = tempfile::Builder::new()
            .prefix("saltern-test-")
            .permissions(Permissions::from_mode(0o755))
            .tempdir_in(on_disk())?;
        Ok(folder.keep().canonicalize()?)
    }

    /// A path in the minion's folder.
    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.join(path)
    }

    /// The folder that states know as `pillar.root`.
    pub fn root(&self) -> PathBuf {
        self.path("root")
    }

    /// The Debian root that it runs in.
    pub fn debian(&self) -> Option<&Debian> {
        self.debian.as_ref()
    }

    /// Sets the options that are added to, or replace, those of every test minion.
    pub fn config(&self, yaml: &str) -> Result<()> {
        write(&self.path("conf/minion.d/test.conf"), yaml)
    }

    /// Sets a variable for all that it runs.
    pub fn set_variable(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    /// Sets the policy.
    pub fn policy(&self, yaml: &str) -> Result<()> {
        write(&self.path("conf/policy.d/test.yaml"), yaml)
    }

    /// Sets the pillar, besides `root`. The text may use `{{ pillar.root }}` too.
    pub fn pillar(&self, sls: &str) -> Result<()> {
        let root = self.root();
        let root = root.display();
        let text = format!("{{% set pillar = {{'root': '{root}'}} %}}\nroot: {root}\n{sls}");
        write(&self.path("pillar/data.sls"), text)
    }

    /// Writes `salt://NAME`.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        write(&self.path("states").join(name), contents)
    }

    /// Makes a copy of `case` the file root, and takes its `pillar.sls` (after `more_pillar`),
    /// `minion.conf` and `policy.yaml`.
    pub fn copy(&self, case: &Path, more_pillar: &str) -> Result<()> {
        run(Command::new("cp")
            .arg("-RT")
            .arg(case)
            .arg(self.path("states")))?;
        let pillar = read_optional(&case.join("pillar.sls"))?.unwrap_or_default();
        self.pillar(&format!("{more_pillar}{pillar}"))?;
        if let Some(config) = read_optional(&case.join("minion.conf"))? {
            self.config(&config)?;
        }
        if let Some(policy) = read_optional(&case.join("policy.yaml"))? {
            self.policy(&policy)?;
        }
        Ok(())
    }

    /// Does what [`Self::copy`] does, and runs the case's `setup.sh`.
    pub fn load(&self, case: &Path, more_pillar: &str) -> Result<()> {
        self.copy(case, more_pillar)?;
        if case.join("setup.sh").exists() {
            self.sh(r#". "$STATES/setup.sh""#)?;
        }
        Ok(())
    }

    /// Any program, run where the minion runs, in [`Self::root`]. `$STATES` is the file root.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = match &self.debian {
            Some(debian) => debian.command(&self.root(), program),
            None => Command::new(program),
        };
        command
            .current_dir(self.root())
            .env("STATES", self.path("states"))
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null());
        command
    }

    /// Runs a script as [`Self::program`] does. Each of its commands must succeed.
    pub fn sh(&self, script: &str) -> Result<String> {
        run(self.program("sh").args(["-ec", script]))
    }

    /// `saltern` or `salt-call`, with no arguments yet.
    pub fn bare(&self, program: Program) -> Command {
        match program {
            Program::Saltern if self.debian.is_some() => self.program(Debian::SALTERN),
            _ => self.program(program.path()),
        }
    }

    /// `saltern call` or `salt-call`, with `--local` and this minion's config.
    pub fn command(&self, program: Program) -> Command {
        let mut command = self.bare(program);
        if program == Program::Saltern {
            command.arg("call");
        }
        command.args(["--local", "-c"]).arg(self.path("conf"));
        command
    }

    /// Calls a function with Saltern. The arguments are those of the command line.
    pub fn call(&self, arguments: &[&str]) -> Result<Answer> {
        self.call_with(Program::Saltern, arguments)
    }

    /// Calls a function with `program`.
    pub fn call_with(&self, program: Program, arguments: &[&str]) -> Result<Answer> {
        let flags = ["--out=json", "--retcode-passthrough"];
        Answer::of(self.command(program).args(flags).args(arguments))
    }

    /// Writes `main.sls`, and applies it with Saltern.
    pub fn apply(&self, sls: &str) -> Result<Answer> {
        self.file("main.sls", sls)?;
        self.call(&["state.apply", "main"])
    }
}

/// A folder for temporary files that is no tmpfs, since the journal keeps no file that lies on one.
fn on_disk() -> PathBuf {
    let usual = std::env::temp_dir();
    match rustix::fs::statfs(&usual) {
        Ok(found) if found.f_type == 0x0102_1994 => "/var/tmp".into(),
        _ => usual,
    }
}

impl Drop for Minion {
    fn drop(&mut self) {
        self.debian = None;
        if std::env::var_os("SALTERN_TEST_KEEP").is_some() {
            eprintln!("kept {}", self.folder.display());
        } else if let Err(error) = fs::remove_dir_all(&self.folder) {
            eprintln!("cannot remove {}: {error}", self.folder.display());
        }
    }
}

/// How a command ended. `Display` shows all of it, for the message of an assertion.
#[derive(Debug)]
pub struct Answer {
    /// What the function returned; null if the output was not JSON.
    pub value: Value,
    /// The exit code.
    pub code: i32,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Answer {
    /// Runs `command`, which may fail but not be killed or panic.
    pub fn of(command: &mut Command) -> Result<Self> {
        let output = command.output();
        let output = output.with_context(|| format!("cannot start {command:?}"))?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        let code = output.status.code();
        let code = code.filter(|_| !stderr.contains("panicked at"));
        let json: Value = serde_json::from_str(&stdout).unwrap_or_default();
        Ok(Self {
            value: json["local"].clone(),
            code: code.with_context(|| format!("{command:?}: {}\n{stderr}", output.status))?,
            stdout,
            stderr,
        })
    }

    /// The value, if the exit code is 0.
    pub fn ok(&self) -> Result<&Value> {
        ensure!(self.code == 0, "the call failed: {self}");
        Ok(&self.value)
    }

    /// The results of a state run; none if it did not compile.
    pub fn states(&self) -> impl Iterator<Item = &Value> {
        self.value.as_object().into_iter().flat_map(|s| s.values())
    }

    /// The result of the first state that has this ID.
    pub fn state(&self, id: &str) -> Result<&Value> {
        let state = self.states().find(|state| state["__id__"] == id);
        state.with_context(|| format!("no state {id}: {self}"))
    }

    /// Checks that states ran, all succeeded, and none changed anything.
    pub fn unchanged(&self) -> Result<()> {
        self.ok()?;
        ensure!(self.states().next().is_some(), "no state ran: {self}");
        let quiet = |state: &Value| state["result"] == true && state["changes"] == json!({});
        ensure!(self.states().all(quiet), "something changed: {self}");
        Ok(())
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit code {}\n{}{}", self.code, self.stdout, self.stderr)
    }
}
