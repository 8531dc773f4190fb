//! Salt's envelope, and its uses of RSA.

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::encrypt::Decrypter;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private, Public};
use openssl::rsa::Padding;
use openssl::sign::{Signer, Verifier};
use openssl::symm::{self, Cipher};
use saltern_formats::msgpack;
use saltern_value::Value;

use crate::error::{Error, Result};

/// What a plaintext starts with. No pickle is involved.
const PREFIX: &[u8] = b"pickle::";
const AES_KEY: usize = 24;
const IV: usize = 16;
const MAC: usize = 32;

/// The characters of a nonce.
const NONCE: usize = 32;

/// OpenSSL's `RSA_X931_PADDING`.
const X931: i32 = 5;

/// A key for AES-192-CBC and one for HMAC-SHA256. It has no `Debug`, so it cannot reach a log.
#[derive(Clone)]
pub(crate) struct SealKey([u8; AES_KEY + MAC]);

impl SealKey {
    pub(crate) fn parse(base64: &[u8]) -> Result<Self> {
        let bytes = BASE64_STANDARD.decode(base64.trim_ascii()).ok();
        let key = bytes.and_then(|bytes| bytes.try_into().ok());
        key.map(Self)
            .ok_or_else(|| Error::invalid("a session key is malformed"))
    }

    pub(crate) fn to_base64(&self) -> String {
        BASE64_STANDARD.encode(self.0)
    }

    /// Tells keys apart without giving them away.
    pub(crate) fn digest(&self) -> String {
        hex::encode(openssl::sha::sha256(&self.0))
    }

    pub(crate) fn seal(&self, value: &Value) -> Result<Vec<u8>> {
        let plain = [PREFIX, &msgpack::encode(value)?].concat();
        let iv = random::<IV>();
        let text = symm::encrypt(Cipher::aes_192_cbc(), &self.0[..AES_KEY], Some(&iv), &plain)?;
        let mut sealed = [&iv[..], &text].concat();
        sealed.extend(self.mac(&sealed)?);
        Ok(sealed)
    }

    /// The value inside, or `None` if this is not the key that sealed it.
    pub(crate) fn open(&self, sealed: &[u8]) -> Result<Option<Value>> {
        let packed = self.decrypt(sealed)?;
        Ok(packed.map(|packed| msgpack::decode(&packed)).transpose()?)
    }

    /// The same for a reply, with the nonce of the request that it repeats.
    pub(crate) fn open_reply(&self, sealed: &[u8]) -> Result<Option<(String, Value)>> {
        let Some(plain) = self.decrypt(sealed)? else {
            return Ok(None);
        };
        let (nonce, packed) = plain
            .split_at_checked(NONCE)
            .ok_or_else(Error::misdirected)?;
        let nonce = str::from_utf8(nonce).map_err(|_| Error::misdirected())?;
        Ok(Some((nonce.into(), msgpack::decode(packed)?)))
    }

    /// What follows the prefix.
    fn decrypt(&self, sealed: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some((body, mac)) = sealed.split_last_chunk::<MAC>() else {
            return Ok(None);
        };
        if body.len() < IV || !openssl::memcmp::eq(&self.mac(body)?, mac) {
            return Ok(None);
        }
        let (iv, text) = body.split_at(IV);
        let plain = symm::decrypt(Cipher::aes_192_cbc(), &self.0[..AES_KEY], Some(iv), text)?;
        let rest = plain.strip_prefix(PREFIX).ok_or_else(Error::misdirected)?;
        Ok(Some(rest.to_vec()))
    }

    fn mac(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        let key = PKey::hmac(&self.0[AES_KEY..])?;
        Ok(Signer::new(MessageDigest::sha256(), &key)?.sign_oneshot_to_vec(bytes)?)
    }
}

/// The hash of an algorithm's name in Salt, such as `OAEP-SHA1` for the `scheme` `OAEP`.
pub(crate) fn digest_of(scheme: &str, name: &str) -> Option<MessageDigest> {
    match name.strip_prefix(scheme)? {
        "-SHA1" => Some(MessageDigest::sha1()),
        "-SHA224" => Some(MessageDigest::sha224()),
        _ => None,
    }
}

