//! The grains file, and paths into a grain.

use saltern_sdk::file::{self, Attributes, Text};
use saltern_sdk::{
    Arg, Map, Needs, Result, ResultExt, Value, ValueExt, bail, context, json, modules, needs, path,
};

pub const WRITE: Needs = needs![
    grain("*"),
    option("conf_file", "proxyid"),
    write(
        "{$conf_file|dirname}/grains",
        "{$conf_file|dirname}/proxy.d/*/grains"
    ),
    parents("{$conf_file|dirname}/proxy.d/*/grains"),
    call(
        "slsutil.serialize",
        "slsutil.deserialize",
        "saltutil.refresh_grains"
    ),
];

/// Proxies share a config folder, in which each has a folder of its own.
fn proxys_folder() -> Result<Option<String>> {
    let id = context::option("proxyid")?.filter(ValueExt::is_true);
    Ok(id.map(|id| format!("proxy.d/{}/", id.to_text())))
}

fn path() -> Result<String> {
    let config = context::option("conf_file")?.unwrap_or_default().to_text();
    let name = proxys_folder()?.unwrap_or_default() + "grains";
    Ok(path::join(path::dirname(&config), &name))
}

/// Has the job read its grains again.
fn refresh() -> Result<()> {
    modules::call("saltutil.refresh_grains", Map::new()).map(drop)
}

/// The grains file and what it holds. No other edit of it comes between now and the call's end.
fn load() -> Result<(Text, Map)> {
    let path = path()?;
    let text = Text::read(&path)?.unwrap_or_default();
    if text.has_stray_bytes() {
        bail!("Unable to read existing grains file: {path} is not UTF-8");
    }
    let stored = modules::call_with(
        "slsutil.deserialize",
        &["yaml".into(), text.as_str().into()],
        Map::new(),
    );
    let stored = stored.and_then(Map::from_value);
    Ok((text, stored.context("Unable to read existing grains file")?))
}

/// Stores top-level grains, and has the job read its grains again. With `destructive`, `None`
/// removes a grain.
pub fn save(grains: &Map, destructive: bool) -> Result<()> {
    if proxys_folder()?.is_some() {
        file::make_parents(&path()?, &Attributes::UNCHANGED)?;
    }
    let (text, mut stored) = load()?;
    for (name, value) in grains {
        match value {
            Value::Null if destructive => stored.shift_remove(name),
            _ => stored.insert(name.clone(), value.clone()),
        };
    }
    let options = json!({"default_flow_style": false});
    let yaml = modules::call_with(
        "slsutil.serialize",
        &["yaml".into(), stored.into()],
        options,
    )?;
    file::write_bytes(&path()?, text.encode(&(yaml.to_text() + "\n"))?)?;
    refresh()
}

/// A path into the grains, such as `site:roles`.
pub struct Key {
    /// With colons between its parts.
    pub name: String,
    parts: Vec<String>,
}

impl Key {
    pub fn new(key: &str, delimiter: &str) -> Result<Self> {
        if key.is_empty() || delimiter.is_empty() {
            bail!("Neither the name of a grain nor the delimiter can be empty");
        }
        let parts: Vec<_> = key.split(delimiter).map(str::to_owned).collect();
        Ok(Self {
            name: parts.join(":"),
            parts,
        })
    }

    /// A key that is about to be changed. Another job may have changed it since this one read its grains.
    pub fn for_edit(key: &str, delimiter: &str) -> Result<Self> {
        let key = Self::new(key, delimiter)?;
        if context::is_test() {
            return Ok(key);
        }
        file::take_turn(&path()?)?;
        let top = &key.parts[0];
        // A file that cannot be read fails only an edit that has something to save.
        if let Ok((_, stored)) = load()
            && stored.get(top) != context::grain(top)?.as_ref()
        {
            refresh()?;
        }
        Ok(key)
    }

    pub fn get(&self) -> Result<Option<Value>> {
        context::grain(&self.name)
    }

    /// Stores a value, or with `None` removes the key. Gives the top-level grain that holds it, or
    /// why not: only `force` turns a plain value on the way into a map.
    pub fn put(&self, value: Option<Value>, force: bool) -> Result<Result<Map, String>> {
        let top = &self.parts[0];
        let mut grains: Value =
            Map::from_iter(context::grain(top)?.map(|grain| (top.clone(), grain))).into();
        let removes_top = value.is_none() && self.parts.len() == 1;
        if let Err(reason) = self.place(&mut grains, 0, value, force) {
            return Ok(Err(reason));
        }
        let changed = Map::from_iter([(top.clone(), grains[top].take())]);
        save(&changed, removes_top).map(|()| Ok(changed))
    }

