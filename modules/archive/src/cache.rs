//! Fetching an archive, and what the minion's cache tells of the last run.

use saltern_sdk::content::Algorithm;
use saltern_sdk::sources::{self, Candidate, Signatures};
use saltern_sdk::{Args, Content, Outcome, Result, context, file, path};

use crate::record::Record;

/// What the cache is used for.
#[derive(Args)]
pub struct Cache {
    /// Unpack again when the archive differs from the one that was last unpacked here.
    source_hash_update: bool,
    /// Do nothing if that one has the `source_hash`.
    skip_files_list_verify: bool,
    /// Keep a download in the minion's cache.
    #[arg(default = true, alias = "keep")]
    keep_source: bool,
}

/// What came of fetching.
pub enum Fetched {
    Archive {
        content: Content,
        /// Whether it differs from the one that was last unpacked.
        updated: bool,
    },
    /// The cache says all there is to say.
    Settled(Outcome),
}

impl Cache {
    /// Whether the cached copy stands for the archive that was last unpacked.
    pub fn remembers(&self) -> bool {
        self.source_hash_update || self.skip_files_list_verify
    }

    /// The record of what `root` last got from `source`, if the state goes by one.
    pub fn record(&self, source: Candidate, root: &str) -> Result<Option<Record>> {
        self.remembers()
            .then(|| Record::of(source, root))
            .transpose()
    }

    /// Fetches the archive, unless the cache settles the state. Where `root` has no record, the
    /// cached copy stands for one.
    pub fn fetch(&self, source: Candidate, root: &str, signatures: &Signatures) -> Result<Fetched> {
        let recorded = self.record(source, root)?.and_then(|record| record.digest);
        let is_recorded = |content: &Content| -> Result<_> {
            let same = |digest: &String| Ok(*digest == Record::digest_of(content)?);
            recorded.as_ref().map(same).transpose()
        };
        let checksum = signatures.checksum(source, "")?;
        let algorithm = checksum
            .as_ref()
            .map_or(Algorithm::Sha256, |checksum| checksum.algorithm);
        let copy = if self.remembers() {
            sources::open_cached(source.url)?
        } else {
            None
        };
        let old = copy.as_ref().map(|copy| copy.hash(algorithm)).transpose()?;
        let is_current = checksum
            .as_ref()
            .is_some_and(|wanted| Some(&wanted.digest) == old.as_ref());
        let shown = source.shown();
        let skipped = Fetched::Settled(Outcome::succeeded(format!(
            "Archive {shown} existing source sum is the same as the expected one and \
             skip_files_list_verify argument was set to True. Extraction is not needed"
        )));
        if let Some(copy) = copy.filter(|_| is_current && self.skip_files_list_verify)
            && is_recorded(&copy)?.map_or_else(|| file::exists(root), Ok)?
        {
            return Ok(skipped);
        }
        // A download would replace the copy, and the real run would then see no change.
        if self.remembers() && source.is_remote() && !is_current && context::is_test() {
            let comment = format!(
                "Archive {shown} would be cached (if necessary) and checked to discover if extraction is needed"
            );
            return Ok(Fetched::Settled(Outcome::pending(comment)));
        }
        let content = sources::fetch(source.url, checksum.as_ref())?.content;
        signatures.check_fetched(source, &content)?;
        let is_same = match is_recorded(&content)? {
            Some(true) if self.skip_files_list_verify && checksum.is_some() => return Ok(skipped),
            Some(is_same) => is_same,
            None => old.is_none() || old == Some(content.hash(algorithm)?),
        };
        Ok(Fetched::Archive {
            content,
            updated: self.source_hash_update && !is_same,
        })
    }

    /// The empty file in `root`, if there is one, by which the first release said that an update from
    /// this source is still due.
    pub fn due_mark(&self, source: Candidate, root: &str) -> Result<Option<String>> {
        if !self.source_hash_update || !source.is_remote() {
            return Ok(None);
        }
        let digest = Content::from_bytes(source.shown().as_bytes())?.hash(Algorithm::Sha256)?;
        let path = path::join(root, &format!(".saltern-update-{}", &digest[..16]));
        Ok(file::exists(&path)?.then_some(path))
    }

    /// Keeps or drops the copy, after a real run.
    pub fn update(&self, source: Candidate, succeeded: bool) -> Result<()> {
        match (self.remembers(), succeeded) {
            (true, true) if source.is_salt() => sources::cache(source.url, None).map(drop),
            (false, _) if source.is_remote() && !self.keep_source => sources::evict(source.url),
            _ => Ok(()),
        }
    }
}
