//! A minion's installed modules.
//!
//! A module is `modules.d/NAME@DIGEST.wasm`, and counts only while the policy names it. So an upgrade
//! puts the new file beside the old, and takes effect by the one rename that replaces the grant.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use saltern_minion::{Config, Minion, ModuleError, ModuleFile, Policy};
use saltern_policy::{Module, Origin};
use saltern_store::Folder;

use crate::describe::{Permissions, heading, release};
use crate::{files, grant_file};

/// The modules in a minion's `modules.d`.
pub struct Store {
    minion: Minion,
}

/// One file of a [`Store`].
#[non_exhaustive]
pub struct Installed {
    /// Where it is.
    pub path: PathBuf,
    /// The module and its signer, or why the minion refuses it.
    pub module: Result<(ModuleFile, Option<String>), ModuleError>,
}

/// A module that has passed every check and is compiled, and waits for consent. No other
/// installation starts meanwhile.
pub struct Installation<'a> {
    store: &'a Store,
    module: ModuleFile,
    signer: Option<String>,
    /// What it replaces.
    old: Option<ModuleFile>,
    /// Its grant, unless the operator keeps one.
    grant: Option<String>,
    _turn: File,
}

impl Store {
    /// The store of a minion, under its policy.
    pub fn open(config: Config) -> Result<Self> {
        Ok(Self {
            minion: Minion::new(config)?,
        })
    }

    /// Every file in it, by name.
    pub fn list(&self) -> Vec<Installed> {
        let paths = ModuleFile::list(&self.minion.modules_dir());
        paths.into_iter().map(|path| self.read(path)).collect()
    }

    /// What a module may touch, judged for this minion's folders.
    pub fn permissions(&self, module: &ModuleFile) -> Permissions {
        let config = self.minion.config();
        Permissions::of(module.manifest(), &[config.conf_dir(), &config.cachedir()])
    }

    /// Checks and compiles a module, and changes nothing but the code cache.
    pub fn prepare(&self, module: ModuleFile, allow_unsigned: bool) -> Result<Installation<'_>> {
        let turn = self.wait_for_turn()?;
        // Another installation may have ended since the store was opened.
        let policy = saltern_machine::load_policy(self.minion.config().conf_dir())?;
        let name = &module.manifest().name;
        let signer = signer_of(module.identify(&policy)?);
        match (&signer, module.signature()) {
            (None, None) if !allow_unsigned => {
                bail!(
                    "module {name} is not signed. If you trust it all the same, add --allow-unsigned"
                )
            }
            (None, Some(_)) if !allow_unsigned => bail!(
                "module {name} is signed by a key that the policy does not list. \
                 Put its author's public key under signers, or add --allow-unsigned"
            ),
            _ => {}
        }
        self.check_names(&module, &policy)?;

        let old = self.files_of(name).into_iter().find_map(|path| {
            let old = ModuleFile::open(&path).ok()?;
            Some((signer_of(old.admit(&policy).ok()?), old))
        });
        if let Some((Some(earlier), _)) = &old {
            ensure!(
                signer.as_ref() == Some(earlier),
                "the installed {name} is signed by {earlier}, and this one is not. \
                 To change its signer, first run `saltern module remove {name}`"
            );
        }

