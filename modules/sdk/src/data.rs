//! Salt's data inside a module: JSON values, seen as Python sees them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::{Result, Value};

/// A map of values, in insertion order.
pub type Map = serde_json::Map<String, Value>;

/// Bytes as an argument, which may be given as text, or as something to return.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    /// Text if it is UTF-8, as Salt gives what it reads, and otherwise bytes.
    pub fn into_text_or_bytes(self) -> Value {
        String::from_utf8(self.0)
            .map_or_else(|error| to_value(Self(error.into_bytes())), Value::from)
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(1))?;
        map.serialize_entry("$bytes", &BASE64_STANDARD.encode(&self.0))?;
        map.end()
    }
}

/// Python's view of a [`Value`], with what JSON lacks: bytes, and keys that are not strings.
pub trait ValueExt {
    /// `bool()`.
    fn is_true(&self) -> bool;

    /// The name of its Python type.
    fn type_name(&self) -> &'static str;

    /// `str()`.
    fn to_text(&self) -> String;

    /// `repr()`.
    fn repr(&self) -> String;

    /// The bytes, if it is bytes.
    fn to_bytes(&self) -> Option<Vec<u8>>;

    /// The keys and values, if it is a map, whatever the type of its keys.
    fn to_entries(&self) -> Option<Vec<(Value, Value)>>;
}

impl ValueExt for Value {
    fn is_true(&self) -> bool {
        match self {
            Value::Null => false,
            Value::Bool(flag) => *flag,
            Value::Number(number) => number.as_f64() != Some(0.0),
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(map) => {
                !map.is_empty() && tagged(self, "$bytes").is_none_or(|it| it != "")
            }
        }
    }

    fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "NoneType",
            Value::Bool(_) => "bool",
            Value::Number(number) if number.is_f64() => "float",
            Value::Number(_) => "int",
            Value::String(_) => "str",
            Value::Array(_) => "list",
            Value::Object(_) if tagged(self, "$bytes").is_some() => "bytes",
            Value::Object(_) if tagged(self, "$float").is_some() => "float",
            Value::Object(_) => "dict",
        }
    }

    fn to_text(&self) -> String {
        self.as_str().map_or_else(|| self.repr(), str::to_owned)
    }

    fn repr(&self) -> String {
        let joined = |parts: Vec<String>| parts.join(", ");
        match self {
            Value::Null => "None".into(),
            Value::Bool(flag) => if *flag { "True" } else { "False" }.into(),
            Value::Number(number) => number.to_string(),
            Value::String(text) => quoted(text),
            Value::Array(items) => format!("[{}]", joined(items.iter().map(Self::repr).collect())),
            Value::Object(_) => match (self.to_entries(), self.to_bytes()) {
                (Some(entries), _) => {
                    let entry = |(key, value): &(Value, Value)| key.repr() + ": " + &value.repr();
                    format!("{{{}}}", joined(entries.iter().map(entry).collect()))
                }
                (None, Some(bytes)) => format!("b'{}'", bytes.escape_ascii()),
                (None, None) => self["$float"].to_text(),
            },
        }
    }

    fn to_bytes(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD
            .decode(tagged(self, "$bytes")?.as_str()?)
            .ok()
    }

    fn to_entries(&self) -> Option<Vec<(Value, Value)>> {
        if let Some(Value::Array(pairs)) = tagged(self, "$map") {
            return Some(
                pairs
                    .iter()
                    .map(|pair| (pair[0].clone(), pair[1].clone()))
                    .collect(),
            );
        }
        let map = self.as_object().filter(|_| self.type_name() == "dict")?;
        Some(
            map.iter()
                .map(|(key, value)| (key.as_str().into(), value.clone()))
                .collect(),
        )
    }
}

fn tagged<'a>(value: &'a Value, tag: &str) -> Option<&'a Value> {
    value.as_object().filter(|map| map.len() == 1)?.get(tag)
}

fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') {
        '"'
    } else {
        '\''
    };
    let mut out = String::from(quote);
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' | '\\' => out.extend(c.escape_default()),
            _ if c == quote => out.extend(['\\', c]),
            _ if c.is_control() => out += &format!("\\x{:02x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out.push(quote);
    out
}

#[doc(hidden)]
pub fn to_json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?)
}

pub(crate) fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    Ok(serde_json::from_str(json)?)
}

/// Anything serializable as a value. What JSON cannot hold becomes the reason why not.
pub(crate) fn to_value(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_else(|error| error.to_string().into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    #[test]
    fn tagged_values_print_as_in_python() {
        let value = json!({"$map": [[80, [null, "it's\n"]], [true, Bytes(vec![255])]]});
        assert_eq!(value.to_text(), r#"{80: [None, "it's\n"], True: b'\xff'}"#);
    }
}
