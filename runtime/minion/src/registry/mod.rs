//! Finds the module behind a function's name, and loads it when it is first called.

mod args;
mod code_cache;
mod enabled;
mod loader;
mod module_file;
pub(crate) mod native;
mod scan;
mod signature;
mod slot;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_config::Config;
use saltern_policy::{Function, FunctionKind, Policy};
use saltern_sandbox::Guest;
use saltern_store::Folder;

pub(crate) use self::args::Args;
use self::code_cache::CodeCache;
use self::enabled::Enabled;
pub(crate) use self::enabled::listed;
use self::loader::Loader;
pub use self::module_file::{ModuleError, ModuleFile};
use self::native::{Native, Natives, Tables};
pub(crate) use self::scan::Scan;
pub(crate) use self::signature::verify;
pub(crate) use self::slot::Described;
use self::slot::Slot;
use crate::Visit;
use crate::device::MACHINES_OWN;
use crate::error::Result;
use crate::python::PythonFile;

/// Every module of a minion.
pub(crate) struct Registry {
    config: Arc<Config>,
    policy: Arc<Policy>,
    enabled: Enabled,
    loader: Loader,
    natives: Natives,
    builtins: Vec<Slot>,
    /// What an embedding program gave.
    added: Mutex<Vec<ModuleFile>>,
    third_party: Scan<Slot>,
    pub(crate) visit: Option<Arc<Visit>>,
}

/// Where a function's code is.
#[derive(Clone, Copy)]
pub(crate) enum Code<'a> {
    Native(&'static Native),
    Guest(&'a Described),
    Python(&'a PythonFile),
}

impl Registry {
    pub(crate) fn new(config: Arc<Config>, policy: Arc<Policy>, natives: Tables) -> Self {
        let is_proxy = config.is_proxy();
        let builtins = (saltern_builtins::ALL.iter())
            .filter(|builtin| !is_proxy || !MACHINES_OWN.contains(&builtin.name));
        Self {
            enabled: Enabled::new(&config),
            loader: Loader::new(Folder::ambient(config.cachedir()).part("saltern/code")),
            natives: Natives::new(natives),
            config,
            policy,
            builtins: builtins.map(Slot::builtin).collect(),
            added: Mutex::default(),
            third_party: Scan::default(),
            visit: None,
        }
    }

    /// One with the same modules, of which this one learns nothing.
    pub(crate) fn apart(&self, policy: Arc<Policy>, natives: Tables) -> Self {
        let mut apart = Self::new(self.config.clone(), policy, natives);
        apart.visit.clone_from(&self.visit);
        apart.added.lock().clone_from(&self.added.lock());
        apart
    }

    /// Where `saltern module install` puts modules.
    pub(crate) fn installed_dir(&self) -> PathBuf {
        self.config.conf_dir().join("modules.d")
    }

    /// Where `saltutil.sync_all` puts them.
    pub(crate) fn synced_dir(&self) -> Folder {
        match &self.visit {
            Some(visit) => visit.modules.clone(),
            None => Folder::ambient(self.config.cachedir()).part("saltern/synced"),
        }
    }

    pub(crate) fn add(&self, module: ModuleFile) {
        self.added.lock().push(module);
        self.rescan();
    }

    /// Has the folders of third-party modules read again when one is next needed.
    pub(crate) fn rescan(&self) {
        self.third_party.expire();
    }

    /// A function, if there is one of that name.
    pub(crate) fn get(&self, kind: FunctionKind, name: &str) -> Option<(&Function, Code<'_>)> {
        let (namespace, short) = name.split_once('.')?;
        if !self.enabled.has(kind, namespace) {
            return None;
        }
        if kind == FunctionKind::Execution
            && let Some((function, native)) = self.natives.find(name)
        {
            return Some((function, Code::Native(native)));
        }
        let mut builtins = (self.builtins.iter()).filter(|slot| match kind {
            FunctionKind::Beacon => slot.has_built_in_beacon(namespace),
            _ => slot.is_called(namespace),
        });
        let is_taken = match kind {
            FunctionKind::Beacon => builtins.clone().next().is_some(),
            _ => self.is_taken(namespace),
        };
        let third_party = || {
            let provider = self
                .config
                .get("providers")
                .and_then(|providers| providers.get(namespace));
            let provided = provider
                .and_then(|other| self.third_party(kind, &format!("{other}.{short}"), is_taken));
            provided.or_else(|| self.third_party(kind, name, is_taken))
        };
        // A job that uses only built-in modules never looks at the folders.
        let found = (!is_taken || self.policy.replaces_builtins())
            .then(third_party)
            .flatten();
        let (function, module) = found.or_else(|| {
            builtins.find_map(|slot| slot.described(&self.policy)?.offers(kind, name))
        })?;
        Some((function, Code::Guest(module)))
    }

    /// What may help whoever asked for a function that there is not.
    pub(crate) fn hint(&self, kind: FunctionKind, name: &str) -> Option<String> {
        let namespace = name.split('.').next().unwrap_or_default();
        if !self.enabled.has(kind, namespace) {
            return Some("The minion's options disable its module.".into());
        }
        if let Some((_, module)) = self.third_party(kind, name, false) {
            return Some(format!(
                "Module {0} has it, but {namespace} is built in. To allow that, set modules.{0}.replaces_builtin: true",
                module.identity.name
            ));
        }
        (self.refusal(namespace))
            .or_else(|| suggest(name, self.functions(kind).map(|function| &*function.name)))
    }

    /// Why the component of that name is not used, if there is such a one.
    pub(crate) fn refusal(&self, namespace: &str) -> Option<String> {
        let mut named = self.slots().iter().filter(|slot| slot.is_called(namespace));
        Some(named.find_map(Slot::refusal)?.to_string())
    }

    /// Whether a third party's component has that name.
    pub(crate) fn has_component(&self, namespace: &str) -> bool {
        self.slots().iter().any(|slot| slot.is_called(namespace))
    }

    /// Every function of a kind that can be called, once each. This reads every manifest.
    pub(crate) fn functions(&self, kind: FunctionKind) -> impl Iterator<Item = &Function> {
        let modules = self
            .builtins
            .iter()
            .chain(self.slots())
            .filter_map(|slot| slot.described(&self.policy));
        let natives = self.natives.functions().map(|function| &*function.name);
        let names: BTreeSet<&str> = modules.flat_map(Described::names).chain(natives).collect();
        names
            .into_iter()
            .filter_map(move |name| Some(self.get(kind, name)?.0))
    }

    /// A module's code, ready to call.
    pub(crate) fn load<'a>(&self, module: &'a Described) -> Result<&'a Guest> {
        module.guest(&self.loader)
    }

    /// The Python interpreter, ready to call.
    pub(crate) fn interpreter(&self) -> Result<&Guest> {
        self.loader.interpreter(&self.config, self.visit.as_deref())
    }

    /// Whether there are built-in functions that begin with this name.
    pub(crate) fn is_taken(&self, namespace: &str) -> bool {
        self.natives.has_module(namespace)
            || self.builtins.iter().any(|slot| slot.is_called(namespace))
    }

    /// Compiles a module into the cache, and checks that it links.
    pub(crate) fn precompile(&self, module: &ModuleFile) -> Result<()> {
        self.loader.third_party(module).map(drop)
    }

    pub(crate) fn code_cache(&self) -> &CodeCache {
        &self.loader.cache
    }

    pub(crate) fn is_enabled(&self, kind: FunctionKind, namespace: &str) -> bool {
        self.enabled.has(kind, namespace)
    }

    pub(crate) fn is_built_in(&self, name: &str) -> bool {
        self.is_taken(name) || saltern_builtins::has(name)
    }

    /// A third party's function. One that the policy trusts wins over one that it doesn't.
    fn third_party(
        &self,
        kind: FunctionKind,
        name: &str,
        replaces: bool,
    ) -> Option<(&Function, &Described)> {
        // Reading a module means hashing it, so the likely files come first.
        let namespace = name.split('.').next()?;
        let (likely, others): (Vec<_>, Vec<_>) = self
            .slots()
            .iter()
            .partition(|slot| slot.is_called(namespace));
        let offers = likely
            .into_iter()
            .chain(others)
            .filter_map(|slot| slot.described(&self.policy)?.offers(kind, name));
        let mut offers = offers
            .filter(|(_, module)| !replaces || self.policy.may_replace_builtin(&module.identity));
        offers
            .clone()
            .find(|(_, module)| self.policy.trusts(&module.identity))
            .or_else(|| offers.next())
    }

    fn slots(&self) -> &[Slot] {
        self.third_party.current(|| {
            let named = ["module_dirs", "states_dirs"]
                .into_iter()
                .flat_map(|option| listed(&self.config, option));
            let named = named.map(|folder| PathBuf::from(&*folder.to_str()));
            let synced = ["modules", "states"].map(|kind| self.synced_dir().path().join(kind));
            let folders = [self.installed_dir()]
                .into_iter()
                .chain(named)
                .chain(synced);
            let files = folders
                .flat_map(|folder| ModuleFile::list(&folder))
                .map(Slot::file);
            self.added
                .lock()
                .iter()
                .cloned()
                .map(Slot::given)
                .chain(files)
                .collect()
        })
    }
}

