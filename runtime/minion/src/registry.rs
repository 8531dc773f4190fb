//! Finds the module behind a function's name, and loads it when it is first called.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use saltern_builtins::Builtin;
use saltern_policy::{Function, FunctionKind, Manifest, Module, Origin};
use saltern_sandbox::{Guest, LoadError, Sandbox};

use crate::error::{Error, Result};
use crate::native::{self, Native};

/// Every module of a minion.
pub(crate) struct Registry {
    sandbox: OnceLock<Result<Sandbox>>,
    modules: Vec<Slot>,
}

/// One module, read and loaded no sooner than needed.
pub(crate) struct Slot {
    builtin: &'static Builtin,
    described: OnceLock<(Manifest, Arc<Module>)>,
    guest: OnceLock<Result<Guest>>,
}

/// Where a function's code is.
#[derive(Clone, Copy)]
pub(crate) enum Code<'a> {
    Native(&'static Native),
    Guest(&'a Slot),
}

impl Registry {
    pub(crate) fn new() -> Self {
        let slot = |builtin| Slot {
            builtin,
            described: OnceLock::new(),
            guest: OnceLock::new(),
        };
        Self {
            sandbox: OnceLock::new(),
            modules: saltern_builtins::ALL.iter().map(slot).collect(),
        }
    }

    /// A function, if there is one of that name.
    pub(crate) fn get(&self, kind: FunctionKind, name: &str) -> Option<(&Function, Code<'_>)> {
        if kind == FunctionKind::Execution
            && let Some((function, native)) = native::find(name)
        {
            return Some((function, Code::Native(native)));
        }
        let (namespace, _) = name.split_once('.')?;
        let mut slots = self
            .modules
            .iter()
            .filter(|slot| slot.builtin.namespaces.contains(&namespace));
        slots.find_map(|slot| Some((slot.manifest().function(kind, name)?, Code::Guest(slot))))
    }

    /// A function, or an error that suggests the nearest name.
    pub(crate) fn find(&self, kind: FunctionKind, name: &str) -> Result<(&Function, Code<'_>)> {
        self.get(kind, name).ok_or_else(|| {
            let hint = suggest(name, self.functions(kind).map(|function| &*function.name));
            Error::Unavailable(format!("'{name}' is not available.{hint}"))
        })
    }

    /// Every function of a kind, once each. This reads every manifest.
    pub(crate) fn functions(&self, kind: FunctionKind) -> impl Iterator<Item = &Function> {
        let guests = self
            .modules
            .iter()
            .flat_map(|slot| &slot.manifest().functions);
        let mut seen = BTreeSet::new();
        let all = native::functions()
            .map(|function| -> &Function { function })
            .chain(guests);
        all.filter(move |function| function.kind == kind && seen.insert(&function.name))
    }

    /// A module's code, ready to call.
    pub(crate) fn load<'a>(&self, slot: &'a Slot) -> Result<&'a Guest> {
        let cannot = |error: LoadError| {
            Error::Failed(format!(
                "Cannot load module {}: {error}",
                slot.manifest().name
            ))
        };
        let guest = slot.guest.get_or_init(|| {
            let sandbox = self.sandbox.get_or_init(|| Sandbox::new().map_err(cannot));
            let sandbox = sandbox.as_ref().map_err(Error::clone)?;
            #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
            // SAFETY: the build made this code with the sandbox's settings, and it is part of the binary.
            unsafe { sandbox.load_precompiled(slot.builtin.code) }.map_err(cannot)
        });
        guest.as_ref().map_err(Error::clone)
    }
}

impl Slot {
    pub(crate) fn manifest(&self) -> &Manifest {
        &self.described().0
    }

    /// The module as the policy and the journal know it.
    pub(crate) fn identity(&self) -> &Arc<Module> {
        &self.described().1
    }

    fn described(&self) -> &(Manifest, Arc<Module>) {
        self.described.get_or_init(|| {
            let manifest =
                Manifest::parse(self.builtin.manifest).expect("built-in manifests are tested");
            let (name, digest) = (manifest.name.clone(), self.builtin.digest.to_owned());
            (
                manifest,
                Arc::new(Module {
                    name,
                    digest,
                    origin: Origin::BuiltIn,
                }),
            )
        })
    }
}

/// A sentence that offers the nearest of `names`, after a space; or nothing, if none is near.
pub(crate) fn suggest<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> String {
    let scored = names.map(|name| (strsim::osa_distance(wanted, name), name));
    match scored.min() {
        Some((distance, name)) if distance <= wanted.len().div_ceil(4) => {
            format!(" Did you mean '{name}'?")
        }
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_module_has_a_valid_manifest_and_loads() {
        let registry = Registry::new();
        for slot in &registry.modules {
            slot.manifest().validate().unwrap();
            registry.load(slot).unwrap();
        }
    }

    #[test]
    fn a_misspelt_function_suggests_the_nearest() {
        let registry = Registry::new();
        let error = registry
            .find(FunctionKind::Execution, "test.pnig")
            .err()
            .unwrap();
        assert_eq!(
            error.to_string(),
            "'test.pnig' is not available. Did you mean 'test.ping'?"
        );
    }
}
