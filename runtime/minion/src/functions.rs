//! Which function a name means to a job: one of the minion's modules, of the job's Python files, or of a library.

use std::collections::BTreeSet;

use saltern_policy::{Function, FunctionKind, Origin};
use saltern_states::Missing;

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::python::{Kind, PythonFile};
use crate::registry::{Code, suggest};

impl Caller {
    /// A function, if there is one of that name.
    pub(crate) fn function(&self, kind: FunctionKind, name: &str) -> Option<(&Function, Code<'_>)> {
        self.own_function(kind, name).or_else(|| {
            let is_open = self.is_open_to_libraries(kind, name);
            let (function, file) = is_open.then(|| self.library_function(kind.into(), name))??;
            Some((function, Code::Python(file)))
        })
    }

    /// Whether a library's function of this name would count.
    pub(crate) fn is_left_to_libraries(&self, kind: Kind, name: &str) -> bool {
        let kind = match kind {
            Kind::Modules => FunctionKind::Execution,
            Kind::States => FunctionKind::State,
            _ => return false,
        };
        self.own_function(kind, name).is_none() && self.is_open_to_libraries(kind, name)
    }

    fn is_open_to_libraries(&self, kind: FunctionKind, name: &str) -> bool {
        let namespace = name.split('.').next().unwrap_or_default();
        let is_engines =
            kind == FunctionKind::State && self.native_states().any(|it| it.name == name);
        kind != FunctionKind::Beacon
            && !is_engines
            && self.registry().is_enabled(kind, namespace)
            && !self.is_kept_for_component(namespace)
    }

    /// A library's entry in the policy has a digest too, but its name is not that of a module.
    fn is_kept_for_component(&self, namespace: &str) -> bool {
        self.job.minion.policy.reserves(namespace) && !self.has_library(namespace)
    }

    /// A function that is no library's.
    fn own_function(&self, kind: FunctionKind, name: &str) -> Option<(&Function, Code<'_>)> {
        let (registry, policy) = (self.registry(), &self.job.minion.policy);
        let (namespace, short) = name.split_once('.')?;
        let found = registry.get(kind, name);
        let is_taken = registry.is_taken(namespace);
        let is_settled = match found {
            Some((_, Code::Native(_))) => true,
            _ if kind == FunctionKind::Beacon => true,
            _ if is_taken => !policy.replaces_builtins() && !policy.trusts_tree(),
            Some(_) => policy.reserves(namespace),
            None => self.is_kept_for_component(namespace),
        };
        if is_settled || !registry.is_enabled(kind, namespace) {
            return found;
        }
        let provider = (self.job.minion.config.get("providers")).and_then(|all| all.get(namespace));
        let may_serve = |file: &PythonFile| match found {
            // Most files mention `cmd` or `file`, and a call of those must not load them all.
            _ if is_taken && file.identity.origin == Origin::Tree => {
                provider.is_some() || file.is_called(namespace)
            }
            _ if is_taken => policy.may_replace_builtin(&file.identity),
            Some((_, Code::Guest(rival))) => {
                policy.trusts(&file.identity) && !policy.trusts(&rival.identity)
            }
            _ => true,
        };
        let offer = |namespace: &str| self.python_function(kind, namespace, short, may_serve);
        let offered = provider.as_ref().and_then(|other| offer(&other.to_str()));
        match offered.or_else(|| offer(namespace)) {
            Some((function, file)) => Some((function, Code::Python(file))),
            None => found,
        }
    }

    /// A function, or an error that says why there is none.
    pub(crate) fn find_function(
        &self,
        kind: FunctionKind,
        name: &str,
    ) -> Result<(&Function, Code<'_>)> {
        let unavailable = || Error::Unavailable(self.missing(kind, name).describe(name));
        self.function(kind, name).ok_or_else(unavailable)
    }

    /// Why there is no function of that name.
    pub(crate) fn missing(&self, kind: FunctionKind, name: &str) -> Missing {
        let hint = self
            .python_hint(kind, name)
            .or_else(|| self.device_hint(kind, name))
            .or_else(|| self.library_hint(kind.into(), name))
            .or_else(|| self.known_source(kind, name))
            .or_else(|| self.registry().hint(kind, name));
        Missing { hint }
    }

    /// The same, if the cause is a module that is refused, does not load or is not installed. It is cheap enough for a
    /// function that a template only asks about.
    pub(crate) fn obstacle(&self, kind: FunctionKind, name: &str) -> Option<String> {
        let (namespace, _) = name.split_once('.')?;
        (self.python_hint(kind, name))
            .or_else(|| self.registry().refusal(namespace))
            .or_else(|| self.library_hint(kind.into(), name))
            .or_else(|| self.known_source(kind, name))
    }

