//! The small arguments that several functions share, and the open-ended ones that name a subject.

use saltern_sdk::x509::Digest;
use saltern_sdk::{Arg, Map, Result, ResultExt, Value, ValueExt, bail, choice, log};
use serde::{Serialize, Serializer};

use crate::extensions::{KINDS, Kind, Place};
use crate::objects::{ATTRIBUTES, DIGESTS, Name, Rdn};
use crate::{date, der, pem};

choice! {
    /// How a request or a revocation list is stored.
    pub enum Encoding { Pem = "pem", Der = "der" }
}

/// A moment in UTC, written `2030-12-31 23:59:59`.
#[derive(Clone, Copy)]
pub struct Date(pub i64);

impl Arg for Date {
    const TYPE: &'static str = "date";

    fn from_value(value: Value) -> Result<Self> {
        let text = value.to_text();
        Ok(Self(date::parse(&text).ok_or_else(|| {
            format!("'{text}' is not a date such as 2030-12-31 23:59:59")
        })?))
    }
}

impl Serialize for Date {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&date::format(self.0))
    }
}

/// The digest that Salt calls `word`.
pub fn digest(word: &str) -> Result<Digest> {
    match DIGESTS.iter().find(|row| row.0.eq_ignore_ascii_case(word)) {
        Some(row) => Ok(row.1),
        None => bail!(
            "Invalid value '{word}' for digest. Valid: {}",
            DIGESTS.map(|row| row.0).join(", ")
        ),
    }
}

/// The digits of a serial number, which is given as a number or as hex.
pub fn serial(value: &Value) -> Result<Vec<u8>> {
    let digits = match value {
        Value::Number(number) => number.as_u64().map(|number| number.to_be_bytes().to_vec()),
        Value::String(text) => pem::from_hex(text).or_else(|| pem::from_hex(&format!("0{text}"))),
        other => other.to_bytes(),
    };
    match digits.as_deref().map(der::significant) {
        Some(digits @ [_, ..]) => Ok(digits.to_vec()),
        None if value
            .as_f64()
            .is_some_and(|number| number >= u64::MAX as f64) =>
        {
            bail!(
                "A decimal serial number of 2^64 or more is not supported: give hex digits as text"
            )
        }
        _ => bail!(
            "Could not parse serial number {}: give a positive number below 2^64, or hex digits as text",
            value.to_text()
        ),
    }
}

/// A distinguished name: RFC 4514 text, a list of its parts, or a map of attributes.
pub fn name(value: &Value) -> Result<Name> {
    match value {
        Value::Array(parts) => Ok(Name::new(
            parts
                .iter()
                .map(|part| Rdn::parse(&part.to_text()))
                .collect::<Result<_, _>>()?,
        )),
        Value::Object(attributes) => {
            let attributes = respell(attributes.clone());
            if let Some(key) = attributes.keys().find(|key| !is_attribute(key)) {
                bail!(
                    "'{key}' is not an attribute of a name. Valid: {}",
                    ATTRIBUTES.map(|row| row.0).join(", ")
                );
            }
            from_attributes(&attributes)
        }
        text => Ok(Name::parse(&text.to_text())?),
    }
}

/// The subject that a call names: by `subject` if that is given, and else by `CN`, `O` and their kin.
pub fn subject(subject: &Value, fields: &Map) -> Result<Name> {
    if subject.is_true() {
        name(subject).context("subject")
    } else {
        from_attributes(fields)
    }
}

fn from_attributes(fields: &Map) -> Result<Name> {
    let mut rdns = Vec::new();
    for (short, oid, _) in ATTRIBUTES {
        match fields.get(short) {
            None | Some(Value::Null) => {}
            Some(Value::Bool(_)) => bail!("{short} is true or false to YAML: put it in quotes"),
            Some(value) => rdns.push(Rdn::new(vec![(
                oid.into(),
                String::from_value(value.clone()).context(short)?,
            )])?),
        }
    }
    Ok(Name::new(rdns))
}

pub fn is_attribute(key: &str) -> bool {
    ATTRIBUTES.iter().any(|row| row.0 == key)
}

/// Gives attributes and extensions their present names, and drops what the minion adds to a call.
pub fn respell(fields: Map) -> Map {
    let present = |key: String| {
        let attribute = ATTRIBUTES
            .iter()
            .find(|row| row.2.contains(&key.as_str()))
            .map(|row| row.0);
        let extension = || {
            KINDS
                .iter()
                .find(|kind| kind.names.contains(&key.as_str()))
                .map(Kind::name)
        };
        attribute
            .or_else(extension)
            .or((key == "algorithm").then_some("digest"))
            .map_or(key, str::to_owned)
    };
    fields
        .into_iter()
        .filter(|(key, _)| !key.starts_with("__"))
        .map(|(key, value)| (present(key), value))
        .collect()
}

/// Warnings of what in `fields` has no effect at `place`, or is against the standard.
pub fn warnings(fields: &Map, place: Place) -> Vec<String> {
    let is_unused = |key: &&String| !is_attribute(key) && Kind::find(key, place).is_none();
    let mut warnings: Vec<_> = fields
        .keys()
        .filter(is_unused)
        .map(|key| unused(key))
        .collect();
    if let Some(country) = fields
        .get("C")
        .and_then(Value::as_str)
        .filter(|country| country.len() != 2)
    {
        warnings.push(format!(
            "C should be a country's two-letter code: some programs refuse '{country}'"
        ));
    }
    warnings
}

pub fn unused(argument: &str) -> String {
    format!("The argument '{argument}' has no effect")
}

/// Logs the arguments that an execution function takes only because older trees pass them, and refuses any others.
pub fn obsolete(given: &Map, known: &[&str]) -> Result<()> {
    for key in given.keys().filter(|key| !key.starts_with("__")) {
        if !known.contains(&key.as_str()) {
            bail!("Unrecognized keyword arguments: ['{key}']");
        }
        log::warning(&unused(key));
    }
    Ok(())
}
