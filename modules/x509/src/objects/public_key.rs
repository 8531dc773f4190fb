//! Public keys.

use super::Object;
use crate::der::{self, Element, Reader};
use crate::pem;

const RSA: &str = "1.2.840.113549.1.1.1";

/// A `SubjectPublicKeyInfo`.
#[derive(Clone, PartialEq)]
pub struct PublicKey {
    pub der: Vec<u8>,
    /// Salt's name for its kind, if it has one.
    pub algo: Option<&'static str>,
    /// Its size, for the kinds that come in several.
    pub bits: Option<u32>,
    /// The key without its algorithm, which is what a key identifier hashes.
    pub bare: Vec<u8>,
}

impl Object for PublicKey {
    const NOUN: &str = "public key";
    const LABEL: &str = "PUBLIC KEY";

    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut fields = Reader::sequence(bytes)?;
        if fields.tagged(der::INTEGER).is_some() {
            return Self::from_pkcs1(bytes, fields);
        }
        let mut algorithm = fields.tagged(der::SEQUENCE)?.members();
        let bare = fields.tagged(der::BIT_STRING)?.body.get(1..)?;
        let (algo, bits) = match algorithm.tagged(der::OID)?.dotted().as_str() {
            RSA => {
                let modulus = Reader::sequence(bare)?.tagged(der::INTEGER)?.digits();
                (
                    Some("rsa"),
                    Some(8 * modulus.len() as u32 - modulus.first()?.leading_zeros()),
                )
            }
            "1.2.840.10045.2.1" => (Some("ec"), algorithm.tagged(der::OID).and_then(curve_bits)),
            "1.3.101.112" => (Some("ed25519"), None),
            "1.3.101.113" => (Some("ed448"), None),
            _ => (None, None),
        };
        Some(Self {
            der: bytes.to_vec(),
            algo,
            bits,
            bare: bare.to_vec(),
        })
    }
}

impl PublicKey {
    /// Reads RSA's own older form, of whose two numbers `rest` holds the second.
    fn from_pkcs1(bytes: &[u8], rest: Reader<'_>) -> Option<Self> {
        if !rest.map(|field| field.tag).eq([der::INTEGER]) {
            return None;
        }
        let algorithm = der::sequence(&[der::known_oid(RSA), der::frame(der::NULL, &[])]);
        Self::parse(&der::sequence(&[
            algorithm,
            der::frame(der::BIT_STRING, &[&[0], bytes].concat()),
        ]))
    }

    pub fn pem(&self) -> String {
        pem::encode(Self::LABEL, &self.der)
    }
}

fn curve_bits(curve: Element<'_>) -> Option<u32> {
    Some(match curve.dotted().as_str() {
        "1.2.840.10045.3.1.1" => 192,
        "1.3.132.0.33" => 224,
        "1.2.840.10045.3.1.7" | "1.3.132.0.10" | "1.3.36.3.3.2.8.1.1.7" => 256,
        "1.3.132.0.34" | "1.3.36.3.3.2.8.1.1.11" => 384,
        "1.3.36.3.3.2.8.1.1.13" => 512,
        "1.3.132.0.35" => 521,
        _ => return None,
    })
}
