//! What a content is: its digest, and whether it is text, a key or a secret.

use std::io::Write;

use openssl::hash::{Hasher, MessageDigest};
use saltern_policy::Holding;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::{Content, Source, findings};
use crate::secrets::{KEY_LOOKAHEAD, private_keys};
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

    /// Whether it holds a private key, armoured or in DER or PKCS#12.
    pub fn holds_key(&self) -> Result<bool> {
        if let Some(&known) = self.0.holds_key.get() {
            return Ok(known);
        }
        let armoured = |bytes: &[u8]| private_keys(bytes).next().is_some();
        let found = self.is_opaque_key()? || self.any_window(2 * KEY_LOOKAHEAD, armoured)?;
        Ok(*self.0.holds_key.get_or_init(|| found))
    }

    /// Whether it is a key whose secret part cannot be told from the rest.
    pub(super) fn is_opaque_key(&self) -> Result<bool> {
        let head = self.slice(0, 32).map_err(|error| self.unreadable(error))?;
        Ok(matches!(self.0.source, Source::Key(_)) || is_der_key(&head, self.size()))
    }

    pub(crate) fn holding(&self, secrets: &Secrets) -> Result<Holding> {
        let longest = secrets.longest();
        Ok(if self.holds_key()? {
            Holding::Key
        } else if longest > 0 && self.any_window(longest, |bytes| secrets.found_in(bytes))? {
            Holding::Secret
        } else if self.size() <= 1 << 20 && is_public(&self.bytes_for_host()?) {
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

/// Whether a file of `size` bytes that starts with `head` is one DER sequence that opens as keys do.
fn is_der_key(head: &[u8], size: u64) -> bool {
    /// The arc 1.2.840.113549.1, under which PKCS#5 and PKCS#12 name their ciphers.
    const PKCS: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01];
    fn sequence(bytes: &[u8]) -> Option<(Option<u64>, &[u8])> {
        match bytes {
            [0x30, 0x80, rest @ ..] => Some((None, rest)),
            [0x30, length @ ..0x80, rest @ ..] => Some((Some(u64::from(*length)), rest)),
            [0x30, count @ ..0x85, rest @ ..] => {
                let (digits, rest) = rest.split_at_checked(usize::from(count & 0x7f))?;
                Some((
                    Some(
                        digits
                            .iter()
                            .fold(0, |sum, &digit| sum << 8 | u64::from(digit)),
                    ),
                    rest,
                ))
            }
            _ => None,
        }
    }
    let Some((length, body)) = sequence(head) else {
        return false;
    };
    let whole = length.is_none_or(|length| length + (head.len() - body.len()) as u64 <= size);
    let encrypted = |(_, inner): (_, &[u8])| matches!(inner, [0x06, _, oid @ ..] if matches!(oid.strip_prefix(PKCS), Some([5 | 12, ..])));
    whole && (matches!(body, [0x02, 0x01, 0 | 1 | 3, ..]) || sequence(body).is_some_and(encrypted))
}

/// Whether `bytes`, which hold no private key, are nothing but armoured blocks and SSH public keys.
fn is_public(bytes: &[u8]) -> bool {
    let mut inside = false;
    let mut lines = bytes
        .strip_prefix(b"\xef\xbb\xbf")
        .unwrap_or(bytes)
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
        .peekable();
    lines.peek().is_some()
        && lines.all(|line| {
            let has = |word: &[u8]| memchr::memmem::find(line, word).is_some();
            let opens = line.starts_with(b"-----BEGIN ")
                && (has(b"CERTIFICATE") || has(b"PUBLIC KEY") || has(b"CRL"));
            let fits = inside
                || opens
                || (line.starts_with(b"ssh-") || line.starts_with(b"ecdsa-")) && has(b" AAAA");
            inside = (inside || opens) && !line.starts_with(b"-----END ");
            fits
        })
        && !inside
}
