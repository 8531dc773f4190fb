//! `known_hosts` files, and asking a host for its keys.

mod entry;
pub mod functions;
pub mod states;

use std::collections::BTreeSet;

use saltern_lines::{Lines, Word};
use saltern_sdk::process::Command;
use saltern_sdk::{Args, Needs, Result, Value, bail, needs};

use self::entry::Entry;
use crate::key::{self, Fingerprints};
use crate::place::{self, Place};

const READ: Needs = needs![
    place::READ,
    read("{user|home}/.ssh/known_hosts", when = "user"),
    read("/etc/ssh/ssh_known_hosts", when = "!user"),
];
const WRITE: Needs = needs![
    place::WRITE,
    write("{user|home}/.ssh/known_hosts", when = "user"),
    chown("{user|home}/.ssh/known_hosts", when = "user"),
    parents(
        "{user|home}/.ssh/known_hosts",
        "{user|home}/.ssh",
        when = "user"
    ),
    write("/etc/ssh/ssh_known_hosts", when = "!user"),
    parents("/etc/ssh/ssh_known_hosts", "/etc/ssh", when = "!user"),
];

/// The file that `config` means, as comments name it.
fn file_name<'a>(user: Option<&str>, config: Option<&'a str>) -> &'a str {
    let default = if user.is_some() {
        ".ssh/known_hosts"
    } else {
        "/etc/ssh/ssh_known_hosts"
    };
    config
        .filter(|config| !config.is_empty())
        .unwrap_or(default)
}

/// A host as the file names it.
fn label(host: &str, port: u16) -> String {
    if port == 22 {
        host.into()
    } else {
        format!("[{host}]:{port}")
    }
}

/// Entries for a result, which has `None` for none.
fn describe(entries: &[Entry], fingerprints: Fingerprints) -> Result<Value> {
    let values: Vec<_> = entries
        .iter()
        .map(|entry| entry.to_value(fingerprints))
        .collect::<Result<_>>()?;
    Ok(if values.is_empty() {
        Value::Null
    } else {
        values.into()
    })
}

struct Known {
    place: Place,
    file: Lines,
}

impl Known {
    fn read(user: Option<&str>, config: Option<&str>) -> Result<Self> {
        let name = file_name(user, config);
        let place = match user {
            Some(user) => {
                Place::of(user, name)?.ok_or_else(|| format!("User {user} does not exist"))?
            }
            None => Place::shared(name)?,
        };
        Ok(Self {
            file: Lines::read(&place.path)?,
            place,
        })
    }

    fn entries(&self, host: &str) -> Vec<Entry> {
        let all = self.file.lines.iter().filter_map(|line| Entry::parse(line));
        all.filter(|entry| entry.is_for(host)).collect()
    }

    fn remove(&mut self, is_it: impl Fn(&Entry) -> bool) {
        self.file
            .lines
            .retain(|line| !Entry::parse(line).is_some_and(|entry| is_it(&entry)));
    }

    fn save(&self) -> Result<()> {
        self.place.write(&self.file)
    }

    /// Removes a host's lines, and says so.
    fn forget(mut self, host: &str) -> Result<String> {
        if !self.entries(host).is_empty() {
            self.remove(|entry| entry.is_for(host));
            self.save()?;
        }
        Ok(format!("{} updated.", self.place.path))
    }
}

/// Asks a host for its keys. They come with plain names, in order of type.
fn scan(host: &str, port: u16, enc: Option<&str>, timeout: u32) -> Result<Vec<Entry>> {
    let command = Command::new("ssh-keyscan").args([format!("-T{timeout}"), format!("-p{port}")]);
    let command = command
        .args(enc.map(|enc| format!("-t{enc}")))
        .args(["--", host]);
    // A server that is starting, or busy, drops connections.
    for _ in 0..3 {
        let mut entries: Vec<_> = command
            .output()?
            .stdout_text()
            .lines()
            .filter_map(Entry::parse)
            .collect();
        if !entries.is_empty() {
            entries.sort_by(|one, other| one.enc.cmp(&other.enc));
            return Ok(entries);
        }
    }
    Ok(Vec::new())
}

