//! The `sysctl` module: the kernel's settings, through the `sysctl` program.

use saltern_lines::{Line, Lines, Word, systemd_is_running};
use saltern_sdk::file::{self, Attributes};
use saltern_sdk::process::Command;
use saltern_sdk::{
    Arg, Args, Map, Needs, Outcome, Result, ResultExt, Value, bail, context, function, json,
    module, needs, state,
};

module! {
    /// Reads and sets the kernel's settings, and keeps them for the next boot.
    name = "sysctl",
    functions = [present, get, show, assign, persist, default_config],
}

const GET: Needs = needs![probe("sysctl", "-n", "--", "{name}")];
const ASSIGN: Needs = needs![GET, change("sysctl", "-w", "--", "{name}=*")];
const PERSIST: Needs = needs![
    ASSIGN,
    stat("/run/systemd/system"),
    write("{config}"),
    parents("{config}"),
    write(
        "/etc/sysctl.conf",
        "/etc/sysctl.d/99-salt.conf",
        when = "!config"
    ),
    parents("/etc/sysctl.d/99-salt.conf", when = "!config"),
];

/// A value for the kernel, and the form in which it was given.
struct Setting {
    given: Value,
    text: Line,
}

impl Arg for Setting {
    const TYPE: &'static str = "string or number";

    fn from_value(given: Value) -> Result<Self> {
        Ok(Self {
            text: Line::from_value(given.clone())?,
            given,
        })
    }
}

#[derive(Args)]
struct PersistArgs {
    /// The setting, such as `vm.swappiness`.
    name: Word,
    /// Its value.
    value: Setting,
    /// The file that keeps it. The default is `sysctl.default_config`.
    config: Option<String>,
}

/// How a setting differs from what is wanted.
struct Plan<'a> {
    name: &'a str,
    value: &'a str,
    path: String,
    file: Lines,
    stored: Option<String>,
    running: Option<String>,
}

impl<'a> Plan<'a> {
    fn observe(args: &'a PersistArgs) -> Result<Self> {
        let path = args
            .config
            .clone()
            .filter(|path| !path.is_empty())
            .map_or_else(default_config, Ok)?;
        let file = Lines::read(&path)?;
        let mut stored = file.lines.iter().filter_map(|line| assignment(line));
        let stored = stored
            .rfind(|(name, _)| is_same(name, &args.name))
            .map(|(_, value)| value.to_owned());
        let running = running(&args.name)?;
        Ok(Self {
            name: &args.name,
            value: &args.value.text,
            path,
            file,
            stored,
            running,
        })
    }

    /// The kernel puts tabs between the parts of a value.
    fn is_right(&self, found: &Option<String>) -> bool {
        found
            .as_ref()
            .is_some_and(|found| found.split_whitespace().eq(self.value.split_whitespace()))
    }

    fn is_done(&self) -> bool {
        self.is_right(&self.stored) && self.is_right(&self.running)
    }

    fn prediction(&self) -> String {
        let Self { name, value, .. } = self;
        match (&self.stored, self.is_right(&self.running)) {
            (None, true) => format!(
                "Sysctl value is currently set on the running system but not in a config file. Sysctl option {name} set to be changed to {value} in config file."
            ),
            (None, false) => format!("Sysctl option {name} set to be changed to {value}"),
            (Some(_), _) => format!("Sysctl option {name} would be changed to {value}"),
        }
    }

    /// The file comes first: a setting whose driver is not loaded yet then holds from the next boot.
    fn apply(mut self) -> Result<()> {
        let Self { name, value, .. } = self;
        if !self.is_right(&self.stored) {
            if !file::exists(&self.path)? {
                file::make_parents(&self.path, &Attributes::UNCHANGED)?;
                self.file.lines = ["#", "# Kernel sysctl configuration", "#"]
                    .map(String::from)
                    .into();
            }
            let is_it =
                |line: &str| assignment(line).is_some_and(|(found, _)| is_same(found, name));
            self.file.replace(is_it, Some(format!("{name} = {value}")));
            self.file.write(&self.path)?;
        }
        if self.is_right(&self.running) {
            Ok(())
        } else {
            set(name, value)
        }
    }
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line
        .split_once('=')
        .filter(|_| !line.trim_start().starts_with(['#', ';']))?;
    Some((name.trim(), value.trim()))
}

