//! Public keys: their types and fingerprints.

use base64::engine::{GeneralPurpose, general_purpose::NO_PAD};
use base64::{Engine, alphabet};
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
        let Some(bytes) = decode(key) else {
            return Ok(None);
        };
        let hex = Content::from_bytes(&bytes)?.hash(self.fingerprint_hash_type)?;
        Ok(Some(
            Vec::from_iter(hex.as_bytes().chunks(2).map(String::from_utf8_lossy)).join(":"),
        ))
    }

    /// Whether `key` has the `wanted` fingerprint, which may also be as `ssh-keygen -l` prints it.
    pub fn matches(self, key: &str, wanted: &str) -> Result<bool> {
        let pairs = |bytes: Vec<u8>| {
            Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).join(":")
        };
        let (fingerprint_hash_type, wanted) = match wanted.split_once(':') {
            Some(("SHA256", digest)) => (Algorithm::Sha256, decode(digest).map(pairs)),
            Some(("MD5", digest)) => (Algorithm::Md5, Some(digest.to_lowercase())),
            _ => (self.fingerprint_hash_type, Some(wanted.to_lowercase())),
        };
        Ok(wanted.is_some()
            && Self {
                fingerprint_hash_type,
            }
            .of(key)?
                == wanted)
    }
}

/// Like Salt, this takes any padding.
fn decode(key: &str) -> Option<Vec<u8>> {
    let config = NO_PAD.with_decode_allow_trailing_bits(true);
    let bytes = GeneralPurpose::new(&alphabet::STANDARD, config).decode(key.trim_end_matches('='));
    bytes.ok().filter(|bytes| !bytes.is_empty())
}

pub fn is_base64(key: &str) -> bool {
    decode(key).is_some()
}

/// The type that a key names in its first field, unless a field is cut short. sshd refuses a key
/// under any other type.
pub fn own_type(key: &str) -> Option<String> {
    fn field<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
        let (length, after) = rest.split_first_chunk()?;
        *rest = after;
        rest.split_off(..u32::from_be_bytes(*length) as usize)
    }
    let bytes = decode(key)?;
    let mut rest = &bytes[..];
    let name = str::from_utf8(field(&mut rest)?)
        .ok()
        .filter(|name| is_type(name))?;
    // A certificate has numbers among its fields.
    while !rest.is_empty() && !name.contains("-cert-") {
        field(&mut rest)?;
    }
    Some(name.to_owned())
}

/// The type under which `key` is written: its own, or else the `given` one.
pub fn type_of(key: &str, given: &str) -> Result<String> {
    let given = full_type(given)?;
    Ok(own_type(key).unwrap_or_else(|| given.into()))
}

/// Whether a word names a type of key as OpenSSH's files do.
pub fn is_type(word: &str) -> bool {
    let is_plain = word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-@.".contains(c));
    is_plain
        && ["ssh-", "ecdsa-", "sk-", "rsa-sha2-", "webauthn-sk-"]
            .iter()
            .any(|start| word.starts_with(start))
}

/// OpenSSH's name for a type of key, which Salt lets one shorten.
fn full_type(name: &str) -> Result<&str> {
    Ok(match name {
        "r" | "rsa" => "ssh-rsa",
        "d" | "dsa" | "dss" => "ssh-dss",
        "e" | "ecdsa" => "ecdsa-sha2-nistp256",
        "ed25519" => "ssh-ed25519",
        _ if is_type(name) => name,
        _ => bail!("Incorrect encryption key type '{name}'."),
    })
}
