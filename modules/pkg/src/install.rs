//! Installing: from what is wanted to the transactions that bring it about.

use saltern_sdk::pkg::{self, Action, Manager, Offer, Options, Selection, Target, Transaction};
use saltern_sdk::{
    Args, Content, Entries, Map, Needs, Result, ResultExt, ValueExt, bail, function, needs, sources,
};

use crate::report::{Done, join, transition};
use crate::wanted::{Naming, Origin, Packages, Wanted, upgrade};
use crate::{debconf, hold};

/// What installing needs. A hold is lifted for the time of an upgrade.
pub const INSTALL: Needs = needs![
    list_packages(),
    refresh_packages(),
    install("{name|split|package}", "{pkgs[]|package}"),
    hold("{name|split|package}", "{pkgs[]|package}"),
    ANSWERS
];

/// What the `sources` argument needs.
pub const FILES: Needs = needs![
    install("{sources[]}"),
    hold("{sources[]}"),
    source("{sources[]=}")
];

/// What the `debconf` argument needs.
pub const ANSWERS: Needs = needs![
    source("{debconf}"),
    change("debconf-set-selections", when = "debconf")
];

/// How packages are installed.
#[derive(Args)]
pub struct Method {
    #[arg(flatten)]
    pub origin: Origin,
    /// Accept packages that are not signed.
    #[arg(alias = "nogpgcheck")]
    skip_verify: bool,
    /// Whether to install recommended packages. The default is the package manager's.
    install_recommends: Option<bool>,
    /// Leave out a package that is not installed.
    pub only_upgrade: bool,
    /// Replace configuration files that were edited.
    force_conf_new: bool,
    /// Allow downgrades of other packages.
    #[arg(alias = "force_yes")]
    allow_downgrades: bool,
    /// Download, and install nothing.
    #[arg(alias = "download_only")]
    pub downloadonly: bool,
    /// With dnf, change a package although it is held. With apt that is always so. The hold stays.
    update_holds: bool,
    /// Whether to compare versions without their epochs.
    pub ignore_epoch: Option<bool>,
    /// The source of answers to give debconf first.
    debconf: Option<String>,
    #[arg(flatten)]
    _naming: Naming,
}

/// One package to install.
pub struct Step {
    pub wanted: Wanted,
    /// Its package file, if it comes from `sources`.
    pub file: Option<Content>,
    /// It is already at the version that is wanted.
    pub again: bool,
}

impl Step {
    /// Whichever version of `name` the package manager chooses.
    pub fn of(name: &str) -> Self {
        let wanted = Wanted {
            name: name.to_owned(),
            version: None,
        };
        Self {
            wanted,
            file: None,
            again: false,
        }
    }
}

impl Method {
    pub fn transaction<'a>(&self, action: Action<'a>) -> Transaction<'a> {
        let switches = [
            (self.skip_verify, Options::SKIP_VERIFY),
            (self.install_recommends == Some(true), Options::RECOMMENDS),
            (
                self.install_recommends == Some(false),
                Options::NO_RECOMMENDS,
            ),
            (self.only_upgrade, Options::ONLY_UPGRADE),
            (self.force_conf_new, Options::NEW_CONFIGURATION),
            (self.allow_downgrades, Options::ALLOW_DOWNGRADES),
            (self.downloadonly, Options::DOWNLOAD_ONLY),
        ];
        let options = switches
            .into_iter()
            .filter_map(|(on, option)| on.then_some(option))
            .collect();
        Transaction {
            action,
            options,
            repositories: self.origin.scope.repositories(),
        }
    }

    /// The version of `offer` that would be installed for `wanted`.
    pub fn choose(&self, wanted: &Wanted, offer: &Offer) -> Result<Option<String>> {
        Ok(match wanted.requirement(self.ignore_epoch)? {
            Some(requirement) => requirement.find(&offer.versions)?.cloned(),
            None => offer.candidate.clone(),
        })
    }

    /// The target for each step from the repositories. A requirement becomes one version.
    fn targets(&self, steps: &[&Step]) -> Result<Result<Vec<Target>, String>> {
        let pinned: Vec<_> = steps
            .iter()
            .filter(|step| step.wanted.version.is_some())
            .collect();
        let mut offers = self
            .origin
            .offers(pinned.iter().map(|step| &step.wanted.name))?
            .into_iter();
        let mut targets = Vec::new();
        for Step { wanted, .. } in steps {
            let offer = wanted.version.as_ref().and_then(|_| offers.next());
            let mut version = None;
            if let (Some(offer), Some(requirement)) =
                (offer, wanted.requirement(self.ignore_epoch)?)
            {
                // A version that is not to be had is left for the manager to explain.
                version = self
                    .choose(wanted, &offer)?
                    .or(requirement.exact().map(str::to_owned));
                if version.is_none() {
                    let available = if offer.versions.is_empty() {
                        "None".to_owned()
                    } else {
                        join(&offer.versions)
                    };
                    return Ok(Err(format!(
                        "No version matching '{}' could be found (available: {available})",
                        wanted.label()
                    )));
                }
            }
            targets.push(Target {
                name: wanted.name.clone(),
                version,
            });
        }
        Ok(Ok(targets))
    }

    /// Gives debconf the answers, if there are any.
    pub fn answer(&self) -> Result<()> {
        self.debconf
            .iter()
            .try_for_each(|source| debconf::load(&sources::fetch(source, None)?.content))
    }

    /// Carries out `steps`. Held packages among them are released meanwhile.
    pub fn apply(&self, steps: &[Step]) -> Result<Done> {
        self.answer()?;
        let mut released = Vec::new();
        let lifts =
            !self.downloadonly && (self.update_holds || pkg::current_manager()? == Manager::Apt);
        let done = (|| {
            for name in steps.iter().map(|step| &step.wanted.name) {
                if lifts && hold::is_held(name)? {
                    pkg::select(name, Selection::Install)?;
                    released.push(name);
                }
            }
            self.commit(steps)
        })();
        released
            .iter()
            .try_for_each(|name| pkg::select(name, Selection::Hold))?;
        done
    }

    fn commit(&self, steps: &[Step]) -> Result<Done> {
        let mut done = Done::default();
        for again in [false, true] {
            let batch: Vec<_> = steps.iter().filter(|step| step.again == again).collect();
            if batch.is_empty() || done.problem.is_some() {
                continue;
            }
            let files: Vec<_> = batch.iter().filter_map(|step| step.file.as_ref()).collect();
            let action = if files.is_empty() {
                self.targets(&batch)?.map(Action::Install)
            } else {
                Ok(Action::InstallFiles(files))
            };
            let report = match action.map(|action| self.transaction(action)) {
                Ok(mut transaction) => {
                    transaction.options.set(Options::REINSTALL, again);
                    pkg::commit_with(&transaction, &self.origin.scope.settings()?)?
                }
                Err(problem) => pkg::Report {
                    changes: Vec::new(),
                    failure: Some(problem),
                },
            };
            done.add(report, "installing");
            for step in batch
                .iter()
                .filter(|_| again && done.problem.is_none() && !self.downloadonly)
            {
                let version = pkg::versions(&step.wanted.name)?.join(",");
                done.changes
                    .entry(pkg::normalize(&step.wanted.name)?)
                    .or_insert(transition(&version, &version));
            }
        }
        Ok(done)
    }

    /// Replaces each `latest` by the candidate, or by the installed version if that is as new.
    pub fn settle_latest(&self, list: &mut [Wanted], refresh: &mut Option<bool>) -> Result<()> {
        let latest: Vec<_> = list
            .iter_mut()
            .filter(|wanted| wanted.version.as_deref() == Some("latest"))
            .collect();
        if !latest.is_empty() {
            self.origin.refresh(refresh.replace(false))?;
        }
        let offers = self
            .origin
            .offers(latest.iter().map(|wanted| &wanted.name))?;
        for (wanted, offer) in latest.into_iter().zip(offers) {
            wanted.version = upgrade(&offer)?.or(pkg::versions(&wanted.name)?.pop());
        }
        Ok(())
    }
}

