//! The functions that libraries fill in, where nothing else has one of that name.

use saltern_policy::{Function, Module};

use crate::caller::Caller;
use crate::python::{Kind, PythonFile};
use crate::registry::suggest;

impl Caller {
    /// The libraries' files of a kind, the one that wins first.
    ///
    /// Those of a library whose interpreter is asking are left out. That is busy, and finds them itself.
    pub(crate) fn library_files(&self, kind: Kind) -> impl Iterator<Item = &PythonFile> {
        (self.all_library_files(kind)).filter(|file| !self.is_asked_by(&file.identity))
    }

    /// A library's function.
    pub(crate) fn library_function(
        &self,
        kind: Kind,
        name: &str,
    ) -> Option<(&Function, &PythonFile)> {
        let (namespace, _) = name.split_once('.')?;
        let mut files = (self.library_files(kind)).filter(|file| file.is_called(namespace));
        files.find_map(|file| Some((file.function(self, name)?, file)))
    }

    /// What the libraries have to say of a function that was not found.
    pub(crate) fn library_hint(&self, kind: Kind, name: &str) -> Option<String> {
        let (namespace, _) = name.split_once('.')?;
        let files = (self.library_files(kind)).filter(|file| file.is_called(namespace));
        let files = Vec::from_iter(files);
        let loaded = || files.iter().filter_map(|file| file.load(self).ok());
        // The files of a built-in module are one for each system, and most are for another.
        if loaded().any(|it| it.name == namespace) || self.registry().is_taken(namespace) {
            let functions = loaded().flat_map(|module| &module.functions);
            return suggest(name, functions.map(|function| &*function.name));
        }
        let reasons = files.iter().filter_map(|file| file.load(self).err());
        let reasons = Vec::from_iter(reasons.map(|reason| reason.to_string()));
        (!reasons.is_empty()).then(|| reasons.join("\n"))
    }

    /// The files that the calling interpreter is to look in for a function, or with `*` for all.
    pub(super) fn candidates(&self, kind: Kind, name: &str) -> Vec<&PythonFile> {
        let (Some(holder), Some((namespace, _))) =
            (self.call.grant().module(), name.split_once('.'))
        else {
            return Vec::new();
        };
        let is_named = |file: &&PythonFile| namespace == "*" || file.is_called(namespace);
        // A utility is no call, and runs with the authority of whoever uses it, as an import does.
        if kind == Kind::Utils {
            let whole = self.importable(holder).into_iter().filter(|it| it.is_whole);
            let files = whole.flat_map(|it| &it.installed.files);
            return Vec::from_iter(files.filter(|file| file.kind == kind).filter(is_named));
        }
        let files = || self.all_library_files(kind).filter(is_named);
        let is_own = |file: &&PythonFile| file.identity == *holder;
        let own = Vec::from_iter(files().filter(is_own));
        let is_served_sooner = || {
            let mut sooner = files().take_while(|file| !is_own(file));
            !self.is_left_to_libraries(kind, name)
                || sooner.any(|it| it.function(self, name).is_some())
        };
        match own.is_empty() || !name.ends_with('*') && is_served_sooner() {
            true => Vec::new(),
            false => own,
        }
    }

    fn all_library_files(&self, kind: Kind) -> impl Iterator<Item = &PythonFile> {
        // Grains come before modules, which may depend on them.
        let libraries = match self.loading.has_grains() {
            true => &[],
            false => self.libraries(),
        };
        (libraries.iter().flat_map(|it| &it.files)).filter(move |file| file.kind == kind)
    }

    fn is_asked_by(&self, module: &Module) -> bool {
        self.is_guest && (self.call.grant().module()).is_some_and(|holder| **holder == *module)
    }
}
