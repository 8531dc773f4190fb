//! How the state engine reaches modules.

use std::path::Path;

use saltern_policy::{Function, FunctionKind};
use saltern_sandbox::{Outcome, Requisite};
use saltern_states::{
    CallError, Context, FunctionCall, Missing, Modules, Param, ParamKind, Reload,
};
use saltern_states::{Returned, Signature, StateCall, Trigger};
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::Error;
use crate::new_jid;

impl Caller {
    /// Runs a state's reaction to `watch` by itself, and gives Salt's result.
    pub(crate) fn react(&self, function: &str, args: &Dict, test: bool) -> Result<Dict, Error> {
        let run = StateRun {
            test,
            watch: true,
            requisites: Vec::new(),
        };
        self.apply(function, args, run).map(to_dict)
    }

    /// This caller, acting for one state.
    fn for_state(&self, state: &Context<'_>) -> Self {
        let call = self
            .call
            .clone()
            .with_state(state.id)
            .nested_in(state.number);
        Self {
            call: call.with_umask(state.umask).with_run_as(state.runas),
            saltenv: state.saltenv.into(),
            sls: state.sls.map(Into::into),
            ..self.aside()
        }
    }
}

impl Modules for Caller {
    fn state_signature(&self, function: &str) -> Result<Signature, Missing> {
        if function.starts_with("module.")
            && let Some(own) = self.module_states().iter().find(|it| it.name == function)
        {
            return Ok(signature(own));
        }
        if let Some(own) = self.native_state(function) {
            return Ok(signature(own));
        }
        match self.function(FunctionKind::State, function) {
            Some((function, _)) => Ok(signature(function)),
            None => Err(self.missing(FunctionKind::State, function)),
        }
    }

    fn function_signature(&self, function: &str) -> Option<Signature> {
        let (function, _) = self.function(FunctionKind::Execution, function)?;
        Some(signature(function))
    }

    fn obstacle(&self, function: &str) -> Option<String> {
        Caller::obstacle(self, FunctionKind::Execution, function)
    }

    fn run_state(&self, state: &StateCall<'_>) -> Result<Dict, CallError> {
        let requisite = |other: &saltern_states::Requisite<'_>| Requisite {
            kind: other.kind.name().into(),
            module: other.module.into(),
            id: other.id.into(),
            name: other.name.into(),
            changed: other.changed,
        };
        let requisites = state.requisites.iter().map(requisite).collect();
        let mut caller = self.for_state(&state.context);
        caller.call = self.job.drift.follow(caller.call, state);
        let run = StateRun {
            test: state.test,
            watch: state.watch,
            requisites,
        };
        let apply = || caller.apply(state.function, &state.args, run);
        let mut outcome = self.job.drift.witness(state, apply)?;
        outcome.warnings.extend(caller.call.take_notes());
        if outcome.result == Some(false) {
            outcome.warnings.extend(caller.call.take_hint());
        }
        // As in Salt, a file that wanted a program is tried again once a package may have brought it.
        let installs = matches!(state.function.split_once('.'), Some(("pkg" | "pip", _)));
        if installs && !state.test && !outcome.changes.is_empty() {
            self.job.reload_python();
        }
        Ok(to_dict(outcome))
    }

    fn call(&self, call: &FunctionCall<'_>) -> Result<Returned, CallError> {
        let mut caller = self.for_state(&call.context);
        if call.is_condition {
            caller.call = caller.call.for_condition();
        }
        let value = caller.execute(call.function, &call.args, &call.kwargs)?;
        for note in caller.call.take_notes() {
            self.call.note(&note);
        }
        Ok(Returned::new(value, caller.retcode.get()))
    }

    fn triggered(&self, trigger: &Trigger<'_>) -> Result<(), CallError> {
        let call = self.for_state(&trigger.context).call;
        let recipe = |low| (trigger.function, move || self.recipe(low));
        let noted = call.note_trigger(trigger.causes, trigger.reaction.clone().map(recipe));
        for note in call.take_notes() {
            self.call.note(&note);
        }
        Ok(noted.map_err(Error::from)?)
    }

    fn path_exists(&self, path: &str) -> Result<bool, CallError> {
        let path = std::path::absolute(Path::new(path)).map_err(Error::failed)?;
        let found = saltern_machine::file::stat(&self.call, &path, true).map_err(Error::from)?;
        Ok(found.is_some())
    }

    fn reload(&self, what: Reload) -> Result<(), CallError> {
        match what {
            Reload::Grains => self.job.reload_grains(),
            Reload::Pillar => self.pillar.reload(&self.job),
            Reload::Modules => self.job.reload_modules(),
        }
        Ok(())
    }

    fn send_to_returner(
        &self,
        returner: &str,
        function: &str,
        value: &Value,
        context: &Context<'_>,
    ) -> Result<(), CallError> {
        let value = self.without_secrets(value)?;
        // Salt has only `ret` here, though its returners read `return`.
        let result =
            dict! { "jid" => new_jid(), "fun" => function, "ret" => &value, "return" => value };
        Ok(self
            .for_state(context)
            .send_to_returner(returner, &result)?)
    }

    fn fire_event(&self, label: &str, result: &Dict) {
        if self.job.master.is_none() {
            return;
        }
        let (jid, id) = (self.job.jid(), self.job.minion.config.id());
        let tag = format!("salt/state_result/{jid}/{id}/{label}");
        let data = self.without_secrets(&dict! { "ret" => result.clone() }.into());
        // A dry run is meant to send it, as it is meant to run conditions.
        let mut sender = self.clone();
        sender.call = sender.call.for_condition();
        if let Err(error) = data.and_then(|data| sender.send_event(&tag, data)) {
            tracing::warn!("fire_event: {error}");
        }
    }
}

fn signature(function: &Function) -> Signature {
    let param = |param: &saltern_policy::Param| {
        let kind = match param.kind {
            saltern_policy::ParamKind::Variadic => ParamKind::Variadic,
            saltern_policy::ParamKind::Rest => ParamKind::Rest,
            _ if param.required => ParamKind::Required,
            _ => ParamKind::Optional,
        };
        Param::new(&param.name, kind)
    };
    Signature::new(function.params.iter().map(param).collect(), function.watch)
}

/// Salt's result. The module's extra keys cannot overrule its typed ones, or claim a denial.
fn to_dict(outcome: Outcome) -> Dict {
    let Outcome {
        result,
        comment,
        changes,
        warnings,
        extra,
    } = outcome;
    let dict = dict! { "changes" => changes, "result" => result, "comment" => comment };
    if !warnings.is_empty() {
        dict.insert("warnings", warnings);
    }
    for (key, value) in extra.iter().filter(|(key, _)| *key != "outcome") {
        if !dict.contains(&key) {
            dict.insert(key, value);
        }
    }
    dict
}
