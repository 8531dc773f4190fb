//! `data`: values that the minion keeps between jobs.

use saltern_sdk::file::{self, Attributes, WriteOptions};
use saltern_sdk::{Bytes, Content, Needs, Result, ResultExt, Value, ValueExt};
use saltern_sdk::{bail, context, function, json, modules, needs, path, serde_json};

/// The version of what is stored: `{"format": 1, "entries": [[KEY, VALUE], ...]}`.
const FORMAT: u64 = 1;

/// The key of Salt's `datastore` that holds a masterless minion's mine.
const MINE: &str = "mine_cache";

const READ: Needs = needs![
    option("cachedir"),
    read("{$cachedir}/data.json", "{$cachedir}/datastore"),
];
const WRITE: Needs = needs![
    READ,
    write("{$cachedir}/data.json"),
    parents("{$cachedir}/data.json"),
];

type Entries = Vec<(Value, Value)>;

fn in_cache(name: &str) -> Result<String> {
    let folder = context::option("cachedir")?.ok_or("The option cachedir is not set")?;
    Ok(path::join(&folder.to_text(), name))
}

fn read() -> Result<Entries> {
    let path = in_cache("data.json")?;
    let Some(bytes) = file::read(&path)? else {
        return read_salts();
    };
    let mut stored: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let entries = match stored["format"].as_u64() {
        Some(FORMAT) => serde_json::from_value(stored["entries"].take()).ok(),
        Some(other) => bail!("{path} has format {other}, which needs a later release of Saltern"),
        None => None,
    };
    Ok(entries.ok_or_else(|| format!("{path} is damaged. To start afresh, run data.clear"))?)
}

/// What a Python minion left, which serves until the first change.
fn read_salts() -> Result<Entries> {
    let path = in_cache("datastore")?;
    let Some(bytes) = file::read(&path)? else {
        return Ok(Entries::new());
    };
    let arguments = ["msgpack".into(), json!(Bytes(bytes))];
    let stored = modules::call_with("slsutil.deserialize", &arguments, json!({}));
    let stored = stored.context(format_args!("Cannot read {path}"))?;
    let mut entries = stored.to_entries().unwrap_or_default();
    entries.retain(|(key, _)| key != MINE);
    Ok(entries)
}

fn write(entries: &Entries) -> Result<bool> {
    let path = in_cache("data.json")?;
    let stored = json!({"format": FORMAT, "entries": entries}).to_string();
    let private = WriteOptions {
        attributes: Attributes {
            mode: Some(0o600),
            ..Attributes::UNCHANGED
        },
        ..WriteOptions::default()
    };
    file::make_parents(&path, &Attributes::UNCHANGED)?;
    file::write(&path, &Content::from_bytes(stored.as_bytes())?, &private).map(|_| true)
}

fn find(entries: &Entries, key: &Value) -> Option<usize> {
    entries.iter().position(|(own, _)| own == key)
}

/// All that is stored.
#[function(name = "data.load", alias = "data.items", needs(READ))]
fn load() -> Result<Value> {
    Ok(json!({"$map": read()?}))
}

/// The keys.
#[function(name = "data.keys", needs(READ))]
fn keys() -> Result<Vec<Value>> {
    Ok(read()?.into_iter().map(|(key, _)| key).collect())
}

/// The values.
#[function(name = "data.values", needs(READ))]
fn values() -> Result<Vec<Value>> {
    Ok(read()?.into_iter().map(|(_, value)| value).collect())
}

/// Whether a key has a value.
#[function(name = "data.has_key", needs(READ))]
fn has_key(
    /// The key.
    key: Value,
) -> Result<bool> {
    Ok(find(&read()?, &key).is_some())
}

/// A key's value, or the values of a list of keys.
#[function(name = "data.get", needs(READ))]
fn get(
    /// The key, or the list.
    key: Value,
    /// What stands for a key that is missing.
    default: Option<Value>,
) -> Result<Value> {
    let entries = read()?;
    let value = |key: &Value| {
        let found = find(&entries, key).map(|at| entries[at].1.clone());
        found.or_else(|| default.clone())
    };
    Ok(match &key {
        Value::Array(keys) => keys.iter().filter_map(value).collect(),
        key => value(key).unwrap_or_default(),
    })
}

/// Stores a value.
#[function(name = "data.update", needs(WRITE))]
fn update(
    /// The key.
    key: Value,
    /// Its value.
    value: Value,
) -> Result<bool> {
    if key.is_null() || key.is_array() || key.is_object() {
        bail!("A key must be a text or a number, not {}", key.repr());
    }
    let mut entries = read()?;
    match find(&entries, &key) {
        Some(at) => entries[at].1 = value,
        None => entries.push((key, value)),
    }
    write(&entries)
}

/// Stores a value if the key has `old_value`, and says whether it had. No other job comes between.
#[function(name = "data.cas", needs(WRITE))]
fn cas(
    /// The key.
    key: Value,
    /// Its new value.
    value: Value,
    /// The value that it must have.
    old_value: Value,
) -> Result<bool> {
    let mut entries = read()?;
    let Some(at) = find(&entries, &key).filter(|&at| entries[at].1 == old_value) else {
        return Ok(false);
    };
    entries[at].1 = value;
    write(&entries)
}

/// Removes a key, and gives its value.
#[function(name = "data.pop", needs(WRITE))]
fn pop(
    /// The key.
    key: Value,
    /// What to give if it is missing.
    default: Value,
) -> Result<Value> {
    let mut entries = read()?;
    let Some(at) = find(&entries, &key) else {
        return Ok(default);
    };
    let (_, value) = entries.remove(at);
    write(&entries).map(|_| value)
}

/// Replaces all that is stored. Gives `False` for anything but a map.
#[function(name = "data.dump", needs(WRITE))]
fn dump(
    /// The map, or its text.
    new_data: Value,
) -> Result<bool> {
    let new_data = match new_data {
        Value::String(_) => {
            modules::call_with("slsutil.deserialize", &["yaml".into(), new_data], json!({}))?
        }
        data => data,
    };
    new_data.to_entries().map_or(Ok(false), |all| write(&all))
}

/// Removes all that is stored.
#[function(name = "data.clear", needs(WRITE))]
fn clear() -> Result<bool> {
    write(&Entries::new())
}
