//! What a content is: its digest, and whether it is text, a key or a secret.

use std::io::Write;

use openssl::hash::{Hasher, MessageDigest};
use saltern_policy::Holding;
use saltern_secrets::keys::{self, Format};
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::{Content, Source, findings};
use crate::{Call, Error, Result, Secrets};

/// A hash function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// MD5, for checksums that others published.
    Md5,
    /// SHA-1, likewise.
    Sha1,
    /// SHA-224.
    Sha224,
    /// SHA-256.
    Sha256,
    /// SHA-384.
    Sha384,
    /// SHA-512.
    Sha512,
}

/// Its name in Salt.
impl std::fmt::Display for Algorithm {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl std::str::FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [
            Self::Md5,
            Self::Sha1,
            Self::Sha224,
            Self::Sha256,
            Self::Sha384,
            Self::Sha512,
        ];
        let known = all.into_iter().find(|known| known.to_string() == name);
        known.ok_or_else(|| Error::failed(format!("Hash func '{name}' is not supported.")))
    }
}

impl Content {
    /// Its digest in lower-case hex, for the module to see.
    pub fn hash(&self, call: &Call, algorithm: Algorithm) -> Result<String> {
        self.check_movable(call)?;
        findings::recall(call, &algorithm.to_string(), &[self], || {
            self.hash_for_host(algorithm)
        })
    }

    /// Its digest in lower-case hex, with no check.
    pub fn hash_for_host(&self, algorithm: Algorithm) -> Result<String> {
        // OpenSSL takes milliseconds to start, so it serves only the two that `sha2` lacks.
        match algorithm {
            Algorithm::Md5 => self.legacy_digest(MessageDigest::md5()),
            Algorithm::Sha1 => self.legacy_digest(MessageDigest::sha1()),
            Algorithm::Sha224 => self.digest(Sha224::new()),
            Algorithm::Sha256 => self.digest(Sha256::new()),
            Algorithm::Sha384 => self.digest(Sha384::new()),
            Algorithm::Sha512 => self.digest(Sha512::new()),
        }
    }

    fn digest(&self, mut hasher: impl Digest + Write) -> Result<String> {
        self.copy_to(&mut hasher)
            .map_err(|error| self.unreadable(error))?;
        Ok(hex::encode(hasher.finalize()))
    }

    fn legacy_digest(&self, digest: MessageDigest) -> Result<String> {
        let refused = |error| Error::failed(format!("OpenSSL does not offer that hash: {error}"));
        let mut hasher = Hasher::new(digest).map_err(refused)?;
        self.copy_to(&mut hasher)
            .map_err(|error| self.unreadable(error))?;
        Ok(hex::encode(hasher.finish().map_err(refused)?))
    }

    /// Whether Salt would take it for text: its first 512 bytes hold no NUL, and at most 30% oddities.
    pub fn is_text(&self) -> Result<bool> {
        let head = self.slice(0, 512).map_err(|error| self.unreadable(error))?;
        let utf8 = str::from_utf8(&head)
            .err()
            .is_none_or(|error| error.error_len().is_none());
        let usual = |byte: u8| {
            matches!(byte, 32..127 | b'\n' | b'\r' | b'\t' | 8 | 12) || utf8 && byte >= 128
        };
        let odd = head.iter().filter(|&&byte| !usual(byte)).count();
        Ok(!head.contains(&0) && odd * 10 <= head.len() * 3)
    }

    /// Whether it holds a private key: armoured, in DER, or in a PKCS#12 or Java store.
    pub fn holds_key(&self) -> Result<bool> {
        if let Some(&known) = self.0.holds_key.get() {
            return Ok(known);
        }
        let armoured = |bytes: &[u8]| keys::armoured(bytes).next().is_some();
        let found = self.is_opaque_key()?
            || (self.format()? != Format::Program
                && self.any_window(2 * keys::LOOKAHEAD, armoured)?);
        Ok(*self.0.holds_key.get_or_init(|| found))
    }

    /// Whether it may hold a key or a secret. A large file is read again only once it or the secrets have
    /// changed, and a large binary one is judged only when it is written.
    pub(crate) fn may_be_confidential(&self, call: &Call) -> Result<bool> {
        if self.size() < findings::LARGE {
            return Ok(true);
        }
        let secrets = call.machine().secrets();
        let read = || {
            let found =
                self.is_text()? && matches!(self.holding(secrets)?, Holding::Key | Holding::Secret);
            Ok(found.to_string())
        };
        let question = format!("confidential {}", secrets.fingerprint());
        Ok(findings::recall(call, &question, &[self], read)? == "true")
    }

    /// Whether it is a key whose secret part cannot be told from the rest.
    pub(super) fn is_opaque_key(&self) -> Result<bool> {
        match self.format()? {
            _ if matches!(self.0.source, Source::Key(_)) => Ok(true),
            Format::Key => Ok(true),
            Format::Store => self.any_window(keys::HEAD, keys::has_key_entry),
            Format::Program | Format::Other => Ok(false),
        }
    }

    fn format(&self) -> Result<Format> {
        let head = self
            .slice(0, keys::HEAD as u64)
            .map_err(|error| self.unreadable(error))?;
        Ok(Format::of(&head, self.size()))
    }

    pub(crate) fn holding(&self, secrets: &Secrets) -> Result<Holding> {
        let overlap = secrets.overlap();
        Ok(if self.holds_key()? {
            Holding::Key
        } else if overlap > 0 && self.any_window(overlap, |bytes| secrets.found_in(bytes))? {
            Holding::Secret
        } else if self.size() <= 1 << 20 && keys::is_public(&self.bytes_for_host()?) {
            Holding::Public
        } else {
            Holding::Other
        })
    }

    fn any_window(&self, overlap: usize, found: impl Fn(&[u8]) -> bool) -> Result<bool> {
        for chunk in self.chunks(overlap as u64) {
            if found(&chunk.map_err(|error| self.unreadable(error))?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
