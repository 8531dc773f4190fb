//! Lets a [`Value`] be a field of a type that derives serde's traits.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, Serialize, Serializer};

use crate::{Dict, List, MAX_DEPTH, Value};

struct AtDepth(Value, usize);

impl Serialize for AtDepth {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let inner = |value| AtDepth(value, self.1 + 1);
        match &self.0 {
            _ if self.1 > MAX_DEPTH => Err(ser::Error::custom("the data is nested too deeply")),
            Value::None => out.serialize_unit(),
            Value::Bool(flag) => out.serialize_bool(*flag),
            Value::Int(number) => match i64::try_from(*number) {
                Ok(number) => out.serialize_i64(number),
                Err(_) => out.serialize_i128(*number),
            },
            Value::Float(number) => out.serialize_f64(*number),
            Value::Str(text) => out.serialize_str(text),
            Value::Bytes(bytes) => out.serialize_bytes(bytes),
            Value::Tuple(items) => out.collect_seq(items.iter().cloned().map(inner)),
            Value::List(list) => out.collect_seq(list.iter().map(inner)),
            Value::Dict(dict) => out.collect_map(dict.iter().map(|(k, v)| (inner(k), inner(v)))),
            Value::Object(object) => match object.as_data() {
                Some(data) => inner(data).serialize(out),
                None => out.collect_str(&self.0),
            },
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        AtDepth(self.clone(), 0).serialize(out)
    }
}

impl Serialize for Dict {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        AtDepth(self.clone().into(), 0).serialize(out)
    }
}

struct AnyValue;

macro_rules! visit {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any data")
    }

    visit! {
        visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_f64(f64)
        visit_str(&str) visit_bytes(&[u8])
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::None)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let list = List::new();
        while let Some(item) = items.next_element::<Value>()? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let dict = Dict::new();
        while let Some((key, value)) = entries.next_entry::<Value, Value>()? {
            dict.insert(key, value);
        }
        Ok(dict.into())
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(AnyValue)
    }
}

impl<'de> Deserialize<'de> for Dict {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::Dict(dict) => Ok(dict),
            other => Err(de::Error::invalid_type(
                de::Unexpected::Other(other.type_name()),
                &"a map",
            )),
        }
    }
}
