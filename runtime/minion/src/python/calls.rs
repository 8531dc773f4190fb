//! Calling a file's execution and state functions.

use saltern_policy::{Function, ParamKind};
use saltern_sandbox::Outcome;
use saltern_value::{Dict, List, Value, dict};

use super::PythonFile;
use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::{Error, Result};

impl PythonFile {
    /// Calls one of its execution functions.
    pub(crate) fn execute(
        &self,
        caller: &Caller,
        function: &Function,
        args: &[Value],
        kwargs: &Dict,
    ) -> Result<Value> {
        let request = request(function, args, kwargs.clone());
        if caller.is_template {
            return self.call_for_template(caller, function, request);
        }
        self.run(caller, function, "call", request, StateRun::default())
    }

    /// Runs one of its state functions, or its `mod_watch` for that function.
    pub(crate) fn apply(
        &self,
        caller: &Caller,
        state: &Function,
        args: &Dict,
        run: StateRun,
    ) -> Result<Outcome> {
        let (module, short) = parts(state);
        let (mut function, args) = (state, args.copy());
        if run.watch {
            let mut functions = self.functions(caller).iter();
            let reaction = functions.find(|it| parts(it).1 == "mod_watch");
            function = reaction.ok_or_else(|| {
                Error::Unavailable(format!("'{module}.mod_watch' is not available."))
            })?;
            args.insert("sfun", short);
        }
        let low = dict! {
            "state" => module,
            "fun" => parts(function).1,
            "__id__" => caller.call.state(),
            "__sls__" => caller.sls.clone(),
            "__env__" => caller.saltenv.clone(),
        };
        low.update(&args);
        let is_taken = |(name, _): &(Value, Value)| {
            let mut params = function.params.iter();
            params.any(|param| param.kind == ParamKind::Rest || *name == param.name.as_str())
        };
        let request = request(function, &[], args.iter().filter(is_taken).collect());
        request.insert("low", low);
        outcome(&self.run(caller, function, "call", request, run)?)
            .map_err(|problem| Error::Failed(format!("{} returned {problem}", function.name)))
    }
}

/// The names of a function's module and of itself.
fn parts(function: &Function) -> (&str, &str) {
    function.name.rsplit_once('.').unwrap_or_default()
}

fn request(function: &Function, args: &[Value], kwargs: Dict) -> Dict {
    dict! { "function" => parts(function).1, "args" => List::from(args.to_vec()), "kwargs" => kwargs }
}

/// Reads Salt's dict. The error is what was returned instead.
fn outcome(returned: &Value) -> Result<Outcome, String> {
    let Some(extra) = returned.as_dict().map(Dict::copy) else {
        return Err(format!("a {}, and not a dict", returned.type_name()));
    };
    let mut missing = vec!["name", "result", "changes", "comment"];
    missing.retain(|key| !extra.contains(*key));
    if !missing.is_empty() {
        return Err(format!("a dict without {}", missing.join(", ")));
    }
    let take = |key: &str| extra.remove(key).filter(|value| !value.is_none());
    let lines = |key| {
        let items = take(key).map(|it| it.one_or_many());
        Vec::from_iter(items.iter().flatten().map(Value::to_string))
    };
    let Some(Value::Dict(changes)) = take("changes") else {
        return Err("changes that are not a dict".into());
    };
    Ok(Outcome {
        result: take("result").map(|result| result.is_true()),
        comment: lines("comment").join("\n"),
        changes,
        warnings: lines("warnings"),
        extra,
    })
}