/// The keys that a host should have in a file.
#[derive(Args)]
struct Wanted {
    /// A fingerprint, in pairs of hex digits, that one of the host's keys must have.
    fingerprint: Option<Word>,
    /// The host's key in base64, so that the host is not asked. It needs `enc`.
    key: Option<Word>,
    /// The host's port.
    #[arg(default = 22)]
    port: u16,
    /// The type of key, if not all of them.
    enc: Option<Word>,
    /// The file: by default the user's `.ssh/known_hosts`, or without a user `/etc/ssh/ssh_known_hosts`.
    config: Option<String>,
    /// Write the host's name hashed.
    #[arg(default = true)]
    hash_known_hosts: bool,
    /// The seconds to wait for the host.
    #[arg(default = 5)]
    timeout: u32,
    #[arg(flatten)]
    fingerprints: Fingerprints,
}

impl Wanted {
    /// The entry that the arguments spell out, if they do.
    fn given(&self, host: &str) -> Result<Option<Entry>> {
        match (&self.key, &self.enc) {
            (None, _) => Ok(None),
            (Some(_), None) => bail!("Required argument \"enc\" if using \"key\" argument."),
            (Some(key), Some(enc)) => Ok(Some(Entry {
                hosts: label(host, self.port),
                enc: key::full_type(enc)?.into(),
                key: key.to_string(),
            })),
        }
    }

    /// Whether `entries` have the key, or else the fingerprint. Without either, there is no telling.
    fn is_among(&self, entries: &[Entry]) -> Result<Option<bool>> {
        has(
            entries,
            self.key.as_deref(),
            self.fingerprint.as_deref(),
            self.fingerprints,
        )
    }

    /// Brings the file up to date, and gives the entries that it wrote.
    fn apply(&self, known: &mut Known, host: &str) -> Result<Vec<Entry>> {
        let (name, given) = (label(host, self.port), self.given(host)?);
        let stored = known.entries(&name);
        if self.is_among(&stored)? == Some(true) {
            return Ok(Vec::new());
        }
        let mut new = match given {
            Some(entry) => vec![entry],
            None => self.receive(host)?,
        };
        let types: BTreeSet<_> = new.iter().map(|entry| entry.enc.clone()).collect();
        let is_replaced = |entry: &Entry| self.enc.is_none() || types.contains(&entry.enc);
        let old = stored
            .iter()
            .filter(|entry| is_replaced(entry) && !entry.has_wildcard());
        if BTreeSet::from_iter(old.map(|entry| &entry.key))
            == new.iter().map(|entry| &entry.key).collect()
        {
            return Ok(Vec::new());
        }
        // A line with a wildcard serves other hosts too.
        known.remove(|entry| is_replaced(entry) && !entry.has_wildcard() && entry.is_for(&name));
        for entry in &mut new {
            entry.hosts = if self.hash_known_hosts {
                entry::hash(&name)
            } else {
                name.clone()
            };
            known.file.lines.push(entry.line());
        }
        known.save().map(|()| new)
    }

    fn receive(&self, host: &str) -> Result<Vec<Entry>> {
        let entries = scan(host, self.port, self.enc.as_deref(), self.timeout)?;
        if entries.is_empty() {
            bail!("Unable to receive remote host keys");
        }
        if self.is_among(&entries)? == Some(false) {
            bail!(
                "Remote host public keys found but none of their fingerprints match the one you have provided"
            );
        }
        Ok(entries)
    }
}

fn has(
    entries: &[Entry],
    key: Option<&str>,
    fingerprint: Option<&str>,
    fingerprints: Fingerprints,
) -> Result<Option<bool>> {
    if let Some(key) = key {
        return Ok(Some(entries.iter().any(|entry| entry.key == key)));
    }
    let found = entries
        .iter()
        .map(|entry| fingerprints.of(&entry.key))
        .collect::<Result<Vec<_>>>()?;
    Ok(fingerprint.map(|wanted| found.contains(&Some(wanted.to_lowercase()))))
}
