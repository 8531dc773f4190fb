//! Refreshing the index, and upgrading the whole system.

use saltern_sdk::pkg::{self, Action, Change, Fetch, Manager, Setting, Target};
use saltern_sdk::{
    Args, Map, Needs, Outcome, Result, Value, ValueExt, bail, context, function, needs, regex,
    state,
};

use crate::dnf_options::{DnfOptions, items};
use crate::install::{ANSWERS, Method};
use crate::report::{self, Done, join};
use crate::scope::{Scope, require};

const UPGRADE: Needs = needs![list_packages(), refresh_packages(), install("*"), ANSWERS];

#[derive(Args)]
struct Upgrade {
    /// Add and remove packages where an upgrade takes that.
    dist_upgrade: Option<bool>,
    /// Upgrade only these. In a name, `*` stands for any text.
    pkgs: Option<Vec<String>>,
    #[arg(flatten)]
    method: Method,
    /// Leave these as they are. In a name, `*` stands for any text.
    #[arg(alias = "excludepkgs")]
    exclude: Vec<String>,
    #[arg(flatten)]
    dnf: DnfOptions,
}

/// Whether a pattern matches `name`, or `name` without a foreign architecture of apt's.
fn is_among(name: &str, patterns: &[String]) -> bool {
    let bare = name.split(':').next().unwrap_or(name);
    items(patterns).any(|pattern| {
        let pattern = pkg::normalize(pattern).unwrap_or_else(|_| pattern.to_owned());
        regex::glob_matches(&pattern, name) || regex::glob_matches(&pattern, bare)
    })
}

impl Upgrade {
    fn everything(&self) -> pkg::Transaction<'static> {
        self.method.transaction(if self.dist_upgrade == Some(true) {
            Action::FullUpgrade
        } else {
            Action::Upgrade
        })
    }

    /// apt cannot leave a package out, so it is given the others by name.
    fn excludes_for_apt(&self) -> Result<bool> {
        Ok(!self.exclude.is_empty() && pkg::current_manager()? == Manager::Apt)
    }

    fn settings(&self) -> Result<Vec<Setting>> {
        let mut settings = self.method.origin.scope.settings()?;
        settings.extend(self.dnf.settings());
        if !self.excludes_for_apt()? {
            settings.extend(items(&self.exclude).map(|name| ("exclude".into(), name.into())));
        }
        Ok(settings)
    }

    /// The upgrades that are due.
    fn due(&self) -> Result<Vec<Change>> {
        let mut changes = pkg::simulate_with(&self.everything(), &self.settings()?)?;
        changes.retain(|Change { name, new, .. }| {
            new.is_some()
                && !is_among(name, &self.exclude)
                && self.pkgs.as_ref().is_none_or(|names| is_among(name, names))
        });
        Ok(changes)
    }

    fn commit(&self) -> Result<Done> {
        let (mut transaction, settings) = (self.everything(), self.settings()?);
        if self.pkgs.is_some() || self.excludes_for_apt()? {
            let targets = self.due()?.into_iter().map(|change| Target {
                name: change.name,
                version: None,
            });
            transaction.action = Action::Install(targets.collect());
            transaction.options |= pkg::Options::ONLY_UPGRADE;
        }
        if self.excludes_for_apt()? {
            let plan = pkg::simulate(&transaction)?
                .into_iter()
                .map(|change| change.name);
            let dragged = join(plan.filter(|name| is_among(name, &self.exclude)));
            if !dragged.is_empty() {
                bail!(
                    "The other upgrades would change {dragged}, which 'exclude' names. Exclude them too, or use \
                     pkg.held. Nothing was changed."
                );
            }
        }
        self.method.answer()?;
        Ok(Done::of(
            pkg::commit_with(&transaction, &settings)?,
            "upgrading",
        ))
    }
}

