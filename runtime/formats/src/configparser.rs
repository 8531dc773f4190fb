//! INI files as Python's `configparser` has them. `%(name)s` stays as it is, so that what is read can be
//! written back.

use saltern_value::{Dict, Value};

use crate::{Error, Position, Result};

/// The section whose options all others inherit.
const DEFAULTS: &str = "DEFAULT";

/// Writes a dict of dicts. Keys become lower case.
pub fn dump(data: &Value) -> Result<String> {
    write(&merge(&Dict::new(), data)?)
}

/// Writes sections whose keys are as they should be.
pub fn write(sections: &Dict) -> Result<String> {
    let mut sections: Vec<_> = sections.iter().collect();
    sections.sort_by_key(|(name, _)| *name != DEFAULTS);
    let mut text = String::new();
    for (name, entries) in sections {
        text += &format!("[{name}]\n");
        for (key, value) in dict(&entries)?.iter() {
            text += &format!("{key} = {}\n", value.to_str().replace('\n', "\n\t"));
        }
        text.push('\n');
    }
    Ok(text)
}

fn dict(value: &Value) -> Result<&Dict> {
    let dict = value.as_dict();
    dict.ok_or_else(|| Error::new("configparser takes a dictionary of dictionaries"))
}

/// `sections` with `data` merged in. A key that is there in any case keeps its spelling.
pub fn merge(sections: &Dict, data: &Value) -> Result<Dict> {
    let merged = sections.deep_copy();
    for (name, entries) in dict(data)?.iter() {
        let section = merged
            .get(&*name.to_str())
            .and_then(Value::into_dict)
            .unwrap_or_default();
        for (key, value) in dict(&entries)?.iter() {
            let key = key.to_str().to_lowercase();
            let own = section
                .keys()
                .find(|own| own.to_str().to_lowercase() == key);
            section.insert(own.unwrap_or(key.into()), value.to_str());
        }
        merged.insert(name.to_str(), section);
    }
    Ok(merged)
}

/// The sections as a program sees them: with keys in lower case, and with what they inherit.
pub fn parse(text: &str) -> Result<Value> {
    let sections = read(text)?;
    let defaults = sections.remove(DEFAULTS).unwrap_or_default();
    let with_defaults = |own: Value| {
        let entries = [&defaults, &own]
            .into_iter()
            .filter_map(Value::as_dict)
            .flat_map(Dict::iter);
        entries
            .map(|(key, value)| (Value::from(key.to_str().to_lowercase()), value))
            .collect::<Dict>()
    };
    let sections = sections
        .iter()
        .map(|(name, own)| (name, with_defaults(own)));
    Ok(sections.collect::<Dict>().into())
}

/// The sections as they are written.
pub fn read(text: &str) -> Result<Dict> {
    let sections = Dict::new();
    let (mut section, mut last, mut blanks) = (None::<Dict>, None::<(usize, &str)>, 0);
    for (index, line) in text.lines().enumerate() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if content.is_empty() || content.starts_with(['#', ';']) {
            blanks += usize::from(content.is_empty());
            continue;
        }
        let gap = "\n".repeat(std::mem::take(&mut blanks) + 1);
        let header = content
            .strip_prefix('[')
            .and_then(|rest| Some(rest.rsplit_once(']')?.0));
        let fault = |message| {
            Err(Error::at(
                Position {
                    line: index + 1,
                    column: indent + 1,
                },
                message,
            ))
        };
        match (&section, last, header, content.split_once(['=', ':'])) {
            (Some(entries), Some((level, key)), ..) if indent > level => {
                entries.insert(
                    key,
                    format!("{}{gap}{content}", entries.get(key).unwrap_or_default()),
                );
            }
            (.., Some(name), _) if name == DEFAULTS || !sections.contains(name) => {
                let entries = sections
                    .get(name)
                    .and_then(Value::into_dict)
                    .unwrap_or_default();
                sections.insert(name, entries.clone());
                (section, last) = (Some(entries), None);
            }
            (Some(entries), _, None, Some((key, value))) => {
                if entries.insert(key.trim(), value.trim()).is_some() {
                    return fault("this key is set twice in its section");
                }
                last = Some((indent, key.trim()));
            }
            _ => return fault("expected a new [section], or `key = value` within one"),
        }
    }
    Ok(sections)
}
