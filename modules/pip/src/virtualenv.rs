//! Virtual environments, made by `virtualenv` or by Python's own `venv`.

use saltern_sdk::process::{self, Command};
use saltern_sdk::{
    Args, Needs, Outcome, Result, Status, Unsupported, Value, bail, context, file, function, json,
    needs, path, replace, state,
};

use crate::install::{INPUTS, Index, Install, Items, Manner, flags, option};
use crate::program::{Pip, Setting};

const CREATE: Needs = needs![
    change("virtualenv", "**"),
    change("python3", "-m", "venv", "**"),
    change("{python}", "-m", "venv", "**"),
    change("{venv_bin}", "**"),
    write("{name}/**", when = "clear"),
    run_as("{user}"),
    environment("{env_vars[]}"),
];

/// An environment to make.
#[derive(Args)]
pub struct Environment {
    /// Its folder.
    #[arg(alias = "path")]
    name: String,
    /// What makes it: a `virtualenv` program, a Python, or the word `venv`. The default is
    /// `virtualenv` if that is on `PATH`, and otherwise `venv`.
    venv_bin: Option<String>,
    /// Let it see the system's packages.
    system_site_packages: bool,
    /// Empty it first. If it cannot be made anew, the old one stays.
    clear: bool,
    /// Its Python.
    python: Option<String>,
    /// Folders in which `virtualenv` looks for its first packages.
    extra_search_dir: Items,
    /// Whether `virtualenv` may not download those packages.
    never_download: Option<bool>,
    /// What a shell's prompt shows while it is active.
    prompt: Option<String>,
    #[arg(flatten)]
    setting: Setting,
}

impl Environment {
    /// With `clear`, takes the old environment out of the way, within a replacement.
    fn make_room(&self) -> Result<()> {
        match self.clear {
            false => Ok(()),
            true if self.name.starts_with('/') => {
                self.command()?.plan()?;
                replace::hand_over(&self.name)
            }
            true => bail!(
                "Virtualenv {} is not an absolute path, as `clear` needs",
                self.name
            ),
        }
    }

    fn command(&self) -> Result<Command<'static>> {
        let python = self
            .python
            .as_deref()
            .filter(|python| !python.trim().is_empty());
        let maker = match self.venv_bin.as_deref() {
            Some(maker) => maker,
            None if process::which("virtualenv")?.is_some() => "virtualenv",
            None => "venv",
        };
        let is_python = ["python", "pypy"]
            .iter()
            .any(|name| path::basename(maker).starts_with(name));
        let command = match (maker, python) {
            ("venv", _) => self
                .setting
                .command(python.unwrap_or("python3"))
                .args(["-m", "venv"]),
            (_, None) if is_python => self.setting.command(maker).args(["-m", "venv"]),
            _ if is_python => bail!("Name the Python either as venv_bin or as python, not both"),
            _ => self
                .setting
                .command(maker)
                .args(python.map(|python| format!("--python={python}"))),
        };
        Ok(command
            .args(option("extra-search-dir", &self.extra_search_dir.0))
            .args(option("prompt", &self.prompt))
            .args(flags([
                ("--never-download", self.never_download == Some(true)),
                ("--download", self.never_download == Some(false)),
                ("--clear", self.clear),
                ("--system-site-packages", self.system_site_packages),
            ]))
            .args(["--", &self.name]))
    }

    fn python(&self) -> String {
        format!("{}/bin/python", self.name)
    }

    fn python_version(&self) -> Result<String> {
        self.setting
            .command(&self.python())
            .arg("--version")
            .merge_stderr(true)
            .read()
    }
}

/// What to install in an environment.
#[derive(Args)]
pub struct Contents {
    /// Requirements files, by path or `salt://` URL.
    requirements: Items,
    /// Packages.
    pip_pkgs: Items,
    /// Take the newest versions that are allowed.
    pip_upgrade: bool,
    /// Install over what is installed, without removing it.
    pip_ignore_installed: bool,
    /// Leave dependencies out.
    no_deps: bool,
    /// As `exists_action` of `pip.installed`.
    pip_exists_action: Option<String>,
    /// The folder for pip's cache.
    #[arg(alias = "pip_download_cache")]
    pip_cache_dir: Option<String>,
    /// Use no cache.
    pip_no_cache_dir: bool,
    #[arg(flatten)]
    index: Index,
    /// Not supported: pip has dropped it.
    #[arg(name = "use_wheel")]
    _use_wheel: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "no_use_wheel")]
    _no_use_wheel: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "pip_download")]
    _pip_download: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "process_dependency_links")]
    _process_dependency_links: Unsupported,
}

