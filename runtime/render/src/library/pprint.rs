//! Python's `pprint`: dicts sorted, and what is wider than a line spread over several.

use saltern_formats::text::lines;
use saltern_value::{Dict, Value};

use crate::error::Result;
use crate::python::{self, is_space, sort_by_keys};

const WIDTH: usize = 80;

/// The caller has checked that the value does not contain itself.
pub(super) fn format(value: &Value) -> Result<String> {
    let mut out = String::new();
    write(&sorted(value), 0, 0, &mut out)?;
    Ok(out)
}

fn sorted(value: &Value) -> Value {
    match value {
        Value::Dict(dict) => {
            // Keys that cannot be compared go by the names of their types.
            let rank = |key: &Value| {
                let kind = key.as_float().map_or(key.type_name(), |_| "int");
                Value::Tuple([kind.into(), key.clone()].into())
            };
            let keys = sort_by_keys(dict.keys().map(|key| (rank(&key), key)).collect(), false);
            let entry = |key: Value| Some((key.clone(), sorted(&dict.get(&key)?)));
            keys.unwrap_or_else(|_| dict.keys().collect())
                .into_iter()
                .filter_map(entry)
                .collect::<Dict>()
                .into()
        }
        Value::List(list) => list.iter().map(|item| sorted(&item)).collect(),
        Value::Tuple(items) => Value::Tuple(items.iter().map(sorted).collect()),
        _ => value.clone(),
    }
}

fn repr(text: &str) -> String {
    Value::from(text).repr().to_string()
}

/// Writes at column `indent`, leaving `reserved` columns for the brackets that close after it.
fn write(value: &Value, indent: usize, reserved: usize, out: &mut String) -> Result<()> {
    python::reserve(out.len(), 1)?;
    let flat = value.repr().to_string();
    let unlabelled = || {
        value
            .items()
            .into_iter()
            .flatten()
            .map(|item| (String::new(), item))
            .collect()
    };
    let (open, close, items): (_, _, Vec<_>) = match value {
        _ if indent + flat.chars().count() + reserved <= WIDTH => (&*flat, "", Vec::new()),
        Value::Dict(dict) => (
            "{",
            "}",
            dict.iter()
                .map(|(key, item)| (format!("{key:?}: "), item))
                .collect(),
        ),
        Value::List(_) => ("[", "]", unlabelled()),
        Value::Tuple(items) => ("(", if items.len() == 1 { ",)" } else { ")" }, unlabelled()),
        Value::Str(text) if !text.is_empty() => {
            out.push_str(&long_string(text, indent, reserved));
            return Ok(());
        }
        _ => (&*flat, "", Vec::new()),
    };
    out.push_str(open);
    for (index, (label, item)) in items.iter().enumerate() {
        if index > 0 {
            *out += &format!(",\n {:indent$}", "");
        }
        out.push_str(label);
        let reserved = if index + 1 == items.len() {
            reserved + close.len()
        } else {
            1
        };
        write(item, indent + 1 + label.chars().count(), reserved, out)?;
    }
    out.push_str(close);
    Ok(())
}

/// Adjacent literals, parted at line ends and between words. Alone, they go in brackets.
fn long_string(text: &str, indent: usize, reserved: usize) -> String {
    let brackets = usize::from(indent == 0);
    let (indent, mut literals, mut left) = (indent + brackets, Vec::new(), text.len());
    for mut line in lines(text, true) {
        let mut literal = String::new();
        while !line.is_empty() {
            let (word, rest) = line.split_at(
                line.len()
                    - line
                        .trim_start_matches(|c| !is_space(c))
                        .trim_start_matches(is_space)
                        .len(),
            );
            (line, left) = (rest, left - word.len());
            let after = if left == 0 { reserved + brackets } else { 0 };
            if !literal.is_empty()
                && indent + repr(&[&literal, word].concat()).chars().count() + after > WIDTH
            {
                literals.push(repr(&std::mem::take(&mut literal)));
            }
            literal.push_str(word);
        }
        literals.push(repr(&literal));
    }
    let joined = literals.join(&format!("\n{:indent$}", ""));
    if brackets == 1 && literals.len() > 1 {
        format!("({joined})")
    } else {
        joined
    }
}
