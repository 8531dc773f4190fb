//! The arguments that choose repositories, and how dnf reads them.

use saltern_sdk::pkg::{self, Fetch, Manager, Offer, Repositories, Setting};
use saltern_sdk::{Args, Result, bail};

/// The repositories that count.
#[derive(Args)]
pub struct Scope {
    /// apt's target release, or the only repositories that dnf uses.
    #[arg(alias = "repo")]
    fromrepo: Option<String>,
    /// Disabled repositories that dnf should use, unless there is `fromrepo`.
    enablerepo: Vec<String>,
    /// Repositories that dnf should leave out, likewise.
    disablerepo: Vec<String>,
    /// Whose `exclude` lines dnf should disregard: `all`, `main` or a repository's.
    disableexcludes: Option<String>,
    /// Settings of dnf's, each as `key=value` or `repository.key=value`.
    setopt: Vec<String>,
}

impl Scope {
    pub fn repositories(&self) -> Repositories {
        Repositories {
            only: self.fromrepo.clone().filter(|name| !name.is_empty()),
            enable: self.enablerepo.clone(),
            disable: self.disablerepo.clone(),
        }
    }

    /// apt has nothing that these would change, so a state for both families may give them.
    pub fn settings(&self) -> Result<Vec<Setting>> {
        if pkg::current_manager()? == Manager::Apt {
            return Ok(Vec::new());
        }
        let mut settings = Vec::<Setting>::new();
        for part in self
            .setopt
            .iter()
            .flat_map(|item| item.split(','))
            .map(str::trim)
        {
            match settings.last_mut() {
                _ if part.contains('=') => settings.push(("setopt".into(), part.into())),
                // The comma of `exclude=a,b` is within one value.
                Some((_, value)) => value.extend([",", part]),
                None if part.is_empty() => {}
                None => bail!("Argument 'setopt': expected key=value, not '{part}'"),
            }
        }
        let whose = self.disableexcludes.iter().filter(|text| !text.is_empty());
        settings.extend(whose.map(|whose| ("disableexcludes".into(), whose.clone())));
        Ok(settings)
    }

    pub fn refresh(&self, max_age: Option<u64>) -> Result<Vec<(String, Fetch)>> {
        pkg::refresh_with(max_age, &self.repositories(), &self.settings()?)
    }

    pub fn offers(&self, patterns: &[String]) -> Result<Vec<Offer>> {
        pkg::offers_with(patterns, &self.repositories(), &self.settings()?)
    }
}

pub fn require(manager: Manager, function: &str) -> Result<()> {
    if pkg::current_manager()? != manager {
        let name = if manager == Manager::Apt {
            "apt"
        } else {
            "dnf"
        };
        bail!("pkg.{function} not available for this platform: it needs {name}");
    }
    Ok(())
}
