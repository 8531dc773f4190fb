//! Salt's serializers, with the options of the Python libraries behind them.

use saltern_formats::{configparser, json, msgpack, spelling, text, toml, values_within, yaml};
use saltern_value::{Dict, Value, dict};

use crate::error::{Error, Result};

pub(super) fn serialize(serializer: &str, data: &Value, options: Dict) -> Result<Value> {
    match serializer {
        "yaml" | "yamlex" => yaml::dump_trimmed(data, &yaml_options(&options)?).map(Value::from),
        "json" => json::dump(data, &json_options(&options)?).map(Value::from),
        _ if !options.is_empty() => return Err(unsupported(serializer, &options.keys().collect())),
        "msgpack" => msgpack::encode(data).map(|bytes| bytes[..].into()),
        "toml" | "tomlmod" => toml::dump(data).map(Value::from),
        "configparser" => configparser::dump(data).map(Value::from),
        _ => return Err(unknown(serializer)),
    }
    .map_err(Error::failed)
}

fn bytes_of(input: &Value) -> Result<&[u8]> {
    let bytes = input.as_bytes();
    bytes.ok_or_else(|| Error::Arguments("Only text or bytes can be deserialized".into()))
}

/// The result must fit in `memory` bytes.
pub(super) fn deserialize(serializer: &str, input: &Value, memory: u64) -> Result<Value> {
    Ok(spelling::plain(&read(serializer, input, memory)?))
}

/// A document, with the spellings of its scalars.
fn read(serializer: &str, input: &Value, memory: u64) -> Result<Value> {
    let bytes = bytes_of(input)?;
    let mut options = yaml::ParseOptions::default();
    options.limits.values = options.limits.values.min(values_within(memory));
    options.spellings = true;
    match serializer {
        "yaml" | "yamlex" => text::decode(bytes).and_then(|text| yaml::parse_with(&text, &options)),
        "json" => text::decode(bytes).and_then(|text| json::parse_spelt(&text, memory)),
        "toml" | "tomlmod" => text::decode(bytes).and_then(|text| toml::parse(&text)),
        "configparser" => text::decode(bytes).and_then(|text| configparser::parse(&text)),
        "msgpack" => msgpack::decode_within(bytes, values_within(memory)),
        _ => return Err(unknown(serializer)),
    }
    .map_err(Error::failed)
}

/// Merges `data` into a document. Gives the `old` and `new` data that differ, and the new `text` if any does.
pub(super) fn merge(
    serializer: &str,
    input: &Value,
    data: &Value,
    options: Dict,
    memory: u64,
) -> Result<Value> {
    let unreadable = |error| Error::Failed(format!("Failed to deserialize existing data: {error}"));
    let stored = || text::decode(bytes_of(input)?).map_err(Error::failed);
    let is_empty = bytes_of(input)?.trim_ascii().is_empty() && serializer != "msgpack";
    let (old, new, text) = match serializer {
        _ if is_empty => (
            Value::None,
            data.clone(),
            serialize(serializer, data, options)?,
        ),
        "toml" | "tomlmod" | "configparser" if !options.is_empty() => {
            return Err(unsupported(serializer, &options.keys().collect()));
        }
        "toml" | "tomlmod" => {
            let old = read(serializer, input, memory).map_err(unreadable)?;
            let text = toml::merge(&stored()?, data).map_err(Error::failed)?.into();
            (old, read(serializer, &text, memory)?, text)
        }
        "configparser" => {
            let old =
                configparser::read(&stored()?).map_err(|error| unreadable(Error::failed(error)))?;
            let new = configparser::merge(&old, data).map_err(Error::failed)?;
            let text = configparser::write(&new).map_err(Error::failed)?;
            (old.into(), new.into(), text.into())
        }
        _ => {
            let old = read(serializer, input, memory).map_err(unreadable)?;
            let new = spelling::merge(&old, data);
            let text = serialize(serializer, &new, options)?;
            (old, new, text)
        }
    };
    Ok(match spelling::differences(&old, &new) {
        Some((old, new)) => dict! { "old" => old, "new" => new, "text" => text },
        None => dict! { "old" => Dict::new(), "new" => Dict::new(), "text" => Value::None },
    }
    .into())
}

fn unknown(serializer: &str) -> Error {
    Error::Failed(format!(
        "Serializer '{serializer}' not found. There are yaml, json, toml, configparser and msgpack."
    ))
}

fn unsupported(serializer: &str, option: &Value) -> Error {
    Error::Arguments(format!(
        "The {serializer} serializer does not support the option {}",
        option.repr()
    ))
}

fn yaml_options(given: &Dict) -> Result<yaml::DumpOptions> {
    let mut options = yaml::DumpOptions::serializer();
    for (name, value) in given.iter().filter(|(_, value)| !value.is_none()) {
        let number = value.as_float().map(|number| number as i32);
        match (&*name.to_str(), number) {
            ("default_flow_style", _) => options.flow_style = Some(value.is_true()),
            ("default_style", _) => options.scalar_style = value.to_str().chars().next(),
            ("indent", Some(indent)) => options.indent = indent,
            ("width", Some(width)) => options.width = width,
            ("allow_unicode", _) => options.allow_unicode = value.is_true(),
            ("sort_keys", _) => options.sort_keys = value.is_true(),
            ("explicit_start", _) => options.explicit_start = value.is_true(),
            ("explicit_end", _) => options.explicit_end = value.is_true(),
            ("canonical", _) => options.canonical = value.is_true(),
            _ => return Err(unsupported("yaml", &name)),
        }
    }
    Ok(options)
}

fn json_options(given: &Dict) -> Result<json::DumpOptions> {
    // Salt's own default, where Python's is to escape.
    let mut options = json::DumpOptions::default().ensure_ascii(false);
    for (name, value) in given.iter().filter(|(_, value)| !value.is_none()) {
        match (&*name.to_str(), value.as_int(), value.items().as_deref()) {
            ("indent", Some(spaces), _) => options = options.indent(spaces.clamp(0, 1000) as usize),
            ("indent", ..) => options.indent = Some(value.to_string()),
            ("separators", _, Some([item, key])) => {
                options = options.separators(&item.to_str(), &key.to_str())
            }
            ("sort_keys", ..) => options.sort_keys = value.is_true(),
            ("ensure_ascii", ..) => options.ensure_ascii = value.is_true(),
            _ => return Err(unsupported("json", &name)),
        }
    }
    Ok(options)
}