/// Fetches the package file of `name`, and gives it with its version.
pub fn fetch(name: &str, source: &str) -> Result<(Content, String)> {
    let file = sources::fetch(source, None)
        .context(format_args!("Unable to cache {source}"))?
        .content;
    let archive =
        pkg::inspect(&file).context(format_args!("Failed to read the package file {source}"))?;
    if archive.name != pkg::normalize(name)? {
        bail!(
            "{source} holds the package {}, not {name}: list it under its own name",
            archive.name
        );
    }
    Ok((file, archive.version))
}

/// The names and sources of the `sources` argument.
pub fn list_sources(sources: &Entries, packages: &Packages) -> Result<Vec<(String, String)>> {
    if !sources.0.is_empty()
        && packages
            .pkgs
            .as_ref()
            .is_some_and(|pkgs| !pkgs.0.is_empty())
    {
        bail!("Only one of \"pkgs\" and \"sources\" is permitted.");
    }
    if let Some((name, _)) = sources.0.iter().find(|(_, source)| !source.is_string()) {
        bail!("Invalidly formatted 'sources' parameter: write `- {name}: URL or path`");
    }
    Ok(sources
        .0
        .iter()
        .map(|(name, source)| (name.clone(), source.to_text()))
        .collect())
}

#[derive(Args)]
struct InstallArgs {
    #[arg(flatten)]
    packages: Packages,
    /// Package files, each a name with its source.
    sources: Entries,
    /// Refresh the index first.
    refresh: bool,
    /// Install again what is already installed.
    reinstall: bool,
    #[arg(flatten)]
    method: Method,
    /// Check the TLS certificate of a source's server.
    #[arg(name = "verify_ssl", default = true)]
    _verify_ssl: bool,
}

/// Installs or upgrades packages, and returns the old and new version of each that changed.
#[function(needs(INSTALL, FILES))]
fn install(args: InstallArgs) -> Result<Map> {
    let InstallArgs {
        packages,
        sources,
        refresh,
        reinstall,
        method,
        ..
    } = args;
    let mut steps = Vec::new();
    for (name, source) in list_sources(&sources, &packages)? {
        let (file, version) = fetch(&name, &source)?;
        let again = reinstall && pkg::versions(&name)?.contains(&version);
        steps.push(Step {
            wanted: Wanted {
                name,
                version: None,
            },
            file: Some(file),
            again,
        });
    }
    for wanted in if steps.is_empty() {
        packages.list()?
    } else {
        Vec::new()
    } {
        let versions = pkg::versions(&wanted.name)?;
        let fits = wanted.is_among(&versions, method.ignore_epoch)?;
        steps.push(Step {
            again: reinstall && fits,
            wanted,
            file: None,
        });
    }
    method.origin.refresh(Some(refresh))?;
    method.apply(&steps)?.into_result()
}
