//! Refreshing the index, and upgrading the whole system.

use saltern_sdk::pkg::{self, Action, Change, Fetch, Target};
use saltern_sdk::{
    Args, Map, Needs, Outcome, Result, Value, bail, context, function, needs, state,
};

use crate::install::{ANSWERS, Method};
use crate::report::{self, Done, join};

const UPGRADE: Needs = needs![list_packages(), refresh_packages(), install("*"), ANSWERS];

#[derive(Args)]
struct Upgrade {
    /// Add and remove packages where an upgrade takes that.
    dist_upgrade: Option<bool>,
    /// Upgrade only these.
    pkgs: Option<Vec<String>>,
    #[arg(flatten)]
    method: Method,
}

impl Upgrade {
    fn everything(&self) -> pkg::Transaction<'static> {
        self.method.transaction(if self.dist_upgrade == Some(true) {
            Action::FullUpgrade
        } else {
            Action::Upgrade
        })
    }

    /// The upgrades that are due.
    fn due(&self) -> Result<Vec<Change>> {
        let mut changes = pkg::simulate(&self.everything())?;
        changes.retain(|change| {
            change.new.is_some()
                && self
                    .pkgs
                    .as_ref()
                    .is_none_or(|names| names.contains(&change.name))
        });
        Ok(changes)
    }

    fn commit(&self) -> Result<Done> {
        self.method.answer()?;
        let mut transaction = self.everything();
        if self.pkgs.is_some() {
            let targets = self.due()?.into_iter().map(|change| Target {
                name: change.name,
                version: None,
            });
            transaction.action = Action::Install(targets.collect());
            transaction.options |= pkg::Options::ONLY_UPGRADE;
        }
        Ok(Done::of(pkg::commit(&transaction)?, "upgrading"))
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

/// Upgrades every package, and returns the old and new version of each that changed.
#[function(needs(UPGRADE))]
fn upgrade(
    /// Refresh the index first.
    #[arg(default = true)]
    refresh: bool,
    #[arg(flatten)] upgrade: Upgrade,
) -> Result<Map> {
    upgrade.method.origin.refresh(Some(refresh))?;
    upgrade.commit()?.into_result()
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
#[function(needs(refresh_packages()))]
fn refresh_db(
    /// Do nothing if the index is younger than this many seconds.
    cache_valid_time: Option<u64>,
    /// Fail if any repository does.
    failhard: bool,
) -> Result<Value> {
    let parts = pkg::refresh(cache_valid_time)?;
    let failed: Vec<_> = parts
        .iter()
        .filter(|(_, fetch)| *fetch == Fetch::Failed)
        .map(|(part, _)| part)
        .collect();
    if failhard && !failed.is_empty() {
        bail!("Error getting repos: {}", join(failed));
    }
    if pkg::current_manager()? == pkg::Manager::Dnf {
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
