//! The execution functions.

use saltern_sdk::{Args, Map, Result, Value, ValueExt, function, json};

use crate::store::{self, Key, WRITE};

#[derive(Args)]
struct Saving {
    /// Let `None` remove a grain.
    destructive: bool,
    /// Makes no difference: each job compiles its own pillar, from the grains of that time.
    #[arg(name = "refresh_pillar", default = true)]
    _refresh_pillar: bool,
}

/// Sets top-level grains, and gives them.
#[function(needs(WRITE))]
fn setvals(
    /// The grains.
    grains: Map,
    #[arg(flatten)] saving: Saving,
) -> Result<Map> {
    store::save(&grains, saving.destructive).map(|()| grains)
}

/// Sets one top-level grain, and gives it.
#[function(needs(WRITE))]
fn setval(
    /// The grain.
    key: String,
    /// Its value.
    val: Value,
    #[arg(flatten)] saving: Saving,
) -> Result<Map> {
    setvals(Map::from_iter([(key, val)]), saving)
}

/// Sets a grain by its path. Gives `result`, `comment` and `changes`.
#[function(needs(WRITE))]
fn set(
    /// The path.
    key: String,
    /// The value.
    #[arg(default = "")]
    val: Value,
    /// Replace a list or a map, or put one in the place of a plain value.
    force: bool,
    /// Let `None` remove the key.
    destructive: bool,
    /// What stands between the parts of the path.
    #[arg(default = ":")]
    delimiter: String,
) -> Result<Value> {
    let value = Some(val).filter(|value| !(destructive && value.is_null()));
    let (comment, changes, result) = match Key::for_edit(&key, &delimiter)?.set(value, force)? {
        Ok(changes) if changes.is_empty() => ("Grain is already set".into(), changes, true),
        Ok(changes) => (String::new(), changes, true),
        Err(reason) => (reason, Map::new(), false),
    };
    Ok(json!({"comment": comment, "changes": changes, "result": result}))
}

/// Sets a grain to `None`.
#[function(needs(WRITE))]
fn delval(
    /// Its path.
    key: String,
    /// Remove the key too.
    destructive: bool,
    /// Do so even to a list or a map.
    force: bool,
) -> Result<Value> {
    set(key, Value::Null, force, destructive, ":".into())
}

/// Removes a grain.
#[function(needs(WRITE))]
fn delkey(
    /// Its path.
    key: String,
    /// Do so even to a list or a map.
    force: bool,
) -> Result<Value> {
    delval(key, true, force)
}

/// Edits a list, and gives the top-level grain that holds it, or the reason why not.
fn edit(
    key: &Key,
    convert: bool,
    change: impl FnOnce(&mut Vec<Value>) -> Result<(), String>,
) -> Result<Value> {
    let mut list = match key.get()? {
        None => Vec::new(),
        Some(Value::Array(list)) => list,
        Some(other) if convert => Vec::from_iter((!other.is_null()).then_some(other)),
        Some(_) => return Ok(format!("The key {} is not a valid list", key.name).into()),
    };
    if let Err(reason) = change(&mut list) {
        return Ok(reason.into());
    }
    Ok(key
        .put(Some(list.into()), false)?
        .map_or_else(Value::from, Value::from))
}

/// Adds a value, or the items of a list, to a grain that is a list or is missing.
#[function(needs(WRITE))]
fn append(
    /// The grain's path.
    key: String,
    /// The value.
    val: Value,
    /// Make a list of a grain that is not one.
    convert: bool,
    /// What stands between the parts of the path.
    #[arg(default = ":")]
    delimiter: String,
) -> Result<Value> {
    edit(&Key::for_edit(&key, &delimiter)?, convert, |list| {
        if list.contains(&val) {
            return Err(format!(
                "The val {} was already in the list {key}",
                val.to_text()
            ));
        }
        list.extend(store::items(&val));
        Ok(())
    })
}

/// Removes a value from a grain that is a list.
#[function(needs(WRITE))]
fn remove(
    /// The grain's path.
    key: String,
    /// The value.
    val: Value,
    /// What stands between the parts of the path.
    #[arg(default = ":")]
    delimiter: String,
) -> Result<Value> {
    edit(&Key::for_edit(&key, &delimiter)?, false, |list| match list
        .iter()
        .position(|item| *item == val)
    {
        Some(at) => {
            list.remove(at);
            Ok(())
        }
        None => Err(format!(
            "The val {} was not in the list {key}",
            val.to_text()
        )),
    })
}
