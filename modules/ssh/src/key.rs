//! Public keys: their types and fingerprints.

use base64::prelude::{BASE64_STANDARD, Engine};
use saltern_sdk::content::Algorithm;
use saltern_sdk::{Args, Content, Result, bail};

/// How to make fingerprints.
#[derive(Args, Clone, Copy)]
pub struct Fingerprints {
    /// The hash function of fingerprints.
    #[arg(default = "sha256")]
    fingerprint_hash_type: Algorithm,
}

impl Fingerprints {
    /// A key's digest, in pairs of hex digits. A key that is not base64 has none.
    pub fn of(self, key: &str) -> Result<Option<String>> {
        let Ok(bytes) = BASE64_STANDARD.decode(key) else {
            return Ok(None);
        };
        let hex = Content::from_bytes(&bytes)?.hash(self.fingerprint_hash_type)?;
        Ok(Some(
            Vec::from_iter(hex.as_bytes().chunks(2).map(String::from_utf8_lossy)).join(":"),
        ))
    }
}

pub fn is_base64(key: &str) -> bool {
    !key.is_empty() && BASE64_STANDARD.decode(key).is_ok()
}

/// Whether a word names a type of key as OpenSSH's files do.
pub fn is_type(word: &str) -> bool {
    let is_plain = word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-@.".contains(c));
    is_plain
        && ["ssh-", "ecdsa-", "sk-", "rsa-sha2-"]
            .iter()
            .any(|start| word.starts_with(start))
}

/// OpenSSH's name for a type of key, which Salt lets one shorten.
pub fn full_type(name: &str) -> Result<&str> {
    Ok(match name {
        "r" | "rsa" => "ssh-rsa",
        "d" | "dsa" | "dss" => "ssh-dss",
        "e" | "ecdsa" => "ecdsa-sha2-nistp256",
        "ed25519" => "ssh-ed25519",
        _ if is_type(name) => name,
        _ => bail!("Incorrect encryption key type '{name}'."),
    })
}
