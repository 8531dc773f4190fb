//! Installing a module, as `modules.d/NAME@DIGEST.wasm`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use saltern_library::Library;
use saltern_policy::{Module, Origin, Policy};

use super::edits::{self, Edits};
use super::store::{Installable, Installation, Kept, Store, Unsigned};
use crate::error::{Error, Result};
use crate::{Minion, ModuleFile};

impl<'a> Store<'a, ModuleFile> {
    /// Checks a module, and changes nothing.
    pub fn prepare(
        self,
        module: ModuleFile,
        unsigned: Unsigned,
    ) -> Result<Installation<'a, ModuleFile>> {
        let turn = self.wait_for_turn()?;
        let signer = signer_of(module.identify(&turn.policy).map_err(Error::failed)?);
        if signer.is_none() {
            let subject = format!("module {}", module.name());
            unsigned.check(&subject, module.signature().is_some())?;
        }
        match self.clash(&module, &turn.policy) {
            Some(problem) => Err(Error::Failed(problem)),
            None => self.plan(turn, module, signer),
        }
    }

    /// An installed module, other than `except`, that has one of `names` for itself or its functions, and that name.
    pub(super) fn holder_of(
        &self,
        names: &[&str],
        except: Option<&str>,
    ) -> Option<(String, String)> {
        let mut others = self.list().into_iter().filter_map(|it| it.admitted.ok());
        others.find_map(|(other, _)| {
            let name = names.iter().find(|name| other.names().contains(**name))?;
            (Some(other.name()) != except).then(|| (other.name().to_owned(), (*name).to_owned()))
        })
    }

    /// How a module would answer for another, if it would.
    fn clash(&self, module: &ModuleFile, policy: &Policy) -> Option<String> {
        let (own, names) = (module.name(), Vec::from_iter(module.names()));
        if let Some(name) = names.iter().find(|name| self.minion.is_built_in(name))
            && !policy.lets_replace_builtin(own)
        {
            return Some(format!(
                "{name} is built in. To let module {own} take its place, set modules.{own}.replaces_builtin: true"
            ));
        }
        let libraries = Store::<Library>::of(self.minion);
        if let Some(name) = names.iter().find(|name| libraries.has(name)) {
            return Some(format!(
                "module {own} needs the name {name}, which an installed library has. Install that under another name"
            ));
        }
        if let Some(name) = (names.iter()).find(|name| **name != own && policy.reserves(name)) {
            return Some(format!(
                "module {own} has functions of {name}, which the policy keeps for another module"
            ));
        }
        let (other, name) = self.holder_of(&names, Some(own))?;
        Some(format!(
            "the installed module {other} has the functions of {name} already. Remove it first"
        ))
    }
}

impl Installable for ModuleFile {
    const NOUN: &'static str = "module";

    fn name(&self) -> &str {
        &self.manifest().name
    }

    fn digest(&self) -> &str {
        self.digest()
    }

    fn versions(&self) -> BTreeMap<&str, &str> {
        BTreeMap::from([(self.name(), &*self.manifest().version)])
    }
}

impl Kept for ModuleFile {
    const ADVICE: &'static str =
        "To keep a grant of your own, give this file another name before you edit it.";

    fn folder(minion: &Minion) -> PathBuf {
        minion.modules_dir()
    }

    fn files_in(folder: &Path) -> Vec<PathBuf> {
        Self::list(folder)
    }

    fn name_in(path: &Path) -> &str {
        Self::name_in(path)
    }

    fn read(path: &Path) -> Result<Self> {
        Self::open(path).map_err(Error::failed)
    }

    fn admitted(&self, policy: &Policy) -> Result<Option<String>> {
        self.admit(policy).map(signer_of).map_err(Error::failed)
    }

    fn asks(&self) -> Vec<String> {
        let lists = self.manifest().grant().into_iter();
        lists.map(|(key, list)| format!("{key}: {list}")).collect()
    }

    fn is_as_good_as(&self, new: &Self) -> bool {
        (self.digest(), self.signature()) == (new.digest(), new.signature())
    }

    fn try_out(&self, minion: &Minion) -> Result<Vec<String>> {
        minion.precompile(self).map(|()| Vec::new())
    }

    fn write(&self, folder: &Path, edits: &mut Edits) -> Result<PathBuf> {
        let hash = self.digest().trim_start_matches("sha256:");
        let path = folder.join(format!("{}@{hash:.16}.wasm", self.name()));
        let signature = self.signature().map(str::as_bytes);
        edits.set(&Self::signature_path(&path), signature)?;
        edits.set(&path, Some(self.bytes()))?;
        Ok(path)
    }

    fn discard(path: &Path, minion: &Minion) -> Result<()> {
        if let Ok(module) = Self::open(path) {
            minion.evict(&module);
        }
        edits::remove(path)?;
        edits::remove(&Self::signature_path(path))
    }
}

fn signer_of(module: Module) -> Option<String> {
    match module.origin {
        Origin::ThirdParty { signer } => signer,
        _ => None,
    }
}
