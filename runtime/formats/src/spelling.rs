//! Changing a document that another program reads, without changing what the rest of it means.
//!
//! YAML's readers disagree on `0400`, `on` and `1e3`, and JSON's on how many digits a number has. So
//! a scalar that would be written differently keeps its [`Spelling`] until it is replaced.

use std::sync::Arc;

use saltern_value::{Dict, Object, Value};

/// A scalar as a document has it.
pub(crate) struct Spelling {
    pub text: String,
    /// Whether it stood in quotes, which some reader needs to take it for text.
    pub is_quoted: bool,
    value: Value,
}

impl Object for Spelling {
    fn type_name(&self) -> &'static str {
        self.value.type_name()
    }

    fn as_data(&self) -> Option<Value> {
        Some(self.value.clone())
    }
}

pub(crate) fn spelt(text: &str, is_quoted: bool, value: Value) -> Value {
    let text = text.into();
    Value::Object(Arc::new(Spelling {
        text,
        is_quoted,
        value,
    }))
}

/// The data of a document that was read with its spellings.
pub fn plain(document: &Value) -> Value {
    match document {
        Value::Dict(dict) => {
            let entries = dict.iter().map(|(key, value)| (plain(&key), plain(&value)));
            entries.collect::<Dict>().into()
        }
        Value::List(list) => list.iter().map(|item| plain(&item)).collect(),
        scalar => scalar
            .as_object::<Spelling>()
            .map_or(scalar, |it| &it.value)
            .clone(),
    }
}

/// `document` with `data` merged in, as by Salt's strategy `recurse`. Neither is changed.
pub fn merge(document: &Value, data: &Value) -> Value {
    let (Value::Dict(old), Value::Dict(new)) = (document, data) else {
        let old = plain(document);
        // Python finds `True` and 1.0 equal to 1, and other readers do not.
        let is_same = old == *data && old.type_name() == data.type_name();
        return if is_same { document } else { data }.clone();
    };
    let merged = old.copy();
    let spelt_keys = Vec::from_iter(
        old.keys()
            .filter(|key| key.as_object::<Spelling>().is_some()),
    );
    for (key, value) in new.iter() {
        let is_it = |own: &&Value| {
            own.as_object::<Spelling>()
                .is_some_and(|own| own.value == key || key.as_str() == Some(&own.text))
        };
        let key = spelt_keys.iter().find(is_it).cloned().unwrap_or(key);
        let value = old
            .get(&key)
            .map_or(value.clone(), |old| merge(&old, &value));
        merged.insert(key, value);
    }
    merged.into()
}

/// The data of two documents, without the entries that both have alike. `None` if nothing differs.
pub fn differences(old: &Value, new: &Value) -> Option<(Value, Value)> {
    let (Value::Dict(old), Value::Dict(new)) = (old, new) else {
        let (old, new) = (plain(old), plain(new));
        // Python finds `True` equal to 1, but writes them differently.
        return (old.repr().to_string() != new.repr().to_string()).then_some((old, new));
    };
    if old.id() == new.id() {
        return None;
    }
    let (before, after) = (Dict::new(), Dict::new());
    for (key, value) in new.iter() {
        match old.get(&key).map(|own| differences(&own, &value)) {
            None => _ = after.insert(plain(&key), plain(&value)),
            Some(None) => {}
            Some(Some((own, value))) => {
                before.insert(plain(&key), own);
                after.insert(plain(&key), value);
            }
        }
    }
    for (key, value) in old.iter().filter(|(key, _)| !new.contains(key)) {
        before.insert(plain(&key), plain(&value));
    }
    (!before.is_empty() || !after.is_empty()).then(|| (before.into(), after.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{json, yaml};

    #[test]
    fn yaml_keeps_what_readers_disagree_on() {
        let old = "a: 0400\nb: '1e3'\nc: 1.10\nd: 2020-01-01\ne:\non:\n  f: yes\n  g: 1\n";
        let options = yaml::ParseOptions {
            spellings: true,
            ..Default::default()
        };
        let document = yaml::parse_with(old, &options).unwrap();
        assert_eq!(plain(&document).get("a"), Some(256.into()));
        let merged = merge(&document, &yaml::parse("{'on': {f: true, g: 2}}").unwrap());
        let new = yaml::dump(&merged, &yaml::DumpOptions::default().flow_style(false)).unwrap();
        assert_eq!(new, old.replace("g: 1", "g: 2").replace("e:", "e: null"));
    }

    #[test]
    fn only_what_a_merge_has_changed_differs() {
        let document =
            json::parse_spelt(r#"{"a": {"b": 1, "c": 1.50}, "d": [1]}"#, u64::MAX).unwrap();
        let changed = |data| differences(&document, &merge(&document, &json::parse(data).unwrap()));
        assert!(changed(r#"{"a": {"c": 1.5}, "d": [1]}"#).is_none());
        let (old, new) = changed(r#"{"a": {"b": true, "e": {}}}"#).unwrap();
        assert_eq!(
            format!("{old} {new}"),
            "{'a': {'b': 1}} {'a': {'b': True, 'e': {}}}"
        );
    }

    #[test]
    fn json_keeps_every_digit() {
        let old = format!(
            r#"{{"a": 0.10000000000000000001, "b": 1{}, "c": 1}}"#,
            "0".repeat(50)
        );
        let document = json::parse_spelt(&old, u64::MAX).unwrap();
        let merged = merge(&document, &json::parse(r#"{"c": true}"#).unwrap());
        let new = json::dump(&merged, &json::DumpOptions::default()).unwrap();
        assert_eq!(new, old.replace(": 1}", ": true}"));
    }
}
