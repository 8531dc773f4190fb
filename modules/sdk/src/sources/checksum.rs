//! The spellings of `source_hash`, and files of checksums.

use super::Checksum;
use crate::content::Algorithm;
use crate::{Result, bail, path};

/// Reads a digest in hex, with or without `sha256=` before it.
pub(super) fn parse(text: &str) -> Result<Checksum> {
    let (name, digest) = text
        .split_once(['=', ':'])
        .map_or((None, text), |(name, digest)| (Some(name.trim()), digest));
    let Some(checksum) = from_hex(digest.trim()) else {
        bail!(
            "Source hash {text} format is invalid. Give an MD5, SHA-1 or SHA-2 digest in hex, \
             with or without 'sha256=' or the like before it, or the URL of a file of checksums."
        );
    };
    let fitting = checksum.algorithm.name();
    match name {
        Some(name) if !name.eq_ignore_ascii_case(fitting) => {
            bail!(
                "Invalid length ({}) for hash type '{name}'. That is the length of {fitting}.",
                checksum.digest.len()
            )
        }
        _ => Ok(checksum),
    }
}

/// The digest on a line that has the first of `names` that any has, or else the first digest.
pub(super) fn find(listing: &str, names: [&str; 3]) -> Option<Checksum> {
    let digest = |line: &str| {
        line.split(|c: char| !c.is_ascii_alphanumeric())
            .find_map(from_hex)
    };
    let named = |name: &&str| {
        listing
            .lines()
            .filter(|line| mentions(line.trim(), name))
            .find_map(digest)
    };
    names
        .iter()
        .filter(|name| !name.is_empty())
        .find_map(named)
        .or_else(|| listing.lines().find_map(digest))
}

/// Whether `line` is about the file `name`: as `sha256sum` or BSD writes it, or with the name first.
fn mentions(line: &str, name: &str) -> bool {
    let base = path::basename(name);
    // A relative name with folders is a `source_hash_name`, and picks among files of one base name.
    let wanted = if name.starts_with('/') || name.contains("://") {
        base
    } else {
        name
    };
    let line = line.split_once(") = ").map_or(line, |(head, _)| head);
    line.strip_suffix(wanted)
        .is_some_and(|head| head.ends_with([' ', '\t', '/', '\\', '*', '(']))
        || line
            .strip_prefix(name)
            .is_some_and(|tail| tail.starts_with([' ', '\t']))
}

fn from_hex(digest: &str) -> Option<Checksum> {
    let at = [32, 40, 56, 64, 96, 128]
        .iter()
        .position(|&length| length == digest.len())?;
    let is_hex = digest.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex.then(|| Checksum {
        algorithm: Algorithm::ALL[at],
        digest: digest.to_ascii_lowercase(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digests_length_tells_its_kind() {
        let md5 = "A".repeat(32);
        assert_eq!(parse(&md5).unwrap().digest, "a".repeat(32));
        assert_eq!(
            parse(&format!("md5={md5}")).unwrap().algorithm,
            Algorithm::Md5
        );
        assert!(parse(&format!("sha256={md5}")).is_err());
        assert!(parse("abc").is_err());
    }

    #[test]
    fn a_listing_is_searched_by_name() {
        let [a, b, c] = ["a", "b", "c"].map(|digit| digit.repeat(40));
        let listing = format!("{a}  my-app.tar\n{b} *./app.tar\r\nSHA1 (bsd.tar) = {c}\n");
        let found = |names| find(&listing, names).unwrap().digest;
        assert_eq!(found(["", "/srv/other", "https://host/app.tar"]), b);
        assert_eq!(found(["bsd.tar", "/srv/app.tar", ""]), c);
        assert_eq!(found(["", "", "salt://unlisted"]), a);
    }
}