        let grant_path = self.grant_path(name);
        let is_ours = files::read(&grant_path).is_some();
        ensure!(
            !is_ours || grant_file::is_untouched(&files::read_text(&grant_path)?),
            "{} has been edited, and would be replaced. To keep it, give it another name",
            grant_path.display()
        );
        let grant = if is_ours || !policy.reserves(name) {
            Some(grant_file::text(&module, signer.as_deref())?)
        } else {
            module.admit(&policy)?;
            None
        };
        self.minion.precompile(&module)?;
        Ok(Installation {
            store: self,
            module,
            signer,
            old: old.map(|(_, old)| old),
            grant,
            _turn: turn,
        })
    }

    /// Removes a module and the grant that was written for it. It reads no policy, so it works when
    /// that is broken.
    pub fn remove(config: Config, name: &str) -> Result<()> {
        let store = Self {
            minion: Minion::with_policy(config, Policy::default()),
        };
        let _turn = store.wait_for_turn()?;
        let paths = store.files_of(name);
        let had_grant = !name.contains('/') && files::remove(&store.grant_path(name))?;
        ensure!(
            had_grant || !paths.is_empty(),
            "no module {name:?} is installed. `saltern module list` shows those that are"
        );
        paths.iter().try_for_each(|path| store.discard(path))
    }

    fn read(&self, path: PathBuf) -> Installed {
        let admit = |module: ModuleFile| {
            let signer = signer_of(module.admit(self.minion.policy())?);
            Ok((module, signer))
        };
        Installed {
            module: ModuleFile::open(&path).and_then(admit),
            path,
        }
    }

    /// Refuses a module that would answer for another.
    fn check_names(&self, module: &ModuleFile, policy: &Policy) -> Result<()> {
        let (own, names) = (&module.manifest().name, module.names());
        if let Some(name) = names.iter().find(|name| self.minion.is_built_in(name)) {
            ensure!(
                policy.lets_replace_builtin(own),
                "{name} is built in. To let module {own} take its place, set modules.{own}.replaces_builtin: true"
            );
        }
        if let Some(name) = names
            .iter()
            .find(|name| *name != own && policy.reserves(name))
        {
            bail!(
                "module {own} has functions of {name}, which the policy keeps for another module"
            );
        }
        for (other, _) in self.list().into_iter().filter_map(|it| it.module.ok()) {
            let other_name = &other.manifest().name;
            if let Some(name) = names
                .intersection(&other.names())
                .next()
                .filter(|_| other_name != own)
            {
                bail!(
                    "the installed module {other_name} has the functions of {name} already. Remove it first"
                );
            }
        }
        Ok(())
    }

    fn wait_for_turn(&self) -> Result<File> {
        let folder = Folder::ambient(self.minion.config().conf_dir()).public();
        let lock = || -> std::io::Result<File> {
            folder.make()?;
            let file = folder.handle()?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| format!("cannot open {}", folder.path().display()))
    }

    fn grant_path(&self, name: &str) -> PathBuf {
        grant_file::path(self.minion.config().conf_dir(), name)
    }

    fn files_of(&self, name: &str) -> Vec<PathBuf> {
        let mut paths = ModuleFile::list(&self.minion.modules_dir());
        paths.retain(|path| ModuleFile::name_in(path) == name);
        paths
    }

    fn discard(&self, path: &Path) -> Result<()> {
        if let Ok(module) = ModuleFile::open(path) {
            self.minion.evict(&module);
        }
        files::remove(path)?;
        files::remove(&ModuleFile::signature_path(path)).map(drop)
    }
}

impl Installation<'_> {
    /// The module.
    pub fn module(&self) -> &ModuleFile {
        &self.module
    }

    /// What the operator is asked to agree to: the permissions, or what an upgrade adds to them.
    pub fn summary(&self) -> String {
        let origin = match &self.signer {
            Some(signer) => format!("Signed by {signer}."),
            None => "NOT signed by any key that the policy lists.".into(),
        };
        let mut text = format!(
            "{}\n{}\n{origin}\n",
            heading(self.module.manifest()),
            self.module.digest()
        );
        if self.grant.is_none() {
            text += "Your policy names it already, and it gets no more than that gives.\n";
        }
        let permissions = self.store.permissions(&self.module);
        let Some(old) = &self.old else {
            return format!("{text}\n{permissions}");
        };
        let added = permissions.beyond(&self.store.permissions(old));
        let old = release(old.manifest());
        if added.is_empty() {
            format!("{text}\nIt replaces {old}, and asks for nothing more.\n")
        } else {
            format!("{text}\nIt replaces {old}, and adds:\n{added}")
        }
    }

    /// Installs it, and gives the path of the grant if one was written. After an error, all is as it was.
    pub fn commit(self) -> Result<Option<PathBuf>> {
        let name = &self.module.manifest().name;
        let hash = self.module.digest().trim_start_matches("sha256:");
        let path = self
            .store
            .minion
            .modules_dir()
            .join(format!("{name}@{hash:.16}.wasm"));
        let signature_path = ModuleFile::signature_path(&path);
        let grant_path = self.store.grant_path(name);

        // In this order, the module is whole before anything names it.
        let steps = [
            (&signature_path, self.module.signature().map(str::as_bytes)),
            (&path, Some(self.module.bytes())),
            (&grant_path, self.grant.as_deref().map(str::as_bytes)),
        ];
        let mut done = Vec::new();
        let mut outcome = steps.into_iter().try_for_each(|(path, bytes)| {
            // A write may fail once the file has its name.
            done.push((path, files::read(path)));
            set(path, bytes)
        });
        outcome = outcome.and_then(|()| {
            // Another of the policy's files may overrule the grant.
            let policy = saltern_machine::load_policy(self.store.minion.config().conf_dir())?;
            Ok(self.module.admit(&policy).map(drop)?)
        });
        if let Err(error) = outcome {
            done.retain(|(path, before)| files::read(path) != *before);
            for (path, before) in done.into_iter().rev() {
                set(path, before.as_deref()).with_context(|| format!("after this: {error:#}"))?;
            }
            return Err(error);
        }
        for old in self.store.files_of(name).iter().filter(|old| **old != path) {
            self.store.discard(old)?;
        }
        Ok(self.grant.is_some().then_some(grant_path))
    }
}

fn set(path: &Path, bytes: Option<&[u8]>) -> Result<()> {
    match bytes {
        Some(bytes) => files::write(path, bytes),
        None => files::remove(path).map(drop),
    }
}

fn signer_of(module: Module) -> Option<String> {
    match module.origin {
        Origin::ThirdParty { signer } => signer,
        _ => None,
    }
}
