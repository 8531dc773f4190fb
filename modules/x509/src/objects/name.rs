//! Distinguished names, and their spelling in RFC 4514.

use std::fmt;

use crate::der::{self, Element};
use crate::pem;

/// The attributes that Salt takes as arguments, in the order that it writes them, each with its
/// identifier and older spellings.
pub const ATTRIBUTES: [(&str, &str, &[&str]); 12] = [
    ("C", COUNTRY, &["countryName"]),
    ("ST", "2.5.4.8", &["stateOrProvinceName"]),
    ("L", "2.5.4.7", &["localityName"]),
    ("STREET", "2.5.4.9", &[]),
    ("O", "2.5.4.10", &["organizationName"]),
    (
        "OU",
        "2.5.4.11",
        &["organizationUnitName", "organizationalUnitName"],
    ),
    ("CN", COMMON_NAME, &["commonName"]),
    ("MAIL", EMAIL, &["Email", "emailAddress"]),
    ("SN", "2.5.4.4", &["surname"]),
    ("GN", "2.5.4.42", &["givenName"]),
    ("UID", "0.9.2342.19200300.100.1.1", &[]),
    ("SERIALNUMBER", SERIAL_NUMBER, &["serialNumber"]),
];

const COMMON_NAME: &str = "2.5.4.3";
const SERIAL_NUMBER: &str = "2.5.4.5";
const COUNTRY: &str = "2.5.4.6";
const QUALIFIER: &str = "2.5.4.46";
const EMAIL: &str = "1.2.840.113549.1.9.1";
const DOMAIN_COMPONENT: &str = "0.9.2342.19200300.100.1.25";

/// One step of a name: a set of identifiers and values. How the values were encoded does not count.
#[derive(Clone, Debug)]
pub struct Rdn(Vec<(String, String)>);

impl Rdn {
    /// Whether both give the same attribute. A further `DC` only names a subdomain, and does not count.
    pub fn rivals(&self, other: &Self) -> bool {
        let is_shared = |oid: &String| other.0.iter().any(|(theirs, _)| theirs == oid);
        self.0
            .iter()
            .any(|(oid, _)| oid != DOMAIN_COMPONENT && is_shared(oid))
    }

    /// Checks that each value can be stored under its identifier.
    pub fn new(attributes: Vec<(String, String)>) -> Result<Self, String> {
        for (oid, value) in &attributes {
            let printable = |c: char| c.is_ascii_alphanumeric() || " '()+,-./:=?".contains(c);
            let problem = match string_type(oid) {
                _ if oid == COMMON_NAME && !(1..=64).contains(&value.len()) => {
                    "must be 1 to 64 bytes long"
                }
                der::PRINTABLE_STRING if !value.chars().all(printable) => {
                    "may hold only ASCII letters, digits and plain punctuation"
                }
                der::IA5_STRING if !value.is_ascii() => "must be ASCII",
                _ => continue,
            };
            return Err(format!("{} {problem}, but is '{value}'", keyword(oid)));
        }
        Ok(Self(attributes))
    }

    /// Reads `OU=a+OU=b`.
    pub fn parse(text: &str) -> Result<Self, String> {
        if split(text, ',').len() > 1 {
            return Err(format!(
                "'{text}' is a whole distinguished name, where one part of a name should be"
            ));
        }
        Self::new(
            split(text, '+')
                .into_iter()
                .map(attribute)
                .collect::<Result<_, _>>()?,
        )
    }

    pub fn decode(set: Element<'_>) -> Option<Self> {
        let attribute = |pair| {
            let mut pair = Element::members(pair);
            Some((pair.tagged(der::OID)?.dotted(), pair.next()?.text()))
        };
        set.members()
            .map(attribute)
            .collect::<Option<_>>()
            .map(Self)
    }

    pub fn encode(&self, tag: u8) -> Vec<u8> {
        let pair = |(oid, value): &(String, String)| {
            Some(der::sequence(&[
                der::oid(der::OID, oid)?,
                der::frame(string_type(oid), value.as_bytes()),
            ]))
        };
        let mut pairs: Vec<_> = self.0.iter().filter_map(pair).collect();
        pairs.sort();
        der::frame(tag, &pairs.concat())
    }
}

impl PartialEq for Rdn {
    fn eq(&self, other: &Self) -> bool {
        self.encode(der::SET) == other.encode(der::SET)
    }
}

impl fmt::Display for Rdn {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self
            .0
            .iter()
            .map(|(oid, value)| format!("{}={}", keyword(oid), escape(value)))
            .collect();
        out.write_str(&pairs.join("+"))
    }
}

/// A distinguished name. It keeps its encoding, since an issuer must be named exactly as it names itself.
#[derive(Clone, Debug)]
pub struct Name {
    rdns: Vec<Rdn>,
    pub der: Vec<u8>,
}

impl Name {
    pub fn new(rdns: Vec<Rdn>) -> Self {
        let der = der::sequence(
            &rdns
                .iter()
                .map(|rdn| rdn.encode(der::SET))
                .collect::<Vec<_>>(),
        );
        Self { rdns, der }
    }

