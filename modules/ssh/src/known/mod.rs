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

/// A host, or each of a list between commas, as the file names it.
fn label(hosts: &str, port: u16) -> String {
    let one = |host: &str| match port {
        22 => host.into(),
        _ => format!("[{host}]:{port}"),
    };
    Vec::from_iter(hosts.split(',').filter(|host| !host.is_empty()).map(one)).join(",")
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

    /// The entries that ssh would use for any of `hosts`, which commas part.
    fn entries(&self, hosts: &str) -> Vec<Entry> {
        let all = self.file.lines.iter().filter_map(|line| Entry::parse(line));
        all.filter(|entry| hosts.split(',').any(|host| entry.is_for(host)))
            .collect()
    }

    /// Takes `host` from the chosen entries, which go on serving their other hosts.
    fn remove(&mut self, host: &str, is_it: impl Fn(&Entry) -> bool) {
        let rest = |line: String| match Entry::parse(&line) {
            Some(entry) if entry.is_for(host) && is_it(&entry) => entry.without(&line, host),
            _ => Some(line),
        };
        let lines = std::mem::take(&mut self.file.lines);
        self.file.lines = lines.into_iter().filter_map(rest).collect();
    }

    fn save(&self) -> Result<()> {
        self.place.write(&self.file)
    }

    /// Makes hosts unknown, and says so.
    fn forget(mut self, hosts: &str) -> Result<String> {
        if !self.entries(hosts).is_empty() {
            hosts
                .split(',')
                .for_each(|host| self.remove(host, |_| true));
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
    /// A fingerprint, in pairs of hex digits or as `ssh-keygen -l` prints it, that one of the host's keys must have.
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
            (Some(key), _) if !key::is_base64(key) => {
                bail!("Argument 'key': expected the key alone, in base64, not '{key}'")
            }
            (Some(key), _)
                if let Some(wanted) = &self.fingerprint
                    && !self.fingerprints.matches(key, wanted)? =>
            {
                bail!(
                    "The 'key' does not have the 'fingerprint'. Specify either \"key\" or \"fingerprint\", not both."
                )
            }
            (Some(key), Some(enc)) => Ok(Some(Entry {
                hosts: label(host, self.port),
                enc: key::type_of(key, enc)?,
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
    fn apply(&self, known: &mut Known, hosts: &str) -> Result<Vec<Entry>> {
        let (names, given) = (label(hosts, self.port), self.given(hosts)?);
        let mut stale = Vec::new();
        for name in names.split(',') {
            let is_known = self.is_among(&known.entries(name))? == Some(true);
            stale.extend((!is_known).then_some(name));
        }
        let keys = match given {
            _ if stale.is_empty() => return Ok(Vec::new()),
            Some(entry) => vec![entry],
            None => self.receive(hosts)?,
        };
        // A line whose pattern serves other hosts too is left alone.
        let is_replaced = |entry: &Entry, name: &str| {
            entry.names(name) && (self.enc.is_none() || keys.iter().any(|new| new.enc == entry.enc))
        };
        stale.retain(|name| {
            let old = known.entries(name).into_iter();
            let old = old
                .filter(|entry| is_replaced(entry, name))
                .map(|entry| entry.key);
            BTreeSet::from_iter(old) != keys.iter().map(|entry| entry.key.clone()).collect()
        });
        for name in &stale {
            known.remove(name, |entry| is_replaced(entry, name));
        }
        let labels = match self.hash_known_hosts && !entry::is_pattern(&names) {
            _ if stale.is_empty() => return Ok(Vec::new()),
            true => stale.iter().map(|name| entry::hash(name)).collect(),
            false => vec![stale.join(",")],
        };
        let under = |hosts: String| {
            keys.iter().map(move |key| Entry {
                hosts: hosts.clone(),
                ..key.clone()
            })
        };
        let new = Vec::from_iter(labels.into_iter().flat_map(under));
        known.file.lines.extend(new.iter().map(Entry::line));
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
    let Some(wanted) = fingerprint else {
        return Ok(None);
    };
    let verdicts = entries
        .iter()
        .map(|entry| fingerprints.matches(&entry.key, wanted));
    Ok(Some(verdicts.collect::<Result<Vec<_>>>()?.contains(&true)))
}
