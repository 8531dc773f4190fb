//! The form in which values cross between the host and a module.
//!
//! It is JSON in key order, with three tags for what JSON lacks:
//!
//! | Value | Form |
//! | --- | --- |
//! | bytes | `{"$bytes": "<base64>"}` |
//! | a float that is not finite | `{"$float": "nan"}`, `"inf"` or `"-inf"` |
//! | a dict with a key that is not a string, or whose only key is a tag | `{"$map": [[key, value], ...]}` |

use base64::prelude::{BASE64_STANDARD, Engine};
use saltern_value::{Dict, MAX_DEPTH, Map, Value, float_repr};

use crate::Result;
use crate::json::{parse_with, write_string};

const TAGS: [&str; 3] = ["$bytes", "$float", "$map"];

/// Writes a value. What is not data crosses as its `str()`. Where a container holds itself, or is
/// over [`MAX_DEPTH`] deep, `"..."` stands for it, as in `repr()`.
pub fn encode(value: &Value) -> String {
    let mut encoder = Encoder::default();
    encoder.value(value);
    encoder.out
}

/// Reads what [`encode`] or a module wrote.
pub fn decode(text: &str) -> Result<Value> {
    decode_within(text, u64::MAX)
}

/// The same, if the values [fit](crate::values_within) in a call's `memory`.
pub fn decode_within(text: &str, memory: u64) -> Result<Value> {
    parse_with(text, memory, untag)
}

fn untag(map: Map) -> Option<Value> {
    let Some((tag, content)) = map.first().filter(|_| map.len() == 1) else {
        return Some(Value::Dict(map.into()));
    };
    match tag.as_str()? {
        "$bytes" => Some(
            BASE64_STANDARD
                .decode(content.as_str()?)
                .ok()?
                .as_slice()
                .into(),
        ),
        "$float" => match content.as_str()? {
            name @ ("nan" | "inf" | "-inf") => name.parse().ok().map(Value::Float),
            _ => None,
        },
        "$map" => {
            let entry = |pair: Value| {
                let [key, value] = <[Value; 2]>::try_from(pair.items()?).ok()?;
                let key = key.items().map_or(key, |items| Value::Tuple(items.into()));
                key.is_hashable().then_some((key, value))
            };
            content
                .as_list()?
                .iter()
                .map(entry)
                .collect::<Option<Dict>>()
                .map(Value::Dict)
        }
        _ => Some(Value::Dict(map.into())),
    }
}

#[derive(Default)]
struct Encoder {
    out: String,
    /// The identity of each value that is being written, outermost first.
    open: Vec<Option<usize>>,
}

impl Encoder {
    fn value(&mut self, value: &Value) {
        let id = value.id();
        if self.open.len() >= MAX_DEPTH || (id.is_some() && self.open.contains(&id)) {
            return self.text("...");
        }
        self.open.push(id);
        match value {
            Value::None => self.out += "null",
            Value::Bool(flag) => self.out += if *flag { "true" } else { "false" },
            Value::Int(number) => self.out += &number.to_string(),
            Value::Float(number) if number.is_finite() => self.out += &float_repr(*number),
            Value::Float(number) => self.tagged("$float", |to| to.text(&float_repr(*number))),
            Value::Str(text) => self.text(text),
            Value::Bytes(bytes) => {
                self.tagged("$bytes", |to| to.text(&BASE64_STANDARD.encode(bytes)))
            }
            Value::Tuple(items) => self.members(['[', ']'], items.iter(), Self::value),
            Value::List(list) => self.members(['[', ']'], list.snapshot().iter(), Self::value),
            Value::Dict(dict) => self.dict(&dict.snapshot()),
            Value::Object(object) => match object.as_data() {
                Some(data) => self.value(&data),
                None => self.text(&value.to_str()),
            },
        }
        self.open.pop();
    }

    fn dict(&mut self, map: &Map) {
        let is_plain = |key: &Value| {
            key.as_str()
                .is_some_and(|key| map.len() > 1 || !TAGS.contains(&key))
        };
        if map.keys().all(is_plain) {
            self.members(['{', '}'], map, |to, (key, value)| {
                to.value(key);
                to.out.push(':');
                to.value(value);
            });
        } else {
            let pair =
                |to: &mut Self, (key, value)| to.members(['[', ']'], [key, value], Self::value);
            self.tagged("$map", |to| to.members(['[', ']'], map, pair));
        }
    }

    fn text(&mut self, text: &str) {
        write_string(text, false, &mut self.out);
    }

    fn tagged(&mut self, tag: &str, content: impl FnOnce(&mut Self)) {
        self.out.extend(["{\"", tag, "\":"]);
        content(self);
        self.out.push('}');
    }

    fn members<T>(
        &mut self,
        [open, close]: [char; 2],
        members: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T),
    ) {
        self.out.push(open);
        for (index, member) in members.into_iter().enumerate() {
            if index > 0 {
                self.out.push(',');
            }
            write(self, member);
        }
        self.out.push(close);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use saltern_value::{dict, list};

    #[test]
    fn what_json_lacks_is_tagged_and_comes_back() {
        let value = Value::from(list![
            &b"\xff"[..],
            f64::NEG_INFINITY,
            1.0,
            dict! { 80 => "é" },
            dict! { "$bytes" => 1 },
            dict! { "$map" => 1, "a" => Value::None },
        ]);
        let text = r#"[{"$bytes":"/w=="},{"$float":"-inf"},1.0,{"$map":[[80,"é"]]},{"$map":[["$bytes",1]]},{"$map":1,"a":null}]"#;
        assert_eq!(encode(&value), text);
        assert_eq!(decode(text).unwrap().to_string(), value.to_string());
    }

    #[test]
    fn a_malformed_tag_is_refused() {
        for text in [
            r#"{"$bytes":"!"}"#,
            r#"{"$float":"1"}"#,
            r#"{"$map":[[1]]}"#,
            r#"{"$map":[[{},1]]}"#,
        ] {
            assert!(decode(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_cycle_is_cut() {
        let list = list![];
        list.push(list.clone());
        assert_eq!(encode(&list.into()), r#"["..."]"#);
    }
}
