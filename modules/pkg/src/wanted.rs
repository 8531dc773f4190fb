//! The arguments that name packages and repositories.

use std::collections::HashSet;

use saltern_sdk::pkg::{self, Offer};
use saltern_sdk::{Args, Entries, Result, ValueExt, bail, log};

use crate::requirement::Requirement;
use crate::scope::Scope;

/// One package that a call names.
#[derive(Clone)]
pub struct Wanted {
    /// As the author wrote it, which is how the grant has it.
    pub name: String,
    /// A requirement, or `latest`.
    pub version: Option<String>,
}

impl Wanted {
    pub fn requirement(&self, ignore_epoch: Option<bool>) -> Result<Option<Requirement>> {
        let text = self.version.as_deref().filter(|text| *text != "latest");
        text.map(|text| Requirement::parse(text, ignore_epoch))
            .transpose()
    }

    /// Whether any of `versions` will do.
    pub fn is_among(&self, versions: &[String], ignore_epoch: Option<bool>) -> Result<bool> {
        Ok(match self.requirement(ignore_epoch)? {
            Some(requirement) => requirement.find(versions)?.is_some(),
            None => !versions.is_empty(),
        })
    }

    /// As in comments: `vim`, `vim=9.0` or `vim>=9`.
    pub fn label(&self) -> String {
        match &self.version {
            Some(version) if version.starts_with(['<', '>', '=']) => {
                format!("{}{version}", self.name)
            }
            Some(version) => format!("{}={version}", self.name),
            None => self.name.clone(),
        }
    }
}

/// One package or several.
#[derive(Args)]
pub struct Packages {
    /// The package, unless there is a list.
    pub name: Option<String>,
    /// Its version: exact, with `*`, or comparisons such as `>=1.2, <2`.
    version: Option<String>,
    /// A list of packages, each a name or a name with its version.
    pub pkgs: Option<Entries>,
}

/// What Salt must be told about names, and the host sees for itself.
#[derive(Args)]
pub struct Naming {
    /// Has no effect: a name that ends like an architecture is kept whole if a package has it.
    #[arg(name = "normalize", alias = "split_arch")]
    _normalize: bool,
}

impl Packages {
    /// The names alone, for a function that has no use for versions.
    pub fn names(&self) -> Result<Vec<String>> {
        let list = self.list()?;
        for wanted in list.iter().filter(|wanted| wanted.version.is_some()) {
            log::warning(&format!(
                "The version in {} was not used: only installing and removing take one",
                wanted.label()
            ));
        }
        Ok(list.into_iter().map(|wanted| wanted.name).collect())
    }

    /// The packages of `pkgs`, or else that of `name`.
    pub fn list(&self) -> Result<Vec<Wanted>> {
        let entries: Vec<(&str, _)> = match (&self.pkgs, &self.name) {
            (Some(pkgs), _) => pkgs
                .0
                .iter()
                .map(|(name, version)| {
                    (
                        name.as_str(),
                        (!version.is_null()).then(|| version.to_text()),
                    )
                })
                .collect(),
            (None, Some(names)) => names
                .split(',')
                .map(|name| (name.trim(), self.version.clone()))
                .collect(),
            (None, None) => bail!("One of name, pkgs, or sources must be specified."),
        };
        let mut seen = HashSet::new();
        let mut list = Vec::new();
        for (name, version) in entries {
            let (name, version) = match name.split_once('=') {
                Some((name, version)) => (name, Some(version.to_owned())),
                None => (name, version.filter(|version| !version.is_empty())),
            };
            if seen.insert((name, version.clone())) {
                list.push(Wanted {
                    name: name.to_owned(),
                    version,
                });
            }
        }
        let mut names = HashSet::new();
        match list.iter().find(|wanted| !names.insert(&wanted.name)) {
            Some(twice) => bail!(
                "Package {} is listed with two versions: give each its own state",
                twice.name
            ),
            None => Ok(list),
        }
    }
}

/// Where packages come from.
#[derive(Args)]
pub struct Origin {
    #[arg(flatten)]
    pub scope: Scope,
    /// Skip a refresh if the index is younger than this many seconds.
    cache_valid_time: Option<u64>,
}

impl Origin {
    /// Refreshes the index if `refresh` says so, or says nothing and the job has not yet.
    pub fn refresh(&self, refresh: Option<bool>) -> Result<()> {
        if refresh.unwrap_or_else(|| !pkg::refreshed()) {
            self.scope.refresh(self.cache_valid_time)?;
        }
        Ok(())
    }

    /// What the index has of each name, in their order.
    pub fn offers<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<Vec<Offer>> {
        let names: Vec<_> = names
            .into_iter()
            .map(|name| pkg::normalize(name))
            .collect::<Result<_>>()?;
        let found = if names.is_empty() {
            Vec::new()
        } else {
            self.scope.offers(&names)?
        };
        let offer = |name| {
            found
                .iter()
                .find(|offer| offer.name == name)
                .cloned()
                .unwrap_or(Offer {
                    name,
                    candidate: None,
                    versions: Vec::new(),
                })
        };
        Ok(names.into_iter().map(offer).collect())
    }
}

/// The candidate of `offer`, if no installed version is as new.
pub fn upgrade(offer: &Offer) -> Result<Option<String>> {
    Ok(
        match (&offer.candidate, pkg::versions(&offer.name)?.last()) {
            (Some(candidate), Some(installed))
                if pkg::compare_versions(installed, candidate)? >= 0 =>
            {
                None
            }
            (candidate, _) => candidate.clone(),
        },
    )
}
