//! The states.

use saltern_sdk::{Args, Map, Outcome, Result, Value, ValueExt, bail, context, json, state};

use crate::store::{Key, WRITE, items};

#[derive(Args)]
struct Path {
    /// The grain's path.
    name: String,
    /// What stands between the parts of the path.
    #[arg(default = ":")]
    delimiter: String,
}

impl Path {
    fn key(&self) -> Result<Key> {
        Key::for_edit(&self.name, &self.delimiter)
    }
}

#[derive(Args)]
struct ListArgs {
    #[arg(flatten)]
    path: Path,
    /// A value, or a list of them.
    value: Value,
}

/// A grain's items, unless it is missing or empty.
fn list(key: &Key) -> Result<Option<Vec<Value>>> {
    match key.get()?.filter(Value::is_true) {
        None => Ok(None),
        Some(Value::Array(items)) => Ok(Some(items)),
        Some(_) => bail!("Grain {} is not a valid list", key.name),
    }
}

fn store(key: &Key, items: Vec<Value>) -> Result<Map> {
    Ok(key.put(Some(items.into()), false)??)
}

/// Fails unless a grain exists.
#[state(needs(grain("*")))]
fn exists(args: Path) -> Result<Outcome> {
    Ok(match Key::new(&args.name, &args.delimiter)?.get()? {
        Some(_) => Outcome::succeeded("Grain exists"),
        None => Outcome::failed("Grain does not exist"),
    })
}

/// Keeps a grain at a value.
#[state(needs(WRITE))]
fn present(
    #[arg(flatten)] path: Path,
    /// The value.
    value: Value,
    /// Replace a list or a map, or put one in the place of a plain value.
    force: bool,
) -> Result<Outcome> {
    let key = path.key()?;
    let name = &key.name;
    Ok(match (key.get()?, context::is_test()) {
        (Some(old), _) if old == value => Outcome::succeeded("Grain is already set"),
        (None, true) => {
            Outcome::pending(format!("Grain {name} is set to be added")).change("new", name)
        }
        (Some(_), true) => Outcome::pending(format!("Grain {name} is set to be changed"))
            .change("changed", json!({name: value})),
        (_, false) => Outcome::succeeded(format!("Set grain {name} to {}", value.to_text()))
            .with_changes(key.set(Some(value), force)??),
    })
}

/// Keeps a grain at `None`, or away altogether.
#[state(needs(WRITE))]
fn absent(
    #[arg(flatten)] path: Path,
    /// Remove the key too.
    destructive: bool,
    /// Do so even to a list or a map.
    force: bool,
) -> Result<Outcome> {
    let key = path.key()?;
    let name = &key.name;
    let remove = || {
        Ok(key
            .set((!destructive).then_some(Value::Null), force)?
            .map(drop)?)
    };
    Ok(match key.get()? {
        None => Outcome::succeeded(format!("Grain {name} does not exist")),
        Some(_) if destructive => Outcome::applying(
            format!("Grain {name} is set to be deleted"),
            format!("Grain {name} was deleted"),
            remove,
        )?
        .change("deleted", name),
        Some(Value::Null) => Outcome::succeeded("Grain is already set"),
        Some(_) => {
            let would = format!("Value for grain {name} is set to be deleted (None)");
            let outcome = Outcome::applying(
                would,
                format!("Value for grain {name} was set to None"),
                remove,
            )?;
            outcome.change("grain", name).change("value", Value::Null)
        }
    })
}

/// Keeps values in a grain that is a list. A missing grain is made.
#[state(needs(WRITE))]
fn list_present(args: ListArgs) -> Result<Outcome> {
    let key = args.path.key()?;
    let (name, old) = (&key.name, list(&key)?);
    let mut all = old.clone().unwrap_or_default();
    let count = all.len();
    for item in items(&args.value) {
        if !all.contains(&item) {
            all.push(item);
        }
    }
    let added = match &all[count..] {
        [] => {
            return Ok(Outcome::succeeded(format!(
                "Value {} is already in grain {name} (or pending)",
                args.value.to_text()
            )));
        }
        added if args.value.is_array() => Value::from(added).to_text(),
        _ => args.value.to_text(),
    };
    Ok(match (context::is_test(), old) {
        (true, Some(old)) => Outcome::pending(format!(
            "Value {added} is set to be appended to grain {name}"
        ))
        .change("new", old),
        (true, None) => {
            Outcome::pending(format!("Grain {name} is set to be added")).change("new", "")
        }
        (false, _) => Outcome::succeeded(format!("Append value {added} to grain {name}"))
            .change("new", store(&key, all)?),
    })
}

/// Keeps values out of a grain that is a list.
#[state(needs(WRITE))]
fn list_absent(args: ListArgs) -> Result<Outcome> {
    let key = args.path.key()?;
    let name = &key.name;
    let Some(mut all) = list(&key)? else {
        return Ok(Outcome::succeeded(format!("Grain {name} does not exist")));
    };
    let say = |value: &Value| match (all.contains(value), context::is_test(), value.to_text()) {
        (false, _, value) => format!("Value {value} is absent from grain {name}"),
        (true, true, value) => format!("Value {value} in grain {name} is set to be deleted"),
        (true, false, value) => format!("Value {value} was deleted from grain {name}"),
    };
    let mut deleted = items(&args.value);
    let comment = Vec::from_iter(deleted.iter().map(say)).join("\n");
    deleted.retain(|value| all.contains(value));
    if deleted.is_empty() {
        return Ok(Outcome::succeeded(comment));
    }
    all.retain(|value| !deleted.contains(value));
    Ok(
        Outcome::applying(&comment, &comment, || store(&key, all).map(drop))?
            .change("deleted", deleted),
    )
}

/// Keeps a value in a grain that exists.
#[state(needs(WRITE))]
fn append(
    #[arg(flatten)] grain: ListArgs,
    /// Make a list of a grain that is not one.
    convert: bool,
) -> Result<Outcome> {
    let key = grain.path.key()?;
    let (name, shown) = (&key.name, grain.value.to_text());
    let (mut all, would) = match key.get()? {
        None => bail!("Grain {name} does not exist"),
        Some(Value::Array(all)) => (
            all,
            format!("Value {shown} in grain {name} is set to be added"),
        ),
        Some(other) if convert => (
            Vec::from_iter((!other.is_null()).then_some(other)),
            format!("Grain {name} is set to be converted to list and value {shown} will be added"),
        ),
        Some(_) => bail!("Grain {name} is not a valid list"),
    };
    let mut added = items(&grain.value);
    added.retain(|value| !all.contains(value));
    if added.is_empty() && key.get()?.is_some_and(|old| old.is_array()) {
        return Ok(Outcome::succeeded(format!(
            "Value {shown} is already in the list for grain {name}"
        )));
    }
    all.extend(added);
    let outcome = Outcome::applying(
        would,
        format!("Value {shown} was added to grain {name}"),
        || store(&key, all).map(drop),
    )?;
    Ok(outcome.change("added", grain.value))
}
