//! Certificates, requests and revocation lists, read from DER.

mod name;
mod public_key;

pub use name::{ATTRIBUTES, Name, Rdn};
pub use public_key::PublicKey;
use saltern_sdk::x509::{Digest, Extension, Revocation};

use crate::date;
use crate::der::{self, Element, Reader};

/// Something that is stored as DER, or as PEM under a label.
pub trait Object: Sized {
    /// What messages call it.
    const NOUN: &str;
    /// Its PEM label.
    const LABEL: &str;

    fn parse(der: &[u8]) -> Option<Self>;
}

/// The envelope of a signed object.
#[derive(Clone)]
pub struct Signed {
    pub der: Vec<u8>,
    algorithm: String,
}

/// Salt's name for each digest, with the signature algorithms that use it and their names.
type DigestRow = (
    &'static str,
    Digest,
    &'static [(&'static str, &'static str)],
);

#[rustfmt::skip]
pub const DIGESTS: [DigestRow; 11] = [
    ("sha1", Digest::Sha1, &[("1.2.840.113549.1.1.5", "sha1WithRSAEncryption"), ("1.2.840.10045.4.1", "ecdsa-with-SHA1")]),
    ("sha224", Digest::Sha224, &[("1.2.840.113549.1.1.14", "sha224WithRSAEncryption"), ("1.2.840.10045.4.3.1", "ecdsa-with-SHA224")]),
    ("sha256", Digest::Sha256, &[("1.2.840.113549.1.1.11", "sha256WithRSAEncryption"), ("1.2.840.10045.4.3.2", "ecdsa-with-SHA256")]),
    ("sha384", Digest::Sha384, &[("1.2.840.113549.1.1.12", "sha384WithRSAEncryption"), ("1.2.840.10045.4.3.3", "ecdsa-with-SHA384")]),
    ("sha512", Digest::Sha512, &[("1.2.840.113549.1.1.13", "sha512WithRSAEncryption"), ("1.2.840.10045.4.3.4", "ecdsa-with-SHA512")]),
    ("sha512_224", Digest::Sha512T224, &[("1.2.840.113549.1.1.15", "sha512-224WithRSAEncryption")]),
    ("sha512_256", Digest::Sha512T256, &[("1.2.840.113549.1.1.16", "sha512-256WithRSAEncryption")]),
    ("sha3_224", Digest::Sha3T224, &[("2.16.840.1.101.3.4.3.13", "RSA-SHA3-224"), ("2.16.840.1.101.3.4.3.9", "ecdsa-with-SHA3-224")]),
    ("sha3_256", Digest::Sha3T256, &[("2.16.840.1.101.3.4.3.14", "RSA-SHA3-256"), ("2.16.840.1.101.3.4.3.10", "ecdsa-with-SHA3-256")]),
    ("sha3_384", Digest::Sha3T384, &[("2.16.840.1.101.3.4.3.15", "RSA-SHA3-384"), ("2.16.840.1.101.3.4.3.11", "ecdsa-with-SHA3-384")]),
    ("sha3_512", Digest::Sha3T512, &[("2.16.840.1.101.3.4.3.16", "RSA-SHA3-512"), ("2.16.840.1.101.3.4.3.12", "ecdsa-with-SHA3-512")]),
];

impl Signed {
    /// Opens the envelope, and gives the fields of what was signed.
    fn open(der: &[u8]) -> Option<(Self, Reader<'_>)> {
        let mut parts = Reader::sequence(der)?;
        let fields = parts.tagged(der::SEQUENCE)?.members();
        let algorithm = parts
            .tagged(der::SEQUENCE)?
            .members()
            .tagged(der::OID)?
            .dotted();
        parts.tagged(der::BIT_STRING)?;
        Some((
            Self {
                der: der.to_vec(),
                algorithm,
            },
            fields,
        ))
    }

    /// The name of its signature algorithm.
    pub fn algorithm(&self) -> &str {
        const OTHERS: [(&str, &str); 4] = [
            ("1.3.101.112", "ed25519"),
            ("1.3.101.113", "ed448"),
            ("1.2.840.113549.1.1.10", "rsassaPss"),
            ("1.2.840.113549.1.1.4", "md5WithRSAEncryption"),
        ];
        let mut known = DIGESTS.iter().flat_map(|row| row.2).chain(&OTHERS);
        known
            .find(|(oid, _)| *oid == self.algorithm)
            .map_or(&self.algorithm, |(_, name)| name)
    }

    /// Whether it was signed over another hash than `wanted`. Some algorithms name none.
    pub fn has_other_digest(&self, wanted: Digest) -> bool {
        match DIGESTS
            .iter()
            .find(|row| row.2.iter().any(|(oid, _)| *oid == self.algorithm))
        {
            Some(row) => row.1 != wanted,
            None => self.algorithm().starts_with("md5"),
        }
    }
}

#[derive(Clone)]
pub struct Certificate {
    pub signed: Signed,
    pub version: u64,
    pub serial: Vec<u8>,
    pub issuer: Name,
    pub not_before: i64,
    pub not_after: i64,
    pub subject: Name,
    pub public_key: PublicKey,
    pub extensions: Vec<Extension>,
}

impl Object for Certificate {
    const NOUN: &str = "certificate";
    const LABEL: &str = "CERTIFICATE";

