//! What a module asks to have signed. The host frames every field itself, so a key never signs bytes of the module's choosing.

use std::collections::HashSet;

use openssl::x509::X509Name;

use super::signature::{Scheme, oid};
use super::{Invalid, der};

/// An X.509 extension.
#[derive(Clone, Debug)]
pub struct Extension {
    /// Its identifier, in dotted form.
    pub oid: String,
    /// Whether a reader must understand it.
    pub critical: bool,
    /// Its value, as DER.
    pub value: Vec<u8>,
}

/// A certificate before it is signed. Times are seconds since 1970.
#[derive(Clone, Debug)]
pub struct CertificateDraft {
    /// An unsigned big-endian number. If it is empty, the host chooses one.
    pub serial: Vec<u8>,
    /// The issuer's name, as DER.
    pub issuer: Vec<u8>,
    /// The subject's name, as DER.
    pub subject: Vec<u8>,
    /// The start of its validity.
    pub not_before: i64,
    /// The end of its validity.
    pub not_after: i64,
    /// The subject's key, as a DER `SubjectPublicKeyInfo`.
    pub public_key: Vec<u8>,
    /// Its extensions, in order.
    pub extensions: Vec<Extension>,
}

/// A signing request for the key that signs it.
#[derive(Clone, Debug)]
pub struct RequestDraft {
    /// The subject's name, as DER.
    pub subject: Vec<u8>,
    /// The extensions that it asks for.
    pub extensions: Vec<Extension>,
}

/// One entry of a revocation list.
#[derive(Clone, Debug)]
pub struct Revocation {
    /// The certificate's serial number, unsigned and big-endian.
    pub serial: Vec<u8>,
    /// When it was revoked.
    pub date: i64,
    /// The entry's extensions.
    pub extensions: Vec<Extension>,
}

/// A revocation list before it is signed. Times are seconds since 1970.
#[derive(Clone, Debug)]
pub struct CrlDraft {
    /// The issuer's name, as DER.
    pub issuer: Vec<u8>,
    /// When it is issued.
    pub this_update: i64,
    /// When its successor is due.
    pub next_update: i64,
    /// Its entries, in order.
    pub revoked: Vec<Revocation>,
    /// Its own extensions.
    pub extensions: Vec<Extension>,
}

impl CertificateDraft {
    pub(super) fn encode(&self, scheme: &Scheme) -> Result<Vec<u8>, Invalid> {
        let parts = der::members(&self.public_key).unwrap_or_default();
        if !parts
            .iter()
            .map(|part| part.tag)
            .eq([der::SEQUENCE, der::BIT_STRING])
        {
            return Err(Invalid("The subject's public key is not valid DER.".into()));
        }
        Ok(der::sequence(&[
            der::frame(der::CONTEXT, &der::integer(&[2])),
            serial(&self.serial)?,
            scheme.identifier.clone(),
            name(&self.issuer)?,
            der::frame(der::SEQUENCE, &period(self.not_before, self.not_after)?),
            name(&self.subject)?,
            self.public_key.clone(),
            unless_empty(der::CONTEXT + 3, extensions(&self.extensions)?),
        ]))
    }
}

impl RequestDraft {
    pub(super) fn encode(&self, public_key: &[u8]) -> Result<Vec<u8>, Invalid> {
        const EXTENSION_REQUEST: &str = "1.2.840.113549.1.9.14";
        let mut attributes = unless_empty(der::SET, extensions(&self.extensions)?);
        if !attributes.is_empty() {
            attributes = der::sequence(&[oid(EXTENSION_REQUEST)?, attributes]);
        }
        Ok(der::sequence(&[
            der::integer(&[0]),
            name(&self.subject)?,
            public_key.to_vec(),
            der::frame(der::CONTEXT, &attributes),
        ]))
    }
}

impl CrlDraft {
    pub(super) fn encode(&self, scheme: &Scheme) -> Result<Vec<u8>, Invalid> {
        let mut entries = Vec::new();
        for entry in &self.revoked {
            entries.extend(der::sequence(&[
                der::integer(&entry.serial),
                time(entry.date)?,
                extensions(&entry.extensions)?,
            ]));
        }
        Ok(der::sequence(&[
            der::integer(&[1]),
            scheme.identifier.clone(),
            name(&self.issuer)?,
            period(self.this_update, self.next_update)?,
            unless_empty(der::SEQUENCE, entries),
            unless_empty(der::CONTEXT, extensions(&self.extensions)?),
        ]))
    }
}

/// The sequence of these extensions, or nothing if there are none.
fn extensions(list: &[Extension]) -> Result<Vec<u8>, Invalid> {
    let (mut seen, mut encoded) = (HashSet::new(), Vec::new());
    for extension in list {
        let id = oid(&extension.oid)?;
        // Readers disagree on which of two copies counts.
        if !seen.insert(id.clone()) {
            return Err(Invalid(format!(
                "The extension {} is given twice.",
                extension.oid
            )));
        }
        if der::elements(&extension.value).is_none_or(|parts| parts.len() != 1) {
            return Err(Invalid(format!(
                "The value of the extension {} is not valid DER.",
                extension.oid
            )));
        }
        let critical = if extension.critical {
            der::frame(der::BOOLEAN, &[0xff])
        } else {
            Vec::new()
        };
        encoded.extend(der::sequence(&[
            id,
            critical,
            der::frame(der::OCTET_STRING, &extension.value),
        ]));
    }
    Ok(unless_empty(der::SEQUENCE, encoded))
}

fn unless_empty(tag: u8, body: Vec<u8>) -> Vec<u8> {
    if body.is_empty() {
        body
    } else {
        der::frame(tag, &body)
    }
}

/// Reads a distinguished name, which must fill `encoded`: a remainder would become the next field.
pub(super) fn parse_name(encoded: &[u8]) -> Result<X509Name, Invalid> {
    der::members(encoded)
        .and_then(|_| X509Name::from_der(encoded).ok())
        .ok_or_else(|| Invalid("A distinguished name is not valid DER.".into()))
}

fn name(encoded: &[u8]) -> Result<Vec<u8>, Invalid> {
    parse_name(encoded).map(|_| encoded.to_vec())
}

fn serial(digits: &[u8]) -> Result<Vec<u8>, Invalid> {
    let encoded = der::integer(digits);
    // Two bytes of framing, and at most the 20 that RFC 5280 allows.
    if digits.iter().all(|&digit| digit == 0) || encoded.len() > 22 {
        return Err(Invalid(
            "A serial number must be positive, and no longer than 159 bits.".into(),
        ));
    }
    Ok(encoded)
}

fn period(start: i64, end: i64) -> Result<Vec<u8>, Invalid> {
    if end < start {
        return Err(Invalid(
            "The period of validity ends before it starts.".into(),
        ));
    }
    Ok([time(start)?, time(end)?].concat())
}

fn time(seconds: i64) -> Result<Vec<u8>, Invalid> {
    der::time(seconds)
        .ok_or_else(|| Invalid("A date must lie between the years 1950 and 9999.".into()))
}
