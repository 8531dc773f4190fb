//! Mail aliases: the `alias` states and the `aliases` functions.

use std::ops::Range;

use saltern_lines::{Line, Lines};
use saltern_sdk::process::{self, Command};
use saltern_sdk::{
    Arg, Map, Needs, Outcome, Result, Value, bail, context, function, log, needs, state,
};

const SETTING: Needs = needs![
    option("aliases.file"),
    grain("aliases.file"),
    pillar("aliases.file")
];
const READ: Needs = needs![SETTING, read("{$aliases.file}")];
const WRITE: Needs = needs![SETTING, write("{$aliases.file}"), change("newaliases")];

/// Where mail goes: one text, or a list that is joined by commas.
struct Target(String);

impl Arg for Target {
    const TYPE: &'static str = "string or list";

    fn from_value(value: Value) -> Result<Self> {
        let targets = Vec::<Line>::from_value(value)?;
        let joined = Vec::from_iter(targets.iter().map(|target| &**target)).join(", ");
        if joined.is_empty() {
            bail!("target can not be an empty string");
        }
        Ok(Self(joined))
    }
}

/// An alias, which goes on over the indented lines that follow it.
struct Alias {
    name: String,
    target: String,
    /// What follows the target on its first line.
    comment: String,
    lines: Range<usize>,
}

/// Splits a line at a `#` that follows a blank, outside quotes.
fn split_comment(line: &str) -> (&str, &str) {
    let hash = line.match_indices('#').map(|(at, _)| at).find(|&at| {
        line[..at].ends_with([' ', '\t']) && line[..at].matches('"').count().is_multiple_of(2)
    });
    let text = line[..hash.unwrap_or(line.len())].trim_end();
    (text.trim_start(), line[text.len()..].trim_end())
}

/// Fails for a name that cannot be written.
fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.contains([':', '#']) {
        bail!("An alias that is empty, or holds ':' or '#', is not supported");
    }
    Ok(())
}

struct Aliases {
    path: String,
    file: Lines,
    all: Vec<Alias>,
}

impl Aliases {
    fn read() -> Result<Self> {
        let path = crate::configured("aliases.file", "/etc/aliases")?;
        let file = Lines::read(&path)?;
        let mut all: Vec<Alias> = Vec::new();
        for (at, line) in file.lines.iter().enumerate() {
            let (text, comment) = split_comment(line);
            if text.is_empty() || text.starts_with('#') {
                continue;
            }
            if let Some(alias) = all.last_mut().filter(|_| line.starts_with([' ', '\t'])) {
                alias.target = format!("{} {text}", alias.target).trim_start().into();
                alias.lines.end = at + 1;
            } else if let Some((name, target)) = text.split_once(':') {
                let (name, target) = (name.trim().into(), target.trim().into());
                all.push(Alias {
                    name,
                    target,
                    comment: comment.into(),
                    lines: at..at + 1,
                });
            }
        }
        Ok(Self { path, file, all })
    }

    /// The targets of each entry for `name`, whose case means nothing to a mail server.
    fn targets(&self, name: &str) -> impl Iterator<Item = &str> {
        let entries = self
            .all
            .iter()
            .filter(move |alias| alias.name.eq_ignore_ascii_case(name));
        entries.map(|alias| alias.target.as_str())
    }

    fn target(&self, name: &str) -> Option<&str> {
        self.targets(name).last()
    }

    /// Whether every entry for `name` has `target`: mail servers differ on which of several counts.
    fn points(&self, name: &str, target: &str) -> bool {
        self.target(name).is_some() && self.targets(name).all(|own| own == target)
    }

    /// Sets or removes an alias, and has the mail server's database rebuilt.
    fn save(mut self, name: &str, target: Option<&str>) -> Result<()> {
        let end = self.file.lines.len();
        let mut place = (end, "");
        for alias in self
            .all
            .iter()
            .rev()
            .filter(|alias| alias.name.eq_ignore_ascii_case(name))
        {
            self.file.lines.drain(alias.lines.clone());
            place = (alias.lines.start, &alias.comment);
        }
        let (at, comment) = place;
        self.file.lines.splice(
            at..at,
            target.map(|target| format!("{name}: {target}{comment}")),
        );
        self.file.write(&self.path)?;
        // The alias is set even if the mail server is not ready for it yet.
        if process::which("newaliases")?.is_some()
            && let Err(error) = Command::new("newaliases").run()
        {
            log::warning(error.message());
        }
        Ok(())
    }
}

/// Keeps a mail alias pointing at a target.
#[state(name = "alias.present", needs(WRITE))]
fn present(
    /// The local name that mail is sent to.
    name: Line,
    /// Where it goes.
    target: Target,
) -> Result<Outcome> {
    let (aliases, Target(target)) = (Aliases::read()?, target);
    if aliases.points(&name, &target) {
        return Ok(Outcome::succeeded(format!("Alias {name} already present")));
    }
    check_name(&name)?;
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "Alias {name} -> {target} is set to be added"
        )));
    }
    aliases.save(&name, Some(&target))?;
    Ok(Outcome::succeeded(format!("Set email alias {name} -> {target}")).change("alias", &*name))
}

/// Keeps a mail alias away.
#[state(name = "alias.absent", needs(WRITE))]
fn absent(
    /// The alias.
    name: Line,
) -> Result<Outcome> {
    let aliases = Aliases::read()?;
    if aliases.target(&name).is_none() {
        return Ok(Outcome::succeeded(format!("Alias {name} already absent")));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "Alias {name} is set to be removed"
        )));
    }
    aliases.save(&name, None)?;
    Ok(Outcome::succeeded(format!("Removed alias {name}")).change("alias", &*name))
}

/// Each alias with its target.
#[function(name = "aliases.list_aliases", needs(READ))]
fn list_aliases() -> Result<Map> {
    Ok(Aliases::read()?
        .all
        .into_iter()
        .map(|alias| (alias.name, alias.target.into()))
        .collect())
}

/// An alias's target, or an empty text.
#[function(name = "aliases.get_target", needs(READ))]
fn get_target(
    /// The alias.
    alias: String,
) -> Result<String> {
    Ok(Aliases::read()?.target(&alias).unwrap_or_default().into())
}

/// Whether an alias has exactly this target.
#[function(name = "aliases.has_target", needs(READ))]
fn has_target(
    /// The alias.
    alias: String,
    /// The target.
    target: Target,
) -> Result<bool> {
    Ok(Aliases::read()?.points(&alias, &target.0))
}

/// Points an alias at a target.
#[function(name = "aliases.set_target", needs(WRITE))]
fn set_target(
    /// The alias.
    alias: Line,
    /// The target.
    target: Target,
) -> Result<bool> {
    let aliases = Aliases::read()?;
    if !aliases.points(&alias, &target.0) {
        check_name(&alias)?;
        aliases.save(&alias, Some(&target.0))?;
    }
    Ok(true)
}

/// Removes an alias.
#[function(name = "aliases.rm_alias", needs(WRITE))]
fn rm_alias(
    /// The alias.
    alias: Line,
) -> Result<bool> {
    let aliases = Aliases::read()?;
    if aliases.target(&alias).is_some() {
        aliases.save(&alias, None)?;
    }
    Ok(true)
}