impl Contents {
    /// Installs them, and adds what came of it to `outcome`.
    fn install(self, pip: &Pip, mut outcome: Outcome) -> Result<Outcome> {
        if self.requirements.0.is_empty() && self.pip_pkgs.0.is_empty() {
            return Ok(outcome);
        }
        let manner = Manner {
            upgrade: self.pip_upgrade,
            ignore_installed: self.pip_ignore_installed,
            no_deps: self.no_deps,
            exists_action: self.pip_exists_action,
            cache_dir: self.pip_cache_dir,
            no_cache_dir: self.pip_no_cache_dir,
            ..Manner::default()
        };
        let how = Install {
            requirements: self.requirements,
            index: self.index,
            manner,
        };
        let before = pip.freeze()?;
        let output = how.run(pip, &self.pip_pkgs.0)?;
        if !output.success() {
            outcome.status = Status::Failed;
            outcome.comment += &format!("\n{}\n{}", output.stdout_text(), output.stderr_text());
        }
        let after = pip.freeze()?;
        if after == before {
            return Ok(outcome);
        }
        let only_in = |these: &[String], those: &[String]| {
            let lines = Vec::from_iter(these.iter().filter(|line| !those.contains(line)));
            if lines.is_empty() {
                json!("")
            } else {
                json!(lines)
            }
        };
        Ok(outcome.change(
            "packages",
            json!({"new": only_in(&after, &before), "old": only_in(&before, &after)}),
        ))
    }
}

/// Makes a virtual environment, and gives the program's `retcode`, `stdout` and `stderr`.
#[function(name = "virtualenv.create", needs(CREATE))]
pub fn create(args: Environment) -> Result<Value> {
    let mut report = None;
    let made = replace::all_or_nothing(|| {
        args.make_room()?;
        let output = report.insert(args.command()?.output()?);
        if !output.success() {
            bail!("{}", output.stderr_text());
        }
        Ok(())
    });
    match report {
        Some(output) if !output.success() => Ok(output.to_value()),
        report => made.map(|()| report.map_or(Value::Null, |output| output.to_value())),
    }
}

/// Keeps a virtual environment in place, with packages in it. A dry run does not judge the packages.
#[state(
    name = "virtualenv.managed",
    alias = "virtualenv.manage",
    needs(
        CREATE,
        INPUTS,
        stat("{name}/bin/python"),
        probe("{name}/bin/python", "--version"),
        probe(
            "{name}/bin/python",
            "-m",
            "pip",
            "freeze",
            "--disable-pip-version-check",
            "--all"
        ),
        change("{name}/bin/python", "-m", "pip", "install", "**"),
    )
)]
pub fn managed(
    #[arg(flatten)] environment: Environment,
    #[arg(flatten)] contents: Contents,
) -> Result<Outcome> {
    match environment.clear {
        true => replace::all_or_nothing_state(|| converge(&environment, contents)),
        false => converge(&environment, contents),
    }
}

fn converge(environment: &Environment, contents: Contents) -> Result<Outcome> {
    let name = &environment.name;
    if !name.starts_with('/') {
        bail!("Virtualenv {name} is not an absolute path");
    }
    let pip = Pip::of_python(environment.python(), environment.setting.clone());
    let exists = file::kind(&environment.python(), false)?.is_some();
    let mut outcome = Outcome::succeeded("virtualenv exists");
    if exists && environment.clear {
        outcome = outcome
            .change("cleared_packages", pip.freeze()?)
            .change("old", environment.python_version()?);
    }
    environment.make_room()?;
    if context::is_test() {
        return Ok(match (exists, environment.clear) {
            (true, true) => Outcome::pending(format!("Virtualenv {name} is set to be cleared"))
                .with_changes(outcome.changes),
            (true, false) => Outcome::succeeded(format!("Virtualenv {name} is already created")),
            (false, _) => Outcome::pending(format!("Virtualenv {name} is set to be created")),
        });
    }
    if !exists || environment.clear {
        let output = environment.command()?.output()?;
        if !output.success() {
            bail!(
                "Failed to create virtualenv: {}{}",
                output.stdout_text(),
                output.stderr_text()
            );
        }
        let comment = if environment.clear {
            "Cleared existing virtualenv"
        } else {
            "Created new virtualenv"
        };
        outcome.comment = comment.into();
        outcome = outcome.change("new", environment.python_version()?);
    }
    contents.install(&pip, outcome)
}
