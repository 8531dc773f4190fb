//! The file server, downloads and templates, and Salt's arguments for choosing a source.

mod asymmetric;
mod checksum;
mod signature;

use crate::{
    Arg, Args, Content, Entries, Error, Map, Needs, Result, ResultExt, Value, ValueExt, bail,
    needs, path,
};

pub use crate::host::sources::{
    Checksum, Entry, Kind, Source, Template, cache, cached, evict, fetch, list, open_cached,
    render, render_text,
};
pub use signature::{SIGNATURES, Signatures};

/// What [`SourceArgs`] needs.
pub const NEEDS: Needs = needs![source("{source[]}", "{source[]=}", "{source_hash}")];

/// The URL of an [`Entry`] that [`list`] found in `folder`. A `?saltenv=` stays at the end.
pub fn join(folder: &str, relative: &str) -> String {
    let (base, query) = folder.split_at(folder.find('?').unwrap_or(folder.len()));
    path::join(base, relative) + query
}

/// A state's `source`, and the arguments that say how to trust it.
#[derive(Args, Debug)]
#[non_exhaustive]
pub struct SourceArgs {
    /// A `salt://`, `http(s)://` or `file://` URL or an absolute path. Of a list, the first that
    /// exists is used, and an item may be `URL: hash`.
    pub source: Urls,
    /// The source's digest: in hex, as `sha256=...`, or the URL of a file of checksums.
    pub source_hash: Option<String>,
    /// The name to look for in that file, if not the source's or the destination's.
    pub source_hash_name: Option<String>,
    /// Accept a download without a digest.
    pub skip_verify: bool,
    /// Accept a download without a digest, and look for a new one on each run.
    pub use_etag: bool,
    /// Check the server's TLS certificate.
    #[arg(name = "verify_ssl", default = true)]
    _verify_ssl: bool,
}

/// What the host reads from the call when it fetches and renders a template.
#[derive(Args, Debug)]
pub struct Variables {
    /// Variables for the template.
    #[arg(name = "context")]
    _context: Map,
    /// Variables that `context` does not set.
    #[arg(name = "defaults")]
    _defaults: Map,
    /// The environment of `salt://` URLs, if not the state's.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
}

/// One URL or a list of them, each with its own `source_hash` or none.
#[derive(Debug, Default)]
pub struct Urls(Vec<(String, Option<String>)>);

impl Arg for Urls {
    const TYPE: &'static str = "URL or list";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        let Entries(entries) = if value.is_true() {
            Entries::from_value(value)?
        } else {
            Entries::default()
        };
        Ok(Self(
            entries
                .into_iter()
                .map(|(url, hash)| (url, hash.is_true().then(|| hash.to_text())))
                .collect(),
        ))
    }
}

/// One of the sources that a state lists.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Candidate<'a> {
    /// Where it is.
    pub url: &'a str,
    /// Its `source_hash`.
    pub hash: Option<&'a str>,
    /// Its `source_hash_name`.
    pub hash_name: Option<&'a str>,
    /// Whether it may be downloaded without a digest.
    pub unverified: bool,
}

impl SourceArgs {
    /// Whether there is a source.
    pub fn is_given(&self) -> bool {
        !self.source.0.is_empty()
    }

    /// Gives `attempt` each source in turn, until one exists.
    pub fn first<'a, T>(
        &'a self,
        mut attempt: impl FnMut(Candidate<'a>) -> Result<T>,
    ) -> Result<T> {
        let mut reasons = String::new();
        for (url, hash) in &self.source.0 {
            let hash = hash.as_deref().or(self.source_hash.as_deref());
            let candidate = Candidate {
                url,
                hash: hash.filter(|hash| !hash.is_empty() && !self.skip_verify),
                hash_name: self.source_hash_name.as_deref(),
                unverified: self.skip_verify || self.use_etag,
            };
            match attempt(candidate) {
                outcome if self.source.0.len() == 1 => return outcome,
                Err(Error::NotFound(_)) => {}
                // A mirror that is down is passed over, but not one that serves the wrong bytes.
                Err(Error::Failed(reason))
                    if candidate.is_remote() && fetch(url, None).is_err() =>
                {
                    reasons.extend(["\n", &reason]);
                }
                outcome => return outcome,
            }
        }
        Err(Error::NotFound(format!(
            "none of the specified sources were found{reasons}"
        )))
    }
}

impl<'a> Candidate<'a> {
    /// A source with this `source_hash`. Without one, it is taken on trust.
    pub fn new(url: &'a str, hash: Option<&'a str>) -> Self {
        Self {
            url,
            hash: hash.filter(|hash| !hash.is_empty()),
            hash_name: None,
            unverified: true,
        }
    }

    /// Whether it is on the file server.
    pub fn is_salt(&self) -> bool {
        self.url.starts_with("salt://")
    }

    /// Whether it is a download.
    pub fn is_remote(&self) -> bool {
        self.url.contains("://") && !self.is_salt() && !self.url.starts_with("file://")
    }

    /// The URL for a message, without any password.
    pub fn shown(&self) -> String {
        redact(self.url)
    }

    /// The digest that it must have. A file of checksums may list it under `destination`'s name.
    pub fn checksum(&self, destination: &str) -> Result<Option<Checksum>> {
        self.checksum_from(destination, Ok)
    }

    /// The same, from what is `trusted` of such a file.
    fn checksum_from(
        &self,
        destination: &str,
        trusted: impl FnOnce(Content) -> Result<Content>,
    ) -> Result<Option<Checksum>> {
        let Some(hash) = self.hash else {
            if self.is_remote() && !self.unverified {
                let url = self.shown();
                bail!(
                    "Unable to verify upstream hash of source file {url}, please set source_hash or set skip_verify to True"
                );
            }
            return Ok(None);
        };
        if !is_listing(hash) {
            return checksum::parse(hash).map(Some);
        }
        let shown = Self::new(hash, None).shown();
        let Some(listing) = fetch(hash, None).optional()? else {
            bail!("Source hash file {shown} not found");
        };
        let source = self.url.split(['?', '#']).next().unwrap_or_default();
        let names = [self.hash_name.unwrap_or_default(), destination, source];
        match checksum::find(
            &String::from_utf8_lossy(&trusted(listing.content)?.to_bytes()?),
            names,
        ) {
            None => bail!(
                "Source hash file {shown} has no digest for {}. Set source_hash_name to its name there.",
                self.shown()
            ),
            found => Ok(found),
        }
    }

    /// Fetches it, and checks its digest.
    pub fn fetch(&self, destination: &str) -> Result<Source> {
        fetch(self.url, self.checksum(destination)?.as_ref())
    }
}

/// Whether a `source_hash` names a file of checksums.
fn is_listing(hash: &str) -> bool {
    hash.starts_with('/') || hash.contains("://")
}

/// `text` with `<redacted>` for the login of each URL in it. SSH's user, which is no secret, stays.
pub fn redact(text: &str) -> String {
    let (mut clean, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("://") {
        clean.extend([before, "://"]);
        let host = after.split(['/', ' ', '\n']).next().unwrap_or(after);
        let is_secret = |at: &usize| !before.ends_with("ssh") || host[..*at].contains(':');
        rest = after;
        if let Some(at) = host.rfind('@').filter(is_secret) {
            clean += "<redacted>";
            rest = &after[at..];
        }
    }
    clean + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_survives_redaction() {
        let url = "https://me:a@b@git.example/a@b";
        assert_eq!(
            redact(&format!("from {url} to ssh://git@git.example/x")),
            "from https://<redacted>@git.example/a@b to ssh://git@git.example/x"
        );
    }
}
