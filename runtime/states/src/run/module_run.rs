//! `module.run` and `module.wait`. They are the engine's, so that what they call gets its own grant.

use saltern_value::{Dict, MAX_DEPTH, Value};

use super::call::Author;
use super::outcome::Outcome;
use crate::{CallError, Param, ParamKind, Signature};

/// `module.watch` is another name for `module.wait`.
pub(super) const FUNCTIONS: [&str; 3] = ["module.run", "module.wait", "module.watch"];

/// Parameters that a state cannot set under their own name. `m_name` sets `name`, and so on.
const RESERVED: [&str; 5] = ["name", "names", "fun", "state", "saltenv"];

impl Author<'_> {
    /// If every argument but `name` has a dot, those are the functions. Otherwise `name` is.
    pub(super) fn run_module(
        &mut self,
        id: &str,
        args: &Dict,
        test: bool,
    ) -> Result<Outcome, CallError> {
        let name = args.remove("name").unwrap_or_default().to_str();
        let returner = args.remove("returner").filter(Value::is_true);
        let returner = returner.as_ref();
        if args.is_empty() || args.keys().any(|key| !key.to_str().contains('.')) {
            tracing::debug!("Detected legacy module.run syntax: {id}");
            return self.run_named(&name, args, returner, test);
        }
        tracing::debug!("Using new style module.run syntax: {id}");
        Ok(self
            .run_keyed(args, returner, test)
            .with("name", args.keys().collect::<Value>()))
    }

    /// `module.function: [positional, {named: argument}]`. A suffix such as `:2` lets a key repeat.
    fn run_keyed(&mut self, calls: &Dict, returner: Option<&Value>, test: bool) -> Outcome {
        let function = |key: &Value| {
            key.to_str()
                .split(':')
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        let functions = calls.keys().map(|key| function(&key));
        let (found, missing): (Vec<_>, Vec<_>) =
            functions.partition(|function| self.modules.function_signature(function).is_some());
        if test || !missing.is_empty() {
            let plural = |names: &[String]| if names.len() > 1 { "s" } else { "" };
            let mut sentences = Vec::new();
            if !missing.is_empty() {
                sentences.push(format!(
                    "Unavailable function{}: {}.",
                    plural(&missing),
                    missing.join(", ")
                ));
                sentences.extend(missing.iter().filter_map(|it| self.modules.obstacle(it)));
            }
            if test && !found.is_empty() {
                sentences.push(format!(
                    "Function{} {} to be executed.",
                    plural(&found),
                    found.join(", ")
                ));
            }
            return Outcome::new((!missing.is_empty()).then_some(false), sentences.join(" "));
        }
        let (changes, mut failures, mut successes) = (Dict::new(), Vec::new(), Vec::new());
        for (key, given) in calls.iter() {
            let (mut args, kwargs) = (Vec::new(), Dict::new());
            for item in Some(given)
                .filter(|given| !given.is_none())
                .iter()
                .flat_map(Value::one_or_many)
            {
                match &item {
                    Value::Dict(named) => kwargs.update(named),
                    _ => args.push(item),
                }
            }
            let comment =
                |value: &Value, default: &str| value.get("comment").unwrap_or(default.into());
            match self.call_and_return(&function(&key), args, kwargs, returner) {
                Ok(value) if is_success(&value, 0) => {
                    let summary = if value.as_dict().is_some() {
                        comment(&value, "Success")
                    } else {
                        value.clone()
                    };
                    successes.push(format!("{key}: {summary}"));
                    changes.insert(key, value);
                }
                Ok(Value::Bool(_)) => failures.push(format!("'{key}': False")),
                Ok(value) => failures.push(format!(
                    "'{key}' failed: {}",
                    comment(&value, "(error message N/A)")
                )),
                Err(CallError::Failed(error)) => failures.push(format!("'{key}' failed: {error}")),
                Err(error) => {
                    return Outcome {
                        changes,
                        ..error.into()
                    };
                }
            }
        }
        let result = Some(failures.is_empty());
        Outcome {
            changes,
            ..Outcome::new(result, [failures, successes].concat().join(", "))
        }
    }

    /// The older style, in which the state's other arguments are the function's.
    fn run_named(
        &mut self,
        function: &str,
        given: &Dict,
        returner: Option<&Value>,
        test: bool,
    ) -> Result<Outcome, CallError> {
        let Some(signature) = self.modules.function_signature(function) else {
            let mut comment = format!("Module function {function} is not available");
            comment.extend(self.modules.obstacle(function).map(|it| format!(". {it}")));
            return Ok(Outcome::failure(comment));
        };
        if test {
            return Ok(Outcome::new(
                None,
                format!("Module function {function} is set to execute"),
            ));
        }
        let (args, kwargs) = bind(&signature, given).map_err(CallError::Failed)?;
        let stray = given
            .keys()
            .map(|key| format!("'{key}' is no parameter of {function}, and was ignored"));
        self.warnings.extend(stray);
        let value = self
            .call_and_return(function, args, kwargs, returner)
            .map_err(|error| match error {
                CallError::Failed(error) => CallError::Failed(format!(
                    "Module function {function} threw an exception. Exception: {error}"
                )),
                other => other,
            })?;
        let outcome = Outcome::new(
            Some(is_success(&value, 0)),
            format!("Module function {function} executed"),
        );
        outcome.changes.insert("ret", value);
        Ok(outcome)
    }

    /// Calls a function, and hands its value to the `returner`. The work is done by then, so a
    /// returner that fails is only a warning.
    fn call_and_return(
        &mut self,
        function: &str,
        args: Vec<Value>,
        kwargs: Dict,
        returner: Option<&Value>,
    ) -> Result<Value, CallError> {
        let value = self.call(function, args, kwargs)?.value;
        for name in returner.into_iter().flat_map(Value::one_or_many) {
            let sent =
                (self.modules).send_to_returner(&name.to_str(), function, &value, &self.context);
            let failure = sent
                .err()
                .map(|error| format!("The returner {name} failed: {error}"));
            self.warnings.extend(failure);
        }
        Ok(value)
    }
}

