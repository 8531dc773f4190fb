//! The outputters that print a value or a list as lines: `txt`, `newline_values_only` and `key`.

use saltern_formats::text::lines;
use saltern_value::Value;

use super::nested;
use super::paint::{Color, Painter};

/// Each line of the value, after the host's name.
pub fn txt(host: &str, value: &Value) -> String {
    match value.as_str() {
        Some(text) => lines(text, false)
            .flat_map(|line| [host, ": ", line, "\n"])
            .collect(),
        None => format!("{host}: {value}"),
    }
}

/// The value alone, or each of its items.
pub fn values(value: &Value) -> String {
    let lines: Vec<_> = value.one_or_many().iter().map(Value::to_str).collect();
    lines.join("\n")
}

/// A list of names, or a dict of fingerprints, as `salt-key` shows them.
pub fn keys(value: &Value, painter: Painter) -> Option<String> {
    let mut keys = Vec::new();
    if let Some(dict) = value.as_dict() {
        let entries = nested::sorted(dict).into_iter();
        keys.extend(entries.map(|(name, fingerprint)| format!("{name}:  {fingerprint}")));
    } else {
        keys.extend(value.items()?.iter().map(Value::to_string));
        keys.sort();
    }
    let mut lines = vec![painter.paint(Color::LightMagenta, "Local Keys:")];
    lines.extend(keys.iter().map(|key| painter.paint(Color::Magenta, key)));
    Some(lines.join("\n"))
}
