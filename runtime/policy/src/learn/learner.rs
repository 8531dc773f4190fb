//! What one entry of the policy lacks, apart from all the others.

use super::Use;
use crate::bounds::{Holder, Key, Section};
use crate::{Grant, Object, Request, Signing};

/// Whose entry is being learned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Learner {
    /// The job's tenant.
    Tenant,
    /// The module, library or Python file of this name.
    Module(String),
}

/// A request that the learner's entry refuses.
#[derive(Debug)]
#[non_exhaustive]
pub struct Lack {
    /// The request.
    pub wanted: Use,
    /// Whether all other entries allow it.
    pub is_only_obstacle: bool,
}

impl Learner {
    fn has(&self, section: &Section<'_>) -> bool {
        match (self, section.holder) {
            (Self::Tenant, Holder::Tenant { .. }) => true,
            (Self::Module(name), Holder::ThirdParty(it) | Holder::BuiltIn(it)) => *name == it.name,
            _ => false,
        }
    }
}

impl Grant {
    /// What the entry of `learner` lacks for `request`, or for `signing` with the key that it names.
    /// No entry makes up for a manifest.
    pub fn lack(
        &self,
        learner: &Learner,
        request: &Request<'_>,
        signing: Option<Signing<'_>>,
    ) -> Option<Lack> {
        let refuses = |section: &Section<'_>| match (signing, request.object) {
            (Some(signing), Object::Path(key)) => section.signing_objection(key, signing).is_some(),
            _ => !section.allows(request),
        };
        if self.is_private_matter(request) || self.check_temporary(request).is_err() {
            return None;
        }
        let (own, others): (Vec<_>, Vec<_>) = self
            .sections()
            .filter(refuses)
            .partition(|it| learner.has(it));
        let module = match own.first()?.holder {
            Holder::ThirdParty(module) | Holder::BuiltIn(module) => Some(module),
            _ => None,
        };
        Some(Lack {
            wanted: Use {
                module: module.map(|it| (it.name.clone(), it.digest.clone())),
                is_library: module.is_some_and(|it| it.origin.is_library()),
                capability: request.capability,
                object: request.object.to_string(),
                verb: request.verb,
                signed: signing.map(Into::into),
            },
            is_only_obstacle: others.is_empty(),
        })
    }

    /// Whether the entry of `learner` lets it tell anyone what it knows.
    pub fn has_way_out(&self, learner: &Learner) -> bool {
        use Key::*;
        let is_open = |section: &Section<'_>, key| {
            let mut entries = section.bounds.list(key).iter();
            section.is_unbounded(key) || entries.any(|it| !it.text.starts_with("salt://"))
        };
        let ways = [Urls, Send, Connect, Commands, Mine, Publish, Events];
        (self.sections().filter(|it| learner.has(it)))
            .any(|it| ways.iter().any(|key| is_open(&it, *key)))
    }

    /// Whether its programs can run only as the user of its tenant.
    pub fn runs_only_as_tenant(&self) -> bool {
        self.tenant()
            .is_some_and(|(_, tenant)| tenant.bounds.list(Key::RunAs).is_empty())
    }
}
