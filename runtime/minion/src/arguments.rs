//! From the words of a command line to a function's arguments.

use saltern_formats::yaml;
use saltern_value::{Dict, Value};

/// The positional and the named arguments. The values of those named in `no_parse` stay text.
pub fn parse_arguments(words: &[String], no_parse: &[String]) -> (Vec<Value>, Dict) {
    let (mut positional, named) = (Vec::new(), Dict::new());
    for word in words {
        match split(word) {
            Some((name, text)) => {
                let is_text = no_parse.iter().any(|listed| listed.trim() == name);
                named.insert(name, if is_text { text.into() } else { value(text) });
            }
            None => positional.push(value(word)),
        }
    }
    (positional, named)
}

/// The name and the value of `name=value`. `a==b` is a comparison, and so positional.
///
/// A value may span lines. Salt takes such a word for a positional argument, which nobody means.
pub(crate) fn split(word: &str) -> Option<(&str, &str)> {
    let (name, text) = word.split_once('=')?;
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_.-".contains(c));
    (is_name && !text.starts_with('=')).then_some((name, text))
}

/// What `text` means as YAML where that was plainly meant, and otherwise the text.
pub(crate) fn value(text: &str) -> Value {
    let bare = text.trim();
    let is_version = bare.contains('_') && bare.chars().all(|c| c.is_ascii_digit() || c == '_');
    if is_version
        || matches!(bare, "" | "---" | "..." | "|" | "!")
        || text.contains(['\t', '\r', '\n'])
    {
        return text.into();
    }
    match yaml::parse(text) {
        _ if text == "None" => Value::None,
        // The shell's `#` is no comment, so no text may be lost to it.
        Ok(Value::Str(_) | Value::None) if text.contains('#') => text.into(),
        // `echo a: b` and `- x` are sentences that happen to be YAML.
        Ok(Value::Dict(_)) if !text.starts_with('{') => text.into(),
        Ok(Value::List(_)) if !text.starts_with('[') => text.into(),
        Ok(Value::Bytes(_) | Value::Object(_)) | Err(_) => text.into(),
        Ok(value) => value,
    }
}
