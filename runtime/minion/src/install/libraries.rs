//! Installing a library, as `libraries.d/NAME@DIGEST.library`.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use saltern_library::{Gathering, Library, LibraryError};
use saltern_policy::{Origin, Policy};
use saltern_store::Draft;

use super::edits::{self, Edits};
use super::store::{Installable, Installation, Kept, Store, Unsigned};
use crate::error::{Error, Result};
use crate::registry::verify;
use crate::{Minion, ModuleFile};

const LONGEST_NAME: usize = 64;

/// The wheels and folders of a library that is being made, and who signed each.
pub struct Parcel<'a> {
    policy: &'a Policy,
    gathering: Gathering,
    out: File,
    parts: Vec<(PathBuf, Signing)>,
}

#[derive(PartialEq)]
enum Signing {
    None,
    Unlisted,
    /// By this public key, which the policy lists.
    Listed(String),
}

/// A library that is not installed. It lies in a file that has no name.
pub struct Candidate {
    /// The library.
    pub library: Library,
    /// What was left out of it.
    pub warnings: Vec<String>,
    parts: Vec<(PathBuf, Signing)>,
}

impl<'a> Store<'a, Library> {
    /// Starts to make a library.
    pub fn gather(&self) -> Result<Parcel<'a>> {
        let cache = self.cache();
        let scratch = || {
            let file = cache.make().and_then(|dir| Draft::unnamed_in(&dir));
            file.map_err(|cause| Error::file("write in", cache.path(), cause))
        };
        Ok(Parcel {
            policy: self.minion.policy(),
            gathering: Gathering::new(scratch()?),
            out: scratch()?,
            parts: Vec::new(),
        })
    }

    /// Refuses a name that no library can have on this minion.
    pub fn check_name(&self, name: &str) -> Result<()> {
        let modules = Store::<ModuleFile>::of(self.minion);
        let problem = if !saltern_policy::is_name(name) || name.len() > LONGEST_NAME {
            format!(
                "a name has up to {LONGEST_NAME} letters, digits, _ and -, and comes before the paths"
            )
        } else if name == "tree" {
            "under trust, that means the tree's own Python. Choose another name".into()
        } else if self.minion.is_built_in(name) {
            "that is a built-in module. Choose another name".into()
        } else if modules.has(name) || modules.holder_of(&[name], None).is_some() {
            "an installed module has that name. Choose another, or remove the module".into()
        } else {
            return Ok(());
        };
        Err(Error::Arguments(format!(
            "a library cannot be called {name:?}: {problem}"
        )))
    }

    /// Checks a library, and changes nothing.
    pub fn prepare(
        self,
        candidate: Candidate,
        unsigned: Unsigned,
    ) -> Result<Installation<'a, Library>> {
        let turn = self.wait_for_turn()?;
        self.check_name(candidate.library.name())?;
        let signer = signer_of(&candidate.library, &turn.policy);
        if signer.is_none() {
            candidate.check_unsigned(unsigned)?;
        }
        let name = candidate.library.name();
        if candidate.library.has_salt() && !turn.policy.trusts_library(name) {
            self.refuse_a_second_salt(name)?;
        }
        let mut installation = self.plan(turn, candidate.library, signer)?;
        if installation.replaced().is_some() && installation.newly_shares() {
            let name = installation.item().name();
            return Err(Error::Failed(format!(
                "the installed {name} is confined, and this one would be SHARED: others would import \
                 all of it, and run it with their authority. If that is right, first run \
                 `saltern library remove {name}`"
            )));
        }
        installation.warnings = candidate.warnings;
        Ok(installation)
    }

    /// An extension would only have to bring a package called `salt`, and others would import from it.
    fn refuse_a_second_salt(&self, name: &str) -> Result<()> {
        let paths = Library::list(&self.minion.libraries_dir());
        let mut installed = paths.iter().filter_map(|path| Library::open(path).ok());
        match installed.find(|other| other.has_salt() && other.name() != name) {
            Some(other) => Err(Error::Failed(format!(
                "{name} holds a package called salt, and so does the installed library {}. \
                 Install it under that name, or remove that one first",
                other.name()
            ))),
            None => Ok(()),
        }
    }
}

impl Installation<'_, Library> {
    /// Whether its contents would let others import all of it, where they could not before.
    pub(crate) fn newly_shares(&self) -> bool {
        let is_trusted = self.policy().trusts_library(self.item().name());
        let was_shared = self.replaced().is_some_and(|(old, _)| old.is_shared(false));
        !is_trusted && !was_shared && self.item().is_shared(false)
    }
}

