//! What a certificate would let its holder claim: the facts that the policy's `sign` entries judge.

use std::net::IpAddr;

use openssl::asn1::{Asn1Object, Asn1ObjectRef};
use openssl::nid::Nid;
use saltern_policy::{Extra, Signing};

use super::draft::{CertificateDraft, Extension, parse_name};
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
    /// Whether it has an extended key usage.
    pub has_purpose: bool,
    /// What it has beyond a plain server certificate.
    pub extras: Vec<Extra>,
}

impl Claims {
    pub fn signing(&self) -> Signing<'_> {
        if self.authority {
            Signing::Authority
        } else {
            Signing::Leaf {
                names: &self.names,
                days: self.days,
                extras: &self.extras,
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
        if !draft.serial.is_empty() {
            claims.extras.push(Extra::Serial);
        }
        for entry in parse_name(&draft.subject)?.entries() {
            let value = String::from_utf8_lossy(entry.data().as_slice()).into_owned();
            match entry.object().nid() {
                Nid::COMMONNAME | Nid::PKCS9_EMAILADDRESS => claims.names.push(value),
                _ => (claims.extras).push(Extra::Subject(short_name(entry.object()), value)),
            }
        }
        for extension in &draft.extensions {
            claims.read(extension)?;
        }
        Ok(claims)
    }

    fn read(&mut self, extension: &Extension) -> Result<(), Invalid> {
        let (id, value) = (oid(&extension.oid)?, &extension.value[..]);
        // Match on the encoding: one identifier has several dotted spellings.
        match der::body(der::OID, &id).unwrap_or_default() {
            SUBJECT_ALT_NAME | OLD_SUBJECT_ALT_NAME => {
                let names = der::members(value)
                    .ok_or_else(|| Invalid("subjectAltName is not valid DER.".into()))?;
                self.names.extend(names.into_iter().map(general_name));
            }
            BASIC_CONSTRAINTS => self.authority |= value != [der::SEQUENCE, 0],
            KEY_USAGE => self.read_usages(value),
            EXTENDED_KEY_USAGE => self.read_purposes(value),
            // OpenSSL takes a certificate for a CA on this extension's word alone.
            NETSCAPE_TYPE => self.authority = true,
            SUBJECT_KEY_ID | AUTHORITY_KEY_ID => {}
            other => self.extras.push(Extra::Extension(name_of(other))),
        }
        Ok(())
    }

    fn read_usages(&mut self, value: &[u8]) {
        let Some([_unused, bytes @ ..]) = der::body(der::BIT_STRING, value) else {
            self.authority = true;
            return;
        };
        let has = |bit: usize| (bytes.get(bit / 8)).is_some_and(|it| it & (0x80 >> (bit % 8)) != 0);
        self.authority |= AUTHORITY_USAGES.into_iter().any(has);
        let rare = RARE_USAGES.into_iter().filter(|(bit, _)| has(*bit));
        (self.extras).extend(rare.map(|(_, name)| Extra::Usage(name.into())));
    }

    fn read_purposes(&mut self, value: &[u8]) {
        self.has_purpose = true;
        let purposes = der::members(value).unwrap_or_default();
        // Some readers take an empty list for no limit.
        self.authority |= purposes.is_empty();
        for purpose in purposes {
            match (purpose.tag, purpose.body) {
                (der::OID, SERVER_AUTH) => {}
                (der::OID, OCSP_SIGNING | ANY_USAGE) => self.authority = true,
                (der::OID, other) => self.extras.push(Extra::Usage(name_of(other))),
                _ => self.authority = true,
            }
        }
    }
}

/// The extension that makes a certificate a server's, and nothing else.
pub(super) fn for_servers() -> Extension {
    Extension {
        oid: "2.5.29.37".into(),
        critical: false,
        value: der::sequence(&[der::frame(der::OID, SERVER_AUTH)]),
    }
}

/// OpenSSL's name for the identifier with this encoding, as a state spells it, or else its dotted form.
fn name_of(body: &[u8]) -> String {
    match der::dotted(body).and_then(|text| Asn1Object::from_str(&text).ok()) {
        Some(object) => short_name(&object),
        None => format!("other:{}", hex::encode(body)),
    }
}

fn short_name(object: &Asn1ObjectRef) -> String {
    match (object.nid(), object.nid().short_name()) {
        (Nid::UNDEF, _) | (_, Err(_)) => object.to_string(),
        (_, Ok(name)) => name.to_owned(),
    }
}

/// The bits of `keyUsage` for signing certificates and revocation lists.
const AUTHORITY_USAGES: [usize; 2] = [5, 6];
/// Those for which a server has no use.
const RARE_USAGES: [(usize, &str); 4] = [
    (1, "nonRepudiation"),
    (3, "dataEncipherment"),
    (7, "encipherOnly"),
    (8, "decipherOnly"),
];

const OLD_SUBJECT_ALT_NAME: &[u8] = &[0x55, 0x1d, 7];
const SUBJECT_KEY_ID: &[u8] = &[0x55, 0x1d, 14];
const KEY_USAGE: &[u8] = &[0x55, 0x1d, 15];
const SUBJECT_ALT_NAME: &[u8] = &[0x55, 0x1d, 17];
const BASIC_CONSTRAINTS: &[u8] = &[0x55, 0x1d, 19];
const AUTHORITY_KEY_ID: &[u8] = &[0x55, 0x1d, 35];
const EXTENDED_KEY_USAGE: &[u8] = &[0x55, 0x1d, 37];
const ANY_USAGE: &[u8] = &[0x55, 0x1d, 37, 0];
const SERVER_AUTH: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 1];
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
