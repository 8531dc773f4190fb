//! What a certificate would let its holder claim: the facts that the policy's `sign` entries judge.

use std::net::IpAddr;

use openssl::nid::Nid;
use saltern_policy::Signing;

use super::draft::{CertificateDraft, parse_name};
use super::signature::oid;
use super::{Invalid, der};

const DAY: u64 = 24 * 60 * 60;

/// The host's own reading of a draft.
#[derive(Debug, Default)]
pub(super) struct Claims {
    /// Its common names, e-mail addresses and alternative names. One that has no text is `other:` and hex.
    pub names: Vec<String>,
    /// Days from its start to its end, or from now if it starts later, rounded up.
    pub days: u64,
    /// Whether its holder could speak for the issuer: sign certificates, revocation lists or OCSP responses.
    pub authority: bool,
}

impl Claims {
    pub fn signing(&self) -> Signing<'_> {
        if self.authority {
            Signing::Authority
        } else {
            Signing::Leaf {
                names: &self.names,
                days: self.days,
            }
        }
    }

    /// Reads `draft`, and takes whatever it does not understand for the widest claim.
    pub fn of(draft: &CertificateDraft, now: i64) -> Result<Self, Invalid> {
        let days = draft
            .not_after
            .abs_diff(draft.not_before.min(now))
            .div_ceil(DAY);
        let mut claims = Self {
            days,
            ..Self::default()
        };
        for entry in parse_name(&draft.subject)?.entries() {
            if matches!(
                entry.object().nid(),
                Nid::COMMONNAME | Nid::PKCS9_EMAILADDRESS
            ) {
                claims
                    .names
                    .push(String::from_utf8_lossy(entry.data().as_slice()).into_owned());
            }
        }
        for extension in &draft.extensions {
            let value = &extension.value[..];
            // Match on the encoding: one identifier has several dotted spellings.
            match der::body(der::OID, &oid(&extension.oid)?).unwrap_or_default() {
                SUBJECT_ALT_NAME | OLD_SUBJECT_ALT_NAME => {
                    let names = der::members(value)
                        .ok_or_else(|| Invalid("subjectAltName is not valid DER.".into()))?;
                    claims.names.extend(names.into_iter().map(general_name));
                }
                BASIC_CONSTRAINTS => claims.authority |= value != [der::SEQUENCE, 0],
                KEY_USAGE => {
                    const CERTIFICATES_OR_CRLS: u8 = 0b0000_0110;
                    claims.authority |= der::body(der::BIT_STRING, value).is_none_or(|bits| {
                        bits.get(1)
                            .is_some_and(|usages| usages & CERTIFICATES_OR_CRLS != 0)
                    });
                }
                EXTENDED_KEY_USAGE => {
                    claims.authority |= der::members(value).is_none_or(|usages| {
                        usages
                            .iter()
                            .any(|usage| matches!(usage.body, OCSP_SIGNING | ANY_USAGE))
                    });
                }
                // OpenSSL takes a certificate for a CA on this extension's word alone.
                NETSCAPE_TYPE => claims.authority = true,
                _ => {}
            }
        }
        Ok(claims)
    }
}

const OLD_SUBJECT_ALT_NAME: &[u8] = &[0x55, 0x1d, 7];
const KEY_USAGE: &[u8] = &[0x55, 0x1d, 15];
const SUBJECT_ALT_NAME: &[u8] = &[0x55, 0x1d, 17];
const BASIC_CONSTRAINTS: &[u8] = &[0x55, 0x1d, 19];
const EXTENDED_KEY_USAGE: &[u8] = &[0x55, 0x1d, 37];
const ANY_USAGE: &[u8] = &[0x55, 0x1d, 37, 0];
const OCSP_SIGNING: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 9];
const NETSCAPE_TYPE: &[u8] = &[0x60, 0x86, 0x48, 1, 0x86, 0xf8, 0x42, 1, 1];

fn general_name(name: der::Element<'_>) -> String {
    const EMAIL: u8 = 0x81;
    const DNS: u8 = 0x82;
    const URI: u8 = 0x86;
    const IP: u8 = 0x87;
    let address = <[u8; 4]>::try_from(name.body)
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(name.body).map(IpAddr::from));
    match (name.tag, address) {
        (EMAIL | DNS | URI, _) => String::from_utf8_lossy(name.body).into_owned(),
        (IP, Ok(address)) => address.to_string(),
        _ => format!("other:{}", hex::encode(name.whole)),
    }
}
