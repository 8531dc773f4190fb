//! Running one state: its guards, its function, its `check_cmd` and its reaction.

use std::sync::Arc;

use saltern_value::{Dict, Value};

use super::outcome::Outcome;
use super::retry::Retry;
use super::{Engine, arguments, module_run, rehearse, retry};
use crate::Missing;
use crate::plan::Chunk;
use crate::{
    CallError, Context, FunctionCall, Modules, Options, ParamKind, Requisite, Returned, Signature,
    StateCall, Trigger,
};

/// A state function, or why there is none of that name.
pub(crate) struct Function {
    name: String,
    signature: Result<Signature, Missing>,
}

impl Function {
    pub(crate) fn find(name: &str, modules: &dyn Modules) -> Self {
        Self {
            name: name.to_owned(),
            signature: modules.state_signature(name),
        }
    }

    /// Whether a chunk can call it at all. The error has a line for each reason.
    pub(crate) fn check<'c>(
        &self,
        chunk: &'c Chunk,
        options: &'c Options,
    ) -> Result<(&Signature, Context<'c>), String> {
        let function = &self.name;
        options.check_function(function)?;
        let in_sls = chunk
            .origin
            .sls
            .as_ref()
            .map(|sls| format!(" in SLS '{sls}'"))
            .unwrap_or_default();
        let name = &chunk.args["name"];
        if name.as_str().is_none() && name.is_true() {
            let kind = name.type_name();
            return Err(format!(
                "ID '{name}'{in_sls} is not formed as a string, but is a {kind}\n"
            ));
        }
        let context = arguments::context(chunk, options)?;
        let signature = self
            .signature
            .as_ref()
            .map_err(|missing| not_found(chunk, function, missing))?;
        let missing: String = (signature.params.iter())
            .filter(|param| param.kind == ParamKind::Required && chunk.arg(&param.name).is_none())
            .map(|param| format!("Missing parameter {} for state {function}\n", param.name))
            .collect();
        if missing.is_empty() {
            Ok((signature, context))
        } else {
            Err(missing)
        }
    }
}

fn not_found(chunk: &Chunk, function: &str, missing: &Missing) -> String {
    let reason = missing.describe(function);
    match &chunk.origin.sls {
        Some(sls) => format!("State '{function}' was not found in SLS '{sls}'\nReason: {reason}\n"),
        None if missing.hint.is_none() => {
            format!("Specified state '{function}' was not found\n")
        }
        None => format!("Specified state '{function}' was not found\nReason: {reason}\n"),
    }
}

/// What is wanted of a state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Say what it would change, for a `prereq`.
    Predict,
    Run,
    /// Run, and react if that changed nothing.
    RunAndReact,
    /// Run, and say that a reaction was called off.
    RunWithoutReaction,
    /// Only react, for a `listen`.
    React,
}

/// A state whose turn has come. It can be sent to another thread.
pub(super) struct Task<'a> {
    pub(super) engine: Engine<'a>,
    pub(super) chunk: &'a Chunk,
    pub(super) function: Arc<Function>,
    pub(super) requisites: Vec<Requisite<'a>>,
    /// Its [`Context::number`], and those of the states whose changes set it off.
    pub(super) number: u64,
    pub(super) causes: Vec<u64>,
}

