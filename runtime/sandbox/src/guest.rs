//! Calling a loaded module.

use std::sync::Arc;

use saltern_formats::wire;
use saltern_machine::Call;
use saltern_value::{Dict, Value};
use wasmtime::{Store, UpdateDeadline};

use crate::bindings::ModulePre;
use crate::bindings::exports::saltern::host::functions::Guest as Functions;
use crate::bindings::wit::types;
use crate::host::Host;
use crate::{Budget, CallError, Outcome, Services};

/// A module that is ready to be called.
pub struct Guest(ModulePre<Host>);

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

type Reply<T> = wasmtime::Result<Result<T, types::Error>>;

impl Guest {
    pub(crate) fn new(linked: ModulePre<Host>) -> Self {
        Self(linked)
    }

    /// Runs an execution function. `arguments` are by parameter.
    pub fn execute(
        &self,
        function: &str,
        arguments: &Dict,
        context: Context,
    ) -> Result<Value, CallError> {
        let json = self.call(function, arguments, context, |exports, store, arguments| {
            exports.call_execute(store, function, arguments)
        })?;
        wire::decode(&json).map_err(|error| malformed(function, error))
    }

    /// Runs a state function.
    pub fn apply(
        &self,
        function: &str,
        arguments: &Dict,
        context: Context,
    ) -> Result<Outcome, CallError> {
        let outcome = self.call(function, arguments, context, |exports, store, arguments| {
            exports.call_apply(store, function, arguments)
        })?;
        outcome
            .try_into()
            .map_err(|error| malformed(function, error))
    }

    /// Runs a state function's reaction to `watch`.
    pub fn react(
        &self,
        function: &str,
        arguments: &Dict,
        context: Context,
    ) -> Result<Outcome, CallError> {
        let outcome = self.call(function, arguments, context, |exports, store, arguments| {
            exports.call_react(store, function, arguments)
        })?;
        outcome
            .try_into()
            .map_err(|error| malformed(function, error))
    }

    /// Makes an instance, calls it once, and drops it.
    fn call<T>(
        &self,
        function: &str,
        arguments: &Dict,
        context: Context,
        export: impl FnOnce(&Functions, &mut Store<Host>, &String) -> Reply<T>,
    ) -> Result<T, CallError> {
        let transfer = context.budget.transfer();
        let mut store = Store::new(self.0.engine(), Host::new(context));
        store.limiter(|host| host);
        store.set_hostcall_fuel(transfer);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().budget.time_left()?;
            Ok(UpdateDeadline::Continue(1))
        });
        let arguments = wire::encode(&arguments.clone().into());
        let reply = (self.0.instantiate(&mut store))
            .and_then(|instance| export(instance.saltern_host_functions(), &mut store, &arguments));
        let host = store.data_mut();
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
}

fn malformed(function: &str, error: impl std::fmt::Display) -> CallError {
    CallError::Failed(format!("{function} returned something malformed: {error}"))
}
