//! The words that settings use for bits, numbers and identifiers.

use saltern_sdk::{Result, bail};

use crate::der;

/// By bit.
pub const KEY_USAGES: [&str; 9] = [
    "digitalSignature",
    "nonRepudiation",
    "keyEncipherment",
    "dataEncipherment",
    "keyAgreement",
    "keyCertSign",
    "cRLSign",
    "encipherOnly",
    "decipherOnly",
];

/// By bit. An empty word is a number that has no meaning.
pub const NETSCAPE_TYPES: [&str; 8] = [
    "client", "server", "email", "objsign", "", "sslCA", "emailCA", "objCA",
];

/// By the code of a revocation.
pub const REASON_CODES: [&str; 11] = [
    "unspecified",
    "keyCompromise",
    "cACompromise",
    "affiliationChanged",
    "superseded",
    "cessationOfOperation",
    "certificateHold",
    "",
    "removeFromCRL",
    "privilegeWithdrawn",
    "aACompromise",
];

/// By bit, in a distribution point.
pub const REASON_FLAGS: [&str; 9] = {
    let code = REASON_CODES;
    [
        "", code[1], code[2], code[3], code[4], code[5], code[6], code[9], code[10],
    ]
};

pub const TLS_FEATURES: [(&str, u64); 2] = [("status_request", 5), ("status_request_v2", 17)];

/// Words for identifiers.
pub type Identifiers = [(&'static str, &'static str)];

pub const PURPOSES: &Identifiers = &[
    ("serverAuth", "1.3.6.1.5.5.7.3.1"),
    ("clientAuth", "1.3.6.1.5.5.7.3.2"),
    ("codeSigning", "1.3.6.1.5.5.7.3.3"),
    ("emailProtection", "1.3.6.1.5.5.7.3.4"),
    ("timeStamping", "1.3.6.1.5.5.7.3.8"),
    ("OCSPSigning", "1.3.6.1.5.5.7.3.9"),
    ("ipsecIKE", "1.3.6.1.5.5.7.3.17"),
    ("pkInitKDC", "1.3.6.1.5.2.3.5"),
    ("msSmartcardLogin", "1.3.6.1.4.1.311.20.2.2"),
    ("msCodeInd", "1.3.6.1.4.1.311.2.1.21"),
    ("msCodeCom", "1.3.6.1.4.1.311.2.1.22"),
    ("msCTLSign", "1.3.6.1.4.1.311.10.3.1"),
    ("msEFS", "1.3.6.1.4.1.311.10.3.4"),
    ("anyExtendedKeyUsage", "2.5.29.37.0"),
];

pub const ACCESS_METHODS: &Identifiers = &[
    ("OCSP", "1.3.6.1.5.5.7.48.1"),
    ("caIssuers", "1.3.6.1.5.5.7.48.2"),
    ("caRepository", "1.3.6.1.5.5.7.48.5"),
];

pub const PRACTICE_STATEMENT: &str = "1.3.6.1.5.5.7.2.1";
pub const USER_NOTICE: &str = "1.3.6.1.5.5.7.2.2";

/// Where `word` stands among `words`.
pub fn position(words: &[&str], word: &str) -> Result<usize> {
    match words
        .iter()
        .position(|known| !word.is_empty() && known.eq_ignore_ascii_case(word))
    {
        Some(position) => Ok(position),
        None => {
            let valid: Vec<_> = words
                .iter()
                .copied()
                .filter(|known| !known.is_empty())
                .collect();
            bail!("'{word}' is not known here. Valid: {}", valid.join(", "))
        }
    }
}

/// Encodes one of the words of `known`, or a dotted identifier.
pub fn identifier(known: &Identifiers, word: &str) -> Result<Vec<u8>> {
    let dotted = known
        .iter()
        .find(|row| row.0 == word)
        .map_or(word, |row| row.1);
    let words = || {
        known
            .iter()
            .map(|row| format!("{}, ", row.0))
            .collect::<String>()
    };
    Ok(der::oid(der::OID, dotted).ok_or_else(|| {
        format!(
            "Invalid oid: {word}. Valid: {}numbers such as 1.2.3.4",
            words()
        )
    })?)
}

/// The word of `known` for an identifier, or else its dotted form.
pub fn word_for(known: &Identifiers, identifier: der::Element<'_>) -> String {
    let dotted = identifier.dotted();
    known
        .iter()
        .find(|row| row.1 == dotted)
        .map_or(dotted, |row| row.0.to_owned())
}
