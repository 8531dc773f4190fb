//! One module, read and loaded no sooner than needed.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use saltern_builtins::{Builtin, Entry};
use saltern_policy::{Function, FunctionKind, Module, Origin, Policy};
use saltern_sandbox::Guest;

use super::loader::Loader;
use super::{ModuleError, ModuleFile};
use crate::error::{Error, Result};

/// A module of which only the place may be known yet.
pub(super) struct Slot {
    place: Place,
    described: OnceLock<Result<Described, ModuleError>>,
}

enum Place {
    Builtin(&'static Builtin),
    File(PathBuf),
    Given(ModuleFile),
}

/// A module whose manifest has been read.
pub(crate) struct Described {
    /// The module as the policy and the journal know it.
    pub(crate) identity: Arc<Module>,
    code: Source,
    guest: OnceLock<Result<Guest>>,
}

enum Source {
    /// With a place for each of its functions, which is parsed when it is first asked for.
    Builtin(&'static Builtin, Box<[OnceLock<Function>]>),
    Component(ModuleFile),
}

impl Slot {
    pub(super) fn builtin(builtin: &'static Builtin) -> Self {
        Self {
            place: Place::Builtin(builtin),
            described: OnceLock::new(),
        }
    }

    pub(super) fn file(path: PathBuf) -> Self {
        Self {
            place: Place::File(path),
            described: OnceLock::new(),
        }
    }

    pub(super) fn given(module: ModuleFile) -> Self {
        Self {
            place: Place::Given(module),
            described: OnceLock::new(),
        }
    }

    /// Whether it goes by this name, as far as can be told without reading it.
    pub(super) fn is_called(&self, namespace: &str) -> bool {
        match &self.place {
            Place::Builtin(builtin) => builtin.namespaces.contains(&namespace),
            Place::File(path) => ModuleFile::name_in(path) == namespace,
            Place::Given(module) => module.manifest().name == namespace,
        }
    }

    pub(super) fn has_built_in_beacon(&self, name: &str) -> bool {
        matches!(self.place, Place::Builtin(builtin) if builtin.beacons.contains(&name))
    }

    /// The module, unless it is unfit, which is then logged once.
    pub(super) fn described(&self, policy: &Policy) -> Option<&Described> {
        let describe = || {
            let described = match &self.place {
                Place::Builtin(builtin) => Ok(Described::builtin(builtin)),
                Place::File(path) => {
                    ModuleFile::open(path).and_then(|file| Described::third_party(file, policy))
                }
                Place::Given(module) => Described::third_party(module.clone(), policy),
            };
            described.inspect_err(|error| tracing::warn!("{error}"))
        };
        self.described.get_or_init(describe).as_ref().ok()
    }

    /// Why it is unfit, if it has been read and is.
    pub(super) fn refusal(&self) -> Option<&ModuleError> {
        self.described.get()?.as_ref().err()
    }
}

impl Described {
    fn builtin(builtin: &'static Builtin) -> Self {
        let parsed = builtin.functions.iter().map(|_| OnceLock::new());
        Self {
            identity: Arc::new(Module {
                name: builtin.name.to_owned(),
                digest: builtin.digest.to_owned(),
                origin: Origin::BuiltIn,
            }),
            code: Source::Builtin(builtin, parsed.collect()),
            guest: OnceLock::new(),
        }
    }

    fn third_party(file: ModuleFile, policy: &Policy) -> Result<Self, ModuleError> {
        Ok(Self {
            identity: Arc::new(file.admit(policy)?),
            code: Source::Component(file),
            guest: OnceLock::new(),
        })
    }

    pub(super) fn offers(&self, kind: FunctionKind, name: &str) -> Option<(&Function, &Self)> {
        let function = match &self.code {
            Source::Builtin(builtin, parsed) => (builtin.functions.iter().zip(parsed))
                .filter(|(entry, _)| entry.name == name)
                .map(|(entry, parsed)| parsed.get_or_init(|| parse(entry)))
                .find(|function| function.kind == kind),
            Source::Component(file) => file.manifest().function(kind, name),
        };
        Some((function?, self))
    }

    /// The full names of its functions, of every kind.
    pub(super) fn names(&self) -> Vec<&str> {
        match &self.code {
            Source::Builtin(builtin, _) => builtin.functions.iter().map(|it| it.name).collect(),
            Source::Component(file) => file
                .manifest()
                .functions
                .iter()
                .map(|it| &*it.name)
                .collect(),
        }
    }

    pub(super) fn guest(&self, loader: &Loader) -> Result<&Guest> {
        let load = || match &self.code {
            Source::Builtin(builtin, _) => loader.builtin(builtin),
            Source::Component(file) => loader.third_party(file),
        };
        self.guest.get_or_init(load).as_ref().map_err(Error::clone)
    }
}

fn parse(entry: &Entry) -> Function {
    serde_json::from_str(entry.json).expect("built-in manifests are tested")
}
