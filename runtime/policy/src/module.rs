//! Which module is which, and which entry of the policy speaks of it.

use crate::Policy;
use crate::policy::ModuleEntry;

/// A module, as the policy and the journal know it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// The name in its manifest, a Python file's path in its tree, or a library's name.
    pub name: String,
    /// `sha256:` and the hash of its component or source, in hex.
    pub digest: String,
    /// Where it came from.
    pub origin: Origin,
}

impl Module {
    /// Whether it is a confined Python file that `trust: [tree]` is meant for.
    pub fn could_be_trusted(&self) -> bool {
        matches!(self.origin, Origin::Python { is_tenants, .. } if !is_tenants)
    }

    /// What a sentence calls it: `module motd`, or `library redis`.
    pub fn title(&self) -> String {
        format!("{} {}", noun(self.origin.is_library()), self.name)
    }
}

pub(crate) fn noun(is_library: bool) -> &'static str {
    if is_library { "library" } else { "module" }
}

/// Where a [`Module`] came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// It is part of Saltern.
    BuiltIn,
    /// It was installed.
    ThirdParty {
        /// The name, among the policy's `signers`, of the key whose signature the host has verified.
        signer: Option<String>,
    },
    /// It is a tree's Python file, and is confined. It has no manifest, so the policy alone bounds it.
    Python {
        /// As for a module that was installed.
        signer: Option<String>,
        /// Whether the tree is a tenant's.
        is_tenants: bool,
    },
    /// It is one of the minion's own Python files, under `trust: [tree]`. It has the authority of the
    /// states beside it.
    Tree,
    /// It is an installed library of Python. It has no manifest either.
    Library {
        /// As for a module that was installed.
        signer: Option<String>,
        /// Whether `trust` lists it, which gives it its caller's authority.
        is_trusted: bool,
    },
}

impl Origin {
    /// Whether it has nothing but what its entry in the policy gives it.
    pub fn is_third_party(&self) -> bool {
        *self != Self::BuiltIn && !self.is_under_trust()
    }

    /// Whether it is a library, trusted or not.
    pub fn is_library(&self) -> bool {
        matches!(self, Self::Library { .. })
    }

    /// Whether `trust` gives it its caller's authority.
    pub fn is_under_trust(&self) -> bool {
        match self {
            Self::Library { is_trusted, .. } => *is_trusted,
            other => *other == Self::Tree,
        }
    }

    /// Whether it runs in the Python interpreter, and so has no manifest.
    pub fn is_python(&self) -> bool {
        matches!(
            self,
            Self::Python { .. } | Self::Tree | Self::Library { .. }
        )
    }
}

impl Policy {
    /// Whether it has `trust: [tree]`.
    pub fn trusts_tree(&self) -> bool {
        self.trusts_tree
    }

    /// The origin of the Python file that it knows as `name`, before any signature is verified. An
    /// entry with a digest or a signer keeps its file confined, whatever `trust` says.
    pub fn python_origin(&self, name: &str, is_tenants: bool) -> Origin {
        match self.trusts_tree && !is_tenants && !self.reserves(name) {
            true => Origin::Tree,
            false => Origin::Python {
                signer: None,
                is_tenants,
            },
        }
    }

    /// The installed library `name`. `signing_key` is the public key whose signature on it the host has
    /// verified. `trust` holds only for the library that the entry names by its digest or its signer.
    pub fn library(&self, name: &str, digest: &str, signing_key: Option<&str>) -> Module {
        let has_key = |(_, key): &(&str, &str)| Some(*key) == signing_key;
        let signers = self.signers().filter(has_key).map(|(signer, _)| signer);
        // One key may have two names.
        let signer = signers.min_by_key(|signer| Some(*signer) != self.signer_of(name));
        let is_named = (self.modules.get(name)).is_some_and(|entry| entry.names(digest, signer));
        Module {
            name: name.to_owned(),
            digest: digest.to_owned(),
            origin: Origin::Library {
                signer: signer.map(str::to_owned),
                is_trusted: is_named
                    && self.modules.get(name).is_some_and(|entry| entry.is_trusted),
            },
        }
    }

    /// Whether the Python file of this name is in a tenant's tree, as far as its name tells.
    pub(crate) fn is_tenants_file(&self, name: &str) -> bool {
        (name.split_once(':')).is_some_and(|(owner, _)| self.tenants.contains_key(owner))
    }

