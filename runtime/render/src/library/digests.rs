//! Hashes and base64.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::BASE64_STANDARD;
use openssl::hash::{MessageDigest, hash};
use openssl::{pkey::PKey, sign::Signer};
use saltern_value::Value;

use super::Entries;
use crate::error::{Error, Result};
use crate::python::as_bytes;

/// The namespace of Salt's UUIDs.
const UUID_NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;

pub(super) const FILTERS: Entries = &[
    ("md5", |_, value, args| {
        args.none(hex_digest("md5", as_bytes(value)?)?)
    }),
    ("sha1", |_, value, args| {
        args.none(hex_digest("sha1", as_bytes(value)?)?)
    }),
    ("sha256", |_, value, args| {
        args.none(hex_digest("sha256", as_bytes(value)?)?)
    }),
    ("sha512", |_, value, args| {
        args.none(hex_digest("sha512", as_bytes(value)?)?)
    }),
    ("base64_encode", |_, value, args| {
        args.none(BASE64_STANDARD.encode(as_bytes(value)?))
    }),
    ("base64_decode", |_, value, args| {
        let bytes = base64_decode(as_bytes(value)?)
            .ok_or_else(|| Error::evaluation("this is not base64"))?;
        args.none(Value::text_or_bytes(&bytes))
    }),
    ("hmac_compute", |_, value, args| {
        Ok(hex::encode(hmac(value, &args.one("shared_secret")?)?).into())
    }),
    ("hmac", |_, value, args| {
        let [secret, challenge] = args.bind(["shared_secret", "challenge_hmac"])?;
        let (expected, challenge) = (
            BASE64_STANDARD.encode(hmac(value, secret.value()?)?),
            as_bytes(challenge.value()?)?,
        );
        Ok((expected.len() == challenge.len()
            && openssl::memcmp::eq(expected.as_bytes(), challenge))
        .into())
    }),
    ("uuid", |_, value, args| {
        let mut bytes =
            openssl::sha::sha1(&[&UUID_NAMESPACE.to_be_bytes(), as_bytes(value)?].concat());
        (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x50, bytes[8] & 0x3f | 0x80);
        args.none(
            [0..4, 4..6, 6..8, 8..10, 10..16]
                .map(|group| hex::encode(&bytes[group]))
                .join("-"),
        )
    }),
];

pub(super) fn hex_digest(name: &str, bytes: &[u8]) -> Result<String> {
    let algorithm = MessageDigest::from_name(name)
        .ok_or_else(|| Error::evaluation(format_args!("no hash is named '{name}'")))?;
    hash(algorithm, bytes)
        .map(hex::encode)
        .map_err(Error::evaluation)
}

/// As Python does, skips whatever is not of the alphabet.
pub(crate) fn base64_decode(text: &[u8]) -> Option<Vec<u8>> {
    let lenient = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let digits: Vec<u8> = text
        .iter()
        .copied()
        .filter(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte))
        .collect();
    GeneralPurpose::new(&base64::alphabet::STANDARD, lenient)
        .decode(digits)
        .ok()
}

fn hmac(message: &Value, secret: &Value) -> Result<Vec<u8>> {
    // OpenSSL refuses an empty key, which HMAC pads to the same block as one zero byte.
    let (message, secret) = (as_bytes(message)?, as_bytes(secret)?.max(&[0]));
    let signature = PKey::hmac(secret)
        .and_then(|key| Signer::new(MessageDigest::sha256(), &key)?.sign_oneshot_to_vec(message));
    signature.map_err(Error::evaluation)
}
