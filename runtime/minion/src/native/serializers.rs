//! Salt's serializers, with the options of the Python libraries behind them.

use saltern_formats::{json, msgpack, text, values_within, yaml};
use saltern_value::{Dict, Value};

use crate::error::{Error, Result};

pub(super) fn serialize(serializer: &str, data: &Value, options: Dict) -> Result<Value> {
    match serializer {
        "yaml" | "yamlex" => yaml::dump_trimmed(data, &yaml_options(&options)?).map(Value::from),
        "json" => json::dump(data, &json_options(&options)?).map(Value::from),
        _ if !options.is_empty() => return Err(unsupported(serializer, &options.keys().collect())),
        "msgpack" => msgpack::encode(data).map(|bytes| bytes[..].into()),
        "configparser" => return write_ini(data).map(Value::from),
        _ => return Err(unknown(serializer)),
    }
    .map_err(Error::failed)
}

/// The result must fit in `memory` bytes.
pub(super) fn deserialize(serializer: &str, input: &Value, memory: u64) -> Result<Value> {
    let bytes = input
        .as_bytes()
        .ok_or_else(|| Error::Arguments("Only text or bytes can be deserialized".into()))?;
    let mut options = yaml::ParseOptions::default();
    options.limits.values = options.limits.values.min(values_within(memory));
    match serializer {
        "yaml" | "yamlex" => text::decode(bytes).and_then(|text| yaml::parse_with(&text, &options)),
        "json" => text::decode(bytes).and_then(|text| json::parse_within(&text, memory)),
        "msgpack" => msgpack::decode_within(bytes, values_within(memory)),
        "configparser" => {
            return read_ini(&text::decode(bytes).map_err(Error::failed)?).map(Value::from);
        }
        _ => return Err(unknown(serializer)),
    }
    .map_err(Error::failed)
}

fn unknown(serializer: &str) -> Error {
    let problem = match serializer {
        "toml" | "tomlmod" => "is not supported",
        _ => "not found",
    };
    Error::Failed(format!(
        "Serializer '{serializer}' {problem}. There are yaml, json, configparser and msgpack."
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

const INI_DEFAULTS: &str = "DEFAULT";

fn write_ini(data: &Value) -> Result<String> {
    let map = |value: &Value| {
        value
            .as_dict()
            .cloned()
            .ok_or_else(|| Error::failed("configparser takes a dictionary of dictionaries"))
    };
    let mut sections: Vec<_> = map(data)?.iter().collect();
    sections.sort_by_key(|(name, _)| *name != INI_DEFAULTS);
    let mut text = String::new();
    for (name, entries) in sections {
        text += &format!("[{name}]\n");
        for (key, value) in map(&entries)?.iter() {
            text += &format!(
                "{} = {}\n",
                key.to_str().to_lowercase(),
                value.to_str().replace('\n', "\n\t")
            );
        }
        text.push('\n');
    }
    Ok(text)
}

/// Unlike Python's reader, this leaves `%(name)s` as it is, so that what is read can be written back.
fn read_ini(text: &str) -> Result<Dict> {
    let (sections, defaults) = (Dict::new(), Dict::new());
    let (mut section, mut last) = (None::<Dict>, None::<(usize, String)>);
    for (index, line) in text.lines().enumerate() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        let header = content
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        match (&section, &last, header, content.split_once(['=', ':'])) {
            _ if content.is_empty() || content.starts_with(['#', ';']) => {}
            (Some(entries), Some((level, key)), ..) if indent > *level => {
                entries.insert(
                    key,
                    format!(
                        "{}\n{content}",
                        entries.get(key.as_str()).unwrap_or_default()
                    ),
                );
            }
            (.., Some(INI_DEFAULTS), _) => (section, last) = (Some(defaults.clone()), None),
            (.., Some(name), _) if !sections.contains(name) => {
                (section, last) = (Some(Dict::new()), None);
                sections.insert(name, section.clone());
            }
            (Some(entries), _, None, Some((key, value))) => {
                let key = key.trim().to_lowercase();
                entries.insert(&key, value.trim());
                last = Some((indent, key));
            }
            _ => {
                return Err(Error::Failed(format!(
                    "line {}: expected a new [section], or `key = value` within one",
                    index + 1
                )));
            }
        }
    }
    let with_defaults = |own: Value| {
        defaults
            .iter()
            .chain(own.as_dict().into_iter().flat_map(Dict::iter))
            .collect::<Dict>()
    };
    Ok(sections
        .iter()
        .map(|(name, own)| (name, with_defaults(own)))
        .collect())
}
