//! Transactions: what they need of the grant, and what they may do to other packages on the way.

use std::path::PathBuf;

use saltern_policy::{Capability, Denial, Reason, Request};
use tempfile::TempDir;

use super::backend::Staged;
use super::database::Database;
use super::{
    Action, Archive, Change, Manager, Packages, Presence, Report, Repositories, Target,
    Transaction, names, settings,
};
use crate::process::failed;
use crate::{Content, Error, Result};

/// A transaction that is ready for the back end.
struct Ready {
    staged: Staged,
    /// What it needs of the grant.
    capability: Capability,
    objects: Vec<String>,
    /// The packages that it names, as the database does.
    named: Vec<String>,
    _files: Option<TempDir>,
}

impl Ready {
    /// Managers read an empty list of packages as all of them.
    fn is_empty(&self) -> bool {
        self.named.is_empty()
            && matches!(
                self.staged.action,
                Action::Install(_) | Action::InstallFiles(_) | Action::Remove(_)
            )
    }
}

impl Packages<'_> {
    /// What a package file holds.
    pub fn inspect(&self, file: &Content) -> Result<Archive> {
        let (database, (_folder, paths)) =
            (self.listing()?, self.write_out(std::slice::from_ref(file))?);
        self.backend
            .inspect(&self.tools, &database, &paths[0])
            .map_err(failed)
    }

    /// What a transaction would change.
    pub fn simulate(&self, transaction: Transaction<Content>) -> Result<Vec<Change>> {
        let database = self.listing()?;
        let ready = self.prepare(transaction, &database)?;
        if ready.is_empty() {
            return Ok(Vec::new());
        }
        self.backend
            .simulate(&self.tools, &database, &ready.staged)
            .map_err(failed)
    }

    /// Runs a transaction. The manager's failure is part of the report, since it may have changed much.
    pub fn commit(&self, transaction: Transaction<Content>) -> Result<Report> {
        let before = self.database()?;
        let mut ready = self.prepare(transaction, &before)?;
        let requests: Vec<_> = ready
            .objects
            .iter()
            .map(|name| Request::name(ready.capability, name))
            .collect();
        for request in &requests {
            self.call.check(request)?;
            if !self.call.is_rehearsed() {
                self.call.refuse_in_test(request)?;
            }
            if ready.staged.options.skip_verify {
                self.refuse_if_bounded(request, "an unsigned package may call itself anything")?;
            }
        }
        if ready.is_empty() {
            return Ok(Report::default());
        }
        if self.call.grant().is_bounded(Capability::Install) {
            self.check_versions(&ready.staged, &before)?;
            match self.backend.simulate(&self.tools, &before, &ready.staged) {
                Ok(plan) => {
                    self.check_side_effects(&plan, &ready.named)?;
                    self.check_stand_ins(&plan, &ready.staged, &before)?;
                    // The index may change before the manager has its lock.
                    ready.staged.options.forbid_removals =
                        plan.iter().all(|change| change.new.is_some());
                }
                Err(reason) => {
                    return Ok(Report {
                        changes: Vec::new(),
                        failure: Some(reason.to_string()),
                    });
                }
            }
        }

        if self.call.is_rehearsed()
            && let Some(report) = self.assume(&ready.staged, &before)
        {
            return Ok(report);
        }
        let mut failure = None;
        let ran = self.call.effects(&requests, |_| {
            let result = self.changing(|| self.backend.commit(&self.tools, &ready.staged));
            result
                .inspect_err(|reason| failure = Some(reason.to_string()))
                .map_err(failed)
        });
        if failure.is_none() {
            ran?;
        }
        let changes = before.changes(&*self.database()?);
        for Change { name, old, new } in &changes {
            let capability = if new.is_some() {
                Capability::Install
            } else {
                Capability::Uninstall
            };
            if let Err(error) = self.call.record(
                &Request::name(capability, name),
                old.as_deref(),
                new.as_deref(),
            ) {
                self.call.note(&error.to_string());
            }
        }
        Ok(Report { changes, failure })
    }

    /// dnf takes a name and a version as one word, so the version `server` would make `php` into the
    /// package `php-server`, and `*` into every such package.
    fn check_versions(&self, staged: &Staged, database: &Database) -> Result<()> {
        let (Manager::Dnf, Action::Install(targets)) = (self.manager(), &staged.action) else {
            return Ok(());
        };
        for Target { name, version } in targets {
            let Some(version) = version else { continue };
            let names = std::slice::from_ref(name);
            let offers = self
                .backend
                .offers(&self.tools, database, names, &staged.repositories)
                .map_err(failed)?;
            if !offers.iter().any(|offer| offer.versions.contains(version)) {
                let why = format!("no repository has its version {version}");
                let denial = self.bounded_by_name(&Request::name(Capability::Install, name), &why);
                self.call.enforce(Err(
                    denial.with_remedy("name a version that a repository has")
                ))?;
            }
        }
        Ok(())
    }

    /// Dependencies may come in and be upgraded. Taking something away needs the policy's leave, which
    /// no manifest could ask for beforehand.
    fn check_side_effects(&self, plan: &[Change], named: &[String]) -> Result<()> {
        for Change { name, old, new } in plan {
            let capability = match (old, new) {
                (_, None) => Capability::Uninstall,
                (Some(old), Some(new)) if self.compare_versions(new, old).is_lt() => {
                    Capability::Install
                }
                _ => continue,
            };
            let verb = if new.is_some() { "downgrade" } else { "remove" };
            let why = format!("the transaction for {} would {verb} it", named.join(", "));
            self.check_implied(&Request::name(capability, name), &why)?;
        }
        Ok(())
    }

    /// A manager may take a name for another package's: one that provides it or, as dnf does with
    /// `php-8.1`, a name and a version. A plan does not say which, so all of it must then be allowed.
    fn check_stand_ins(&self, plan: &[Change], staged: &Staged, before: &Database) -> Result<()> {
        let Action::Install(targets) = &staged.action else {
            return Ok(());
        };
        let is_real = |name: &str| {
            before.version(name).is_some() || plan.iter().any(|change| change.name == name)
        };
        let mut names = targets.iter().map(|target| before.normalize(&target.name));
        let Some(alias) = names.find(|name| !is_real(name)) else {
            return Ok(());
        };
        for change in plan.iter().filter(|change| change.old.is_none()) {
            let why = format!("{alias} stands for another package");
            self.check_implied(&Request::name(Capability::Install, &change.name), &why)?;
        }
        Ok(())
    }

    /// Asks the policy about a change that the call did not name. `why` says how it comes about.
    fn check_implied(&self, request: &Request<'_>, why: &str) -> Result<()> {
        self.call.check_bounds(request).map_err(|mut error| {
            if let Error::Denied(denial) = &mut error {
                denial.rule = format!("{why}, and {}", denial.rule);
            }
            error
        })
    }

    /// Names in a policy mean the packages of the machine's own repositories.
    fn refuse_if_bounded(&self, request: &Request<'_>, why: &str) -> Result<()> {
        if !self.call.grant().is_bounded(Capability::Install) {
            return Ok(());
        }
        let denial = self.bounded_by_name(request, why);
        self.call.enforce(Err(
            denial.with_remedy("put the package in a signed repository of the machine's")
        ))
    }

    fn bounded_by_name(&self, request: &Request<'_>, why: &str) -> Box<Denial> {
        let rule = format!("the policy bounds packages by name, and {why}");
        self.call.grant().deny(request, Reason::Bounds, rule)
    }

    pub(super) fn check_repositories(&self, from: &Repositories) -> Result<()> {
        names::repositories(from).map_err(failed)?;
        for setting in &from.settings {
            let name = &setting.0;
            if self.manager() == Manager::Apt {
                return Err(Error::failed(format!(
                    "{name:?} is an option of dnf's, and is not supported with apt"
                )));
            }
            settings::check(setting).map_err(failed)?;
            if settings::widens(setting) {
                let object = format!("with {name}");
                let request = Request::name(Capability::Install, &object);
                self.refuse_if_bounded(&request, "that overrides the machine's configuration")?;
            }
        }
        let may_enable =
            !from.enable.is_empty() || from.only.is_some() && self.manager() == Manager::Dnf;
        if may_enable {
            let request = Request::name(Capability::Install, "from a repository that it names");
            self.refuse_if_bounded(&request, "the machine may have disabled that one")
        } else {
            Ok(())
        }
    }

    /// Validates the names, expands wildcards, and puts package files on disk.
    fn prepare(&self, transaction: Transaction<Content>, database: &Database) -> Result<Ready> {
        let Transaction {
            action,
            mut options,
            repositories,
        } = transaction;
        self.check_repositories(&repositories)?;
        let names_of = |targets: &[Target]| {
            targets
                .iter()
                .map(|target| target.name.clone())
                .collect::<Vec<_>>()
        };
        let everything = || vec!["*".to_owned()];
        let mut folder = None;
        let (capability, objects, action) = match action {
            Action::Install(targets) => {
                names::targets(&targets, names::package).map_err(failed)?;
                (
                    Capability::Install,
                    names_of(&targets),
                    Action::Install(targets),
                )
            }
            Action::InstallFiles(files) => {
                let (own, paths) = self.write_out(&files)?;
                folder = Some(own);
                let held = paths.iter().map(|path| {
                    Ok(self
                        .backend
                        .inspect(&self.tools, database, path)
                        .map_err(failed)?
                        .name)
                });
                (
                    Capability::Install,
                    held.collect::<Result<_>>()?,
                    Action::InstallFiles(paths),
                )
            }
            Action::Remove(targets) => {
                names::targets(&targets, names::pattern).map_err(failed)?;
                // Only names from the database reach the manager, which could read others as anything.
                let mut found = Vec::new();
                for Target { name, version } in &targets {
                    let entries = database
                        .matching(name)
                        .filter(|entry| options.purge || entry.presence != Presence::Residual);
                    found.extend(entries.map(|entry| Target {
                        name: entry.name.clone(),
                        version: version.clone(),
                    }));
                }
                (
                    Capability::Uninstall,
                    names_of(&targets),
                    Action::Remove(found),
                )
            }
            Action::Upgrade => (Capability::Install, everything(), Action::Upgrade),
            Action::FullUpgrade => (Capability::Install, everything(), Action::FullUpgrade),
            Action::Autoremove => (Capability::Uninstall, everything(), Action::Autoremove),
        };
        let named = match &action {
            Action::Remove(found) => names_of(found),
            _ => objects.clone(),
        };
        // apt takes a package that is half unpacked for the newest version, and leaves it so.
        options.reinstall |= matches!(action, Action::Install(_) | Action::InstallFiles(_))
            && (named.iter()).any(|name| database.matching(name).any(|entry| entry.half_installed));
        Ok(Ready {
            staged: Staged {
                action,
                options,
                repositories,
            },
            capability,
            objects,
            named,
            _files: folder,
        })
    }

    /// Copies contents into a private folder, under the names by which the manager knows package files.
    fn write_out(&self, files: &[Content]) -> Result<(TempDir, Vec<PathBuf>)> {
        self.refuse_if_bounded(
            &Request::name(Capability::Install, "a package file"),
            "a file may call itself anything",
        )?;
        let unwritable = |error| Error::io("write", "a temporary package file", error);
        let folder = (self.call.machine().leftovers)
            .scratch_folder("/var/tmp".as_ref())
            .map_err(unwritable)?;
        let mut paths = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let path = folder
                .path()
                .join(format!("{index}.{}", self.backend.layout().extension));
            file.check_movable(self.call)?;
            std::fs::File::create_new(&path)
                .and_then(|mut out| file.copy_to(&mut out))
                .map_err(unwritable)?;
            paths.push(path);
        }
        Ok((folder, paths))
    }
}
