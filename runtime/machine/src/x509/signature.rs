//! Signature algorithms: making and checking the envelope that certificates, requests and revocation lists share.

use openssl::asn1::Asn1Object;
use openssl::hash::MessageDigest;
use openssl::pkey::{HasPublic, Id, PKeyRef, Private, Public};
use openssl::sign::{Signer, Verifier};
use openssl::x509::{X509, X509Crl, X509Req};

use super::{Invalid, der};

/// The hash under a signature. Edwards-curve keys bring their own, and ignore this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the hash of that name")]
#[non_exhaustive]
pub enum Digest {
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
    Sha512T224,
    Sha512T256,
    Sha3T224,
    Sha3T256,
    Sha3T384,
    Sha3T512,
}

/// Each hash with OpenSSL's name for it, and the identifiers of RSA and ECDSA over it.
#[rustfmt::skip]
const HASHES: [(Digest, &str, &str, Option<&str>); 11] = [
    (Digest::Sha256, "SHA256", "1.2.840.113549.1.1.11", Some("1.2.840.10045.4.3.2")),
    (Digest::Sha384, "SHA384", "1.2.840.113549.1.1.12", Some("1.2.840.10045.4.3.3")),
    (Digest::Sha512, "SHA512", "1.2.840.113549.1.1.13", Some("1.2.840.10045.4.3.4")),
    (Digest::Sha224, "SHA224", "1.2.840.113549.1.1.14", Some("1.2.840.10045.4.3.1")),
    (Digest::Sha1, "SHA1", "1.2.840.113549.1.1.5", Some("1.2.840.10045.4.1")),
    (Digest::Sha512T224, "SHA512-224", "1.2.840.113549.1.1.15", None),
    (Digest::Sha512T256, "SHA512-256", "1.2.840.113549.1.1.16", None),
    (Digest::Sha3T224, "SHA3-224", "2.16.840.1.101.3.4.3.13", Some("2.16.840.1.101.3.4.3.9")),
    (Digest::Sha3T256, "SHA3-256", "2.16.840.1.101.3.4.3.14", Some("2.16.840.1.101.3.4.3.10")),
    (Digest::Sha3T384, "SHA3-384", "2.16.840.1.101.3.4.3.15", Some("2.16.840.1.101.3.4.3.11")),
    (Digest::Sha3T512, "SHA3-512", "2.16.840.1.101.3.4.3.16", Some("2.16.840.1.101.3.4.3.12")),
];

/// A way to sign with one kind of key.
pub(super) struct Scheme {
    /// The encoded `AlgorithmIdentifier`.
    pub identifier: Vec<u8>,
    hash: Option<MessageDigest>,
}

impl Scheme {
    pub fn new<T: HasPublic>(key: &PKeyRef<T>, digest: Digest) -> Result<Self, Invalid> {
        let (_, name, rsa, ecdsa) = HASHES
            .iter()
            .find(|row| row.0 == digest)
            .expect("every digest has a row");
        let hash = || {
            MessageDigest::from_name(name)
                .ok_or_else(|| Invalid(format!("This system's OpenSSL lacks {name}.")))
        };
        let (identifier, parameters, hash) = match (key.id(), ecdsa) {
            (Id::RSA, _) => (*rsa, der::frame(der::NULL, &[]), Some(hash()?)),
            (Id::EC, Some(ecdsa)) => (*ecdsa, Vec::new(), Some(hash()?)),
            (Id::ED25519, _) => ("1.3.101.112", Vec::new(), None),
            (Id::ED448, _) => ("1.3.101.113", Vec::new(), None),
            _ => {
                return Err(Invalid(format!(
                    "This kind of key cannot sign with {name}. Choose another digest."
                )));
            }
        };
        Ok(Self {
            identifier: der::sequence(&[oid(identifier)?, parameters]),
            hash,
        })
    }

    /// Signs `message`, and wraps it with the signature.
    pub fn seal(&self, key: &PKeyRef<Private>, message: Vec<u8>) -> Result<Vec<u8>, Invalid> {
        let mut signer = match self.hash {
            Some(hash) => Signer::new(hash, key)?,
            None => Signer::new_without_digest(key)?,
        };
        let bits = [vec![0], signer.sign_oneshot_to_vec(&message)?].concat();
        Ok(der::sequence(&[
            message,
            self.identifier.clone(),
            der::frame(der::BIT_STRING, &bits),
        ]))
    }
}

/// Whether `key` made the signature on a certificate, request or revocation list.
pub(super) fn verify(signed: &[u8], key: &PKeyRef<Public>) -> bool {
    let Some([message, identifier, bits]) =
        der::members(signed).and_then(|parts| <[_; 3]>::try_from(parts).ok())
    else {
        return false;
    };
    let mut schemes = HASHES.iter().filter_map(|row| Scheme::new(key, row.0).ok());
    let verdict = match (
        schemes.find(|scheme| scheme.identifier == identifier.whole),
        bits.body,
    ) {
        // OpenSSL 3.0 is slow to parse a certificate, and knows no ECDSA over SHA-3 in one.
        (Some(scheme), [0, signature @ ..]) => match scheme.hash {
            Some(hash) => Verifier::new(hash, key),
            None => Verifier::new_without_digest(key),
        }
        .and_then(|mut verifier| verifier.verify_oneshot(signature, message.whole)),
        _ => X509::from_der(signed)
            .and_then(|certificate| certificate.verify(key))
            .or_else(|_| X509Crl::from_der(signed)?.verify(key))
            .or_else(|_| X509Req::from_der(signed)?.verify(key)),
    };
    verdict.unwrap_or(false)
}

/// Encodes an object identifier that is given in dotted form.
pub(super) fn oid(dotted: &str) -> Result<Vec<u8>, Invalid> {
    let numeric = dotted
        .bytes()
        .all(|byte| byte == b'.' || byte.is_ascii_digit());
    let object = numeric.then(|| Asn1Object::from_str(dotted).ok()).flatten();
    let object =
        object.ok_or_else(|| Invalid(format!("{dotted:?} is not an object identifier.")))?;
    Ok(der::frame(der::OID, object.as_slice()))
}
