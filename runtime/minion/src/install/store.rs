//! What installing a module and installing a library have in common.
//!
//! Each is a file `NAME@DIGEST`, and counts only while the policy names no other. So an upgrade puts the
//! new file beside the old, and takes effect by the one rename that replaces the grant.

use std::collections::BTreeMap;
use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use saltern_policy::Policy;
use saltern_store::Folder;
use saltern_value::{Dict, dict};

use super::edits::{self, Edits};
use super::grant_file;
use crate::Minion;
use crate::error::{Error, Result};

/// A [`ModuleFile`](crate::ModuleFile) or a [`Library`](saltern_library::Library).
pub trait Installable: Kept {
    /// What the command line and messages call one.
    const NOUN: &'static str;

    /// Its name in the policy.
    fn name(&self) -> &str;
    /// Its digest, as the policy has it.
    fn digest(&self) -> &str;
    /// The version of each project in it.
    fn versions(&self) -> BTreeMap<&str, &str>;
}

/// How a kind is kept on disk.
pub trait Kept: Sized {
    /// What its grant file says to whoever would edit that.
    const ADVICE: &'static str;

    fn folder(minion: &Minion) -> PathBuf;
    fn files_in(folder: &Path) -> Vec<PathBuf>;
    fn name_in(path: &Path) -> &str;
    fn read(path: &Path) -> Result<Self>;

    /// Its signer, unless `policy` refuses it.
    fn admitted(&self, policy: &Policy) -> Result<Option<String>>;
    /// The lines that its entry needs besides its digest and its signer.
    fn asks(&self) -> Vec<String>;
    /// Whether this installed one is undamaged, and there is nothing to gain by replacing it with `new`.
    fn is_as_good_as(&self, new: &Self) -> bool;
    /// Compiles it into the cache, and gives any warnings.
    fn try_out(&self, minion: &Minion) -> Result<Vec<String>>;
    /// Writes it into `folder`, and gives its path.
    fn write(&self, folder: &Path, edits: &mut Edits) -> Result<PathBuf>;
    /// Removes the one at `path`, and what was compiled of it.
    fn discard(path: &Path, minion: &Minion) -> Result<()>;
}

/// What to do with something that none of the policy's signers has signed.
#[derive(Clone, Copy)]
pub enum Unsigned {
    /// Take it.
    Allow,
    /// Refuse it, and name this way of allowing it.
    Refuse(&'static str),
}

/// A minion's installed modules, or its libraries.
pub struct Store<'a, T> {
    pub(super) minion: &'a Minion,
    kind: PhantomData<T>,
}

/// One file of a [`Store`].
#[non_exhaustive]
pub struct Installed<T> {
    /// The name that it is kept under.
    pub name: String,
    /// What it holds and who signed that, or why the minion refuses it.
    pub admitted: Result<(T, Option<String>)>,
}

/// The right to change the stores, and the policy as it is while that is held.
pub(super) struct Turn {
    pub(super) policy: Policy,
    _lock: File,
}

/// Something that has passed every check, and waits for consent. No other installation starts meanwhile.
pub struct Installation<'a, T> {
    store: Store<'a, T>,
    new: T,
    signer: Option<String>,
    old: Option<(T, Option<String>)>,
    /// The text of its grant file, unless the operator's own entry names it.
    grant: Option<String>,
    pub(super) warnings: Vec<String>,
    is_tried: bool,
    turn: Turn,
}

impl Unsigned {
    /// Passes what has no listed signer, or says why not. `is_signed` means by some other key.
    pub(super) fn check(self, subject: &str, is_signed: bool) -> Result<()> {
        match self {
            Self::Allow => Ok(()),
            Self::Refuse(way) if is_signed => Err(Error::Failed(format!(
                "{subject} is signed by a key that the policy does not list. \
                 Put its author's public key under signers, or add {way}"
            ))),
            Self::Refuse(way) => Err(Error::Failed(format!(
                "{subject} is not signed. If you trust it all the same, add {way}"
            ))),
        }
    }
}

