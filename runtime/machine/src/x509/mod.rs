//! Private keys that stay on the host, and the signatures that they make.

mod claims;
mod der;
mod detached;
mod draft;
mod encoding;
mod key;
mod signature;

use std::collections::HashMap;
use std::fmt;

use openssl::error::ErrorStack;
use openssl::pkey::{PKey, Private, Public};
use parking_lot::Mutex;
use sha2::{Digest as _, Sha256};

pub use self::detached::verify_detached;
pub use self::draft::{CertificateDraft, CrlDraft, Extension, RequestDraft, Revocation};
pub use self::encoding::{Archive, KeyEncoding, KeyFormat, PublicParts, Unreadable};
pub use self::key::{KeyKind, PrivateKey, generate_unguarded};
pub use self::signature::Digest;
use crate::{Call, Content, Error, Result};

/// The largest file that is searched for keys and certificates.
const MAX_FILE: u64 = 64 << 20;

/// The most keys of each kind that a job remembers.
const MAX_KNOWN: usize = 256;

/// What `content` holds besides private keys. It needs no capability, since it shows no more than
/// reading a file without a key would.
pub fn without_keys(
    content: &Content,
    passphrase: Option<&str>,
) -> Result<Result<PublicParts, Unreadable>> {
    let parts = encoding::public_parts(&bytes_of(content)?, passphrase);
    // What counts as a key is decided in one place, which has the last word on what is left.
    if let Ok(PublicParts::Plain(rest)) = &parts
        && content.holds_key()?
        && (rest.len() as u64 == content.size() || Content::from_bytes(rest.clone()).holds_key()?)
    {
        return Ok(Err(Unreadable::Unrecognized));
    }
    Ok(parts)
}

/// The private keys in a PEM text, as they stand there.
pub fn keys_in(content: &Content) -> Result<Content> {
    let keys = encoding::private_parts(&bytes_of(content)?);
    Ok(match content.origin() {
        _ if keys.is_empty() => Content::from_bytes(keys),
        Some(origin) => Content::key_from(keys, origin.to_owned()),
        None => Content::key(keys),
    })
}

/// Whether `public_key` made the signature on a certificate, request or revocation list.
pub fn verify(call: &Call, signed: &[u8], public_key: &[u8]) -> Result<bool> {
    let key = remembered(&call.machine().keys.public, &[public_key], || {
        PKey::public_key_from_der(public_key)
    });
    Ok(signature::verify(signed, &*key.map_err(Invalid::from)?))
}

fn bytes_of(content: &Content) -> Result<std::borrow::Cow<'_, [u8]>> {
    if content.size() > MAX_FILE {
        return Err(Error::failed(
            "A file of keys or certificates cannot be larger than 64 MiB",
        ));
    }
    content.bytes_for_host()
}

/// The keys that a job has parsed, by a hash of their bytes: parsing one costs OpenSSL more than
/// using it. This holds no authority, since a key's file is checked and read on every use.
#[derive(Default)]
pub(crate) struct Known {
    private: Memory<(PKey<Private>, Vec<u8>, KeyEncoding)>,
    public: Memory<PKey<Public>>,
}

type Memory<T> = Mutex<HashMap<[u8; 32], T>>;

fn remembered<T: Clone, E>(
    memory: &Memory<T>,
    inputs: &[&[u8]],
    parse: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let id = inputs
        .iter()
        .fold(Sha256::new(), |id, input| {
            id.chain_update(Sha256::digest(input))
        })
        .finalize()
        .into();
    if let Some(known) = memory.lock().get(&id) {
        return Ok(known.clone());
    }
    let parsed = parse()?;
    let mut memory = memory.lock();
    if memory.len() == MAX_KNOWN {
        memory.clear();
    }
    memory.insert(id, parsed.clone());
    Ok(parsed)
}

impl fmt::Debug for Known {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Known")
    }
}

/// Input that cannot be encoded or signed, and why.
struct Invalid(String);

impl From<ErrorStack> for Invalid {
    fn from(stack: ErrorStack) -> Self {
        let reason = stack.errors().first().and_then(|error| error.reason());
        Self(format!(
            "OpenSSL refused it: {}.",
            reason.unwrap_or("no reason given")
        ))
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::failed(invalid.0)
    }
}
