//! One line of a `known_hosts` file, and the hosts that it is for.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, Mac};
use saltern_sdk::{Result, Value, json, random, regex};
use sha1::Sha1;

use crate::key::Fingerprints;

const HASHED: &str = "|1|";

#[derive(Clone)]
pub struct Entry {
    /// One hashed name, or patterns between commas.
    pub hosts: String,
    pub enc: String,
    pub key: String,
}

impl Entry {
    /// Passes over comments, and over `@revoked` and `@cert-authority` lines, which no edit touches.
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace().map(str::to_owned);
        let hosts = words
            .next()
            .filter(|hosts| !hosts.starts_with(['#', '@']))?;
        Some(Self {
            hosts,
            enc: words.next()?,
            key: words.next()?,
        })
    }

    pub fn line(&self) -> String {
        format!("{} {} {}", self.hosts, self.enc, self.key)
    }

    pub fn is_hashed(&self) -> bool {
        self.hosts.starts_with('|')
    }

    pub fn has_wildcard(&self) -> bool {
        is_pattern(&self.hosts)
    }

    /// Whether it names `host` itself, and not by a pattern that serves others too.
    pub fn names(&self, host: &str) -> bool {
        match self.is_hashed() {
            true => self.is_for(host),
            false => self
                .hosts
                .split(',')
                .any(|own| own.eq_ignore_ascii_case(host)),
        }
    }

    /// Its `line` for all of its hosts but `host`, if it has others.
    pub fn without(mut self, line: &str, host: &str) -> Option<String> {
        let rest = &line.trim_start()[self.hosts.len()..];
        let others = self
            .hosts
            .split(',')
            .filter(|own| !own.eq_ignore_ascii_case(host));
        let others = Vec::from_iter(others);
        if self.is_hashed() || others.iter().all(|own| own.starts_with('!')) {
            return None;
        }
        self.hosts = others.join(",");
        if self.is_for(host) {
            self.hosts += &format!(",!{host}");
        }
        Some(self.hosts + rest)
    }

    /// Whether ssh would use it for `host`.
    pub fn is_for(&self, host: &str) -> bool {
        let host = host.to_lowercase();
        if let Some(hashed) = self.hosts.strip_prefix(HASHED) {
            let salt = hashed
                .split('|')
                .next()
                .and_then(|salt| BASE64_STANDARD.decode(salt).ok());
            return salt.is_some_and(|salt| hash_with(&salt, &host) == self.hosts);
        }
        // Brackets stand around a host that has a port, not for a set of characters.
        let matches = |pattern: &str| match pattern.contains(['*', '?']) {
            true => regex::glob_matches(&pattern.to_lowercase().replace('[', "[[]"), &host),
            false => pattern.eq_ignore_ascii_case(&host),
        };
        let patterns = || self.hosts.split(',');
        patterns().any(matches)
            && !patterns()
                .filter_map(|it| it.strip_prefix('!'))
                .any(matches)
    }

    pub fn to_value(&self, fingerprints: Fingerprints) -> Result<Value> {
        let fingerprint = fingerprints.of(&self.key)?;
        Ok(
            json!({"hostname": self.hosts, "key": self.key, "enc": self.enc, "fingerprint": fingerprint}),
        )
    }
}

/// Whether it stands for several hosts, and so cannot be hashed.
pub fn is_pattern(host: &str) -> bool {
    host.contains(['*', '?', '!'])
}

/// A host's name as `HashKnownHosts` writes it.
pub fn hash(host: &str) -> String {
    hash_with(&random::bytes(20), &host.to_lowercase())
}

fn hash_with(salt: &[u8], host: &str) -> String {
    let mac = Hmac::<Sha1>::new_from_slice(salt).expect("HMAC takes a key of any length");
    let digest = mac.chain_update(host).finalize().into_bytes();
    format!(
        "{HASHED}{}|{}",
        BASE64_STANDARD.encode(salt),
        BASE64_STANDARD.encode(digest)
    )
}