impl<T: Installable> Installed<T> {
    /// Its `name`, `digest`, `signer` and `versions`, or why it is `refused`.
    pub fn facts(&self) -> Dict {
        let (item, signer) = self.admitted.as_ref().ok().map(|it| (&it.0, &it.1)).unzip();
        dict! {
            "name" => &self.name,
            "digest" => item.map(T::digest),
            "signer" => signer.cloned().flatten(),
            "versions" => item.into_iter().flat_map(T::versions).collect::<Dict>(),
            "refused" => self.admitted.as_ref().err().map(Error::to_string),
        }
    }
}

impl<'a, T: Installable> Store<'a, T> {
    /// That of a minion.
    pub fn of(minion: &'a Minion) -> Self {
        let kind = PhantomData;
        Self { minion, kind }
    }

    /// Every file in it, by name.
    pub fn list(&self) -> Vec<Installed<T>> {
        let read = |path: &PathBuf| Installed {
            name: T::name_in(path).to_owned(),
            admitted: admit(path, self.minion.policy()),
        };
        T::files_in(&self.folder()).iter().map(read).collect()
    }

    /// The one of this name and its signer, unless there is none that the minion admits.
    pub fn get(&self, name: &str) -> Option<(T, Option<String>)> {
        self.admitted_by(self.minion.policy(), name)
    }

    /// Whether there is anything to remove under this name.
    pub fn has(&self, name: &str) -> bool {
        let has_grant = || !name.contains('/') && edits::read(&self.grant_path(name)).is_some();
        !self.files_of(name).is_empty() || has_grant()
    }

    /// Removes one, and the grant that was written for it. It reads no policy, so it works when that is broken.
    pub fn remove(&self, name: &str) -> Result<()> {
        let _lock = self.lock()?;
        if !self.has(name) {
            return Err(Error::NotFound(format!(
                "no {0} {name:?} is installed. `saltern {0} list` shows those that are",
                T::NOUN
            )));
        }
        edits::remove(&self.grant_path(name))?;
        (self.files_of(name).iter()).try_for_each(|path| T::discard(path, self.minion))
    }

    /// Where its files are.
    pub fn folder(&self) -> PathBuf {
        T::folder(self.minion)
    }

    pub(super) fn wait_for_turn(&self) -> Result<Turn> {
        Ok(Turn {
            _lock: self.lock()?,
            // Another installation may have ended since the minion started.
            policy: self.policy_on_disk()?,
        })
    }

    /// Checks that `new` may follow what is installed, and that the policy will admit it.
    pub(super) fn plan(
        self,
        turn: Turn,
        new: T,
        signer: Option<String>,
    ) -> Result<Installation<'a, T>> {
        let (noun, name) = (T::NOUN, new.name());
        let old = self.admitted_by(&turn.policy, name);
        if let Some((_, Some(earlier))) = &old
            && signer.as_ref() != Some(earlier)
        {
            return Err(Error::Failed(format!(
                "the installed {name} is signed by {earlier}, and this one is not. \
                 To change its signer, first run `saltern {noun} remove {name}`"
            )));
        }
        let grant_path = self.grant_path(name);
        let written = edits::read(&grant_path);
        if written
            .as_ref()
            .is_some_and(|it| !grant_file::is_untouched(it))
        {
            return Err(Error::Failed(format!(
                "{} has been edited, and would be replaced. To keep it, give it another name",
                grant_path.display()
            )));
        }
        let grant = if written.is_some() || !turn.policy.reserves(name) {
            Some(grant_file::text(&new, signer.as_deref())?)
        } else {
            new.admitted(&turn.policy)?;
            None
        };
        Ok(Installation {
            store: self,
            new,
            signer,
            old,
            grant,
            warnings: Vec::new(),
            is_tried: false,
            turn,
        })
    }

    /// The minion's own folder in its cache.
    pub(super) fn cache(&self) -> Folder {
        Folder::ambient(self.minion.config().cachedir()).part("saltern")
    }

    /// The file is private, so that no other user can hold up a job.
    fn lock(&self) -> Result<File> {
        let file = self.cache().file("installing");
        let locked = file.open_in_place().and_then(|it| it.lock().map(|()| it));
        locked.map_err(|cause| Error::file("lock", &file.path(), cause))
    }

    fn policy_on_disk(&self) -> Result<Policy> {
        Ok(saltern_machine::load_policy(
            self.minion.config().conf_dir(),
        )?)
    }

    fn admitted_by(&self, policy: &Policy, name: &str) -> Option<(T, Option<String>)> {
        (self.files_of(name).iter()).find_map(|path| admit(path, policy).ok())
    }

    fn grant_path(&self, name: &str) -> PathBuf {
        grant_file::path::<T>(self.minion.config().conf_dir(), name)
    }

    fn files_of(&self, name: &str) -> Vec<PathBuf> {
        let mut paths = T::files_in(&self.folder());
        paths.retain(|path| T::name_in(path) == name);
        paths
    }
}

