//! Loading a file to learn its name and its functions.

use saltern_formats::wire;
use saltern_policy::{Function, FunctionKind, Param, ParamKind};
use saltern_value::{Dict, Value};

use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::error::{Error, Result};

/// What a file offers, once its `__virtual__` has agreed.
pub(crate) struct PythonModule {
    /// The first part of its functions' names. Under `__virtual_aliases__` they have others too.
    pub(crate) name: String,
    pub(crate) functions: Vec<Function>,
}

/// The files that are being loaded, outermost first. None of them is loaded again from within.
#[derive(Clone, Default)]
pub(crate) struct Loading(Vec<(Kind, String)>);

impl Loading {
    pub(crate) fn has_grains(&self) -> bool {
        (self.0.iter()).any(|(kind, _)| matches!(kind, Kind::Grains | Kind::ProxyGrains))
    }

    fn has(&self, file: &PythonFile) -> bool {
        self.0.iter().any(|(_, other)| *other == file.label())
    }
}

impl PythonFile {
    /// Its functions. A file that does not load has none.
    pub(crate) fn functions(&self, asker: &Caller) -> &[Function] {
        self.load(asker).map_or(&[], |module| &module.functions)
    }

    /// One of them, by its full name.
    pub(crate) fn function(&self, asker: &Caller, name: &str) -> Option<&Function> {
        self.functions(asker).iter().find(|it| it.name == name)
    }

    /// The module, or why the file does not load. Either is kept for the job.
    pub(crate) fn load(&self, asker: &Caller) -> Result<&PythonModule> {
        let cannot = |cause: &dyn std::fmt::Display| {
            Error::Unavailable(format!("{} did not load: {cause}", self.label()))
        };
        let loaded = match self.loaded.get() {
            Some(loaded) => loaded,
            None if asker.loading.has(self) => return Err(cannot(&"it is still being loaded")),
            None => {
                // The file may ask for other modules, on any thread, so no lock is held while it runs.
                let described = self.describe(asker);
                if let Err(cause) = &described
                    && !matches!(cause, Error::Unavailable(_))
                    // Salt has many files that are for other machines.
                    && !self.identity.origin.is_library()
                {
                    let text = self.note_failure(asker, cannot(cause).to_string());
                    // No error follows, since the built-in module answers in its place.
                    if asker.registry().is_taken(&self.stem) {
                        tracing::warn!("{text}");
                    }
                }
                self.loaded.get_or_init(|| described)
            }
        };
        loaded.as_ref().map_err(|cause| cannot(cause))
    }

    /// Does `work` for the whole job, and so as its author, whoever is first to need it.
    pub(super) fn for_job<T>(&self, asker: &Caller, work: impl FnOnce(Caller) -> T) -> T {
        let mut author = asker.as_author();
        author.loading.0.push((self.kind, self.label()));
        let call = author.call.clone();
        let result = asker.exempt(|| work(author));
        for note in call.take_notes() {
            asker.call.note(&note);
        }
        result
    }

    /// A file whose `__virtual__` says no is [`Error::Unavailable`].
    fn describe(&self, asker: &Caller) -> Result<PythonModule> {
        self.admit()?;
        let is_test = asker.call.is_test() || asker.job.flag("test");
        let answer = self.for_job(asker, |mut author| {
            author.call = author.call.with_test(is_test);
            self.operate(&author, "describe", Dict::new())
        })?;
        let name = text(&answer, "name");
        if name.is_empty() {
            let is_declined = answer.get("declined").is_some_and(|it| it.is_true());
            let error = if is_declined {
                Error::Unavailable
            } else {
                Error::Failed
            };
            return Err(error(text(&answer, "reason")));
        }
        let kind = match self.kind {
            Kind::States => FunctionKind::State,
            _ => FunctionKind::Execution,
        };
        let described = items(&answer, "functions");
        let reacts = described.iter().any(|it| text(it, "name") == "mod_watch");
        let function = |name: &str, described: &Value| {
            let mut function = Function::new(format!("{name}.{}", text(described, "name")), kind);
            function.doc = text(described, "doc");
            function.watch = reacts && kind == FunctionKind::State;
            function.params = items(described, "params").iter().map(param).collect();
            function
        };
        let aliases = Vec::from_iter(items(&answer, "aliases").iter().map(Value::to_string));
        let functions = ([&name].into_iter().chain(&aliases))
            .flat_map(|name| described.iter().map(move |it| function(name, it)))
            .collect();
        Ok(PythonModule { name, functions })
    }
}

fn param(described: &Value) -> Param {
    let kind = match text(described, "kind").as_str() {
        "args" => ParamKind::Variadic,
        "kwargs" => ParamKind::Rest,
        _ => ParamKind::Positional,
    };
    let default = described.get("default");
    let mut param = Param::new(text(described, "name"), kind);
    param.required = default.is_none() && kind == ParamKind::Positional;
    param.default = default.and_then(|value| serde_json::from_str(&wire::encode(&value)).ok());
    param
}

/// An entry of the interpreter's answer as text, which is empty for `None`.
pub(super) fn text(answer: &Value, key: &str) -> String {
    let value = answer.get(key).filter(|value| !value.is_none());
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// An entry of the interpreter's answer that is a list.
pub(super) fn items(answer: &Value, key: &str) -> Vec<Value> {
    answer
        .get(key)
        .and_then(|it| it.items())
        .unwrap_or_default()
}
