//! The execution functions, which are also the steps of the states.

use saltern_sdk::process::Command;
use saltern_sdk::{Args, Needs, Result, Value, file, function, needs};

pub const CURRENT: Needs = needs![stat("/etc/alternatives/{name}")];
pub const DISPLAY: Needs = needs![probe("update-alternatives", "--display", "{name}")];
pub const INSTALL: Needs = needs![change(
    "update-alternatives",
    "--install",
    "{link}",
    "{name}",
    "{path}",
    "{priority}"
)];
pub const REMOVE: Needs = needs![change(
    "update-alternatives",
    "--remove",
    "{name}",
    "{path}"
)];
pub const SET: Needs = needs![change("update-alternatives", "--set", "{name}", "{path}")];
pub const AUTO: Needs = needs![change("update-alternatives", "--auto", "{name}")];

/// A group of alternatives.
#[derive(Args)]
pub struct Group {
    /// The group's name, such as `editor`.
    pub name: String,
}

/// One alternative of a group.
#[derive(Args)]
pub struct Choice {
    #[arg(flatten)]
    pub group: Group,
    /// The alternative's file, such as `/usr/bin/vim`.
    pub path: String,
}

/// An alternative to register.
#[derive(Args)]
pub struct Registration {
    #[arg(flatten)]
    pub group: Group,
    /// The link that people use, such as `/usr/bin/editor`.
    pub link: String,
    /// The alternative's file, such as `/usr/bin/vim`.
    pub path: String,
    /// In automatic mode, the alternative with the highest number is chosen.
    pub priority: String,
}

/// An action takes the words after it as its operands, even one that begins with `-`.
fn program(action: &str, operands: &[&String]) -> Command<'static> {
    Command::new("update-alternatives")
        .env("LC_ALL", "C")
        .arg(action)
        .args(operands.iter().copied())
}

impl Group {
    /// The file that the group leads to now.
    pub fn current(&self) -> Result<Option<String>> {
        let link = file::stat(&format!("/etc/alternatives/{}", self.name), false)?;
        Ok(link.and_then(|link| link.target))
    }

    /// Whether `path` is registered in it.
    pub fn has(&self, path: &str) -> Result<bool> {
        let listing = self.display().output()?.stdout_text();
        let mut paths = listing.lines().filter_map(|line| line.rsplit_once(" - "));
        Ok(paths.any(|(listed, _)| listed == path))
    }

    /// Whether it follows the priorities. It is an error if there is no such group.
    pub fn is_automatic(&self) -> Result<bool> {
        let listing = self.display().read()?;
        let heading = listing.lines().next().unwrap_or_default();
        // Debian's wording, then Red Hat's.
        Ok(heading.ends_with(" auto mode") || heading.ends_with(" status is auto."))
    }

    pub fn make_automatic(&self) -> Result<String> {
        program("--auto", &[&self.name]).read()
    }

    fn display(&self) -> Command<'static> {
        program("--display", &[&self.name])
    }
}

impl Choice {
    pub fn remove(&self) -> Result<String> {
        program("--remove", &[&self.group.name, &self.path]).read()
    }

    pub fn select(&self) -> Result<String> {
        program("--set", &[&self.group.name, &self.path]).read()
    }
}

impl Registration {
    pub fn register(&self) -> Result<String> {
        let operands = [&self.link, &self.group.name, &self.path, &self.priority];
        program("--install", &operands).read()
    }
}

fn or_false(text: Option<String>) -> Value {
    text.map_or(Value::Bool(false), Value::String)
}

/// What `update-alternatives` says about a group.
#[function(needs(DISPLAY))]
pub fn display(args: Group) -> Result<String> {
    let output = args.display().output()?;
    Ok(match output.success() {
        true => output.stdout_text(),
        false => output.stderr_text(),
    })
}

/// A group's link, or `False` if there is no such group.
#[function(needs(read(
    "/var/lib/dpkg/alternatives/{name}",
    "/var/lib/alternatives/{name}",
    "/var/lib/rpm/alternatives/{name}"
)))]
pub fn show_link(args: Group) -> Result<Value> {
    // Every implementation keeps the mode on a record's first line, and the link on its second.
    for folder in ["/var/lib/dpkg", "/var/lib", "/var/lib/rpm"] {
        if let Some(record) = file::read_text(&format!("{folder}/alternatives/{}", args.name))? {
            return Ok(or_false(record.lines().nth(1).map(str::to_owned)));
        }
    }
    Ok(or_false(None))
}

/// The file that a group leads to, or `False` if there is no such group.
#[function(needs(CURRENT))]
pub fn show_current(args: Group) -> Result<Value> {
    args.current().map(or_false)
}

/// Whether an alternative is registered.
#[function(needs(DISPLAY))]
pub fn check_exists(args: Choice) -> Result<bool> {
    args.group.has(&args.path)
}

/// Whether an alternative is the one that its group leads to.
#[function(needs(CURRENT))]
pub fn check_installed(args: Choice) -> Result<bool> {
    Ok(args.group.current()? == Some(args.path))
}

/// Registers an alternative.
#[function(needs(INSTALL))]
pub fn install(args: Registration) -> Result<String> {
    args.register()
}

/// Takes an alternative out of its group.
#[function(needs(REMOVE))]
pub fn remove(args: Choice) -> Result<String> {
    args.remove()
}

/// Chooses an alternative, whatever the priorities.
#[function(needs(SET))]
pub fn set(args: Choice) -> Result<String> {
    args.select()
}

/// Lets the priorities choose.
#[function(needs(AUTO))]
pub fn auto(args: Group) -> Result<String> {
    args.make_automatic()
}
