//! Serving the libraries' code to an interpreter.

use std::sync::Arc;

use saltern_library::Library;
use saltern_policy::{Function, FunctionKind, Module, Origin};
use saltern_sandbox::{CallError, Libraries, LibraryEntry};
use saltern_value::{Value, dict};

use super::Importable;
use crate::caller::Caller;
use crate::dispatch::StateRun;
use crate::error::{Error, Result};
use crate::python::Kind;

impl Caller {
    /// The library that a path starts with, and the rest of the path, if this caller may import from it.
    fn locate<'a>(&self, path: &'a str) -> Option<(Importable<'_>, &'a str)> {
        let (name, inner) = path.split_once('/').unwrap_or((path, ""));
        let holder = self
            .call
            .grant()
            .module()
            .filter(|it| it.origin.is_python())?;
        let mut importable = self.importable(holder).into_iter();
        let found = importable.find(|it| it.library().name() == name)?;
        (inner.is_empty() || found.has(inner)).then_some((found, inner))
    }

    /// Compiles a file in an interpreter that runs nothing else. The result is kept for other jobs, with
    /// other authority, so no library's code may have had a hand in it.
    fn compile(&self, library: &Library, path: &str) -> Result<Vec<u8>> {
        let compiler = Arc::new(Module {
            name: format!("{}'s compiler", library.name()),
            digest: library.digest().to_owned(),
            origin: Origin::Python {
                signer: None,
                is_tenants: true,
            },
        });
        let source = library.read(path).map_err(Error::failed)?;
        let request = dict! { "path" => path, "source" => Value::Bytes(source.into()) };
        let function = Function::new(path, FunctionKind::Execution);
        let author = Self::author(self.job.clone());
        let run = StateRun::default();
        match author.interpret(&compiler, &function, "bytecode", &request, run)? {
            Value::Bytes(code) => Ok(code.to_vec()),
            other => Err(Error::Failed(format!(
                "Compiling {path} gave a {}",
                other.type_name()
            ))),
        }
    }
}

fn absent(path: &str) -> CallError {
    CallError::NotFound(format!("no library has {path}"))
}

impl Libraries for Caller {
    fn entries(&self, folder: &str) -> Option<Vec<LibraryEntry>> {
        let (found, inner) = self.locate(folder)?;
        let entries = found.library().entries(inner)?.into_iter();
        let is_shown = |name| found.has(format!("{inner}/{name}").trim_start_matches('/'));
        let shown = entries.filter(|(name, _)| found.is_whole || is_shown(*name));
        Some(Vec::from_iter(shown.map(|(name, size)| LibraryEntry {
            name: name.to_owned(),
            size,
        })))
    }

    fn read(&self, file: &str) -> Result<Vec<u8>, CallError> {
        let (found, inner) = self.locate(file).ok_or_else(|| absent(file))?;
        found.library().hash(inner).ok_or_else(|| absent(file))?;
        Ok(found.library().read(inner).map_err(Error::failed)?)
    }

    fn bytecode(&self, file: &str) -> Result<Vec<u8>, CallError> {
        let (found, inner) = self.locate(file).ok_or_else(|| absent(file))?;
        let library = found.library();
        let hash = library.hash(inner).ok_or_else(|| absent(file))?;
        let compile = || self.exempt(|| self.compile(library, inner));
        Ok(self
            .registry()
            .code_cache()
            .bytecode(library.digest(), hash, compile)?)
    }

    fn candidates(&self, kind: &str, function: &str) -> Vec<String> {
        let files = Kind::named(kind).map(|kind| Self::candidates(self, kind, function));
        Vec::from_iter(files.iter().flatten().map(|file| file.path.clone()))
    }
}
