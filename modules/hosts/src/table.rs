//! The hosts file. An edit rewrites only the lines that it is about, in Salt's layout.

use std::net::IpAddr;

use saltern_lines::Lines;
use saltern_sdk::{Needs, Result, bail, needs};

const SETTING: Needs = needs![
    option("hosts.file"),
    grain("hosts.file"),
    pillar("hosts.file")
];
pub const READ: Needs = needs![SETTING, read("{$hosts.file}")];
pub const WRITE: Needs = needs![SETTING, write("{$hosts.file}")];

/// A line that gives an address its names.
pub struct Entry<'a> {
    pub address: &'a str,
    pub names: Vec<&'a str>,
    pub comment: Option<&'a str>,
}

impl<'a> Entry<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (fields, comment) = line.split_once('#').unwrap_or((line, ""));
        let mut fields = fields.split_whitespace();
        Some(Self {
            address: fields.next()?,
            names: fields.collect(),
            comment: Some(comment.trim()).filter(|comment| !comment.is_empty()),
        })
    }

    /// Whether it is for `address`, however an IPv6 one is spelt.
    pub fn is_for(&self, address: &str) -> bool {
        let parse = |text: &str| text.parse::<IpAddr>().ok();
        self.address == address || parse(address).is_some_and(|it| parse(self.address) == Some(it))
    }

    /// Whether it has `name`, whose case means nothing to the resolver.
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    fn line(&self) -> String {
        let comment = self.comment.map(|comment| format!("\t\t# {comment}"));
        format!(
            "{}\t\t{}{}",
            self.address,
            self.names.join(" "),
            comment.unwrap_or_default()
        )
    }
}

/// Whether it is an IP address. An IPv6 one may name its interface.
pub fn is_address(text: &str) -> bool {
    text.split('%')
        .next()
        .is_some_and(|address| address.parse::<IpAddr>().is_ok())
}

pub struct Table {
    path: String,
    pub file: Lines,
    changed: bool,
}

impl Table {
    pub fn read() -> Result<Self> {
        let path = crate::configured("hosts.file", "/etc/hosts")?;
        Ok(Self {
            file: Lines::read(&path)?,
            path,
            changed: false,
        })
    }

    /// Writes it, if it was edited.
    pub fn save(&self) -> Result<()> {
        if self.changed {
            self.file.write(&self.path)
        } else {
            Ok(())
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.file.lines.iter().filter_map(|line| Entry::parse(line))
    }

    /// The lines for an address, with their places.
    fn of(&self, address: &str) -> Vec<(usize, Entry<'_>)> {
        let lines =
            self.file.lines.iter().enumerate().filter(|(_, line)| {
                address.contains(':') || line.trim_start().starts_with(address)
            });
        lines
            .filter_map(|(at, line)| {
                Some((
                    at,
                    Entry::parse(line).filter(|entry| entry.is_for(address))?,
                ))
            })
            .collect()
    }

    pub fn names(&self, address: &str) -> Vec<&str> {
        self.of(address)
            .into_iter()
            .flat_map(|(_, entry)| entry.names)
            .collect()
    }

    pub fn has(&self, address: &str, name: &str) -> bool {
        self.of(address).iter().any(|(_, entry)| entry.has(name))
    }

    /// Gives an address one more name, and says whether it lacked it.
    pub fn add(&mut self, address: &str, name: &str) -> Result<bool> {
        if self.has(address, name) {
            return Ok(false);
        }
        match self.of(address).pop() {
            Some((at, mut entry)) => {
                entry.names.push(name);
                self.file.lines[at] = entry.line();
                self.changed = true;
            }
            None => self.set(address, vec![name], None)?,
        }
        Ok(true)
    }

    /// Takes a name from an address, and says whether it had it.
    pub fn remove(&mut self, address: &str, name: &str) -> bool {
        let had = self.has(address, name);
        self.file.lines.retain_mut(|line| {
            let entry = Entry::parse(line).filter(|entry| entry.is_for(address) && entry.has(name));
            let Some(entry) = entry else { return true };
            let others = entry
                .names
                .iter()
                .filter(|other| !other.eq_ignore_ascii_case(name));
            let names: String = others.flat_map(|other| [other, " "]).collect();
            let comment = entry.comment.map(|comment| format!("# {comment}"));
            *line = format!(
                "{}\t\t{names}{}",
                entry.address,
                comment.unwrap_or_default()
            );
            !names.is_empty()
        });
        self.changed |= had;
        had
    }

    /// Leaves an address with one line of these names, or with none. Without a `comment`, it keeps its own.
    pub fn set(&mut self, address: &str, names: Vec<&str>, comment: Option<&str>) -> Result<()> {
        if !names.is_empty() && !is_address(address) {
            bail!("Invalid IP Address for {} ({address})", names.join(" "));
        }
        let own = self
            .of(address)
            .into_iter()
            .find_map(|(_, entry)| entry.comment);
        let comment = comment.or(own);
        let line = (!names.is_empty()).then(|| {
            Entry {
                address,
                names,
                comment,
            }
            .line()
        });
        self.file.replace(
            |line| Entry::parse(line).is_some_and(|entry| entry.is_for(address)),
            line,
        );
        self.changed = true;
        Ok(())
    }

    /// Sets the comment of an address, and says whether that changed it.
    pub fn comment(&mut self, address: &str, comment: &str) -> bool {
        let entries = self.of(address).into_iter();
        let holder = entries.max_by_key(|(_, entry)| entry.comment.is_some());
        let comment = Some(comment).filter(|comment| !comment.is_empty());
        let Some((at, entry)) = holder.filter(|(_, entry)| entry.comment != comment) else {
            return false;
        };
        self.file.lines[at] = Entry { comment, ..entry }.line();
        self.changed = true;
        true
    }
}
