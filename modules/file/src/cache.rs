//! `file.cached` and `file.not_cached`.

use saltern_sdk::content::Algorithm;
use saltern_sdk::sources::{self, Candidate, Signatures};
use saltern_sdk::{Args, Outcome, Result, context, json, state};

use crate::args::Word;

#[derive(Args)]
struct Cached {
    /// A `salt://` or `http(s)://` URL. A local file is only checked.
    name: String,
    /// Its digest: in hex, as `sha256=...`, or the URL of a file of checksums.
    source_hash: Word,
    /// The name to look for in that file, if not the URL's.
    source_hash_name: Word,
    /// Accept a download without a digest.
    skip_verify: bool,
    /// The environment of a `salt://` URL, if not the state's.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
    /// Accept a download without a digest, and look for a new one on each run.
    use_etag: bool,
    #[arg(flatten)]
    signatures: Signatures,
}

/// Keeps a source in the minion's cache.
#[state(needs(source("{name}", "{source_hash}"), sources::SIGNATURES))]
fn cached(args: Cached) -> Result<Outcome> {
    let mut source = Candidate::new(
        &args.name,
        args.source_hash.get().filter(|_| !args.skip_verify),
    );
    source.hash_name = args.source_hash_name.get();
    source.unverified = args.skip_verify || args.use_etag;
    let (url, checksum) = (source.url, args.signatures.checksum(source, "")?);
    if !source.is_salt() && !source.is_remote() {
        let path = sources::cache(url, checksum.as_ref())?;
        args.signatures.check(&sources::fetch(url, None)?.content)?;
        return Ok(Outcome::succeeded(format!(
            "File {path} is present on the minion"
        )));
    }

    let algorithm = checksum
        .as_ref()
        .map_or(Algorithm::Sha256, |checksum| checksum.algorithm);
    let digest = || {
        sources::open_cached(url)?
            .map(|copy| copy.hash(algorithm))
            .transpose()
    };
    let check_signature = || match sources::open_cached(url)? {
        Some(copy) => args.signatures.check_fetched(source, &copy),
        None => Ok(()),
    };
    let old = digest()?;
    if let (Some(wanted), Some(path)) = (&checksum, sources::cached(url)?)
        && old.as_ref() == Some(&wanted.digest)
    {
        check_signature()?;
        return Ok(Outcome::succeeded(format!(
            "File is already cached to {path} with hash {}",
            wanted.digest
        )));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "File will be cached: {}",
            source.shown()
        )));
    }
    let outcome = Outcome::succeeded(format!(
        "File is cached to {}",
        sources::cache(url, checksum.as_ref())?
    ));
    check_signature()?;
    let new = digest()?;
    Ok(if new == old {
        outcome
    } else {
        outcome.change("hash", json!({"old": old, "new": new}))
    })
}

/// Removes a source from the minion's cache.
#[state(needs(source("{name}")))]
fn not_cached(
    /// A `salt://` or `http(s)://` URL.
    name: String,
    /// The environment of a `salt://` URL, if not the state's.
    #[arg(name = "saltenv")]
    _saltenv: Option<String>,
) -> Result<Outcome> {
    let source = Candidate::new(&name, None);
    if !source.is_salt() && !source.is_remote() {
        return Ok(Outcome::succeeded(format!(
            "File {name} is a local path, no action taken"
        )));
    }
    let Some(path) = sources::cached(&name)? else {
        return Ok(Outcome::succeeded(format!(
            "{} is not cached",
            source.shown()
        )));
    };
    let (would, done) = (
        format!("{path} would be deleted"),
        format!("{path} was deleted"),
    );
    Ok(Outcome::applying(would, done, || sources::evict(&name))?.change("deleted", true))
}
