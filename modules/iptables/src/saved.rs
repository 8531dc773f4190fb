//! The file from which the system restores its rules at boot.

use saltern_sdk::file::{self, Attributes};
use saltern_sdk::process::Command;
use saltern_sdk::regex::Regex;
use saltern_sdk::{Arg, Needs, Result, Value, ValueExt, bail, context, needs};

use crate::program::Family;

/// What [`Snapshot`] needs, but for its file.
pub const SNAPSHOT: Needs = needs![
    probe("iptables-save"),
    probe("ip6tables-save"),
    grain("os_family", "iptables.save_filters"),
    option("iptables.save_filters"),
    pillar("iptables.save_filters"),
];

/// The need to write the system's own files, and those that the arguments name.
macro_rules! files {
    ($($named:tt),+ $(; when = $when:tt)?) => {
        saltern_sdk::needs![
            write(
                "/etc/iptables/rules.v4", "/etc/iptables/rules.v6", "/etc/iptables/ip*tables.rules",
                "/etc/sysconfig/ip*tables", $($named),+ $(, when = $when)?
            ),
            parents("/etc/iptables/rules.v4", "/etc/sysconfig/iptables", $($named),+ $(, when = $when)?),
        ]
    };
}
pub(crate) use files;

/// What a state's `save` argument needs.
pub const SAVE: Needs = files!("{save}"; when = "save");

/// The rules as they are now, and the file for them.
pub struct Snapshot {
    path: String,
    text: String,
}

impl Snapshot {
    /// `destination` is a path, or anything else for the system's own file.
    pub fn take(family: Family, destination: &Value) -> Result<Self> {
        let path = match destination.as_str() {
            Some(path) if path.starts_with('/') => path.to_owned(),
            Some(word) if !word.eq_ignore_ascii_case("true") => {
                bail!("Cannot save to '{word}': it is not an absolute path")
            }
            _ => system_file(family)?,
        };
        // Or an older snapshot could be saved over a newer one.
        file::take_turn(&path)?;
        let filters = Vec::<String>::from_value(
            context::config("iptables.save_filters")?.unwrap_or_default(),
        )?;
        let filters: Vec<_> = filters
            .iter()
            .map(|filter| Regex::new(filter))
            .collect::<Result<_>>()?;
        let mut text = String::new();
        'lines: for line in Command::new(format!("{}-save", family.program()))
            .read()?
            .lines()
        {
            for filter in &filters {
                if filter.is_match(line)? {
                    continue 'lines;
                }
            }
            text.extend([line, "\n"]);
        }
        Ok(Self { path, text })
    }

    /// Whether the file has these rules and policies, whatever its dates and counters.
    pub fn is_saved(&self) -> Result<bool> {
        let saved = file::read(&self.path)?.unwrap_or_default();
        Ok(essence(&String::from_utf8_lossy(&saved)).eq(essence(&self.text)))
    }

    /// Writes the file, and says so.
    pub fn save(&self) -> Result<String> {
        if !file::exists(&self.path)? {
            file::make_parents(&self.path, &Attributes::UNCHANGED)?;
        }
        file::write_bytes(&self.path, &self.text)?;
        Ok(format!("Wrote 1 lines to \"{}\"", self.path))
    }
}

fn essence(dump: &str) -> impl Iterator<Item = &str> {
    let lines = dump
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| match line.rsplit_once(" [") {
        Some((chain, _counters)) if line.starts_with(':') => chain,
        _ => line,
    })
}

fn system_file(family: Family) -> Result<String> {
    let system = context::grain("os_family")?.unwrap_or_default().to_text();
    Ok(match (system.as_str(), family) {
        ("Debian", Family::V4) => "/etc/iptables/rules.v4".into(),
        ("Debian", Family::V6) => "/etc/iptables/rules.v6".into(),
        ("RedHat", _) => format!("/etc/sysconfig/{}", family.program()),
        ("Arch" | "Void", _) => format!("/etc/iptables/{}.rules", family.program()),
        _ => bail!(
            "Saving to the system's own file is not supported on {system}: give the file's path"
        ),
    })
}
