//! The grains file, and paths into a grain.

use saltern_sdk::file::{self, Text};
use saltern_sdk::{
    Arg, Map, Needs, Result, ResultExt, Value, ValueExt, bail, context, json, modules, needs, path,
};

pub const WRITE: Needs = needs![
    grain("*"),
    option("conf_file"),
    write("{$conf_file|dirname}/grains"),
    call(
        "slsutil.serialize",
        "slsutil.deserialize",
        "saltutil.refresh_grains"
    ),
];

/// Stores top-level grains, and has the job read its grains again. With `destructive`, `None`
/// removes a grain.
pub fn save(grains: &Map, destructive: bool) -> Result<()> {
    let config = context::option("conf_file")?.unwrap_or_default().to_text();
    let path = path::join(path::dirname(&config), "grains");
    let text = Text::read(&path)?.unwrap_or_default();
    let stored = modules::call_with(
        "slsutil.deserialize",
        &["yaml".into(), text.as_str().into()],
        Map::new(),
    );
    let mut stored = stored
        .and_then(Map::from_value)
        .context("Unable to read existing grains file")?;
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
    file::write_bytes(&path, text.encode(&(yaml.to_text() + "\n"))?)?;
    modules::call("saltutil.refresh_grains", Map::new()).map(drop)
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
            Value::Object(_) => holder,
            // A list holds a key as one of its words, or in one of its maps.
            Value::Array(items) => {
                let at = items
                    .iter()
                    .position(|item| item == part || item.get(part).is_some())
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
        let map = holder.as_object_mut().expect("each arm above gives a map");
        match (is_last, value) {
            (true, Some(value)) => _ = map.insert(part.into(), value),
            (true, None) => _ = map.shift_remove(part),
            (false, value) => self.place(
                map.entry(part).or_insert(json!({})),
                depth + 1,
                value,
                force,
            )?,
        }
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

/// A list's items, or else the value alone.
pub fn items(value: &Value) -> Vec<Value> {
    value
        .as_array()
        .cloned()
        .unwrap_or_else(|| vec![value.clone()])
}
