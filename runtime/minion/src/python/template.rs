//! A call from a template, which under Salt shares its objects with the function.
//!
//! So the function may return what is not data, and may change the lists and dicts that it is given.

use std::sync::Arc;

use saltern_policy::{Function, Origin};
use saltern_render::Snapshot;
use saltern_value::{Dict, List, Value};

use super::PythonFile;
use super::module::{items, text};
use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::Result;

impl PythonFile {
    /// An argument may be a part of the pillar, so only a trusted file's changes to it last.
    pub(super) fn call_for_template(
        &self,
        caller: &Caller,
        function: &Function,
        request: Dict,
    ) -> Result<Value> {
        let shares = self.identity.origin == Origin::Tree;
        request.insert("shares_arguments", shares);
        let given = if shares {
            request.clone().into()
        } else {
            Value::None
        };
        let answer = self.run(
            caller,
            function,
            "call_for_template",
            request,
            StateRun::default(),
        )?;
        // Each path means what it did before the call, so all are followed before anything changes.
        let resolved = |value: Option<Value>| revive(&value.unwrap_or_default(), &given);
        let value = resolved(answer.get("value"));
        let changes = items(&answer, "changes").into_iter();
        let changes = changes.map(|it| (resolved(it.get("target")), resolved(it.get("content"))));
        for change in Vec::from_iter(changes) {
            match change {
                (Value::List(old), Value::List(new)) => old.edit(|it| *it = new.iter().collect()),
                (Value::Dict(old), Value::Dict(new)) => old.edit(|it| *it = new.iter().collect()),
                _ => {}
            }
        }
        Ok(value)
    }
}

/// Makes a [`Snapshot`] of each `$object`, and gives for each `$given` the argument's own list or dict.
fn revive(value: &Value, given: &Value) -> Value {
    let each = |item: Value| revive(&item, given);
    match value {
        Value::List(list) => list.iter().map(each).collect::<List>().into(),
        Value::Dict(dict) if dict.len() == 1 && dict.contains("$given") => {
            let step = |at: Value, key: &Value| match &at {
                Value::Dict(dict) => dict.get(key),
                _ => at
                    .items()?
                    .get(usize::try_from(key.as_int()?).ok()?)
                    .cloned(),
            };
            let path = items(value, "$given");
            path.iter()
                .try_fold(given.clone(), step)
                .unwrap_or_default()
        }
        Value::Dict(dict)
            if dict.len() == 1
                && let Some(object) = dict.get("$object") =>
        {
            let attributes = object
                .get("attributes")
                .map(each)
                .and_then(Value::into_dict);
            Value::Object(Arc::new(Snapshot {
                text: text(&object, "text"),
                repr: text(&object, "repr"),
                is_true: object.get("is_true").is_some_and(|it| it.is_true()),
                attributes: attributes.unwrap_or_default(),
            }))
        }
        Value::Dict(dict) => {
            Dict::from_iter(dict.iter().map(|(key, item)| (key, each(item)))).into()
        }
        other => other.clone(),
    }
}