    /// Reads `CN=a,O=b`, which lists the parts last first.
    pub fn parse(text: &str) -> Result<Self, String> {
        split(text, ',')
            .into_iter()
            .rev()
            .map(Rdn::parse)
            .collect::<Result<_, _>>()
            .map(Self::new)
    }

    pub fn decode(sequence: Element<'_>) -> Option<Self> {
        let rdns = sequence.members().map(Rdn::decode).collect::<Option<_>>()?;
        (sequence.tag == der::SEQUENCE).then(|| Self {
            rdns,
            der: sequence.whole.to_vec(),
        })
    }

    /// The first value of the attribute that Salt calls `short`.
    pub fn get(&self, short: &str) -> Option<&str> {
        let (_, wanted, _) = ATTRIBUTES.iter().find(|row| row.0 == short)?;
        self.rdns
            .iter()
            .flat_map(|rdn| &rdn.0)
            .find(|(oid, _)| oid == wanted)
            .map(|(_, value)| value.as_str())
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.der == other.der || self.rdns == other.rdns
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(
            &self
                .rdns
                .iter()
                .rev()
                .map(Rdn::to_string)
                .collect::<Vec<_>>()
                .join(","),
        )
    }
}

fn string_type(oid: &str) -> u8 {
    match oid {
        COUNTRY | SERIAL_NUMBER | QUALIFIER => der::PRINTABLE_STRING,
        EMAIL | DOMAIN_COMPONENT => der::IA5_STRING,
        _ => der::UTF8_STRING,
    }
}

/// What RFC 4514 writes for an identifier.
fn keyword(oid: &str) -> &str {
    match ATTRIBUTES.iter().find(|row| row.1 == oid) {
        Some(("MAIL" | "SN" | "GN" | "SERIALNUMBER", ..)) => oid,
        Some((short, ..)) => short,
        None if oid == DOMAIN_COMPONENT => "DC",
        None => oid,
    }
}

/// Parts `text` at each `separator` that is not escaped.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut escaped = false;
    let separates = |c| {
        let found = c == separator && !escaped;
        escaped = c == '\\' && !escaped;
        found
    };
    text.split(separates).collect()
}

fn attribute(text: &str) -> Result<(String, String), String> {
    let (key, value) = text
        .split_once('=')
        .ok_or_else(|| format!("'{text}' is not of the form CN=value"))?;
    let oid = match (
        key.trim(),
        ATTRIBUTES
            .iter()
            .find(|row| row.0 == key.trim() || row.2.contains(&key.trim())),
    ) {
        (_, Some(row)) => row.1,
        ("DC", _) => DOMAIN_COMPONENT,
        (dotted, _) if der::oid(der::OID, dotted).is_some() => dotted,
        (key, _) => return Err(format!("'{key}' is not a known attribute of a name")),
    };
    Ok((
        oid.to_owned(),
        unescape(value).ok_or_else(|| format!("'{value}' has a wrong escape"))?,
    ))
}

fn unescape(text: &str) -> Option<String> {
    if let Some(hex) = text.strip_prefix('#') {
        return String::from_utf8(pem::from_hex(hex)?).ok();
    }
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    while let [first, after @ ..] = rest {
        let (byte, length) = match (first, after) {
            (b'\\', [plain, ..]) if !plain.is_ascii_alphanumeric() => (*plain, 2),
            (b'\\', _) => (hex::decode(after.get(..2)?).ok()?[0], 3),
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8(bytes).ok()
}

fn escape(value: &str) -> String {
    let escaped = |(at, c): (usize, char)| match c {
        '\0' => "\\00".to_owned(),
        '\\' | '"' | '+' | ',' | ';' | '<' | '>' => format!("\\{c}"),
        '#' | ' ' if at == 0 => format!("\\{c}"),
        ' ' if at == value.len() - 1 => "\\ ".to_owned(),
        _ => c.to_string(),
    };
    value.char_indices().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_survive_text_and_der() {
        for text in [
            "CN=a,O=Pears\\, Ltd,C=NL",
            "CN=\\#1 \\\\ b\\ ,DC=example",
            "OU=a+OU=b,2.5.4.12=Zoë",
        ] {
            let name = Name::parse(text).unwrap();
            assert_eq!(
                Name::decode(Element::parse(&name.der).unwrap())
                    .unwrap()
                    .to_string(),
                text
            );
        }
        assert_eq!(Name::parse("CN=Zo\\C3\\AB").unwrap().get("CN"), Some("Zoë"));
        assert_eq!(Name::parse("OU=a+OU=b"), Name::parse("OU=b+OU=a"));
        assert_ne!(Name::parse("OU=a,OU=b"), Name::parse("OU=b,OU=a"));
    }

    #[test]
    fn wrong_names_are_refused() {
        for text in [
            "",
            "a",
            "XX=a",
            "CN=",
            "CN=a\\",
            "CN=a\\zz",
            "C=é",
            "CN=a,,O=b",
        ] {
            assert!(Name::parse(text).is_err(), "{text}");
        }
    }
}
