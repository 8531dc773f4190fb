//! What would become of each Python file, for `saltern check`.

use std::sync::Arc;

use saltern_value::{Dict, Value};

use super::module::{items, text};
use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::{Minion, Request};

/// What becomes of a file in `_modules`, `_states`, `_grains` or `_utils`.
#[derive(Debug)]
#[non_exhaustive]
pub struct PythonReport {
    /// Its path in its tree, which is also the name of its entry in the policy.
    pub path: String,
    /// `sha256:` and the hash of its source.
    pub digest: String,
    /// Whether the policy trusts its tree, or names its digest or its signer.
    pub is_granted: bool,
    /// The module that it serves as or is imported as, or why it serves as none.
    pub module: Result<String, String>,
    /// The imports that would fail, by name and line.
    pub missing: Vec<(String, usize)>,
    /// Those that would fail, but that the file can do without.
    pub optional: Vec<(String, usize)>,
}

impl Minion {
    /// Loads each of its Python modules, states and grains as in a dry run, and says how that went.
    pub fn python_reports(
        &self,
        master: Option<Arc<dyn crate::Master>>,
    ) -> Result<Vec<PythonReport>, Error> {
        let request = Request {
            master,
            ..Request::default()
        };
        let mut caller = Caller::author(Arc::new(Job::new(self, &request)?));
        caller.call = caller.call.with_test(true);
        let kinds = [Kind::Grains, Kind::Modules, Kind::States, Kind::Utils].into_iter();
        let files = kinds.flat_map(|kind| caller.job.python.all(&caller.job, kind));
        let reports = files.map(|file| file.report(&caller)).collect();
        caller.job.machine.finish()?;
        Ok(reports)
    }
}

impl PythonFile {
    fn report(&self, caller: &Caller) -> PythonReport {
        // What keeps this from answering also keeps the file from loading, which says so.
        let answer = self.operate(caller, "imports", Dict::new());
        let imports = items(answer.as_ref().unwrap_or(&Value::None), "missing");
        let lacking = |guarded: bool| {
            let is_wanted =
                |it: &&Value| it.get("guarded").is_some_and(|it| it.is_true()) == guarded;
            let place = |it: &Value| (text(it, "name"), text(it, "line").parse().unwrap_or(1));
            imports.iter().filter(is_wanted).map(place).collect()
        };
        let module = match self.is_module() {
            true => self.serves_as(caller),
            false => self
                .admit()
                .and(answer)
                .and_then(|answer| match text(&answer, "error") {
                    error if error.is_empty() => Ok(self.import_name()),
                    error => Err(Error::Failed(error)),
                }),
        };
        let module = module.map_err(|error| {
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
            let (_, failures) = self.grains(caller);
            if !failures.is_empty() {
                return Err(Error::Failed(failures.join("\n")));
            }
        } else if let Some(obstacle) = caller.python_obstacle(self, name) {
            return Err(Error::Unavailable(obstacle));
        }
        Ok(name.clone())
    }
}