    /// The library to install, unless the options or a component account for the name.
    fn known_source(&self, kind: FunctionKind, name: &str) -> Option<String> {
        let (registry, (namespace, _)) = (self.registry(), name.split_once('.')?);
        let hint = self.where_to_get(kind.into(), name)?;
        (registry.is_enabled(kind, namespace) && !registry.has_component(namespace)).then_some(hint)
    }

    /// Every function of a kind that can be called, once each. This loads every module.
    pub(crate) fn functions(&self, kind: FunctionKind) -> impl Iterator<Item = &Function> {
        self.functions_in(kind, |_| true)
    }

    /// The same, but for the libraries' files that are not of a module that `is_wanted`.
    pub(crate) fn functions_in(
        &self,
        kind: FunctionKind,
        is_wanted: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = &Function> {
        let libraries = self.library_files(kind.into());
        let libraries = libraries.filter(|file| file.installed_names().any(&is_wanted));
        let files = self.python_files(kind.into()).iter().chain(libraries);
        let python = files.flat_map(|file| file.functions(self));
        let all = self.registry().functions(kind).chain(python);
        let names: BTreeSet<&str> = all.map(|function| &*function.name).collect();
        (names.into_iter()).filter_map(move |name| Some(self.function(kind, name)?.0))
    }

    /// Why a Python file may not serve the module that it loads as, if it may not.
    pub(crate) fn python_obstacle(&self, file: &PythonFile, namespace: &str) -> Option<String> {
        let (policy, name) = (&self.job.minion.policy, &file.identity.name);
        if self.registry().is_taken(namespace) {
            (!policy.may_replace_builtin(&file.identity)).then(|| {
                let trust = match file.identity.could_be_trusted() && !policy.reserves(name) {
                    true => "set trust: [tree], or ",
                    false => "",
                };
                format!(
                    "{name} loads as {namespace}, which is built in. To allow that, {trust}set \
                     modules.{name}.digest: {} and modules.{name}.replaces_builtin: true",
                    file.identity.digest
                )
            })
        } else {
            self.is_kept_for_component(namespace).then(|| {
                format!("{name} loads as {namespace}, which modules.{namespace} in the policy keeps for a component")
            })
        }
    }

    /// What the Python files have to say of a function that was not found.
    fn python_hint(&self, kind: FunctionKind, name: &str) -> Option<String> {
        let (namespace, short) = name.split_once('.')?;
        if !self.registry().is_enabled(kind, namespace) {
            return None;
        }
        if let Some((_, file)) = self.python_function(kind, namespace, short, |_| true) {
            return self.python_obstacle(file, namespace);
        }
        self.files_hint(kind.into(), name)
    }

    /// What became of the files that are meant to have the module of a function.
    pub(crate) fn files_hint(&self, kind: Kind, name: &str) -> Option<String> {
        let (namespace, _) = name.split_once('.')?;
        let files = self.python_files(kind).iter();
        let mut files = files.filter(|file| file.is_called(namespace));
        files.find_map(|file| match file.load(self) {
            Err(reason) => Some(reason.to_string()),
            Ok(module) if module.name != namespace => {
                Some(format!("{} loads as {}.", file.identity.name, module.name))
            }
            Ok(module) => {
                let names = module.functions.iter().map(|function| &*function.name);
                suggest(name, names)
            }
        })
    }

    /// A Python file's function. A file that the policy trusts wins over one that it doesn't, and
    /// then one that is named after the module.
    pub(crate) fn python_function(
        &self,
        kind: impl Into<Kind>,
        namespace: &str,
        short: &str,
        may_serve: impl Fn(&PythonFile) -> bool,
    ) -> Option<(&Function, &PythonFile)> {
        let policy = &self.job.minion.policy;
        let mut files: Vec<_> = (self.python_files(kind.into()).iter())
            .filter(|file| may_serve(file) && file.mentions(namespace))
            .collect();
        // Trusting the minion's tree does not put its files before a tenant's own.
        let is_favoured = |file: &PythonFile| {
            policy.trusts(&file.identity) || policy.trusts_tree() && file.is_tenants()
        };
        files.sort_by_key(|file| (!is_favoured(file), file.stem != namespace));
        let name = format!("{namespace}.{short}");
        (files.into_iter()).find_map(|file| Some((file.function(self, &name)?, file)))
    }
}
