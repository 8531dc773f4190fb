//! Running the interpreter, and keeping it between calls where there are libraries.
//!
//! Importing Salt takes a hundred times as long as a call. So an interpreter goes on to serve the later
//! calls of its job that have the very same authority, and no others.

use std::sync::Arc;

use parking_lot::Mutex;
use saltern_machine::{Call, TemporaryFolder};
use saltern_policy::{Function, Module, Origin};
use saltern_sandbox::Resident;
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::Result;

/// How many interpreters may wait for a call. Each holds some tens of MiB.
const MOST: usize = 8;

/// A job's idle interpreters, the one that was used last at the end.
#[derive(Default)]
pub(super) struct Residents(Mutex<Vec<Idle>>);

struct Idle {
    standing: Standing,
    resident: Resident,
    /// Only a library has one.
    temporary: Option<TemporaryFolder>,
}

/// What an interpreter may do, and what it may have imported.
struct Standing {
    call: Call,
    /// Whose code it runs, but for a trusted tree's files, which share. A confined file that calls one of
    /// those gives it its own authority, and must not get at its code and its data.
    owner: Option<Arc<Module>>,
    libraries: Vec<String>,
}

impl Standing {
    fn is_same(&self, other: &Self) -> bool {
        self.call.grant().is_same_authority(other.call.grant())
            && self.call.is_test() == other.call.is_test()
            && self.owner == other.owner
            && self.libraries == other.libraries
    }
}

impl Residents {
    fn take(&self, standing: Standing) -> Result<Idle> {
        let mut idle = self.0.lock();
        if let Some(at) = idle.iter().rposition(|it| it.standing.is_same(&standing)) {
            return Ok(idle.remove(at));
        }
        let is_library = (standing.owner.as_ref()).is_some_and(|it| it.origin.is_library());
        let temporary = is_library.then(|| TemporaryFolder::new(&standing.call));
        Ok(Idle {
            temporary: temporary.transpose()?,
            resident: Resident::default(),
            standing,
        })
    }

    fn keep(&self, used: Idle) {
        // A grant that is bound to one call's arguments is not even the same as itself.
        if used.standing.is_same(&used.standing) {
            let mut idle = self.0.lock();
            idle.push(used);
            if idle.len() > MOST {
                idle.remove(0);
            }
        }
    }
}

impl Caller {
    /// Has the interpreter do `operation` for `function`, within this caller's grant and that of `module`.
    pub(super) fn interpret(
        &self,
        module: &Arc<Module>,
        function: &Function,
        operation: &str,
        request: &Dict,
        run: StateRun,
    ) -> Result<Value> {
        let lasts = self.has_libraries();
        request.update(&dict! { "lasts" => lasts, "generation" => self.job.python.generation() });
        let call = self.call_of(module, function);
        let mut idle = self.job.python.residents.take(Standing {
            call: call.with_test(run.test || self.call.is_test()),
            owner: (module.origin != Origin::Tree).then(|| module.clone()),
            libraries: self.library_digests(module),
        })?;
        let seat = (&mut idle.resident, idle.temporary.as_ref());
        let answer = self.interpret_in(seat, module, function, operation, request, run);
        if lasts {
            self.job.python.residents.keep(idle);
        }
        answer
    }

    /// The same in a given interpreter, with a given temporary folder.
    pub(super) fn interpret_in(
        &self,
        (resident, temporary): (&mut Resident, Option<&TemporaryFolder>),
        module: &Arc<Module>,
        function: &Function,
        operation: &str,
        request: &Dict,
        run: StateRun,
    ) -> Result<Value> {
        let interpreter = self.registry().interpreter()?;
        let importable = self.importable(module);
        let libraries = || importable.iter().map(|it| it.library());
        request.update(&dict! {
            "libraries" => libraries().map(|it| it.name()).collect::<Value>(),
            "has_salt" => libraries().any(|it| it.has_salt()),
            "proxytype" => self.job.minion.device.as_ref().map(|device| device.proxytype()),
        });
        let mut caller = self.clone();
        if let Some(folder) = temporary {
            request.insert("temporary", &*folder.path().to_string_lossy());
            caller.call = caller.call.within(folder);
        }
        let context = caller.enter(module, function, &Dict::new(), run)?;
        Ok(interpreter.execute_in(resident, &function.name, operation, request, context)?)
    }

    /// The host is told of no arguments, so it lends a file its caller's authority for none.
    pub(super) fn call_of(&self, module: &Arc<Module>, function: &Function) -> Call {
        (self.call).narrow(module.clone(), function, &Dict::new(), self)
    }

    /// Those of the libraries that `module` imports from.
    pub(super) fn library_digests(&self, module: &Module) -> Vec<String> {
        let importable = self.importable(module);
        Vec::from_iter(importable.iter().map(|it| it.library().digest().to_owned()))
    }
}
