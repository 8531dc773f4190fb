//! dpkg's database, read without running dpkg.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{fs, io};

use super::backend::Layout;
use super::database::Database;
use super::{Installation, Presence, Selection};

pub(super) const STATUS: &str = "/var/lib/dpkg/status";
/// Numbered records that a running or interrupted dpkg has not yet merged into [`STATUS`].
pub(super) const UPDATES: &str = "/var/lib/dpkg/updates";

pub(super) fn read(layout: &Layout) -> io::Result<Database> {
    let status = fs::read(STATUS)
        .map_err(|error| io::Error::other(format!("cannot read {STATUS}: {error}")))?;
    let mut updates: Vec<PathBuf> = (fs::read_dir(UPDATES).into_iter().flatten().flatten())
        .filter(|entry| {
            entry
                .file_name()
                .as_encoded_bytes()
                .iter()
                .all(u8::is_ascii_digit)
        })
        .map(|entry| entry.path())
        .collect();
    updates.sort();
    // A record that has gone was merged, which changes the status file, so it is read again next time.
    let updates: Vec<_> = updates
        .iter()
        .filter_map(|path| fs::read(path).ok())
        .collect();
    Ok(parse(&status, &updates, layout))
}

fn parse(status: &[u8], updates: &[Vec<u8>], layout: &Layout) -> Database {
    let mut records = stanzas(status);
    if !updates.is_empty() {
        records.extend(updates.iter().flat_map(|update| stanzas(update)));
        let latest: HashMap<_, _> = records
            .into_iter()
            .map(|record| ((record.package, record.architecture), record))
            .collect();
        records = latest.into_values().collect();
    }
    let architecture = records
        .iter()
        .find(|record| record.package == "dpkg")
        .map_or("", |dpkg| dpkg.architecture);
    Database::new(
        records.iter().filter_map(Stanza::installation).collect(),
        architecture.to_owned(),
        layout,
    )
}

#[derive(Default)]
struct Stanza<'a> {
    package: &'a str,
    status: &'a str,
    architecture: &'a str,
    version: &'a str,
    provides: &'a str,
}

/// Reads the five fields that matter. They are ASCII, though descriptions need not even be UTF-8.
fn stanzas(text: &[u8]) -> Vec<Stanza<'_>> {
    let mut stanzas = Vec::new();
    let mut stanza = Stanza::default();
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
        let line = &text[start..end];
        start = end + 1;
        let (field, value) = match line {
            [] if stanza.package.is_empty() => continue,
            [] => {
                stanzas.push(std::mem::take(&mut stanza));
                continue;
            }
            [b'P' | b'S' | b'A' | b'V', ..] => match memchr::memchr(b':', line) {
                Some(colon) => (&line[..colon], &line[colon + 1..]),
                None => continue,
            },
            _ => continue,
        };
        let slot = match field {
            b"Package" => &mut stanza.package,
            b"Status" => &mut stanza.status,
            b"Architecture" => &mut stanza.architecture,
            b"Version" => &mut stanza.version,
            b"Provides" => &mut stanza.provides,
            _ => continue,
        };
        *slot = str::from_utf8(value.trim_ascii()).unwrap_or_default();
    }
    stanzas.extend((!stanza.package.is_empty()).then_some(stanza));
    stanzas
}

impl Stanza<'_> {
    fn installation(&self) -> Option<Installation> {
        let mut words = self.status.split(' ');
        let selection = match words.next()? {
            "hold" => Selection::Hold,
            "deinstall" => Selection::Deinstall,
            "purge" => Selection::Purge,
            _ => Selection::Install,
        };
        let state = words.nth(1)?;
        let presence = match state {
            "not-installed" => return None,
            "installed" | "triggers-pending" | "triggers-awaited" => Presence::Installed,
            "config-files" => Presence::Residual,
            _ => Presence::Broken,
        };
        Some(Installation {
            name: self.package.to_owned(),
            version: self.version.to_owned(),
            architecture: self.architecture.to_owned(),
            presence,
            selection,
            provides: self.provides.to_owned(),
            half_installed: state == "half-installed",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::{apt::Apt, backend::Backend};
    use super::*;

    const SAMPLE: &[u8] =
        b"Package: dpkg\nStatus: install ok installed\nArchitecture: amd64\nVersion: 1.21\n\
        Description: caf\xe9\n Version: 9\n\n\
        Package: zlib\nStatus: hold ok installed\nArchitecture: i386\nVersion: 1:1.2\n\n\
        Package: old\nStatus: deinstall ok config-files\nArchitecture: all\nVersion: 2\n\n\
        Package: gone\nStatus: purge ok not-installed\nArchitecture: amd64";

    fn summary(updates: &[Vec<u8>]) -> Vec<String> {
        let database = parse(SAMPLE, updates, Apt.layout());
        database
            .matching("*")
            .map(|e| {
                format!(
                    "{} {} {:?} {:?}",
                    e.name, e.version, e.presence, e.selection
                )
            })
            .collect()
    }

    #[test]
    fn the_status_file_is_read() {
        assert_eq!(
            summary(&[]),
            [
                "dpkg 1.21 Installed Install",
                "old 2 Residual Deinstall",
                "zlib:i386 1:1.2 Installed Hold"
            ]
        );
    }

    #[test]
    fn an_interrupted_run_shows() {
        let update = b"Package: old\nStatus: install reinstreq half-installed\nArchitecture: all\nVersion: 3\n";
        assert_eq!(summary(&[update.to_vec()])[1], "old 3 Broken Install");
    }
}
