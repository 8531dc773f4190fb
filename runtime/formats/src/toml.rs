//! TOML. A date is read as text, and a merge changes only the values that it is about.

use saltern_value::{Dict, MAX_DEPTH, Value};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike};

use crate::{Error, Position, Result};

/// Reads a document.
pub fn parse(text: &str) -> Result<Value> {
    Ok(read_table(document(text)?.as_table()))
}

/// Writes a dict as a document. A key whose value is `None` is left out, as in Salt.
pub fn dump(data: &Value) -> Result<String> {
    merge("", data)
}

/// `text` with `data` merged in. Its comments and its layout stay.
pub fn merge(text: &str, data: &Value) -> Result<String> {
    let mut document = document(text)?;
    let data = data
        .as_dict()
        .ok_or_else(|| Error::new("a TOML document is a dictionary"))?;
    update(document.as_table_mut(), data, 0)?;
    Ok(document.to_string())
}

fn document(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = &text[..text.floor_char_boundary(error.span().map_or(0, |span| span.start))];
        Error::at(Position::after(before), error.message())
    })
}

fn read_table(table: &dyn TableLike) -> Value {
    let entries = table
        .iter()
        .map(|(key, item)| (Value::from(key), read_item(item)));
    entries.collect::<Dict>().into()
}

fn read_item(item: &Item) -> Value {
    match item {
        Item::None => Value::None,
        Item::Value(value) => read_value(value),
        Item::Table(table) => read_table(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| read_table(table)).collect(),
    }
}

fn read_value(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => Value::Int((*number.value()).into()),
        Toml::Float(number) => Value::Float(*number.value()),
        Toml::Boolean(flag) => Value::Bool(*flag.value()),
        Toml::Datetime(time) => time.value().to_string().into(),
        Toml::Array(items) => items.iter().map(read_value).collect(),
        Toml::InlineTable(table) => read_table(table),
    }
}

fn update(table: &mut dyn TableLike, data: &Dict, depth: usize) -> Result<()> {
    for (key, value) in data.iter() {
        let key = key.to_str();
        let nested = table.get_mut(&key).and_then(Item::as_table_like_mut);
        if let (Some(old), Value::Dict(new)) = (nested, &value) {
            update(old, new, depth + 1)?;
            continue;
        }
        match (table.get_mut(&key), &value) {
            (_, Value::None) => _ = table.remove(&key),
            (Some(old), _)
                if read_item(old) == value && read_item(old).type_name() == value.type_name() => {}
            (Some(Item::Value(old)), _) => {
                let decor = old.decor().clone();
                *old = write_value(&value, depth)?;
                *old.decor_mut() = decor;
            }
            _ => _ = table.insert(&key, write_item(&value, depth)?),
        }
    }
    Ok(())
}

fn write_item(value: &Value, depth: usize) -> Result<Item> {
    let table = |dict: &Dict| {
        let mut table = Table::new();
        table.set_implicit(!dict.is_empty());
        update(&mut table, dict, depth + 1).map(|()| table)
    };
    let items = value.items().unwrap_or_default();
    let dicts: Option<Vec<_>> = items.iter().map(Value::as_dict).collect();
    Ok(match (value, dicts) {
        _ if depth > MAX_DEPTH => return Err(Error::too_deep()),
        (Value::Dict(dict), _) => table(dict)?.into(),
        (_, Some(dicts)) if !dicts.is_empty() => dicts
            .into_iter()
            .map(table)
            .collect::<Result<ArrayOfTables>>()?
            .into(),
        _ => write_value(value, depth)?.into(),
    })
}

fn write_value(value: &Value, depth: usize) -> Result<toml_edit::Value> {
    Ok(match value {
        _ if depth > MAX_DEPTH => return Err(Error::too_deep()),
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) if let Ok(number) = i64::try_from(*number) => number.into(),
        Value::Float(number) => (*number).into(),
        Value::Str(text) => (**text).into(),
        Value::Dict(dict) => {
            let mut table = InlineTable::new();
            update(&mut table, dict, depth + 1).map(|()| table.into())?
        }
        _ if let Some(items) = value.items() => items
            .iter()
            .map(|item| write_value(item, depth + 1))
            .collect::<Result<_>>()?,
        _ => {
            return Err(Error::new(format!(
                "TOML has no form for this {}",
                value.type_name()
            )));
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml;

    #[test]
    fn a_merge_changes_only_its_values() {
        let old = "# Ours\nborn = 1979-05-27\nmode = 0o400\n\n[db]\nport = 1 # why\n";
        let data = yaml::parse("{mode: 256, db: {port: 2}, a: [{b: x}]}").unwrap();
        let new = merge(old, &data).unwrap();
        assert_eq!(new, old.replace("= 1 ", "= 2 ") + "\n[[a]]\nb = \"x\"\n");
        assert_eq!(parse(&dump(&data).unwrap()).unwrap(), data);
    }
}
