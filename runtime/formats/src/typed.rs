//! Values to and from Rust's types, through serde.

use std::fmt::Display;

use saltern_value::{MAX_DEPTH, Value};
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Reads a typed struct from a value. An error begins with the path of keys that leads to it.
pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(Node {
        value: value.clone(),
        step: None,
        depth: 0,
    })
    .map_err(|mismatch| {
        let path: String = mismatch
            .path
            .iter()
            .rev()
            .map(|step| format!("{step}:"))
            .collect();
        Error::new(format!("{path} {}", mismatch.message).trim_start())
    })
}

/// Turns anything serializable into a value, shaped as its JSON would be.
pub fn to_value<T: Serialize + ?Sized>(typed: &T) -> Result<Value> {
    serde_json::to_value(typed)
        .and_then(Value::deserialize)
        .map_err(|error| Error::new(error.to_string()))
}

#[derive(Debug)]
struct Mismatch {
    message: String,
    /// Innermost first.
    path: Vec<Value>,
}

impl Display for Mismatch {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Mismatch {}

impl de::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Self {
        Self {
            message: message.to_string(),
            path: Vec::new(),
        }
    }
}

struct Node {
    value: Value,
    /// The key or index under which its parent holds it.
    step: Option<Value>,
    depth: usize,
}

impl Node {
    fn child(&self, step: Option<Value>, value: Value) -> Node {
        Node {
            value,
            step,
            depth: self.depth + 1,
        }
    }

    fn entries<'de>(&self) -> MapDeserializer<'de, impl Iterator<Item = (Node, Node)>, Mismatch> {
        let entries = self
            .value
            .as_dict()
            .into_iter()
            .flat_map(|dict| dict.iter());
        MapDeserializer::new(
            entries
                .map(|(key, value)| (self.child(None, key.clone()), self.child(Some(key), value))),
        )
    }

    fn locate<T>(&self, result: Result<T, Mismatch>) -> Result<T, Mismatch> {
        result.map_err(|mut mismatch| {
            mismatch.path.extend(self.step.clone());
            mismatch
        })
    }
}

impl IntoDeserializer<'_, Mismatch> for Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Node {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.locate(match &self.value {
            _ if self.depth > MAX_DEPTH => Err(de::Error::custom(Error::too_deep())),
            Value::None => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Int(number) => match (u64::try_from(*number), i64::try_from(*number)) {
                (Ok(number), _) => visitor.visit_u64(number),
                (_, Ok(number)) => visitor.visit_i64(number),
                _ => visitor.visit_i128(*number),
            },
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Str(text) => visitor.visit_str(text),
            Value::Bytes(bytes) => visitor.visit_bytes(bytes),
            Value::Tuple(_) | Value::List(_) => {
                let items = self.value.items().into_iter().flatten().enumerate();
                let items = items.map(|(index, item)| self.child(Some(index.into()), item));
                SeqDeserializer::new(items).deserialize_any(visitor)
            }
            Value::Dict(_) => self.entries().deserialize_any(visitor),
            Value::Object(object) => match object.as_data() {
                Some(data) => self.child(None, data).deserialize_any(visitor),
                None => visitor.visit_string(self.value.to_string()),
            },
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.value.is_none() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match &self.value {
            Value::Str(name) => self.locate(visitor.visit_enum(name.into_deserializer())),
            Value::Dict(dict) if dict.len() == 1 => {
                self.locate(visitor.visit_enum(MapAccessDeserializer::new(self.entries())))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml;

    #[derive(Debug, Deserialize, Serialize)]
    #[serde(deny_unknown_fields)]
    struct Site {
        ports: Vec<u16>,
        owner: Option<String>,
        extra: Value,
    }

    #[test]
    fn a_struct_goes_both_ways() {
        let value = yaml::parse("{ports: [80], owner: null, extra: {a: [1.5]}}").unwrap();
        assert_eq!(
            to_value(&from_value::<Site>(&value).unwrap()).unwrap(),
            value
        );
    }

    #[test]
    fn an_error_gives_the_path() {
        let value = yaml::parse("{ports: [80, web]}").unwrap();
        let error = from_value::<Site>(&value).unwrap_err();
        assert_eq!(
            error.message,
            "ports:1: invalid type: string \"web\", expected u16"
        );
    }
}
