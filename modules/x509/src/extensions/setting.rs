//! An extension's setting, which may be OpenSSL's comma-separated text, a list or a map.

use saltern_sdk::{Map, Result, Value, ValueExt};

use super::words;

pub struct Setting {
    pub critical: bool,
    /// Its items other than `critical`: each a scalar or a map.
    pub items: Vec<Value>,
}

impl Setting {
    pub fn new(value: &Value) -> Self {
        let mut critical = false;
        let mut items = match value {
            Value::Array(items) => items.clone(),
            Value::String(text) => {
                // The comma after `critical` is often left out.
                let rest = text.trim_start().strip_prefix("critical ");
                critical = rest.is_some();
                rest.unwrap_or(text)
                    .split(',')
                    .map(str::trim)
                    .filter(|item| !item.is_empty())
                    .map(Value::from)
                    .collect()
            }
            other => vec![other.clone()],
        };
        items.retain_mut(|item| match item {
            Value::String(word) if word == "critical" => {
                critical = true;
                false
            }
            Value::Object(map) => {
                critical |= map
                    .shift_remove("critical")
                    .is_some_and(|flag| flag.is_true());
                !map.is_empty()
            }
            _ => true,
        });
        Self { critical, items }
    }

    /// Its items as keys and values. A bare word has the value `True`.
    pub fn pairs(&self) -> Vec<(String, Value)> {
        self.items.iter().flat_map(pairs).collect()
    }

    /// Its pairs, which may have only these keys.
    pub fn options(&self, keys: &[&str]) -> Result<Map> {
        let known = |(key, value): (String, Value)| {
            Ok((keys[words::position(keys, &key)?].to_owned(), value))
        };
        self.pairs().into_iter().map(known).collect()
    }

    /// Its words, which blanks may part as well as commas.
    pub fn words(&self) -> Vec<String> {
        let chosen = |item: &Value| match item.to_entries() {
            Some(entries) => entries
                .iter()
                .filter(|entry| entry.1.is_true())
                .map(|entry| entry.0.to_text())
                .collect(),
            None => item
                .to_text()
                .split_whitespace()
                .map(str::to_owned)
                .collect::<Vec<_>>(),
        };
        self.items.iter().flat_map(chosen).collect()
    }

    /// Its items as one text.
    pub fn text(&self) -> String {
        self.items
            .iter()
            .map(Value::to_text)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// The keys and values of a map, of `key:value` or `key;value`, or of a list of such.
pub fn pairs(item: &Value) -> Vec<(String, Value)> {
    if let Value::Array(items) = item {
        return items.iter().flat_map(pairs).collect();
    }
    if let Some(entries) = item.to_entries() {
        return entries
            .into_iter()
            .map(|(key, value)| (key.to_text(), value))
            .collect();
    }
    let text = item.to_text();
    vec![match text.split_once([':', ';']) {
        Some((key, value)) => (key.trim().to_owned(), value.trim().into()),
        None => (text, true.into()),
    }]
}