    /// The signer that the entry for `name` asks for.
    pub fn signer_of(&self, name: &str) -> Option<&str> {
        self.modules.get(name)?.signer.as_deref()
    }

    /// Whether the module is the operator's own, or the policy names it by its digest or its signer.
    pub fn trusts(&self, module: &Module) -> bool {
        !module.origin.is_third_party() || self.entry_for(module).is_some()
    }

    /// Why a Python file or a library does not run at all, if it does not. One that has changed since
    /// the policy named it would have no authority, yet its answers would be believed.
    pub fn refusal_of(&self, file: &Module) -> Option<String> {
        let Module { name, digest, .. } = file;
        let entry = self.modules.get(name).filter(|_| !self.trusts(file))?;
        let problem = match (&entry.digest, &entry.signer) {
            (Some(pinned), _) if pinned != digest && file.origin.is_library() => format!(
                "modules.{name} in the policy names another digest than that of the installed library. \
                 Install it again, and keep `digest` out of your own entry for it"
            ),
            (_, Some(signer)) if file.origin.is_library() => format!(
                "modules.{name} in the policy names the signer {signer}, who has not signed this library. \
                 Install one that {signer} has signed"
            ),
            (Some(pinned), _) if pinned != digest => format!(
                "modules.{name} in the policy names another digest. If this file is right, its digest is {digest}"
            ),
            (_, Some(signer)) => format!(
                "modules.{name} in the policy names the signer {signer}, who has not signed this file. \
                 Sign it with `saltern module sign`, and keep the .minisig beside it"
            ),
            _ => return None,
        };
        Some(match file.could_be_trusted() {
            true => format!(
                "{problem}\nTo run it with the authority of the states beside it, remove that entry and set trust: [tree]"
            ),
            false => problem,
        })
    }

    /// Why one Python file may not import another, if it may not. What is imported runs with the
    /// importer's authority, so the policy must vouch for it as it does for the importer.
    pub fn refusal_of_import(&self, importer: &Module, imported: &Module) -> Option<String> {
        let Module { name, digest, .. } = imported;
        if let Some(refusal) = self.refusal_of(imported) {
            return Some(refusal);
        }
        if importer.origin == Origin::Tree {
            return imported.origin.is_third_party().then(|| {
                format!(
                    "modules.{name} in the policy confines it, and {} is not confined. Remove that entry",
                    importer.name
                )
            });
        }
        let wanted = &self.entry_for(importer)?.signer;
        let is_signed_alike = wanted.is_some()
            && matches!(&imported.origin, Origin::Python { signer, .. } if signer == wanted);
        let other_way = (wanted.as_ref()).map(|signer| format!(", or have {signer} sign it"));
        (!is_signed_alike && !self.trusts(imported)).then(|| {
            format!(
                "it would run with the grant of {}, and the policy does not name it. To allow it, set \
                 modules.{name}.digest: {digest}{}",
                importer.name,
                other_way.unwrap_or_default()
            )
        })
    }

    /// Whether it keeps `name` for one third-party module, by a digest or a signer.
    pub fn reserves(&self, name: &str) -> bool {
        self.modules.get(name).is_some_and(ModuleEntry::is_pinned)
    }

    /// Whether the entry for `name` has `replaces_builtin`, whichever module it means.
    pub fn lets_replace_builtin(&self, name: &str) -> bool {
        self.modules
            .get(name)
            .is_some_and(|entry| entry.replaces_builtin)
    }

    /// Whether any third-party module may take the place of built-in functions.
    pub fn replaces_builtins(&self) -> bool {
        self.modules
            .written
            .values()
            .any(|entry| entry.replaces_builtin)
    }

    /// Whether this module may take the place of built-in functions.
    pub fn may_replace_builtin(&self, module: &Module) -> bool {
        module.origin == Origin::Tree
            || (self.entry_for(module)).is_some_and(|entry| entry.replaces_builtin)
    }

    /// The entry of `modules` that speaks of this very module. A name alone is never trusted.
    pub(crate) fn entry_for(&self, module: &Module) -> Option<&ModuleEntry> {
        let entry = self.modules.get(&module.name)?;
        let fits = match &module.origin {
            Origin::BuiltIn | Origin::Tree => true,
            Origin::ThirdParty { signer }
            | Origin::Python { signer, .. }
            | Origin::Library { signer, .. } => entry.names(&module.digest, signer.as_deref()),
        };
        fits.then_some(entry)
    }
}
