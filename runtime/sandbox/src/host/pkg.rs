//! `wit/pkg.wit`.

use std::time::Duration;

use saltern_machine::Content;
use saltern_machine::pkg::{self, Action, Packages, Transaction};
use wasmtime::component::Resource;

use super::{Host, Result, each};
use crate::bindings::wit::pkg as wit;

same_variants!(pkg::Manager => wit::Manager: Apt, Dnf);
same_variants!(pkg::Presence => wit::Presence: Installed, Broken, Residual);
same_variants!(pkg::Fetch => wit::Fetch: Unchanged, Fetched, Ignored, Failed);
same_variants!(pkg::Selection => wit::Selection: Install, Hold, Deinstall, Purge);
same_variants!(wit::Selection => pkg::Selection: Install, Hold, Deinstall, Purge);
same_fields!(wit::Target => pkg::Target: name, version);
same_fields!(pkg::Archive => wit::Archive: name, version);
same_fields!(pkg::Change => wit::Change: name, old, new);
same_fields!(pkg::Offer => wit::Offer: name, candidate, versions);

fn repositories_of(given: wit::Repositories, settings: Vec<wit::Setting>) -> pkg::Repositories {
    pkg::Repositories {
        only: given.only,
        enable: given.enable,
        disable: given.disable,
        settings,
    }
}

fn fetches(parts: Vec<(String, pkg::Fetch)>) -> Vec<(String, wit::Fetch)> {
    let convert = |(part, fetch): (String, pkg::Fetch)| (part, fetch.into());
    parts.into_iter().map(convert).collect()
}

impl Host {
    fn packages<T>(
        &self,
        operation: impl FnOnce(Packages) -> saltern_machine::Result<T>,
    ) -> Result<T> {
        Ok(operation(Packages::new(&self.call)?)?)
    }

    fn transaction(
        &self,
        given: wit::Transaction,
        settings: Vec<wit::Setting>,
    ) -> Result<Transaction<Content>> {
        let action = match given.action {
            wit::Action::Install(list) => Action::Install(each(list)),
            wit::Action::InstallFiles(files) => Action::InstallFiles(
                files
                    .iter()
                    .map(|file| self.table.get(file).cloned())
                    .collect::<std::result::Result<_, _>>()?,
            ),
            wit::Action::Remove(list) => Action::Remove(each(list)),
            wit::Action::Upgrade => Action::Upgrade,
            wit::Action::FullUpgrade => Action::FullUpgrade,
            wit::Action::Autoremove => Action::Autoremove,
        };
        let has = |option| given.options.contains(option);
        let mut options = pkg::Options::default();
        options.purge = has(wit::Options::PURGE);
        options.reinstall = has(wit::Options::REINSTALL);
        options.download_only = has(wit::Options::DOWNLOAD_ONLY);
        options.only_upgrade = has(wit::Options::ONLY_UPGRADE);
        options.recommends = if has(wit::Options::NO_RECOMMENDS) {
            Some(false)
        } else {
            has(wit::Options::RECOMMENDS).then_some(true)
        };
        options.new_configuration = has(wit::Options::NEW_CONFIGURATION);
        options.allow_downgrades = has(wit::Options::ALLOW_DOWNGRADES);
        options.skip_verify = has(wit::Options::SKIP_VERIFY);
        Ok(Transaction {
            action,
            options,
            repositories: repositories_of(given.repositories, settings),
        })
    }
}

impl wit::Host for Host {
    fn current_manager(&mut self) -> Result<wit::Manager> {
        Ok(Packages::new(&self.call)?.manager().into())
    }

    fn normalize(&mut self, name: String) -> Result<String> {
        Ok(Packages::new(&self.call)?.normalize(&name)?)
    }

    fn compare_versions(&mut self, a: String, b: String) -> Result<i8> {
        Ok(Packages::new(&self.call)?.compare_versions(&a, &b) as i8)
    }