/// Whether `key` signed `bytes`, by PKCS#1 v1.5.
pub(crate) fn verifies(
    key: &PKey<Public>,
    digest: MessageDigest,
    bytes: &[u8],
    signature: &[u8],
) -> bool {
    if digest.type_() == Nid::SHA1 {
        return verifies_sha1(key, bytes, signature).unwrap_or(false);
    }
    Verifier::new(digest, key)
        .and_then(|mut verifier| verifier.verify_oneshot(signature, bytes))
        .unwrap_or(false)
}

/// Masters sign with SHA-1 by default, which Red Hat's OpenSSL refuses as a signature's digest. So OpenSSL
/// checks only the padding, and all that is inside it is compared here, unparsed.
fn verifies_sha1(key: &PKey<Public>, bytes: &[u8], signature: &[u8]) -> Result<bool> {
    /// The DER before the digest, from RFC 8017, section 9.2.
    const DIGEST_INFO: &[u8] = b"\x30\x21\x30\x09\x06\x05\x2b\x0e\x03\x02\x1a\x05\x00\x04\x14";
    if signature.len() != key.size() {
        return Ok(false);
    }
    let mut signed = vec![0; key.size()];
    let length = (key.rsa()?).public_decrypt(signature, &mut signed, Padding::PKCS1)?;
    Ok(signed[..length] == [DIGEST_INFO, &openssl::sha::sha1(bytes)].concat())
}

/// Decrypts by OAEP.
pub(crate) fn decrypt(key: &PKey<Private>, digest: MessageDigest, text: &[u8]) -> Result<Vec<u8>> {
    let mut decrypter = Decrypter::new(key)?;
    decrypter.set_rsa_padding(Padding::PKCS1_OAEP)?;
    decrypter.set_rsa_oaep_md(digest)?;
    decrypter.set_rsa_mgf1_md(digest)?;
    let mut plain = vec![0; decrypter.decrypt_len(text)?];
    let length = decrypter.decrypt(text, &mut plain)?;
    plain.truncate(length);
    Ok(plain)
}

/// The `tok` with which a minion shows that it has its key.
pub(crate) fn token(key: &PKey<Private>) -> Result<Vec<u8>> {
    let mut token = vec![0; key.size()];
    key.rsa()?
        .private_encrypt(b"salt", &mut token, Padding::from_raw(X931))?;
    Ok(token)
}

/// 32 hex digits that were never used before.
pub(crate) fn nonce() -> String {
    hex::encode(random::<16>())
}

/// A number from 0 up to 1.
pub(crate) fn random_fraction() -> f64 {
    f64::from(u32::from_le_bytes(random())) / (f64::from(u32::MAX) + 1.0)
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    openssl::rand::rand_bytes(&mut bytes).expect("Linux always has random bytes");
    bytes
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn key(filler: u8) -> SealKey {
        SealKey([filler; AES_KEY + MAC])
    }

    #[test]
    fn a_sha1_signature_holds_only_for_its_own_bytes() {
        let private = openssl::rsa::Rsa::generate(2048).unwrap();
        let public = PKey::public_key_from_der(&private.public_key_to_der().unwrap()).unwrap();
        let private = PKey::from_rsa(private).unwrap();
        let sign = |digest| {
            let mut signer = Signer::new(digest, &private).unwrap();
            signer.sign_oneshot_to_vec(b"job").unwrap()
        };
        let sha1 = MessageDigest::sha1();
        let signature = sign(sha1);
        assert!(verifies(&public, sha1, b"job", &signature));
        assert!(!verifies(&public, sha1, b"other", &signature));
        for wrong in [&signature[1..], &[], &sign(MessageDigest::sha224())] {
            assert!(!verifies(&public, sha1, b"job", wrong));
        }
    }

    #[test]
    fn only_the_same_key_opens_only_the_same_bytes() {
        let value = Value::from("job");
        let sealed = key(1).seal(&value).unwrap();
        assert_eq!(key(1).open(&sealed).unwrap(), Some(value));
        assert_eq!(key(2).open(&sealed).unwrap(), None);
        assert!(key(1).open_reply(&sealed).is_err());
        for at in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[at] ^= 1;
            assert_eq!(key(1).open(&changed).unwrap(), None);
            assert_eq!(key(1).open(&sealed[..at]).unwrap(), None);
        }
    }
}
