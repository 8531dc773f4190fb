//! The address of an artifact.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, anyhow};
use url::{Host, Url};

/// `oci://REGISTRY/REPOSITORY`, then `:TAG` or `@DIGEST` if wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub(super) registry: String,
    pub(super) repository: String,
    pub(super) tag: Option<String>,
    pub(super) digest: Option<String>,
}

impl Reference {
    /// What begins one.
    pub const SCHEME: &str = "oci://";

    /// What the registry calls the manifest. A digest wins over a tag.
    pub(super) fn version(&self) -> &str {
        self.digest
            .as_deref()
            .or(self.tag.as_deref())
            .unwrap_or("latest")
    }
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text.strip_prefix(Self::SCHEME).unwrap_or(text)).ok_or_else(|| {
            anyhow!("{text:?} is not of the form oci://REGISTRY/REPOSITORY[:TAG|@sha256:HASH]")
        })
    }
}

fn parse(text: &str) -> Option<Reference> {
    fn split(text: &str, at: char) -> (&str, Option<&str>) {
        text.split_once(at)
            .map_or((text, None), |(head, tail)| (head, Some(tail)))
    }
    let made_of = |text: &str, marks: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric() || "[_".contains(c))
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    let (registry, rest) = text.split_once('/')?;
    let (rest, digest) = split(rest, '@');
    let (repository, tag) = split(rest, ':');
    // No registry is assumed: a name without a host would fetch code from somewhere unsaid.
    let is_sound = (registry.contains(['.', ':']) || registry == "localhost")
        && made_of(registry, ".-:[]")
        && repository.split('/').all(|part| made_of(part, "._-"))
        && !repository.contains(char::is_uppercase)
        && tag.is_none_or(|tag| made_of(tag, "._-"))
        && digest.is_none_or(is_digest);
    is_sound.then(|| Reference {
        registry: registry.into(),
        repository: repository.into(),
        tag: tag.map(Into::into),
        digest: digest.map(Into::into),
    })
}

pub(super) fn is_digest(text: &str) -> bool {
    let is_hex = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    text.strip_prefix("sha256:")
        .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(is_hex))
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}/{}", Self::SCHEME, self.registry, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(out, ":{tag}"))?;
        self.digest
            .iter()
            .try_for_each(|digest| write!(out, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_reference_is_read() {
        let pinned = format!("oci://r.example/a:1@sha256:{}", "0".repeat(64));
        for text in ["oci://localhost/a", "oci://[::1]:5000/a/b-c:v1.0", &pinned] {
            assert_eq!(text.parse::<Reference>().unwrap().to_string(), text);
        }
        for text in [
            "motd",
            "team/motd",
            "r.example/",
            "r.example/A",
            "r.example/../a",
            "u@r.example/a",
            "r.example/a@sha256:0",
            "r.example/a:1?x",
        ] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