impl Task<'_> {
    pub(super) fn run(&self, mode: Mode) -> Outcome {
        let (signature, context) = match self.function.check(self.chunk, self.engine.options) {
            Ok((signature, _)) if mode == Mode::React && !signature.watch => {
                let reaction = format!("{}.mod_watch", self.chunk.module);
                return Outcome::failure(not_found(self.chunk, &reaction, &Missing::default()));
            }
            Ok(checked) => checked,
            Err(comment) => return Outcome::failure(comment),
        };
        let settings = arguments::check(self.chunk, signature)
            .and_then(|warnings| Ok((warnings, Retry::of(self.chunk)?)));
        let (warnings, retry) = match settings {
            Ok(settings) => settings,
            Err(comment) => return Outcome::failure(comment),
        };
        let context = Context {
            number: self.number,
            ..context
        };
        if let Err(error) = self.tell_of_causes(signature, context, mode) {
            return error.into();
        }
        let _span = tracing::debug_span!("state", state = %context.id).entered();
        let attempt = |watch| {
            let test = self.engine.options.test || mode == Mode::Predict;
            Outcome::timed(|| self.attempt(signature, context, watch, test))
        };
        let with_retries = |watch| retry::persist(retry, self.engine, || attempt(watch));
        let mut outcome = match mode {
            Mode::Predict => attempt(false),
            Mode::Run | Mode::RunAndReact | Mode::RunWithoutReaction => with_retries(false),
            Mode::React => with_retries(true),
        };
        // A state says this if its changes don't stand in for its reaction.
        let insists = outcome
            .extra
            .remove("force_mod_watch")
            .is_some_and(|it| it.is_true());
        let is_final =
            outcome.changed() && !insists || outcome.was_cut_short() || outcome.says("skip_watch");
        if mode == Mode::RunAndReact && signature.watch && !is_final {
            let earlier = std::mem::replace(&mut outcome, with_retries(true));
            outcome.calls += earlier.calls;
            if earlier.changed() {
                earlier.changes.update(&outcome.changes);
                outcome.changes = earlier.changes;
                outcome.comment = format!("{}\n{}", earlier.comment, outcome.comment);
            }
        }
        if mode == Mode::RunWithoutReaction {
            outcome.comment +=
                " mod_watch was not run because requisites were skipped by another state";
        }
        outcome.warnings.extend(warnings);
        outcome
    }

    fn tell_of_causes(
        &self,
        signature: &Signature,
        context: Context,
        mode: Mode,
    ) -> Result<(), CallError> {
        let is_real = !self.engine.options.test && mode != Mode::Predict;
        if self.causes.is_empty() || !is_real || mode == Mode::RunWithoutReaction {
            return Ok(());
        }
        let low = || {
            let low = self.chunk.to_low();
            low.insert("__env__", context.saltenv);
            low
        };
        self.engine.modules.triggered(&Trigger {
            context,
            function: &self.function.name,
            causes: &self.causes,
            reaction: signature.watch.then(low),
        })
    }

    fn attempt(&self, signature: &Signature, context: Context, watch: bool, test: bool) -> Outcome {
        let mut author = Author {
            modules: self.engine.modules,
            context,
            warnings: Vec::new(),
            is_rehearsed: self.engine.rehearsal.is_some(),
        };
        let refusals = || self.engine.rehearsal.map(|it| it.refusals());
        let mut steps = || {
            let before = refusals();
            // A guard that a plan has withheld has no say.
            let guarded = author.check_guards(self.chunk);
            let guarded =
                guarded.or_else(|error| (refusals() > before).then_some(None).ok_or(error));
            let mut outcome = match guarded? {
                Some(comment) => Outcome::new(Some(true), comment).with("skip_watch", true),
                None if self.engine.options.mock => Outcome::new(Some(true), "Not called, mocked"),
                None => self.perform(&mut author, signature, watch, test),
            };
            let is_done = !outcome.was_cut_short() && !rehearse::is_predicted(&outcome);
            if !signature.takes("check_cmd") && is_done {
                author.apply_check_cmd(self.chunk, &mut outcome);
            }
            Ok::<_, CallError>(outcome)
        };
        let mut outcome = steps().unwrap_or_else(Outcome::from);
        outcome.warnings.append(&mut author.warnings);
        outcome
    }

    fn perform(
        &self,
        author: &mut Author,
        signature: &Signature,
        watch: bool,
        test: bool,
    ) -> Outcome {
        let mut call = |test| {
            self.call(author, signature, watch, test)
                .unwrap_or_else(Outcome::from)
        };
        match self.engine.rehearsal.filter(|_| !test) {
            Some(rehearsal) => {
                let requisites: Vec<_> = self.requisites.iter().map(|it| it.id).collect();
                rehearse::call(rehearsal, &requisites, call)
            }
            None => call(test),
        }
    }

    fn call(
        &self,
        author: &mut Author,
        signature: &Signature,
        watch: bool,
        test: bool,
    ) -> Result<Outcome, CallError> {
        let function = self.function.name.as_str();
        let args = author.fill_slots(&arguments::for_function(self.chunk, signature))?;
        if module_run::FUNCTIONS.contains(&function) {
            return match function == "module.run" || watch {
                true => author.run_module(&self.chunk.id, &args, test),
                false => Ok(Outcome::new(Some(true), "")),
            };
        }
        let (context, requisites) = (author.context, &self.requisites[..]);
        let call = StateCall {
            function,
            watch,
            args,
            test,
            context,
            requisites,
        };
        Ok(Outcome::from_return(&self.engine.modules.run_state(&call)?))
    }
}

/// Does what a state's author wrote beside the state function, with the author's authority.
pub(super) struct Author<'a> {
    pub(super) modules: &'a dyn Modules,
    pub(super) context: Context<'a>,
    /// What was written to no effect.
    pub(super) warnings: Vec<String>,
    /// In a plan, a slot counts as a condition: it runs, as it does in a dry run.
    pub(super) is_rehearsed: bool,
}

impl Author<'_> {
    pub(super) fn call(
        &self,
        function: &str,
        args: Vec<Value>,
        kwargs: Dict,
    ) -> Result<Returned, CallError> {
        self.call_as(false, function, args, kwargs)
    }

    /// Calls a function whose answer decides on the state.
    pub(super) fn ask(
        &self,
        function: &str,
        args: Vec<Value>,
        kwargs: Dict,
    ) -> Result<Returned, CallError> {
        self.call_as(true, function, args, kwargs)
    }

    pub(super) fn call_as(
        &self,
        is_condition: bool,
        function: &str,
        args: Vec<Value>,
        kwargs: Dict,
    ) -> Result<Returned, CallError> {
        // Some functions change their arguments in place, and these may be shared with other states.
        let (args, kwargs) = (
            args.iter().map(Value::deep_copy).collect(),
            kwargs.deep_copy(),
        );
        self.modules.call(&FunctionCall {
            function,
            args,
            kwargs,
            is_condition,
            context: self.context,
        })
    }
}
