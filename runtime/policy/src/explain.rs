//! Saying which parts of the policy allow a request.

use std::sync::Arc;

use serde::Serialize;

use crate::bounds::{Bounds, Entry, Key, Section};
use crate::needs::Needs;
use crate::{Grant, Line, Module, Origin, Request};

/// Why one level of the policy allows a request.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Permit {
    /// The reason, as a clause: `tenants.shop.write lists /srv/shop/**`.
    pub rule: String,
    /// Where the entry is written, if it took one.
    #[serde(flatten)]
    pub line: Option<Line>,
}

impl Permit {
    /// A reason that is written in no file.
    pub fn plain(rule: String) -> Self {
        Self { rule, line: None }
    }
}

impl Grant {
    /// The grant of the module that the policy means by `name`, for questions about the policy alone:
    /// it has no manifest, so only [`Grant::check_bounds`] allows anything.
    pub fn of_module(&self, name: &str, is_builtin: bool) -> Self {
        let entry = self
            .policy()
            .modules
            .get(name)
            .filter(|entry| entry.is_pinned());
        let module = Module {
            name: name.to_owned(),
            digest: entry
                .and_then(|entry| entry.digest.clone())
                .unwrap_or_else(|| "sha256:...".into()),
            origin: match entry {
                None if is_builtin => Origin::BuiltIn,
                None if !crate::manifest::is_name(name) => {
                    (self.policy()).python_origin(name, self.policy().is_tenants_file(name))
                }
                _ => Origin::ThirdParty {
                    signer: entry.and_then(|entry| entry.signer.clone()),
                },
            },
        };
        self.extended(Arc::new(module), name, Needs::default())
    }

    /// The same for a library.
    pub fn of_library(&self, library: Module) -> Self {
        let name = library.name.clone();
        self.extended(Arc::new(library), &name, Needs::default())
    }

    /// For a request that [`Grant::check_bounds`] allows, the reason at each level, the narrowest first.
    pub fn permits(&self, request: &Request<'_>) -> Vec<Permit> {
        self.sections()
            .map(|section| section.permit(request))
            .collect()
    }
}

impl Section<'_> {
    fn permit(&self, request: &Request<'_>) -> Permit {
        let plain = Permit::plain;
        let key = match request.capability.key() {
            Some(key) if !self.needs_no_entry(request) => key,
            _ => return plain(format!("{} needs no entry for that", self.subject())),
        };
        if self.is_unbounded(key) {
            return plain(format!(
                "{} has no limit under {}",
                self.subject(),
                key.name()
            ));
        }
        let allows_alone = |listed: Key, entry: &Entry| {
            // Left out, `send` follows `urls`.
            let follows = key == Key::Send && !self.bounds.lists.contains_key(&key);
            let bounded = if follows { Key::Urls } else { key };
            let lists = [(bounded, Vec::new()), (listed, vec![entry.clone()])].into();
            Section {
                bounds: &Bounds { lists, sign: None },
                rerouted: &[],
                ..*self
            }
            .allows(request)
        };
        let mut entries = self.bounds.entries();
        if let Some((listed, entry)) = entries.find(|(listed, entry)| allows_alone(*listed, entry))
        {
            return Permit {
                rule: format!("{} lists {entry}", self.path_of(listed.name())),
                line: entry.line.clone(),
            };
        }
        plain(if self.signs_with(request) {
            format!(
                "{} names that key, for the names that it lists",
                self.path_of("sign")
            )
        } else {
            format!(
                "a path that is listed for {} is a link that leads there",
                self.subject()
            )
        })
    }
}
