//! A bare signature over a file, as Salt's `asymmetric` module and `openssl dgst` make.

use openssl::hash::MessageDigest;
use openssl::pkey::{Id, PKey, Public};
use openssl::rsa::Padding;
use openssl::sign::{RsaPssSaltlen, Verifier};
use openssl::x509::X509;

use super::Invalid;
use crate::{Call, Content, Error, Result};

/// EdDSA reads a message twice, so that must fit in memory.
const MAX_EDWARDS: u64 = 1 << 30;

/// Whether `signer`, a public key or a certificate, made `signature` over `content`.
pub fn verify_detached(
    call: &Call,
    content: &Content,
    signature: &[u8],
    signer: &[u8],
) -> Result<bool> {
    content.check_movable(call)?;
    let key = public_key(signer)
        .ok_or_else(|| Error::failed("It is neither a public key nor a certificate"))?;
    // OpenSSL reports a signature of the wrong form as an error. It is just not this key's.
    if matches!(key.id(), Id::ED25519 | Id::ED448) {
        if content.size() > MAX_EDWARDS {
            return Err(Error::failed(
                "An Ed25519 or Ed448 signature may cover 1 GiB. Sign a file of checksums instead.",
            ));
        }
        let mut verifier = Verifier::new_without_digest(&key).map_err(Invalid::from)?;
        let verdict = verifier.verify_oneshot(signature, &content.bytes_for_host()?);
        return Ok(verdict.unwrap_or(false));
    }
    let mut verifier = hashing(&key)?;
    content
        .copy_to(&mut verifier)
        .map_err(|error| Error::failed(error.to_string()))?;
    Ok(verifier.verify(signature).unwrap_or(false))
}

fn public_key(bytes: &[u8]) -> Option<PKey<Public>> {
    // With no callback, OpenSSL would ask the terminal for the passphrase of an encrypted entry.
    let bare = PKey::public_key_from_pem_passphrase(bytes, b"");
    let certificate = || X509::from_pem(bytes).or_else(|_| X509::from_der(bytes));
    bare.or_else(|_| PKey::public_key_from_der(bytes))
        .or_else(|_| certificate()?.public_key())
        .ok()
}

fn hashing(key: &PKey<Public>) -> Result<Verifier<'_>, Invalid> {
    /// When verifying, OpenSSL's number for a salt of any length.
    const ANY_SALT: RsaPssSaltlen = RsaPssSaltlen::MAXIMUM_LENGTH;
    let mut verifier = Verifier::new(MessageDigest::sha256(), key)?;
    if key.id() == Id::RSA {
        verifier.set_rsa_padding(Padding::PKCS1_PSS)?;
        verifier.set_rsa_pss_saltlen(ANY_SALT)?;
    }
    Ok(verifier)
}
