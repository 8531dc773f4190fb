//! One call of a state function.

use rustc_hash::{FxHashMap, FxHashSet};
use saltern_value::{Dict, Map, Str, Value, dict};

use crate::high::{Declaration, Origin};
use crate::requisite::first_entry;
use crate::{Errors, High, Modules, Ordered};

/// The modules whose states react to `watch` in Salt. Their low state is the same here, whichever of
/// their functions this minion has.
const REACTING_MODULES: [&str; 9] = [
    "at", "cmd", "etcd", "event", "module", "mount", "pkg", "service", "test",
];

/// A state function and everything that it is called with.
#[derive(Debug, Clone)]
pub(crate) struct Chunk {
    pub(crate) module: Str,
    pub(crate) function: Str,
    pub(crate) id: Str,
    pub(crate) name: Str,
    pub(crate) origin: Origin,
    /// `name`, and then the other arguments, the engine's own among them.
    pub(crate) args: Map,
    /// Its place among its `names`, from 1, until that has become part of its `order`.
    pub(crate) name_order: Option<usize>,
    pub(crate) warnings: Vec<String>,
}

impl Chunk {
    pub(crate) fn from_low(low: &Dict) -> Result<Self, Errors> {
        let mut errors = Errors::default();
        let [module, function, name] = ["state", "fun", "name"].map(|key| {
            low.get(key).unwrap_or_else(|| {
                errors.push(format!("Missing \"{key}\" data"));
                Value::None
            })
        });
        let mut args = Map::from_iter([("name".into(), name.clone())]);
        let is_argument = |key: &str| !matches!(key, "state" | "fun") && !key.starts_with("__");
        args.extend(low.iter().filter(|(key, _)| is_argument(&key.to_str())));
        errors.or(Self {
            module: module.to_str(),
            function: function.to_str(),
            id: low.get("__id__").unwrap_or(name.clone()).to_str(),
            name: name.to_str(),
            origin: Origin::default().overridden_by(low),
            args,
            name_order: None,
            warnings: Vec::new(),
        })
    }

    pub(crate) fn to_low(&self) -> Dict {
        let low = dict! { "state" => self.module.clone(), "name" => Value::None };
        self.origin.write_to(&low);
        low.insert("__id__", self.id.clone());
        low.edit(|low| {
            low.extend(
                self.args
                    .iter()
                    .map(|(key, value)| (key.clone(), value.deep_copy())),
            )
        });
        low.insert("fun", self.function.clone());
        low
    }

    /// The key of its result.
    pub(crate) fn tag(&self) -> String {
        [&*self.module, &self.id, &self.name, &self.function].join("_|-")
    }

    /// Such as `file.managed`.
    pub(crate) fn full_function(&self) -> String {
        [&*self.module, &self.function].join(".")
    }

    pub(crate) fn arg(&self, key: &str) -> Option<&Value> {
        self.args.get(key)
    }

    pub(crate) fn flag(&self, key: &str) -> bool {
        self.arg(key).is_some_and(Value::is_true)
    }

    /// The items of an argument that is a list of states.
    pub(crate) fn references(&self, key: &str) -> Vec<Value> {
        self.arg(key)
            .filter(|value| !value.is_none())
            .map(Value::one_or_many)
            .unwrap_or_default()
    }

    /// For a state with no reaction, to watch is to require.
    fn demote_watch(&mut self) {
        for (watch, require) in [("watch", "require"), ("watch_any", "require_any")] {
            if self.args.contains_key(watch) {
                let references = [self.references(require), self.references(watch)].concat();
                self.args.shift_remove(watch);
                self.args.insert(require.into(), references.into());
            }
        }
    }

    /// The chunk for one item of `names`: a name, or a name with arguments of its own.
    fn named(&self, item: &Value, name_order: usize) -> Result<Self, String> {
        let mut chunk = Self {
            name_order: Some(name_order),
            ..self.clone()
        };
        let name = item
            .as_dict()
            .and_then(|dict| dict.keys().next())
            .unwrap_or(item.clone());
        chunk.args["name"] = name;
        if let Some((name, own)) = first_entry(item).filter(|(_, own)| !own.is_none()) {
            for argument in own.one_or_many() {
                let argument = argument.as_dict().ok_or_else(|| {
                    format!(
                        "The arguments of the name '{name}' in state '{}' in SLS '{}' need to be \
                         formed as a list of 'key: value'",
                        self.id, self.origin
                    )
                })?;
                chunk.args.extend(argument.iter());
            }
        }
        chunk.name = chunk.args["name"].to_str();
        Ok(chunk)
    }
}

/// One chunk for each declaration, or for each of its `names`.
pub(super) fn split(high: High, modules: &dyn Modules) -> Result<Vec<Chunk>, Errors> {
    let mut errors = Errors::default();
    let mut chunks = Vec::with_capacity(high.blocks.len());
    for (id, block) in high
        .blocks
        .into_iter()
        .filter(|(id, _)| !id.starts_with("__"))
    {
        for declaration in block.declarations {
            let (chunk, names) = gather(&id, &block.origin, declaration);
            if names.is_empty() {
                chunks.push(chunk);
                continue;
            }
            // Results are keyed by name, so the later of two items with one name replaces the earlier.
            let mut named = Ordered::default();
            for (item, name_order) in names.iter().zip(1..) {
                match chunk.named(item, name_order) {
                    Ok(chunk) => drop(named.insert(chunk.name.clone(), chunk)),
                    Err(error) => errors.push(error),
                }
            }
            chunks.extend(named.into_values());
        }
    }
    let mut reacts = FxHashMap::default();
    for chunk in &mut chunks {
        if (chunk.args.contains_key("watch") || chunk.args.contains_key("watch_any"))
            && !REACTING_MODULES.contains(&&*chunk.module)
            && !*reacts
                .entry(chunk.full_function())
                .or_insert_with_key(|function| {
                    modules
                        .state_signature(function)
                        .is_ok_and(|signature| signature.watch)
                })
        {
            chunk.demote_watch();
        }
    }
    errors.or(chunks)
}

/// A declaration's arguments as one map, and its distinct `names`.
fn gather(id: &Str, origin: &Origin, declaration: Declaration) -> (Chunk, Vec<Value>) {
    let function = declaration.functions().next().unwrap_or_default().into();
    let Declaration {
        module,
        items,
        mut warnings,
    } = declaration;
    let mut args = Map::with_capacity_and_hasher(items.len(), Default::default());
    args.insert("name".into(), id.clone().into());
    let mut names = Vec::new();
    for item in items {
        if !matches!(item, Value::Dict(_) | Value::Str(_) | Value::None) {
            warnings.push("An argument that is not formed as 'key: value' was ignored".to_owned());
        }
        for (key, value) in item.as_dict().into_iter().flat_map(Dict::iter) {
            match key.as_str() {
                Some("names") => names.extend(value.one_or_many()),
                Some(key @ ("state" | "fun")) => {
                    warnings.push(format!(
                        "The argument '{key}' was ignored: the name is reserved"
                    ));
                }
                Some("name") if value.as_str().is_none() => {
                    warnings.push("'name' is not a string, so the ID was used instead".to_owned());
                    args["name"] = id.clone().into();
                }
                _ => drop(args.insert(key, value)),
            }
        }
    }
    let mut seen = FxHashSet::default();
    names.retain(|item| seen.insert(format!("{item:?}")));
    let (id, name, origin) = (id.clone(), args["name"].to_str(), origin.clone());
    (
        Chunk {
            module,
            function,
            id,
            name,
            origin,
            args,
            name_order: None,
            warnings,
        },
        names,
    )
}
