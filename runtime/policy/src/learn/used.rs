//! What a job asked for, as the journal stores it.

use serde::{Deserialize, Serialize};

use crate::{Access, Capability, Extra, Signing};

/// Something that a job asked for at least once, whether it was a change or not. The journal stores it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Use {
    /// The name and digest of a third-party module that it was asked for by, or on behalf of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<(String, String)>,
    /// Whether that is a library.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_library: bool,
    /// The kind of access.
    pub capability: Capability,
    /// What it was on.
    pub object: String,
    /// What was to be done to a service.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verb: Option<crate::Verb>,
    /// What the key at `object` was to sign.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed: Option<Signed>,
}

/// A [`Signing`], as far as `sign` can tell them apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Signed {
    /// A certificate for these names and this many days, and what else it has.
    Leaf(Vec<String>, u64, #[serde(default)] Vec<Extra>),
    /// What no entry of `sign` allows.
    Other,
}

impl From<Signing<'_>> for Signed {
    fn from(signing: Signing<'_>) -> Self {
        match signing {
            Signing::Leaf {
                names,
                days,
                extras,
            } if !names.is_empty() => Self::Leaf(names.to_vec(), days, extras.to_vec()),
            _ => Self::Other,
        }
    }
}

impl Use {
    pub(super) fn access(&self) -> Access {
        Access::new(self.capability, &self.object).with_verb(self.verb)
    }
}