impl Parcel<'_> {
    /// Adds a wheel, with the text of its `.minisig` if it has one. `origin` names it in messages.
    pub fn add_wheel(
        &mut self,
        origin: &Path,
        wheel: &[u8],
        signature: Option<&str>,
    ) -> Result<()> {
        let refused = |cause| Error::Failed(format!("{} is refused: {cause}", origin.display()));
        let signing = match signature {
            None => Signing::None,
            Some(text) => {
                let signed = verify(wheel, text, self.policy).map_err(refused)?;
                let mut keys = self.policy.signers();
                let key = signed.and_then(|signed| keys.find(|(name, _)| *name == signed.signer));
                key.map_or(Signing::Unlisted, |(_, key)| Signing::Listed(key.into()))
            }
        };
        self.parts.push((origin.to_owned(), signing));
        Ok(self.gathering.add_wheel(origin, wheel)?)
    }

    /// Adds a `site-packages` folder, which cannot be signed. `permit` is asked about each file in it.
    pub fn add_folder(
        &mut self,
        folder: &Path,
        permit: impl Fn(&Path) -> Result<()>,
    ) -> Result<()> {
        self.parts.push((folder.to_owned(), Signing::None));
        self.gathering.add_folder(folder, permit)
    }

    /// Makes the library. It is signed if one listed key has signed every part.
    pub fn finish(self, name: &str) -> Result<Candidate> {
        let key = match self.parts.first() {
            None => return Err(Error::Arguments(format!("library {name} has no sources"))),
            Some((_, first @ Signing::Listed(key)))
                if self.parts.iter().all(|it| it.1 == *first) =>
            {
                Some(key.as_str())
            }
            Some(_) => None,
        };
        Ok(Candidate {
            warnings: self.gathering.warnings().to_vec(),
            library: self.gathering.finish(name, key, self.out)?,
            parts: self.parts,
        })
    }
}

impl Candidate {
    /// Passes a library that has no signer, or names the part that is at fault.
    fn check_unsigned(&self, unsigned: Unsigned) -> Result<()> {
        let mut parts = self.parts.iter();
        match (
            parts.find(|it| !matches!(it.1, Signing::Listed(_))),
            unsigned,
        ) {
            (Some((origin, signing)), _) => {
                unsigned.check(&origin.to_string_lossy(), *signing == Signing::Unlisted)
            }
            (None, Unsigned::Allow) => Ok(()),
            (None, Unsigned::Refuse(way)) => Err(Error::Failed(format!(
                "the wheels of library {} have different signers. Have one sign them all, or add {way}",
                self.library.name()
            ))),
        }
    }
}

impl Installable for Library {
    const NOUN: &'static str = "library";

    fn name(&self) -> &str {
        self.name()
    }

    fn digest(&self) -> &str {
        self.digest()
    }

    fn versions(&self) -> BTreeMap<&str, &str> {
        let all = self.distributions().iter();
        all.map(|it| (&*it.name, &*it.version)).collect()
    }
}

impl Kept for Library {
    const ADVICE: &'static str = "Give the library its authority in a file of your own, under the same name and with no digest.";

    fn folder(minion: &Minion) -> PathBuf {
        minion.libraries_dir()
    }

    fn files_in(folder: &Path) -> Vec<PathBuf> {
        Self::list(folder)
    }

    fn name_in(path: &Path) -> &str {
        Self::name_in(path)
    }

    fn read(path: &Path) -> Result<Self> {
        Ok(Self::open(path)?)
    }

    fn admitted(&self, policy: &Policy) -> Result<Option<String>> {
        let identity = policy.library(self.name(), self.digest(), self.signing_key());
        match policy.refusal_of(&identity) {
            Some(refusal) => Err(Error::Failed(refusal)),
            None => Ok(signer_of(self, policy)),
        }
    }

    fn asks(&self) -> Vec<String> {
        Vec::new()
    }

    fn is_as_good_as(&self, new: &Self) -> bool {
        self == new && self.verify().is_ok()
    }

    fn try_out(&self, minion: &Minion) -> Result<Vec<String>> {
        Ok(Store::<Self>::of(minion).obstacles(self))
    }

    fn write(&self, folder: &Path, edits: &mut Edits) -> Result<PathBuf> {
        let path = folder.join(self.file_name());
        edits.add(&path, |file| self.copy_to(file)).map(|()| path)
    }

    fn discard(path: &Path, minion: &Minion) -> Result<()> {
        if let Ok(library) = Self::open(path) {
            minion.evict_library(&library);
        }
        edits::remove(path)
    }
}

fn signer_of(library: &Library, policy: &Policy) -> Option<String> {
    let identity = policy.library(library.name(), library.digest(), library.signing_key());
    match identity.origin {
        Origin::Library { signer, .. } => signer,
        _ => None,
    }
}

impl From<LibraryError> for Error {
    fn from(error: LibraryError) -> Self {
        Self::failed(error)
    }
}
