//! Finding and running pip, and reading what it prints.

use std::collections::BTreeMap;

use saltern_sdk::process::{self, Command};
use saltern_sdk::{
    Args, Map, Needs, Result, Value, ValueExt, bail, file, json, needs, path, serde_json,
};

use crate::requirement::normalize;

/// The need to run pip with these arguments, in each way that `bin_env` may select.
macro_rules! pip {
    ($can:ident($($word:tt),+)) => {
        saltern_sdk::needs![
            $can("python3", "-m", "pip", $($word),+),
            $can("{bin_env}", "[-m]", "[pip]", $($word),+),
            $can("{bin_env}/python", "-m", "pip", $($word),+),
            $can("{bin_env}/bin/python", "-m", "pip", $($word),+),
            $can("{bin_env}/bin/python3", "-m", "pip", $($word),+),
        ]
    };
}
pub(crate) use pip;

/// What [`Place::pip`] needs.
pub const PLACE: Needs = needs![
    stat(
        "{bin_env}/python",
        "{bin_env}/bin/python",
        "{bin_env}/bin/python3"
    ),
    run_as("{user}"),
    environment("{env_vars[]}"),
];
pub const LIST: Needs = pip!(probe(
    "list",
    "--disable-pip-version-check",
    "--format=json",
    "[--outdated|--path=*]"
));
pub const INSTALL: Needs = pip!(change("install", "**"));
pub const UNINSTALL: Needs = pip!(change("uninstall", "**"));

/// Versions, by their packages' normalized names.
pub type Versions = BTreeMap<String, String>;

/// Which pip to run.
#[derive(Args)]
pub struct Place {
    /// A virtual environment, a Python or a pip. The default is the `python3` on `PATH`.
    #[arg(alias = "pip_bin")]
    bin_env: Option<String>,
    #[arg(flatten)]
    setting: Setting,
}

/// How a program is started.
#[derive(Args, Clone)]
pub struct Setting {
    /// The user to run it as.
    pub user: Option<String>,
    /// The folder to run it in.
    pub cwd: Option<String>,
    /// Variables to give it.
    pub env_vars: Map,
    /// Has no effect: it is for Windows.
    #[arg(name = "password")]
    _password: Option<String>,
}

impl Setting {
    pub fn command(&self, program: &str) -> Command<'static> {
        Command::new(program)
            .user(self.user.as_deref())
            .current_dir(self.cwd.as_deref())
            .envs(
                self.env_vars
                    .iter()
                    .map(|(name, value)| (name, value.to_text())),
            )
    }
}

impl Place {
    pub fn pip(self) -> Result<Pip> {
        let Self { bin_env, setting } = self;
        let Some(place) = bin_env.filter(|place| !place.is_empty()) else {
            return Ok(Pip::of_python("python3".into(), setting));
        };
        if place.starts_with('/') && file::is_directory(&place)? {
            for python in ["python", "bin/python", "bin/python3"] {
                let python = format!("{place}/{python}");
                if file::kind(&python, false)?.is_some_and(|kind| kind != file::Kind::Directory) {
                    return Ok(Pip::of_python(python, setting));
                }
            }
            bail!("Could not find a pip binary in virtualenv {place}");
        }
        if process::which(&place)?.is_none() {
            bail!("Could not find a pip binary: {place} is neither a program nor a virtualenv");
        }
        let is_module = path::basename(&place).contains("python");
        Ok(Pip {
            program: place,
            is_module,
            setting,
        })
    }
}

/// A pip that was found.
pub struct Pip {
    program: String,
    is_module: bool,
    setting: Setting,
}

impl Pip {
    pub fn of_python(program: String, setting: Setting) -> Self {
        Self {
            program,
            is_module: true,
            setting,
        }
    }

    pub fn command(&self, action: &str) -> Command<'static> {
        let module = self.is_module.then_some(["-m", "pip"]);
        let command = self.setting.command(&self.program);
        command
            .args(module.into_iter().flatten())
            .args([action, "--disable-pip-version-check"])
    }

    fn list(&self, option: Option<String>) -> Result<Vec<Value>> {
        let listing = self
            .command("list")
            .arg("--format=json")
            .args(option)
            .read()
            .map_err(
                |error| match error.message().ends_with("No module named pip") {
                    true => format!("Could not find a `pip` binary: {}", error.message()).into(),
                    false => error,
                },
            )?;
        Ok(serde_json::from_str(&listing)?)
    }

    /// What is installed in the environment, or else in the folder `target`.
    pub fn installed(&self, target: Option<&str>) -> Result<Versions> {
        let packages = self.list(target.map(|folder| format!("--path={folder}")))?;
        let entry = |it: &Value| (normalize(&it["name"].to_text()), it["version"].to_text());
        Ok(packages.iter().map(entry).collect())
    }

    /// The packages that have a newer version, each with a text such as `2.0 [wheel]`.
    pub fn outdated(&self) -> Result<BTreeMap<String, String>> {
        let entry = |it: &Value| {
            let [name, version, kind] =
                ["name", "latest_version", "latest_filetype"].map(|key| it[key].to_text());
            (name, format!("{version} [{kind}]"))
        };
        Ok(self
            .list(Some("--outdated".into()))?
            .iter()
            .map(entry)
            .collect())
    }

    pub fn freeze(&self) -> Result<Vec<String>> {
        let listing = self.command("freeze").arg("--all").read()?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// Upgrades each package alone, so that one failure holds up no other.
    pub fn upgrade<'a>(&self, packages: impl Iterator<Item = &'a String>) -> Result<Upgrade> {
        let before = self.installed(None)?;
        let mut upgrade = Upgrade {
            succeeded: true,
            complaints: String::new(),
            changes: Map::new(),
        };
        for package in packages {
            let output = self
                .command("install")
                .args(["--upgrade", "--", package])
                .output()?;
            upgrade.succeeded &= output.success();
            upgrade.complaints += &output.stderr_text();
        }
        for (name, new) in self.installed(None)? {
            let old = before.get(&name).map_or("", String::as_str);
            if old != new {
                upgrade
                    .changes
                    .insert(name, json!({"old": old, "new": new}));
            }
        }
        Ok(upgrade)
    }
}

/// How an upgrade went.
pub struct Upgrade {
    pub succeeded: bool,
    pub complaints: String,
    pub changes: Map,
}

impl Upgrade {
    pub fn report(self) -> Map {
        let entries = [
            ("changes", self.changes.into()),
            ("result", self.succeeded.into()),
            ("comment", self.complaints.into()),
        ];
        entries
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    }
}