    fn parse(der: &[u8]) -> Option<Self> {
        let (signed, mut fields) = Signed::open(der)?;
        let version = fields
            .tagged(der::group(0))
            .map_or(Some(0), |version| version.members().next()?.number())?;
        let serial = fields.tagged(der::INTEGER)?.digits().to_vec();
        fields.tagged(der::SEQUENCE)?;
        let issuer = Name::decode(fields.next()?)?;
        let mut validity = fields.tagged(der::SEQUENCE)?.members();
        Some(Self {
            signed,
            version: version.saturating_add(1),
            serial,
            issuer,
            not_before: date::decode(validity.next()?)?,
            not_after: date::decode(validity.next()?)?,
            subject: Name::decode(fields.next()?)?,
            public_key: PublicKey::parse(fields.next()?.whole)?,
            extensions: extensions(
                fields
                    .find(|field| field.tag == der::group(3))
                    .and_then(first_member),
            )?,
        })
    }
}

/// A certificate signing request.
pub struct Request {
    pub signed: Signed,
    /// Whether its version is the only one there is. Salt's first x509 module wrote another.
    pub has_valid_version: bool,
    pub subject: Name,
    pub public_key: PublicKey,
    pub extensions: Vec<Extension>,
}

impl Object for Request {
    const NOUN: &str = "certificate signing request";
    const LABEL: &str = "CERTIFICATE REQUEST";

    fn parse(der: &[u8]) -> Option<Self> {
        const EXTENSION_REQUEST: &str = "1.2.840.113549.1.9.14";
        let requested = |attribute| {
            let mut parts = Element::members(attribute);
            parts
                .tagged(der::OID)
                .filter(|oid| oid.dotted() == EXTENSION_REQUEST)?;
            first_member(parts.tagged(der::SET)?)
        };
        let (signed, mut fields) = Signed::open(der)?;
        Some(Self {
            signed,
            has_valid_version: fields.tagged(der::INTEGER)?.number() == Some(0),
            subject: Name::decode(fields.next()?)?,
            public_key: PublicKey::parse(fields.next()?.whole)?,
            extensions: extensions(
                fields
                    .tagged(der::group(0))
                    .and_then(|all| all.members().find_map(requested)),
            )?,
        })
    }
}

/// A certificate revocation list.
pub struct Crl {
    pub signed: Signed,
    pub issuer: Name,
    pub last_update: i64,
    pub next_update: Option<i64>,
    pub revoked: Vec<Revocation>,
    pub extensions: Vec<Extension>,
}

impl Object for Crl {
    const NOUN: &str = "certificate revocation list";
    const LABEL: &str = "X509 CRL";

    fn parse(der: &[u8]) -> Option<Self> {
        let revocation = |entry| {
            let mut fields = Element::members(entry);
            let serial = fields.tagged(der::INTEGER)?.digits().to_vec();
            Some(Revocation {
                serial,
                date: date::decode(fields.next()?)?,
                extensions: extensions(fields.next())?,
            })
        };
        let (signed, mut fields) = Signed::open(der)?;
        fields.tagged(der::INTEGER);
        fields.tagged(der::SEQUENCE)?;
        Some(Self {
            signed,
            issuer: Name::decode(fields.next()?)?,
            last_update: date::decode(fields.next()?)?,
            next_update: fields
                .tagged(der::UTC_TIME)
                .or_else(|| fields.tagged(der::GENERALIZED_TIME))
                .and_then(date::decode),
            revoked: fields
                .tagged(der::SEQUENCE)
                .into_iter()
                .flat_map(Element::members)
                .map(revocation)
                .collect::<Option<_>>()?,
            extensions: extensions(fields.tagged(der::group(0)).and_then(first_member))?,
        })
    }
}

fn first_member(element: Element<'_>) -> Option<Element<'_>> {
    element.members().next()
}

fn extensions(list: Option<Element<'_>>) -> Option<Vec<Extension>> {
    let extension = |element| {
        let mut fields = Element::members(element);
        Some(Extension {
            oid: fields.tagged(der::OID)?.dotted(),
            critical: fields
                .tagged(der::BOOLEAN)
                .is_some_and(|flag| flag.body != [0]),
            value: fields.tagged(der::OCTET_STRING)?.body.to_vec(),
        })
    };
    list.into_iter()
        .flat_map(Element::members)
        .map(extension)
        .collect()
}

/// PKCS#7's `SignedData` with no signer, which is how a chain of certificates is stored.
pub mod pkcs7 {
    use super::{Certificate, Object, Reader, der, first_member};

    pub const LABEL: &str = "PKCS7";
    const DATA: &str = "1.2.840.113549.1.7.1";
    const SIGNED_DATA: &str = "1.2.840.113549.1.7.2";

    pub fn decode(bytes: &[u8]) -> Option<Vec<Certificate>> {
        let mut envelope = Reader::sequence(bytes)?;
        envelope
            .tagged(der::OID)
            .filter(|kind| kind.dotted() == SIGNED_DATA)?;
        let certificates = first_member(envelope.next()?)?
            .members()
            .find(|field| field.tag == der::group(0))?;
        certificates
            .members()
            .map(|certificate| Certificate::parse(certificate.whole))
            .collect()
    }

    /// Keeps the order, which tells a certificate from its chain.
    pub fn encode(certificates: &[Vec<u8>]) -> Vec<u8> {
        let none = || der::frame(der::SET, &[]);
        let signed_data = der::sequence(&[
            der::number(der::INTEGER, 1),
            none(),
            der::sequence(&[der::known_oid(DATA)]),
            der::frame(der::group(0), &certificates.concat()),
            none(),
        ]);
        der::sequence(&[
            der::known_oid(SIGNED_DATA),
            der::frame(der::group(0), &signed_data),
        ])
    }
}