    fn installations(&mut self, name: String) -> Result<Vec<wit::Installation>> {
        let convert = |entry: pkg::Installation| wit::Installation {
            name: entry.name,
            version: entry.version,
            architecture: entry.architecture,
            presence: entry.presence.into(),
            selection: entry.selection.into(),
        };
        Ok(Packages::new(&self.call)?
            .installations(&name)?
            .into_iter()
            .map(convert)
            .collect())
    }

    fn providers(&mut self, name: String) -> Result<Vec<String>> {
        Ok(Packages::new(&self.call)?.providers(&name)?)
    }

    fn offers(
        &mut self,
        names: Vec<String>,
        repositories: wit::Repositories,
    ) -> Result<Vec<wit::Offer>> {
        self.offers_with(names, repositories, Vec::new())
    }

    fn offers_with(
        &mut self,
        names: Vec<String>,
        repositories: wit::Repositories,
        settings: Vec<wit::Setting>,
    ) -> Result<Vec<wit::Offer>> {
        let from = repositories_of(repositories, settings);
        let offers = self.packages(|packages| packages.offers(&names, &from))?;
        Ok(each(offers))
    }

    fn inspect(&mut self, file: Resource<Content>) -> Result<wit::Archive> {
        let file = self.table.get(&file)?;
        Ok(self.packages(|packages| packages.inspect(file))?.into())
    }

    fn downloads(&mut self) -> Result<Vec<wit::Download>> {
        let convert = |pkg::Download {
                           archive,
                           path,
                           size,
                           created,
                       }| wit::Download {
            archive: archive.into(),
            path: path.to_string_lossy().into(),
            size,
            created,
        };
        Ok(self
            .packages(|packages| packages.downloads())?
            .into_iter()
            .map(convert)
            .collect())
    }

    fn files(&mut self, name: String) -> Result<Vec<String>> {
        self.packages(|packages| packages.files(&name))
    }

    fn owner(&mut self, path: String) -> Result<Option<String>> {
        self.packages(|packages| packages.owner(&path))
    }

    fn altered_files(&mut self, name: String) -> Result<Vec<String>> {
        self.packages(|packages| packages.altered_files(&name))
    }

    fn refresh(&mut self, max_age: Option<u64>) -> Result<Vec<(String, wit::Fetch)>> {
        let (max_age, from) = (
            max_age.map(Duration::from_secs),
            pkg::Repositories::default(),
        );
        self.packages(|packages| packages.refresh(max_age, &from))
            .map(fetches)
    }

    fn refresh_with(
        &mut self,
        max_age: Option<u64>,
        repositories: wit::Repositories,
        settings: Vec<wit::Setting>,
    ) -> Result<Vec<(String, wit::Fetch)>> {
        let (max_age, from) = (
            max_age.map(Duration::from_secs),
            repositories_of(repositories, settings),
        );
        self.packages(|packages| packages.refresh(max_age, &from))
            .map(fetches)
    }

    fn refreshed(&mut self) -> wasmtime::Result<bool> {
        Ok(pkg::refreshed(&self.call))
    }

    fn simulate(&mut self, transaction: wit::Transaction) -> Result<Vec<wit::Change>> {
        self.simulate_with(transaction, Vec::new())
    }

    fn simulate_with(
        &mut self,
        transaction: wit::Transaction,
        settings: Vec<wit::Setting>,
    ) -> Result<Vec<wit::Change>> {
        let transaction = self.transaction(transaction, settings)?;
        self.packages(|packages| packages.simulate(transaction))
            .map(each)
    }

    fn commit(&mut self, transaction: wit::Transaction) -> Result<wit::Report> {
        self.commit_with(transaction, Vec::new())
    }

    fn commit_with(
        &mut self,
        transaction: wit::Transaction,
        settings: Vec<wit::Setting>,
    ) -> Result<wit::Report> {
        let transaction = self.transaction(transaction, settings)?;
        let report = self.packages(|packages| packages.commit(transaction))?;
        Ok(wit::Report {
            changes: each(report.changes),
            failure: report.failure,
        })
    }

    fn select(&mut self, name: String, selection: wit::Selection) -> Result<()> {
        self.packages(|packages| packages.select(&name, selection.into()))
    }
}
