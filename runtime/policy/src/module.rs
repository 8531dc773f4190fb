//! Which module is which, and which entry of the policy speaks of it.

use crate::Policy;
use crate::policy::ModuleEntry;

/// A module, as the policy and the journal know it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// The name in its manifest, or a Python file's path in its tree.
    pub name: String,
    /// `sha256:` and the hash of its component or source, in hex.
    pub digest: String,
    /// Where it came from.
    pub origin: Origin,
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
    /// It is a tree's Python file. It has no manifest, so the policy alone bounds it.
    Python,
}

impl Policy {
    /// Whether the policy names this third-party module by its digest or its signer.
    pub fn trusts(&self, module: &Module) -> bool {
        module.origin == Origin::BuiltIn || self.entry_for(module).is_some()
    }

    /// Whether it keeps `name` for one third-party module, by a digest or a signer.
    pub fn reserves(&self, name: &str) -> bool {
        self.modules
            .get(name)
            .is_some_and(ModuleEntry::is_third_party)
    }

    /// Whether the entry for `name` has `replaces_builtin`, whichever module it means.
    pub fn lets_replace_builtin(&self, name: &str) -> bool {
        self.modules
            .get(name)
            .is_some_and(|entry| entry.replaces_builtin)
    }

    /// Whether any third-party module may take the place of built-in functions.
    pub fn replaces_builtins(&self) -> bool {
        self.modules.values().any(|entry| entry.replaces_builtin)
    }

    /// Whether this third-party module may take the place of built-in functions.
    pub fn may_replace_builtin(&self, module: &Module) -> bool {
        self.entry_for(module)
            .is_some_and(|entry| entry.replaces_builtin)
    }

    /// The entry of `modules` that speaks of this very module. A name alone is never trusted.
    pub(crate) fn entry_for(&self, module: &Module) -> Option<&ModuleEntry> {
        let entry = self.modules.get(&module.name)?;
        let fits = match &module.origin {
            Origin::BuiltIn => true,
            Origin::ThirdParty { signer } => {
                entry.is_third_party()
                    && entry
                        .digest
                        .as_ref()
                        .is_none_or(|digest| *digest == module.digest)
                    && (entry.signer.is_none() || entry.signer == *signer)
            }
            Origin::Python => {
                entry.digest.as_ref() == Some(&module.digest) && entry.signer.is_none()
            }
        };
        fits.then_some(entry)
    }
}
