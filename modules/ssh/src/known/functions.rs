//! The execution functions for `known_hosts`.

use saltern_lines::Word;
use saltern_sdk::{Args, Error, Needs, Result, Value, bail, file, function, json, needs};

use super::entry::{self, Entry};
use super::{Known, READ, WRITE, Wanted, describe, has, label, scan};
use crate::key::Fingerprints;

const SCAN: Needs = needs![probe(
    "ssh-keyscan",
    "-T*",
    "-p{port}",
    "[-t*]",
    "--",
    "{hostname}"
)];

#[derive(Args)]
struct Host {
    /// The user whose file it is.
    user: Option<String>,
    /// The host.
    hostname: Word,
}

#[derive(Args)]
struct Where {
    /// The file: by default the user's `.ssh/known_hosts`, or without a user `/etc/ssh/ssh_known_hosts`.
    config: Option<String>,
    /// The host's port.
    #[arg(default = 22)]
    port: u16,
}

impl Host {
    fn entries(&self, at: &Where) -> Result<Vec<Entry>> {
        Ok(Known::read(self.user.as_deref(), at.config.as_deref())?
            .entries(&label(&self.hostname, at.port)))
    }
}

/// Salt gives a failure of these functions as a value.
fn reported(attempt: impl FnOnce() -> Result<Value>) -> Result<Value> {
    match attempt() {
        Err(Error::Failed(error)) => Ok(json!({"status": "error", "error": error})),
        other => other,
    }
}

fn existing(user: Option<&str>, config: Option<&str>) -> Result<Known> {
    let known = Known::read(user, config)?;
    if !file::exists(&known.place.path)? {
        bail!("Known hosts file {} does not exist", known.place.path);
    }
    Ok(known)
}

/// A host's entries in a file, or `None`.
#[function(needs(READ))]
fn get_known_host_entries(
    #[arg(flatten)] host: Host,
    #[arg(flatten)] at: Where,
    #[arg(flatten)] fingerprints: Fingerprints,
) -> Result<Value> {
    reported(|| describe(&host.entries(&at)?, fingerprints))
}

/// Asks a host for its keys. Gives `None` if it has none to give.
#[function(needs(SCAN))]
fn recv_known_host_entries(
    /// The host.
    hostname: Word,
    /// The type of key, if not all of them.
    enc: Option<Word>,
    /// The host's port.
    #[arg(default = 22)]
    port: u16,
    /// Give the host's name hashed.
    #[arg(default = true)]
    hash_known_hosts: bool,
    /// The seconds to wait for it.
    #[arg(default = 5)]
    timeout: u32,
    #[arg(flatten)] fingerprints: Fingerprints,
) -> Result<Value> {
    let mut entries = scan(&hostname, port, enc.as_deref(), timeout)?;
    for entry in entries.iter_mut().filter(|_| hash_known_hosts) {
        entry.hosts = entry::hash(&entry.hosts);
    }
    describe(&entries, fingerprints)
}

/// What it would take for a host to be known: `add`, `update` or `exists`.
#[function(needs(READ))]
fn check_known_host(
    #[arg(flatten)] host: Host,
    /// A key that it must have.
    key: Option<Word>,
    /// Or the fingerprint of one.
    fingerprint: Option<Word>,
    #[arg(flatten)] at: Where,
    #[arg(flatten)] fingerprints: Fingerprints,
) -> Result<Value> {
    reported(|| {
        let entries = host.entries(&at)?;
        Ok(json!(match has(
            &entries,
            key.as_deref(),
            fingerprint.as_deref(),
            fingerprints
        )? {
            _ if entries.is_empty() => "add",
            Some(false) => "update",
            _ => "exists",
        }))
    })
}

/// Stores a host's keys. Unless `key` is given, the host is asked for them.
#[function(needs(WRITE, SCAN))]
fn set_known_host(#[arg(flatten)] host: Host, #[arg(flatten)] wanted: Wanted) -> Result<Value> {
    reported(|| {
        let mut known = Known::read(host.user.as_deref(), wanted.config.as_deref())?;
        let old = known.entries(&label(&host.hostname, wanted.port));
        let new = wanted.apply(&mut known, &host.hostname)?;
        if new.is_empty() {
            return Ok(
                json!({"status": "exists", "keys": Vec::from_iter(old.iter().map(|entry| &entry.key))}),
            );
        }
        let [old, new] = [old, new].map(|entries| describe(&entries, wanted.fingerprints));
        Ok(json!({"status": "updated", "old": old?, "new": new?}))
    })
}

/// Makes a host unknown. A line that serves other hosts too stays for them.
#[function(needs(WRITE))]
fn rm_known_host(#[arg(flatten)] host: Host, #[arg(flatten)] at: Where) -> Result<Value> {
    reported(|| {
        let known = existing(host.user.as_deref(), at.config.as_deref())?;
        Ok(json!({"status": "removed", "comment": known.forget(&label(&host.hostname, at.port))?}))
    })
}

/// Hashes the names in a file, except on lines that have a wildcard.
#[function(needs(WRITE))]
fn hash_known_hosts(
    /// The user whose file it is.
    user: Option<String>,
    /// The file: by default the user's `.ssh/known_hosts`, or without a user `/etc/ssh/ssh_known_hosts`.
    config: Option<String>,
) -> Result<Value> {
    let hashed = |line: &String| match Entry::parse(line) {
        Some(entry) if !entry.is_hashed() && !entry.has_wildcard() => {
            let rest = &line.trim_start()[entry.hosts.len()..];
            entry
                .hosts
                .split(',')
                .map(|host| entry::hash(host) + rest)
                .collect()
        }
        _ => vec![line.clone()],
    };
    reported(|| {
        let mut known = existing(user.as_deref(), config.as_deref())?;
        known.file.lines = known.file.lines.iter().flat_map(hashed).collect();
        known.save()?;
        Ok(json!({"status": "updated", "comment": format!("{} updated.", known.place.path)}))
    })
}
