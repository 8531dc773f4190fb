//! What a minion has to offer, for `saltern check`.

use std::sync::Arc;

use saltern_policy::FunctionKind;
use saltern_states::{Missing, Modules};

use crate::caller::Caller;
use crate::error::Result;
use crate::job::Job;
use crate::python::{Kind, PythonReport};
use crate::{BeaconEntry, Minion, Request};

/// One job in a dry run, which only looks things up. So each Python file is loaded at most once.
pub struct Inventory(Caller);

impl Minion {
    /// What a job of this `request` would have. The request's function is not called.
    pub fn inventory(&self, request: &Request) -> Result<Inventory> {
        let mut caller = Caller::author(Arc::new(Job::new(self, request)?));
        caller.call = caller.call.with_test(true);
        Ok(Inventory(caller))
    }
}

impl Inventory {
    /// Loads each of the tree's Python files, and says how that went.
    pub fn python_reports(&self) -> Vec<PythonReport> {
        self.0.python_reports()
    }

    /// Loads a proxy's module, and gives where its device is. It does not connect.
    pub fn device(&self) -> Result<Vec<saltern_policy::Address>> {
        self.0.ended(self.0.proxy_functions())?;
        Ok(self.0.job.device()?.addresses())
    }

    /// Whether there is such an execution function.
    pub fn function(&self, name: &str) -> Result<(), Missing> {
        let found = self.0.function(FunctionKind::Execution, name).map(drop);
        found.ok_or_else(|| self.0.missing(FunctionKind::Execution, name))
    }

    /// Whether there is such a state function.
    pub fn state(&self, name: &str) -> Result<(), Missing> {
        self.0.state_signature(name).map(drop)
    }

    /// Whether there is the beacon that an entry uses.
    pub fn beacon(&self, entry: &BeaconEntry) -> Result<(), Missing> {
        let found = entry.is_available(&self.0).then_some(());
        found.ok_or_else(|| self.0.missing_plugin(Kind::Beacons, &entry.function()))
    }

    /// The function of a returner, if there is such a one.
    pub fn returner(&self, name: &str) -> Result<String, Missing> {
        let function = crate::returners::function_of(name);
        match self.0.plugin(Kind::Returners, &function) {
            Some(_) => Ok(function),
            None => Err(self.0.missing_plugin(Kind::Returners, &function)),
        }
    }

    /// Ends its job.
    pub fn finish(&self) -> Result<()> {
        Ok(self.0.job.machine.finish()?)
    }
}
