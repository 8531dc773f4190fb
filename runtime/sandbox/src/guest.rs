//! Calling a loaded module.

use std::sync::Arc;

use saltern_formats::wire;
use saltern_machine::Call;
use saltern_machine::net::Connection;
use saltern_value::{Dict, Value};
use wasmtime::Store;

use crate::bindings::ModulePre;
use crate::bindings::exports::saltern::host::functions::Guest as Functions;
use crate::bindings::wit::types;
use crate::host::{Host, Seat};
use crate::instance::Instance;
use crate::spares::Spares;
use crate::{Budget, CallError, Outcome, Services};

/// A module that is ready to be called.
pub struct Guest {
    linked: ModulePre<Seat>,
    spares: Option<Spares>,
}

/// Everything that one call of a guest can reach.
#[derive(Clone)]
pub struct Context {
    /// Its authority over the machine.
    pub call: Call,
    /// Its memory and time.
    pub budget: Budget,
    /// The rest of the minion.
    pub services: Arc<dyn Services>,
}

/// An instance that serves one call after another, and keeps its memory and its handles between them.
///
/// It holds no authority meanwhile, but it remembers what it has read, and its connections stay open. So
/// all of its calls must have the same authority.
#[derive(Default)]
pub struct Resident(Option<Instance>);

impl Resident {
    /// The connections that it holds.
    pub fn connections(&mut self) -> impl Iterator<Item = &Connection> {
        let handles = self.0.as_mut().and_then(|it| it.handles.as_mut());
        handles.into_iter().flat_map(|it| it.connections())
    }
}

type Reply<T> = wasmtime::Result<Result<T, types::Error>>;

impl Guest {
    pub(crate) fn new(linked: ModulePre<Seat>, spares: Option<Spares>) -> Self {
        Self { linked, spares }
    }

    /// Runs an execution function. `arguments` are by parameter.
    pub fn execute(
        &self,
        function: &str,
        arguments: &Dict,
        context: Context,
    ) -> Result<Value, CallError> {
        let memory = context.budget.memory_left();
        let json = self.call(function, arguments, context, |exports, store, arguments| {
            exports.call_execute(store, function, arguments)
        })?;
        wire::decode_within(&json, memory).map_err(|error| malformed(function, error))
    }

    /// Runs an interpreter's `operation` in `resident`. Errors name `function`, on whose behalf it runs.
    pub fn execute_in(
        &self,
        Resident(kept): &mut Resident,
        function: &str,
        operation: &str,
        arguments: &Dict,
        context: Context,
    ) -> Result<Value, CallError> {
        let memory = context.budget.memory_left();
        let mut instance = kept.take().unwrap_or_else(|| Instance::new(&self.linked));
        let arguments = wire::encode(&arguments.clone().into());
        let (reply, mut host) =
            instance.serve(&self.linked, Host::new(context), |exports, store| {
                exports.call_execute(store, operation, &arguments)
            });
        // One that has trapped cannot be entered again.
        if reply.is_ok() {
            kept.insert(instance).keep_handles(&mut host);
        }
        let json = answer(function, reply, host)?;
        wire::decode_within(&json, memory).map_err(|error| malformed(function, error))
    }

    /// Runs a state function.
    pub fn apply(
        &self,
        function: &str,
        arguments: &Dict,
        context: Context,
    ) -> Result<Outcome, CallError> {
        let memory = context.budget.memory_left();
        let outcome = self.call(function, arguments, context, |exports, store, arguments| {
            exports.call_apply(store, function, arguments)
        })?;
        Outcome::read(outcome, memory).map_err(|error| malformed(function, error))
    }

    /// Runs a state function's reaction to `watch`.
    pub fn react(
        &self,
        function: &str,
        arguments: &Dict,
        context: Context,
    ) -> Result<Outcome, CallError> {
        let memory = context.budget.memory_left();
        let outcome = self.call(function, arguments, context, |exports, store, arguments| {
            exports.call_react(store, function, arguments)
        })?;
        Outcome::read(outcome, memory).map_err(|error| malformed(function, error))
    }

    /// Calls a new instance once, and drops it.
    fn call<T>(
        &self,
        function: &str,
        arguments: &Dict,
        context: Context,
        export: impl FnOnce(&Functions, &mut Store<Seat>, &String) -> Reply<T>,
    ) -> Result<T, CallError> {
        let spare = self.spares.as_ref().and_then(Spares::take);
        let mut instance = spare.unwrap_or_else(|| Instance::new(&self.linked));
        let arguments = wire::encode(&arguments.clone().into());
        let (reply, host) = instance.serve(&self.linked, Host::new(context), |exports, store| {
            export(exports, store, &arguments)
        });
        if let Some(spares) = &self.spares {
            spares.discard(instance);
        }
        answer(function, reply, host)
    }
}

/// What a call's `reply` means to its caller.
fn answer<T>(function: &str, reply: Reply<T>, mut host: Host) -> Result<T, CallError> {
    match reply {
        Ok(Ok(value)) => Ok(value),
        // Only the host can say that something was denied.
        Ok(Err(types::Error::Denied(text))) if host.was_denied => Err(CallError::Denied(text)),
        Ok(Err(types::Error::NotFound(text))) => Err(CallError::NotFound(text)),
        Ok(Err(types::Error::Denied(text) | types::Error::Failed(text))) => {
            Err(CallError::Failed(text))
        }
        Err(trap) => {
            let mut cause = host
                .panic
                .take()
                .unwrap_or_else(|| trap.root_cause().to_string());
            // wasmtime keeps the type of this error private.
            if cause.contains("fuel allocated for hostcalls") {
                let transfer = host.budget.transfer();
                cause = format!(
                    "it passed more than the limit of {transfer} bytes at once (module_transfer)"
                );
            }
            Err(CallError::Trapped(format!(
                "{function} was stopped: {cause}"
            )))
        }
    }
}

fn malformed(function: &str, error: impl std::fmt::Display) -> CallError {
    CallError::Failed(format!("{function} returned something malformed: {error}"))
}
