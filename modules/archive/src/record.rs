//! Which archive a folder last got from a source.

use saltern_sdk::content::Algorithm;
use saltern_sdk::file::{self, Attributes};
use saltern_sdk::sources::Candidate;
use saltern_sdk::{Content, Error, Needs, Result, ValueExt, context, needs, path};

pub const NEEDS: Needs = needs![
    option("cachedir"),
    write("{$cachedir}/extracted/*", when = "source_hash_update"),
    parents("{$cachedir}/extracted/*", when = "source_hash_update"),
    write("{$cachedir}/extracted/*", when = "skip_files_list_verify"),
    parents("{$cachedir}/extracted/*", when = "skip_files_list_verify"),
];

/// A file in the minion's cache that holds the archive's digest.
pub struct Record {
    path: String,
    pub digest: Option<String>,
}

impl Record {
    pub fn of(source: Candidate, root: &str) -> Result<Self> {
        let cache = context::option("cachedir")?.ok_or("The option cachedir is not set")?;
        let key = Content::from_bytes(format!("{}\0{root}", source.shown()).as_bytes())?;
        let path = path::join(
            &cache.to_text(),
            &format!("extracted/{}", Self::digest_of(&key)?),
        );
        let digest = match file::read_text(&path) {
            Err(Error::Denied(_)) => None,
            read => read?,
        };
        Ok(Self { path, digest })
    }

    pub fn digest_of(content: &Content) -> Result<String> {
        content.hash(Algorithm::Sha256)
    }

    /// Notes `archive` as unpacked. Says whether the policy allows that.
    pub fn keep(&self, archive: &Content) -> Result<bool> {
        let digest = Self::digest_of(archive)?;
        if context::is_test() || self.digest.as_ref() == Some(&digest) {
            return Ok(true);
        }
        let made = file::make_parents(&self.path, &Attributes::UNCHANGED);
        match made.and_then(|_| file::write_bytes(&self.path, digest.as_bytes())) {
            Err(Error::Denied(_)) => Ok(false),
            written => written.map(|()| true),
        }
    }
}