    fn place(
        &self,
        holder: &mut Value,
        depth: usize,
        value: Option<Value>,
        force: bool,
    ) -> Result<(), String> {
        let part = self.parts[depth].as_str();
        let is_last = depth + 1 == self.parts.len();
        let holder = match holder {
            Value::Object(_) if holder.type_name() == "dict" => holder,
            // A list holds a key as one of its words, or in one of its maps.
            Value::Array(items) => {
                let has_key = |item: &Value| {
                    let entries = item.to_entries().unwrap_or_default();
                    position(&entries, part).is_some()
                };
                let at = items
                    .iter()
                    .position(|item| item == part || has_key(item))
                    .unwrap_or(items.len());
                if at == items.len() {
                    items.push(json!({}));
                } else if !items[at].is_object() {
                    items[at] = json!({});
                }
                &mut items[at]
            }
            _ if force || *holder == part => {
                *holder = json!({});
                holder
            }
            _ => {
                return Err(format!(
                    "The key '{}' value is '{}', which is different from the provided key '{part}'. Use 'force=True' to overwrite.",
                    self.parts[..depth].join(":"),
                    holder.to_text(),
                ));
            }
        };
        let mut entries = holder.to_entries().unwrap_or_default();
        let at = position(&entries, part).unwrap_or(entries.len());
        if at == entries.len() {
            entries.push((part.into(), json!({})));
        }
        match (is_last, value) {
            (true, Some(value)) => entries[at].1 = value,
            (true, None) => _ = entries.remove(at),
            (false, value) => self.place(&mut entries[at].1, depth + 1, value, force)?,
        }
        *holder = from_entries(entries);
        Ok(())
    }

    /// As [`Self::put`], but without `force` it will not replace a list or a map, or make one of a
    /// plain value.
    pub fn set(&self, value: Option<Value>, force: bool) -> Result<Result<Map, String>> {
        let is_complex = |value: &Value| value.is_array() || value.is_object();
        let name = &self.name;
        let problem = match self.get()? {
            old if old == value => return Ok(Ok(Map::new())),
            Some(old) if !force && is_complex(&old) => "but is",
            Some(old) if !force && !old.is_null() && value.as_ref().is_some_and(is_complex) => {
                "and the given value is"
            }
            _ => return self.put(value, force),
        };
        Ok(Err(format!(
            "The key '{name}' exists {problem} a dict or a list. Use 'force=True' to overwrite."
        )))
    }
}

/// Where a part of a path is among a map's keys. As in a lookup, `80` finds the number too.
fn position(entries: &[(Value, Value)], part: &str) -> Option<usize> {
    let exact = entries.iter().position(|(key, _)| key == part);
    exact.or_else(|| entries.iter().position(|(key, _)| key.to_text() == part))
}

/// A map, in the tagged form if a key is not a string.
fn from_entries(entries: Vec<(Value, Value)>) -> Value {
    if !entries.iter().all(|(key, _)| key.is_string()) {
        return json!({"$map": entries});
    }
    let named = |(key, value): (Value, Value)| (key.to_text(), value);
    Value::Object(entries.into_iter().map(named).collect())
}

/// A list's items, or else the value alone.
pub fn items(value: &Value) -> Vec<Value> {
    value
        .as_array()
        .cloned()
        .unwrap_or_else(|| vec![value.clone()])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(mut grains: Value, path: &str, value: Option<Value>) -> Value {
        let key = Key::new(path, ":").unwrap();
        key.place(&mut grains, 0, value, false).unwrap();
        grains
    }

    #[test]
    fn a_map_with_numbers_for_keys_stays_a_map() {
        let ports = |entries: Value| json!({"ports": {"$map": entries}});
        let edit = |path, value| placed(ports(json!([[80, "a"], [443, "b"]])), path, value);
        assert_eq!(
            edit("ports:x", Some("c".into())),
            ports(json!([[80, "a"], [443, "b"], ["x", "c"]]))
        );
        assert_eq!(
            edit("ports:80", Some("c".into())),
            ports(json!([[80, "c"], [443, "b"]]))
        );
        assert_eq!(edit("ports:80", None), ports(json!([[443, "b"]])));
    }

    #[test]
    fn a_list_holds_a_key_as_a_word_or_in_a_map() {
        let set = |path| placed(json!({"l": ["a", {"b": 1}]}), path, Some(2.into()));
        assert_eq!(set("l:a"), json!({"l": [{"a": 2}, {"b": 1}]}));
        assert_eq!(set("l:b"), json!({"l": ["a", {"b": 2}]}));
        assert_eq!(set("l:c:d"), json!({"l": ["a", {"b": 1}, {"c": {"d": 2}}]}));
    }
}
