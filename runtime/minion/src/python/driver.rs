//! A proxy module in an interpreter of its own, which outlasts the jobs that call it.

use std::sync::Arc;

use saltern_machine::TemporaryFolder;
use saltern_machine::net::Connection;
use saltern_policy::{Function, FunctionKind, Module};
use saltern_sandbox::Resident;
use saltern_value::{Dict, Value, dict};

use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::{Error, Result};

/// Dropping it closes whatever the module has open.
pub(crate) struct Driver {
    identity: Arc<Module>,
    /// With the module's source and all that it may import from its tree.
    introduction: Dict,
    libraries: Vec<String>,
    resident: Resident,
}

fn function() -> Function {
    Function::new("the proxy module", FunctionKind::Execution)
}

impl Caller {
    /// The file that is meant for `proxytype`. A tree's comes before a library's.
    pub(crate) fn proxy_module(&self, proxytype: &str) -> Result<&PythonFile> {
        let trees = self.python_files(Kind::Proxy).iter();
        let mut files = trees.chain(self.library_files(Kind::Proxy));
        files.find(|file| file.is_called(proxytype)).ok_or_else(|| {
            Error::Failed(format!(
                "There is no proxy module {proxytype}. Put it in _proxy in the file roots and run \
                 saltutil.sync_all, or install a library that has it"
            ))
        })
    }
}

impl Driver {
    /// One for the module that `caller`'s job has for `proxytype`. Nothing of it has run yet.
    pub(crate) fn new(caller: &Caller, proxytype: &str) -> Result<Self> {
        let file = caller.proxy_module(proxytype)?;
        file.admit()?;
        Ok(Self {
            identity: file.identity.clone(),
            introduction: file.introduction(caller)?,
            libraries: caller.library_digests(&file.identity),
            resident: Resident::default(),
        })
    }

    /// Whether both run the very same code.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.identity == other.identity && self.libraries == other.libraries)
            && self.introduction == other.introduction
    }

    pub(crate) fn has_lost_connection(&mut self) -> bool {
        self.resident.connections().any(Connection::is_hung_up)
    }

    /// Refuses a dry run that may not speak on its connections. A refusal in the midst of a request would leave
    /// the module's client unfit for the next job.
    pub(crate) fn check_dry_run(&mut self, caller: &Caller) -> Result<()> {
        let call = caller.call_of(&self.identity, &function());
        Ok((self.resident.connections()).try_for_each(|it| it.check_dry_run(&call))?)
    }

    /// Has the interpreter's `device` module act on `message`, with the module's own authority in `caller`'s job.
    pub(crate) fn ask(&mut self, caller: &Caller, message: Dict) -> Result<Value> {
        let function = function();
        let request = dict! { "message" => message, "lasts" => true, "generation" => 0 };
        request.update(&self.introduction);
        let temporary = (self.identity.origin.is_library())
            .then(|| TemporaryFolder::new(&caller.call_of(&self.identity, &function)))
            .transpose()?;
        let (seat, run) = (
            (&mut self.resident, temporary.as_ref()),
            StateRun::default(),
        );
        caller.ended(caller.interpret_in(seat, &self.identity, &function, "device", &request, run))
    }
}
