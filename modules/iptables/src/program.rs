//! Running `iptables` on one chain.

use saltern_sdk::process::{self, Command};
use saltern_sdk::{Result, bail, choice};

/// The need to run either family's program on a table, with these further arguments.
macro_rules! iptables {
    ($can:ident($table:tt, $($word:tt),+ $(; when = $when:tt)?)) => {
        saltern_sdk::needs![
            $can("iptables", "--wait", "-t", $table, $($word),+ $(, when = $when)?),
            $can("ip6tables", "--wait", "-t", $table, $($word),+ $(, when = $when)?),
        ]
    };
}
pub(crate) use iptables;

/// What it takes to look at a [`Chain`] as a whole.
pub const LIST: saltern_sdk::Needs = iptables!(probe("{table}", "-S"));

choice! {
    /// A version of IP.
    pub enum Family { V4 = "ipv4", V6 = "ipv6" }
}

impl Family {
    pub fn program(self) -> &'static str {
        match self {
            Self::V4 => "iptables",
            Self::V6 => "ip6tables",
        }
    }

    /// The program's path, as a comment shows it.
    pub fn path(self) -> Result<String> {
        let name = self.program();
        process::which(name)?
            .ok_or_else(|| format!("{name} was not found: install the package iptables").into())
    }
}

/// A chain of a table. With an empty name, it is all of them.
#[derive(Clone, Copy)]
pub struct Chain<'a> {
    pub family: Family,
    pub table: &'a str,
    pub name: &'a str,
}

impl Chain<'_> {
    fn on_table(&self, action: &str) -> Command<'static> {
        Command::new(self.family.program()).args(["--wait", "-t", self.table, action])
    }

    /// An action such as `-A` on it.
    pub fn command(&self, action: &str) -> Result<Command<'static>> {
        if self.name.starts_with(['-', '!']) || self.name.is_empty() && action != "-F" {
            bail!("'{}' is not the name of a chain", self.name);
        }
        Ok(self
            .on_table(action)
            .args(Some(self.name).filter(|name| !name.is_empty())))
    }

    /// What follows its name on each line of the table's listing that begins with one of `actions`.
    fn listed(&self, actions: &[&str]) -> Result<Vec<String>> {
        let listing = self.on_table("-S").read()?;
        let own = listing.lines().filter_map(|line| {
            let mut words = line.splitn(3, ' ');
            let is_own = actions.contains(&words.next()?) && words.next()? == self.name;
            is_own.then(|| words.next().unwrap_or_default().to_owned())
        });
        Ok(own.collect())
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(!self.listed(&["-P", "-N"])?.is_empty())
    }

    /// Whether it is built in, or a rule leads to it.
    pub fn is_needed(&self) -> Result<bool> {
        let listing = self.on_table("-S").read()?;
        let endings = ["-j", "-g"].map(|flag| format!(" {flag} {}", self.name));
        let leads_here = |rule: &str| endings.iter().any(|ending| rule.ends_with(ending));
        Ok(listing.lines().any(leads_here) || self.policy()?.is_some())
    }

    /// Its policy, which only a built-in chain has.
    pub fn policy(&self) -> Result<Option<String>> {
        Ok(self.listed(&["-P"])?.pop())
    }

    /// The number at which to insert. A negative `position` counts from the end, where -1 is before the last rule.
    pub fn place(&self, position: i64) -> Result<String> {
        if position >= 0 {
            return Ok(position.to_string());
        }
        let length = i64::try_from(self.listed(&["-A"])?.len()).unwrap_or(i64::MAX);
        Ok((length + position + 1).max(1).to_string())
    }

    /// Whether it has a rule. It has none that names a chain or a set which does not exist yet.
    pub fn has(&self, rule: &[String]) -> Result<bool> {
        let output = self.command("-C")?.args(rule).output()?;
        // 1 is for no such rule, and 2 for one that cannot be. Others mean that it could not look.
        if !matches!(output.code(), 0..=2) {
            bail!("{}", output.stderr_text());
        }
        Ok(output.success())
    }
}
