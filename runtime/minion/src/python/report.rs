//! What would become of each Python file, for `saltern check`.

use saltern_policy::FunctionKind;
use saltern_value::{Dict, Value};

use super::module::{items, text};
use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::error::{Error, Result};

/// What becomes of a file in `_modules`, or in another folder of a tree's Python.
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

impl Caller {
    pub(crate) fn python_reports(&self) -> Vec<PythonReport> {
        let mut kinds = Kind::LOADED;
        kinds.sort_by_key(|kind| kind.name());
        let files = (kinds.into_iter()).flat_map(|kind| self.job.python.all(&self.job, kind));
        // Of the proxy modules, a minion uses at most one, which has a report of its own.
        let files = files.filter(|file| file.kind != Kind::Proxy);
        files.map(|file| file.report(self)).collect()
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
        let is_built_in = match self.kind {
            Kind::Grains => {
                let (_, failures) = self.grains(caller);
                if !failures.is_empty() {
                    return Err(Error::Failed(failures.join("\n")));
                }
                false
            }
            Kind::Modules | Kind::States => match caller.python_obstacle(self, name) {
                Some(obstacle) => return Err(Error::Unavailable(obstacle)),
                None => false,
            },
            Kind::Beacons => {
                (caller.function(FunctionKind::Beacon, &format!("{name}.beacon"))).is_some()
            }
            Kind::Sdb => saltern_config::sdb::is_built_in(name),
            Kind::Renderers => saltern_render::built_in_renderers().any(|it| it == name),
            Kind::Returners | Kind::Utils | Kind::Proxy | Kind::ProxyGrains | Kind::Render => false,
        };
        if is_built_in {
            return Err(Error::Unavailable(format!(
                "{} loads as {name}, and Saltern's own {name} is used in its place. Give it another name",
                self.path
            )));
        }
        Ok(name.clone())
    }
}