/// Whether both name one setting. If a name's first separator is `/`, dots and slashes change places.
/// A leading `-` only silences a failure.
fn is_same(one: &str, other: &str) -> bool {
    let path = |name: &str| -> String {
        let is_path = name.matches(['.', '/']).next() == Some("/");
        let swap = |c| match c {
            '.' if !is_path => '/',
            '/' if !is_path => '.',
            other => other,
        };
        name.trim_start_matches('-').chars().map(swap).collect()
    };
    path(one) == path(other)
}

fn sysctl(option: &str, argument: &str) -> Command<'static> {
    Command::new("sysctl")
        .args([option, "--", argument])
        .env("LC_ALL", "C")
}

fn check_name(name: &str) -> Result<()> {
    // `sysctl` would take it for an assignment, even when asked to read.
    if name.contains('=') {
        bail!("The name of a setting cannot hold '=': give the value as 'value'");
    }
    Ok(())
}

fn running(name: &str) -> Result<Option<String>> {
    check_name(name)?;
    let output = sysctl("-n", name).output()?;
    Ok(output.success().then(|| output.stdout_text()))
}

fn set(name: &str, value: &str) -> Result<()> {
    check_name(name)?;
    let output = sysctl("-w", &format!("{name}={value}")).output()?;
    match output.stderr_text() {
        said if said.contains("No such file") => bail!("sysctl {name} does not exist"),
        // It exits with 0 after some refusals, such as on a read-only /proc.
        said if !said.is_empty() || !output.success() => bail!("sysctl -w failed: {said}"),
        _ => Ok(()),
    }
}

/// Keeps a setting at a value, now and after a boot.
#[state(needs(PERSIST))]
fn present(args: PersistArgs) -> Result<Outcome> {
    let plan = Plan::observe(&args)?;
    let Plan { name, value, .. } = plan;
    if plan.is_done() {
        return Ok(Outcome::succeeded(format!(
            "Sysctl value {name} = {value} is already set"
        )));
    }
    if context::is_test() {
        return Ok(Outcome::pending(plan.prediction()));
    }
    plan.apply()
        .context(format_args!("Failed to set {name} to {value}"))?;
    Ok(
        Outcome::succeeded(format!("Updated sysctl value {name} = {value}"))
            .change(name, &args.value.given),
    )
}

/// Sets a setting, now and for the next boot. Gives `Updated` or `Already set`.
#[function(needs(PERSIST))]
fn persist(args: PersistArgs) -> Result<&'static str> {
    let plan = Plan::observe(&args)?;
    if plan.is_done() {
        Ok("Already set")
    } else {
        plan.apply().map(|()| "Updated")
    }
}

/// Sets a setting until the next boot.
#[function(needs(ASSIGN))]
fn assign(
    /// The setting.
    name: Word,
    /// Its value.
    value: Line,
) -> Result<Value> {
    set(&name, &value).map(|()| json!({&*name: &*value}))
}

/// A setting's value, or `sysctl`'s complaint.
#[function(needs(GET))]
fn get(
    /// The setting.
    name: Word,
) -> Result<String> {
    check_name(&name)?;
    Ok(sysctl("-n", &name)
        .merge_stderr(true)
        .output()?
        .stdout_text())
}

/// Every setting of the kernel, or of a file.
#[function(needs(probe("sysctl", "-a", when = "!config_file"), read("{config_file}")))]
fn show(
    /// The file.
    config_file: Value,
) -> Result<Map> {
    let lines = match config_file {
        Value::String(path) if !path.is_empty() => Lines::read(&path)?,
        _ => Lines::decode(
            Command::new("sysctl").arg("-a").output()?.stdout,
            None,
            "The output of sysctl",
        )?,
    };
    let settings = lines.lines.iter().filter_map(|line| assignment(line));
    Ok(settings
        .map(|(name, value)| (name.to_owned(), value.into()))
        .collect())
}

/// The file that keeps settings: `/etc/sysctl.d/99-salt.conf` under systemd, or else `/etc/sysctl.conf`.
#[function(needs(stat("/run/systemd/system")))]
fn default_config() -> Result<String> {
    Ok(if systemd_is_running()? {
        "/etc/sysctl.d/99-salt.conf"
    } else {
        "/etc/sysctl.conf"
    }
    .into())
}