/// A sentence that offers the nearest of `names`, if any is near.
pub(crate) fn suggest<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let tolerated = ..=wanted.len().div_ceil(4);
    let meant = saltern_pattern::nearest(wanted, BTreeSet::from_iter(names), tolerated);
    meant.map(|name| format!("Did you mean '{name}'?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn registry() -> Registry {
        let config = Config::from_options("/nonexistent".as_ref(), &saltern_value::Dict::new());
        Registry::new(Arc::new(config), Arc::default(), crate::native::MODULES)
    }

    #[test]
    fn every_built_in_module_has_a_valid_manifest_and_loads() {
        let registry = registry();
        for (slot, builtin) in registry.builtins.iter().zip(saltern_builtins::ALL) {
            let functions = Vec::from_iter(builtin.functions.iter().map(|it| it.json)).join(",");
            let manifest = format!(
                r#"{{"format": 1, "name": "{}", "version": "", "functions": [{functions}]}}"#,
                builtin.name
            );
            saltern_policy::Manifest::parse(manifest.as_bytes()).unwrap();
            registry
                .load(slot.described(&registry.policy).unwrap())
                .unwrap();
        }
    }

    #[test]
    fn a_misspelt_function_suggests_the_nearest() {
        let registry = registry();
        let hint = registry.hint(FunctionKind::Execution, "test.pnig");
        assert_eq!(
            saltern_states::Missing { hint }.describe("test.pnig"),
            "'test.pnig' is not available. Did you mean 'test.ping'?"
        );
    }
}
