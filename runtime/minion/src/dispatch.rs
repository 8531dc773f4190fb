//! The one road to a function: find it, ask the policy, match its arguments, narrow the grant.

use std::sync::Arc;

use saltern_policy::{Arguments, Capability, Function, FunctionKind, Module, Request};
use saltern_sandbox::{Budget, Context, Guest, Outcome, Requisite};
use saltern_value::{Dict, Value};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::invocation::Invocation;
use crate::registry::{Args, Code};

/// How deep functions, and the templates that they render, may call one another by default.
const MAX_DEPTH: usize = 32;

/// How to run a state function.
#[derive(Default)]
pub(crate) struct StateRun {
    /// Only predict.
    pub(crate) test: bool,
    /// Run its reaction to `watch`.
    pub(crate) watch: bool,
    pub(crate) requisites: Vec<Requisite>,
}

impl Caller {
    /// Calls an execution function.
    pub(crate) fn execute(&self, name: &str, args: &[Value], kwargs: &Dict) -> Result<Value> {
        let _span = tracing::debug_span!("call", call = %name).entered();
        self.ended(self.try_execute(name, args, kwargs))
    }

    /// Runs a state function.
    pub(crate) fn apply(&self, name: &str, args: &Dict, run: StateRun) -> Result<Outcome> {
        let _span = tracing::debug_span!("call", call = %name).entered();
        let mut outcome = self.ended(self.try_apply(name, args, run))?;
        for text in outcome.warnings.iter_mut().chain([&mut outcome.comment]) {
            self.job.mask(text);
        }
        Ok(outcome)
    }

    /// Polls a beacon. As in Salt, an option that it does not know is left out.
    pub(crate) fn poll(&self, name: &str, options: &Dict) -> Result<Value> {
        let poll = || {
            let (function, Code::Guest(module)) = self.find_function(FunctionKind::Beacon, name)?
            else {
                return Err(Error::Unavailable(format!("'{name}' is not a beacon")));
            };
            self.check_call(name, function)?;
            let values = matched(function, &[], options)?.values;
            let guest = self.registry().load(module)?;
            let context = self.enter(&module.identity, function, &values, StateRun::default())?;
            Ok(guest.execute(&function.name, &values, context)?)
        };
        self.ended(poll())
    }

    fn try_execute(&self, name: &str, args: &[Value], kwargs: &Dict) -> Result<Value> {
        let (function, code) = self.find_function(FunctionKind::Execution, name)?;
        self.check_call(name, function)?;
        let Arguments { values, stray, .. } = matched(function, args, kwargs)?;
        if let Some(argument) = stray.first() {
            return Err(Error::Arguments(unknown_argument(function, argument)));
        }
        match code {
            Code::Guest(_) if name == "test.ping" && self.job.minion.device.is_some() => {
                self.call_device("ping")
            }
            Code::Native(native) => {
                self.check_whole_data(function, &values)?;
                let value = (native.run)(&self.deeper(name)?, &Args(values))?;
                let is_own = function.pure || self.may_change_data();
                Ok(if is_own { value } else { value.deep_copy() })
            }
            Code::Guest(module) => {
                crate::native::settle_template(self, name, &values)?;
                let guest = self.registry().load(module)?;
                let context =
                    self.enter(&module.identity, function, &values, StateRun::default())?;
                Ok(guest.execute(&function.name, &values, context)?)
            }
            Code::Python(file) => file.execute(self, function, args, kwargs),
        }
    }