/// Keeps every package upgraded.
#[state(needs(UPGRADE))]
fn uptodate(
    /// Any name.
    #[arg(name = "name")]
    _name: String,
    /// Refresh the index first.
    refresh: bool,
    #[arg(flatten)] upgrade: Upgrade,
) -> Result<Outcome> {
    upgrade.method.origin.refresh(Some(refresh))?;
    let due = upgrade.due()?;
    if due.is_empty() {
        return Ok(Outcome::succeeded("System is already up-to-date"));
    }
    if context::is_test() {
        return Ok(
            Outcome::pending("System update will be performed").with_changes(report::changes(&due))
        );
    }
    let done = upgrade.commit()?;
    Ok(done.failure().unwrap_or_else(|| {
        Outcome::succeeded("Upgrade ran successfully").with_changes(done.changes)
    }))
}

#[derive(Args)]
struct UpgradeArgs {
    /// Refresh the index first. As in Salt, with dnf the first argument may be `name` instead.
    #[arg(default = true)]
    refresh: Value,
    #[arg(flatten)]
    upgrade: Upgrade,
    /// Upgrade only this package.
    name: Option<String>,
}

/// Upgrades every package, and returns the old and new version of each that changed.
#[function(needs(UPGRADE))]
fn upgrade(args: UpgradeArgs) -> Result<Map> {
    let UpgradeArgs {
        refresh,
        mut upgrade,
        name,
    } = args;
    let is_word = |text: &&str| {
        ["true", "false"]
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word))
    };
    let name = name.or(refresh
        .as_str()
        .filter(|text| !is_word(text))
        .map(str::to_owned));
    upgrade.pkgs = upgrade.pkgs.or(name.map(|name| vec![name]));
    upgrade.method.origin.refresh(Some(refresh.is_true()))?;
    upgrade.commit()?.into_result()
}

/// As `upgrade`, with dnf. By default no package replaces one that it makes obsolete.
#[function(needs(UPGRADE))]
fn update(mut args: UpgradeArgs) -> Result<Map> {
    require(Manager::Dnf, "update")?;
    args.upgrade.dnf.obsoletes.get_or_insert(false);
    upgrade(args)
}

/// The new version of each package that a full upgrade would install.
#[function(needs(list_packages(), refresh_packages()))]
fn list_upgrades(
    /// Refresh the index first.
    #[arg(default = true)]
    refresh: bool,
    #[arg(flatten)] mut upgrade: Upgrade,
) -> Result<Map> {
    upgrade.method.origin.refresh(Some(refresh))?;
    upgrade.dist_upgrade.get_or_insert(true);
    Ok(upgrade
        .due()?
        .into_iter()
        .map(|change| (change.name, change.new.into()))
        .collect())
}

/// Refreshes the index. With apt it returns, for each part: `True` if it was fetched, `None` if it
/// had not changed, and `False` if it was passed over or failed.
#[function(needs(refresh_packages()), alias = "clean_metadata")]
fn refresh_db(
    /// Do nothing if the index is younger than this many seconds.
    cache_valid_time: Option<u64>,
    /// Fail if any repository does.
    failhard: bool,
    #[arg(flatten)] scope: Scope,
    /// Has no effect: dnf's index is always fetched.
    #[arg(name = "check_update")]
    _check_update: bool,
) -> Result<Value> {
    let parts = scope.refresh(cache_valid_time)?;
    let failed: Vec<_> = parts
        .iter()
        .filter(|(_, fetch)| *fetch == Fetch::Failed)
        .map(|(part, _)| part)
        .collect();
    if failhard && !failed.is_empty() {
        bail!("Error getting repos: {}", join(failed));
    }
    if pkg::current_manager()? == Manager::Dnf {
        return Ok(true.into());
    }
    Ok(parts
        .into_iter()
        .map(|(part, fetch)| {
            (
                part,
                (fetch != Fetch::Unchanged).then_some(fetch == Fetch::Fetched),
            )
        })
        .collect())
}
