//! What would become of each Python file, for `saltern check`.

use std::sync::Arc;

use saltern_value::{Dict, Value};

use super::module::{items, text};
use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::{Minion, Request};

/// What becomes of a file in `_modules`, `_states` or `_grains`.
#[derive(Debug)]
#[non_exhaustive]
pub struct PythonReport {
    /// Its path in its tree, which is also the name of its entry in the policy.
    pub path: String,
    /// `sha256:` and the hash of its source.
    pub digest: String,
    /// Whether the policy has an entry with that digest.
    pub is_granted: bool,
    /// The module that it serves as, or why it serves as none.
    pub module: Result<String, String>,
    /// The imports that would fail, by name and line.
    pub missing: Vec<(String, usize)>,
    /// Those that would fail, but that the file can do without.
    pub optional: Vec<(String, usize)>,
}

impl Minion {
    /// Loads each of its Python modules, states and grains as in a dry run, and says how that went.
    pub fn python_reports(&self) -> Result<Vec<PythonReport>, Error> {
        let mut caller = Caller::author(Arc::new(Job::new(self, &Request::default())?));
        caller.call = caller.call.with_test(true);
        let kinds = [Kind::Grains, Kind::Modules, Kind::States].into_iter();
        let files = kinds.flat_map(|kind| caller.python_files(kind));
        let reports = files.map(|file| file.report(&caller)).collect();
        caller.job.machine.finish()?;
        Ok(reports)
    }
}

impl PythonFile {
    fn report(&self, caller: &Caller) -> PythonReport {
        // What keeps this from answering also keeps the file from loading, which says so.
        let answer = self.operate(caller, "imports", Dict::new());
        let imports = items(&answer.unwrap_or_default(), "missing");
        let lacking = |guarded: bool| {
            let is_wanted =
                |it: &&Value| it.get("guarded").is_some_and(|it| it.is_true()) == guarded;
            let place = |it: &Value| (text(it, "name"), text(it, "line").parse().unwrap_or(1));
            imports.iter().filter(is_wanted).map(place).collect()
        };
        let module = self.serves_as(caller).map_err(|error| {
            let mut reason = error.to_string();
            caller.job.mask(&mut reason);
            reason
        });
        PythonReport {
            path: self.path.clone(),
            digest: self.identity.digest.clone(),
            is_granted: caller.job.minion.policy.trusts(&self.identity),
            module,
            missing: lacking(false),
            optional: lacking(true),
        }
    }

    fn serves_as(&self, caller: &Caller) -> Result<String> {
        let name = &self.load(caller)?.name;
        if self.kind == Kind::Grains {
            self.grains(caller)?;
        } else if let Some(obstacle) = caller.python_obstacle(self, name) {
            return Err(Error::Unavailable(obstacle));
        }
        Ok(name.clone())
    }
}
