//! Trying a library out before it is installed.

use std::path::PathBuf;
use std::sync::Arc;

use saltern_library::Library;
use saltern_policy::Policy;
use saltern_value::Dict;

use super::{Installed, find, in_order};
use crate::caller::Caller;
use crate::error::Error;
use crate::job::Job;
use crate::python::module::text;
use crate::python::{Kind, PythonFile};
use crate::{Minion, Request};

/// What became of one of a library's plug-in files when it was imported.
#[derive(Debug)]
#[non_exhaustive]
pub struct PluginReport {
    /// The folder of Salt's loader that it is in, such as `modules`.
    pub kind: String,
    /// Its path in the library.
    pub path: String,
    /// The package for lack of which it does not load.
    pub missing: Option<String>,
    /// Why it cannot be imported.
    pub error: Option<String>,
}

impl Minion {
    /// The folder of installed libraries, `libraries.d` beside the configuration.
    pub fn libraries_dir(&self) -> PathBuf {
        self.config.conf_dir().join("libraries.d")
    }

    /// Imports each plug-in of a library, with no authority, as if it were installed. That also
    /// compiles them, and what they import, into the cache.
    pub fn try_library(&self, library: &Library) -> Result<Vec<PluginReport>, Error> {
        self.registry.interpreter()?;
        let minion = Self {
            policy: Arc::new(Policy::clone(&self.policy).enforced()),
            ..self.clone()
        };
        let mut caller = Caller::author(Arc::new(Job::new(&minion, &Request::default())?));
        caller.call = caller.call.with_test(true);
        // No entry of the policy names it without its digest.
        let stranger = minion.policy.library(library.name(), "", None);
        let libraries = caller.job.python.libraries.current(|| {
            let mut all = find(&caller.job);
            all.retain(|it| it.identity.name != stranger.name);
            all.push(Installed {
                is_on_trial: true,
                ..Installed::as_module(library.clone(), stranger.clone(), None)
            });
            in_order(all)
        });
        let tried = libraries.iter().filter(|it| it.is_on_trial);
        // A utility matters only as far as another file needs it, and a proxy's grains as far as its module loads.
        let is_tried = |file: &&PythonFile| !matches!(file.kind, Kind::Utils | Kind::ProxyGrains);
        let files = (tried.flat_map(|it| &it.files)).filter(is_tried);
        let reports = files.map(|file| file.try_imports(&caller)).collect();
        caller.job.machine.finish()?;
        Ok(reports)
    }

    /// Drops the bytecode of a library that is no longer wanted.
    pub fn evict_library(&self, library: &Library) {
        self.registry.code_cache().evict(library.digest());
    }
}

impl PythonFile {
    fn try_imports(&self, caller: &Caller) -> PluginReport {
        let said = |text: String| Some(text).filter(|text| !text.is_empty());
        let (missing, error) = match self.operate(caller, "try_imports", Dict::new()) {
            Ok(answer) => (said(text(&answer, "missing")), said(text(&answer, "error"))),
            Err(error) => (None, Some(error.to_string())),
        };
        PluginReport {
            kind: self.kind.name().to_owned(),
            path: self.path_in_library().to_owned(),
            missing,
            error,
        }
    }
}