/// Takes from `given` what the signature asks for.
fn bind(signature: &Signature, given: &Dict) -> Result<(Vec<Value>, Dict), String> {
    let (mut args, kwargs, mut missing) = (Vec::new(), Dict::new(), String::new());
    for Param { name, kind } in &signature.params {
        let key = if RESERVED.contains(&name.as_str()) {
            format!("m_{name}")
        } else {
            name.clone()
        };
        // Salt's functions call their further named arguments `kwargs`, whatever ours do.
        let as_kwargs = || {
            (*kind == ParamKind::Rest)
                .then(|| given.remove("kwargs"))
                .flatten()
        };
        match (kind, given.remove(key.as_str()).or_else(as_kwargs)) {
            (ParamKind::Required, None) => missing += &format!(" {key}"),
            (_, None) => {}
            (ParamKind::Required | ParamKind::Optional, Some(value)) => {
                drop(kwargs.insert(name, value))
            }
            (ParamKind::Variadic, Some(Value::List(items))) => {
                // These go by position, so the parameters before them must too.
                let before = signature
                    .params
                    .iter()
                    .take_while(|param| param.is_single());
                args.extend(
                    before.map(|param| kwargs.remove(param.name.as_str()).unwrap_or_default()),
                );
                args.extend(items.iter());
            }
            (ParamKind::Variadic, Some(_)) => return Err(format!("'{name}' must be a list.")),
            (ParamKind::Rest, Some(Value::Dict(named))) => kwargs.update(&named),
            (ParamKind::Rest, Some(_)) => return Err(format!("'{name}' must be a dict.")),
        }
    }
    match missing.is_empty() {
        true => Ok((args, kwargs)),
        false => Err(format!("The following arguments are missing:{missing}")),
    }
}

/// Anything is a success but `False`, and a dict with `result: False` or a `retcode` at any depth.
fn is_success(value: &Value, depth: usize) -> bool {
    match value {
        Value::Bool(flag) if depth == 0 => *flag,
        Value::Dict(dict) if depth < MAX_DEPTH => {
            dict.iter().all(|(key, value)| match key.as_str() {
                Some("result") if value.as_bool() == Some(false) => false,
                Some("retcode") => value == Value::Int(0),
                _ => is_success(&value, depth + 1),
            })
        }
        _ => true,
    }
}
