//! An ID and what is declared under it.

use std::fmt;
use std::sync::Arc;

use saltern_value::{Dict, Str, Value};

use crate::Errors;
use crate::requisite::{first_entry, is_requisite, reversed};

/// Where a state was declared. One that was given as data has no SLS.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    pub(crate) sls: Option<Str>,
    pub(crate) saltenv: Option<Str>,
    /// The SLS that included it, the one that included that, and so on.
    pub(crate) included_from: Arc<[Str]>,
}

impl Origin {
    pub(crate) fn saltenv(&self) -> &str {
        self.saltenv.as_deref().unwrap_or("base")
    }

    /// The same, but for what `data` says under Salt's keys.
    pub(crate) fn overridden_by(&self, data: &Dict) -> Self {
        let text = |key: &str| {
            data.get(key)
                .filter(|value| !value.is_none())
                .map(|v| v.to_str())
        };
        let includers = data
            .get("__sls_included_from__")
            .and_then(|names| names.items());
        Self {
            sls: text("__sls__").or_else(|| self.sls.clone()),
            saltenv: text("__env__").or_else(|| self.saltenv.clone()),
            included_from: match includers {
                Some(names) => names.iter().map(Value::to_str).collect(),
                None => self.included_from.clone(),
            },
        }
    }

    /// Adds it to `data` under Salt's keys.
    pub(crate) fn write_to(&self, data: &Dict) {
        for (key, text) in [("__sls__", &self.sls), ("__env__", &self.saltenv)] {
            if let Some(text) = text {
                data.insert(key, text.clone());
            }
        }
        if !self.included_from.is_empty() {
            data.insert("__sls_included_from__", self.included_from.to_vec());
        }
    }
}

/// The name of the SLS.
impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.sls.as_deref().unwrap_or("None"))
    }
}

/// Everything under one ID: at most one declaration for each module.
#[derive(Debug, Clone)]
pub(crate) struct Block {
    pub(crate) origin: Origin,
    pub(crate) declarations: Vec<Declaration>,
}

/// One module's part of a block.
#[derive(Debug, Clone)]
pub(crate) struct Declaration {
    pub(crate) module: Str,
    /// The function as a string, and the arguments as dicts. Those may be shared with other
    /// declarations, so they are replaced and never changed.
    pub(crate) items: Vec<Value>,
    /// What was written here to no effect. It goes into the state's result.
    pub(crate) warnings: Vec<String>,
}

impl Declaration {
    /// The key and value of each argument.
    pub(crate) fn args(&self) -> impl Iterator<Item = (Str, Value)> {
        self.items.iter().filter_map(first_entry)
    }

    pub(crate) fn has_arg(&self, name: &str) -> bool {
        self.args().any(|(key, _)| &*key == name)
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(Value::as_str)
    }
}

impl Block {
    /// Reads `ID: module.function` or `ID: {module.function: [argument, ...], ...}`.
    pub(super) fn parse(
        id: &Value,
        body: &Value,
        origin: &Origin,
        errors: &mut Errors,
    ) -> Option<(Str, Self)> {
        let Value::Str(id) = id else {
            errors.push(format!(
                "ID '{id}' in SLS '{origin}' is not formed as a string, but is type {}. \
                 It may need to be quoted.",
                id.type_name()
            ));
            return None;
        };
        let mut block = Self {
            origin: origin.clone(),
            declarations: Vec::new(),
        };
        match body {
            Value::Str(key) if key.contains('.') => block.declare(id, key, Vec::new(), errors),
            Value::Dict(body) => {
                block.origin = origin.overridden_by(body);
                // Salt numbers the declarations of the form `module: [function]` first.
                let mut entries: Vec<_> = body
                    .iter()
                    .map(|(key, items)| (key.to_str(), items))
                    .collect();
                entries.retain(|(key, _)| !key.starts_with("__"));
                entries.sort_by_key(|(key, _)| key.contains('.'));
                for (key, items) in entries {
                    match items.items() {
                        Some(items) => block.declare(id, &key, items, errors),
                        None if id.starts_with("__") => {}
                        None if items.is_none() => errors.push(format!(
                            "ID '{id}' in SLS '{origin}' contains a short declaration ({key}) with a \
                             trailing colon. When not passing any arguments to a state, the colon \
                             must be omitted."
                        )),
                        None => errors.push(format!("State '{id}' in SLS '{origin}' is not formed as a list")),
                    }
                }
            }
            _ => errors.push(format!("ID {id} in SLS {origin} is not a dictionary")),
        }
        Some((id.clone(), block))
    }

    fn declare(&mut self, id: &str, key: &str, mut items: Vec<Value>, errors: &mut Errors) {
        let mut parts = key.split('.');
        let module = parts.next().unwrap_or(key);
        items.extend(parts.next().map(Value::from));
        if self.position(module).is_some() {
            let sls = &self.origin;
            return errors.push(format!(
                "ID '{id}' in SLS '{sls}' contains multiple state declarations of the same type"
            ));
        }
        self.declarations.push(Declaration {
            module: module.into(),
            items,
            warnings: Vec::new(),
        });
    }

    /// Salt 3006 passes over a requisite that is indented as a module is, so trees have them.
    pub(super) fn drop_stray_requisites(&mut self, place: impl Fn() -> Option<String>) {
        let is_stray =
            |it: &Declaration| is_requisite(&it.module) || reversed(&it.module).is_some();
        if self.declarations.iter().all(is_stray) {
            return;
        }
        for stray in Vec::from_iter(self.declarations.extract_if(.., |it| is_stray(it))) {
            self.declarations[0].warnings.push(format!(
                "{}: '{}' stands beside the state's function, and has no effect. Indent it as an argument.",
                place().unwrap_or_else(|| self.origin.to_string()),
                stray.module
            ));
        }
    }

    pub(super) fn position(&self, module: &str) -> Option<usize> {
        self.declarations
            .iter()
            .position(|declaration| &*declaration.module == module)
    }

    pub(super) fn to_dict(&self) -> Dict {
        let declarations = self.declarations.iter();
        let data: Dict = declarations
            .map(|it| (it.module.clone(), it.items.clone()))
            .collect();
        self.origin.write_to(&data);
        data.deep_copy()
    }
}