    fn try_apply(&self, name: &str, args: &Dict, run: StateRun) -> Result<Outcome> {
        let (function, code) = match self.native_state(name) {
            Some(function) => (function, None),
            None => (self.find_function(FunctionKind::State, name))
                .map(|(it, code)| (it, Some(code)))?,
        };
        self.call.check(&Request::name(Capability::State, name))?;
        let Arguments { values, stray, .. } = matched(function, &[], args)?;
        let mut outcome = match code {
            None if name.starts_with("action.") => {
                (self.deeper(name)?).run_action(name, &Args(values), &run)?
            }
            None => (self.deeper(name)?).run_loop(
                name,
                &Args(values),
                run.test || self.call.is_test(),
            )?,
            Some(Code::Native(_)) => {
                return Err(Error::Unavailable(format!(
                    "'{name}' is not a state function"
                )));
            }
            Some(Code::Guest(module)) => {
                let export = if run.watch {
                    Guest::react
                } else {
                    Guest::apply
                };
                let guest = self.registry().load(module)?;
                let context = self.enter(&module.identity, function, &values, run)?;
                export(guest, &function.name, &values, context)?
            }
            Some(Code::Python(file)) => file.apply(self, function, args, run)?,
        };
        let ignored = |argument: &String| unknown_argument(function, argument) + " It was ignored.";
        outcome.warnings.extend(stray.iter().map(ignored));
        Ok(outcome)
    }

    fn check_call(&self, name: &str, function: &Function) -> Result<()> {
        let is_preview = self.job.minion.is_preview && self.depth == 0;
        if is_preview || function.pure && !self.call.grant().is_author() {
            return Ok(());
        }
        Ok(self.call.check(&Request::name(Capability::Call, name))?)
    }

    /// A native function runs with its caller's grant, and takes what it needs whole with no further check.
    fn check_whole_data(&self, function: &Function, values: &Dict) -> Result<()> {
        if !self.call.grant().is_author() {
            for capability in function.whole_data(values) {
                self.call.check(&Request::name(capability, ""))?;
            }
        }
        Ok(())
    }

    /// Binds the grant and the budget for one call of a module.
    pub(crate) fn enter(
        &self,
        module: &Arc<Module>,
        function: &Function,
        values: &Dict,
        run: StateRun,
    ) -> Result<Context> {
        let author = self.deeper(&function.name)?;
        let call = self.call.narrow(module.clone(), function, values, self);
        let call = call.with_test(run.test || self.call.is_test());
        let budget = Budget::new(self.job.allowance(call.grant()), self.budget.as_ref());
        let author = Caller {
            budget: Some(budget.clone()),
            ..author
        };
        let module = Caller {
            call: call.clone(),
            is_guest: true,
            ..author.clone()
        };
        let invocation = Invocation::new(author, module, function, values, run.requisites);
        Ok(Context {
            call,
            budget,
            services: Arc::new(invocation),
        })
    }

    fn deeper(&self, name: &str) -> Result<Self> {
        let limit = self.job.limits().nested_calls.unwrap_or(MAX_DEPTH);
        if self.depth >= limit {
            return Err(Error::Failed(format!(
                "Cannot call {name}: calls are nested {limit} deep (nested_calls)"
            )));
        }
        Ok(Self {
            depth: self.depth + 1,
            is_template: false,
            // That is how Python asks whether there is a function.
            is_guest: self.is_guest && name.starts_with("sys.list_"),
            ..self.clone()
        })
    }

    /// What follows any call. One within a module's call leaves the labels to that.
    pub(crate) fn ended<T>(&self, result: Result<T>) -> Result<T> {
        if self.budget.is_none() {
            self.call.label_new_files();
        }
        result.map_err(|mut error| {
            if matches!(error, Error::Unavailable(_)) {
                self.note_lack();
            }
            self.job.mask(error.message_mut());
            error
        })
    }
}

fn matched(function: &Function, args: &[Value], kwargs: &Dict) -> Result<Arguments> {
    function
        .match_arguments(args, kwargs)
        .map_err(|error| Error::Arguments(error.to_string()))
}

fn unknown_argument(function: &Function, argument: &str) -> String {
    let hint = crate::registry::suggest(argument, function.params.iter().map(|param| &*param.name));
    let hint = hint.map(|hint| format!(" {hint}")).unwrap_or_default();
    format!(
        "'{argument}' is an invalid keyword argument for '{}'.{hint}",
        function.name
    )
}