fn admit<T: Kept>(path: &Path, policy: &Policy) -> Result<(T, Option<String>)> {
    let item = T::read(path)?;
    let signer = item.admitted(policy)?;
    Ok((item, signer))
}

impl<T: Installable> Installation<'_, T> {
    /// What would be installed.
    pub fn item(&self) -> &T {
        &self.new
    }

    /// Its signer's name in the policy.
    pub fn signer(&self) -> Option<&str> {
        self.signer.as_deref()
    }

    /// What it would replace, and who signed that.
    pub fn replaced(&self) -> Option<(&T, Option<&str>)> {
        (self.old.as_ref()).map(|(old, signer)| (old, signer.as_deref()))
    }

    /// Whether a grant would be written. If not, an entry of the operator's own names it.
    pub fn writes_grant(&self) -> bool {
        self.grant.is_some()
    }

    /// The policy as it is without that grant.
    pub fn policy(&self) -> &Policy {
        &self.turn.policy
    }

    /// What the operator should know, though it stops nothing. [`Self::try_out`] adds to it.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Adds to those.
    pub(crate) fn warn(&mut self, text: String) {
        self.warnings.push(text);
    }

    /// Whether committing would change nothing.
    pub fn is_done_already(&self) -> bool {
        let name = self.new.name();
        let written = edits::read(&self.store.grant_path(name));
        written.as_deref() == self.grant.as_deref().map(str::as_bytes)
            && self.store.files_of(name).len() == 1
            && (self.old.as_ref()).is_some_and(|(old, _)| old.is_as_good_as(&self.new))
    }

    /// Compiles it, or says why it cannot run here. That changes nothing but the cache.
    pub fn try_out(&mut self) -> Result<()> {
        if !self.is_tried {
            self.warnings.extend(self.new.try_out(self.store.minion)?);
            self.is_tried = true;
        }
        Ok(())
    }

    /// Installs it, and gives the path of the grant if one was written. After an error, all is as it was.
    pub fn commit(mut self) -> Result<Option<PathBuf>> {
        self.try_out()?;
        let mut edits = Edits::default();
        let (path, policy) = self
            .write(&mut edits)
            .map_err(|error| match edits.take_back() {
                Ok(()) => error,
                Err(worse) => Error::Failed(format!("{worse}, after this: {error}")),
            })?;
        let (Store { minion, .. }, name) = (&self.store, self.new.name());
        minion.policy().adopt(name, &policy);
        for old in self.store.files_of(name).iter().filter(|old| **old != path) {
            T::discard(old, minion)?;
        }
        Ok(self.writes_grant().then(|| self.store.grant_path(name)))
    }

    /// Gives the path of the new file, and the policy that admits it.
    fn write(&self, edits: &mut Edits) -> Result<(PathBuf, Policy)> {
        // In this order, it is whole before anything names it.
        let path = self.new.write(&self.store.folder(), edits)?;
        if let Some(grant) = &self.grant {
            edits.set(
                &self.store.grant_path(self.new.name()),
                Some(grant.as_bytes()),
            )?;
        }
        // Another of the policy's files may overrule the grant.
        let policy = self.store.policy_on_disk()?;
        self.new.admitted(&policy)?;
        Ok((path, policy))
    }
}
