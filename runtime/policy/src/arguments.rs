//! Matching a call's arguments to a function's parameters.

use saltern_value::{Dict, List, Map, Value};

use crate::{Function, Param, ParamKind};

/// A call's arguments, by parameter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Arguments {
    /// What the guest receives, under each parameter's own name. A variadic parameter is always there
    /// as a list, and a rest parameter as a map. Defaults are not filled in.
    pub values: Dict,
    /// The named arguments that match no parameter, other than Salt's own.
    pub stray: Vec<String>,
}

/// Why arguments do not fit a function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArgumentError {
    /// There are more positional arguments than parameters.
    #[error("{function} takes at most {most} positional arguments, and was given {given}")]
    TooMany {
        /// The function's name.
        function: String,
        /// How many it takes.
        most: usize,
        /// How many it got.
        given: usize,
    },
    /// A parameter was given two different values: by position and by name, or by two of its names.
    #[error("{function} got multiple values for argument '{param}'")]
    Twice {
        /// The function's name.
        function: String,
        /// The parameter's name.
        param: String,
    },
    /// A required parameter was not given.
    #[error("{function} is missing the required argument '{param}'")]
    Missing {
        /// The function's name.
        function: String,
        /// The parameter's name.
        param: String,
    },
}

impl Function {
    /// Matches arguments to parameters as Python would.
    pub fn match_arguments(
        &self,
        positional: &[Value],
        named: &Dict,
    ) -> Result<Arguments, ArgumentError> {
        let function = || self.name.clone();
        let single = |param: &&Param| param.kind == ParamKind::Positional;
        let leading = self
            .params
            .iter()
            .take_while(|param| param.kind != ParamKind::Variadic);
        let mut values = Map::default();
        values.extend(
            leading
                .filter(single)
                .zip(positional)
                .map(|(param, value)| (Value::from(&param.name), value.clone())),
        );

        let extra = &positional[values.len()..];
        if let Some(param) = self.param_of_kind(ParamKind::Variadic) {
            values.insert(Value::from(&param.name), List::from(extra.to_vec()).into());
        } else if !extra.is_empty() {
            return Err(ArgumentError::TooMany {
                function: function(),
                most: values.len(),
                given: positional.len(),
            });
        }

        let mut others = Map::default();
        for (key, value) in named.iter() {
            let name = key.to_str();
            let answers = |param: &&Param| {
                *param.name == *name || param.aliases.iter().any(|alias| **alias == *name)
            };
            let Some(param) = self.params.iter().filter(single).find(answers) else {
                others.insert(key, value);
                continue;
            };
            // A tree that serves several releases of Salt gives the old name beside the new.
            let before = values.insert(Value::from(&param.name), value.clone());
            if before.is_some_and(|before| before != value) {
                return Err(ArgumentError::Twice {
                    function: function(),
                    param: param.name.clone(),
                });
            }
        }

        let absent = |param: &&Param| param.required && !values.contains_key(param.name.as_str());
        if let Some(param) = self.params.iter().filter(single).find(absent) {
            return Err(ArgumentError::Missing {
                function: function(),
                param: param.name.clone(),
            });
        }
        let mut stray = Vec::new();
        match self.param_of_kind(ParamKind::Rest) {
            Some(param) => _ = values.insert(Value::from(&param.name), Dict::from(others).into()),
            None => stray.extend(
                others
                    .keys()
                    .map(Value::to_string)
                    .filter(|it| !is_salts_own(it)),
            ),
        }
        Ok(Arguments {
            values: values.into(),
            stray,
        })
    }

    /// What a template's `{name}` stands for: the argument, else its default, else a rest argument.
    pub(crate) fn argument(&self, values: &Dict, name: &str) -> Option<Value> {
        if let Some(value) = values.get(name).filter(|value| !value.is_none()) {
            return Some(value);
        }
        match self.params.iter().find(|param| param.name == name) {
            Some(param) => param.default.as_ref().map(from_json),
            None => values
                .get(self.param_of_kind(ParamKind::Rest)?.name.as_str())?
                .get(name),
        }
    }
}

/// Whether it is like `__pub_jid` or `__sls__`, which a function passes on with its `**kwargs`.
fn is_salts_own(name: &str) -> bool {
    name.starts_with("__pub_") || name.starts_with("__") && name.ends_with("__")
}

fn from_json(json: &serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::None,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number
            .as_i128()
            .map_or_else(|| number.as_f64().into(), Value::Int),
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(from_json).collect(),
        Json::Object(map) => map
            .iter()
            .map(|(key, value)| (key, from_json(value)))
            .collect::<Dict>()
            .into(),
    }
}
