//! Rust's types as values.

use crate::{Dict, List, Str, Value};

macro_rules! convert {
    ($($from:ty => |$input:ident| $value:expr;)*) => {$(
        impl From<$from> for Value {
            fn from($input: $from) -> Self {
                $value
            }
        }
    )*};
}

convert! {
    bool => |flag| Value::Bool(flag);
    i32 => |number| Value::Int(number.into());
    i64 => |number| Value::Int(number.into());
    i128 => |number| Value::Int(number);
    u16 => |number| Value::Int(number.into());
    u32 => |number| Value::Int(number.into());
    u64 => |number| Value::Int(number.into());
    usize => |number| Value::Int(number as i128);
    f64 => |number| Value::Float(number);
    &str => |text| Value::Str(text.into());
    &String => |text| Value::Str(text.as_str().into());
    String => |text| Value::Str(text.into());
    Str => |text| Value::Str(text);
    &[u8] => |bytes| Value::Bytes(bytes.into());
    List => |list| Value::List(list);
    Dict => |dict| Value::Dict(dict);
    &Value => |value| value.clone();
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::None, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

/// Collects into a list.
impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Value::List(items.into_iter().collect())
    }
}

impl Value {
    /// Text if the bytes are UTF-8, and bytes otherwise: how Salt reads what it is sent.
    pub fn text_or_bytes(bytes: &[u8]) -> Self {
        str::from_utf8(bytes).map_or_else(|_| bytes.into(), Into::into)
    }
}
