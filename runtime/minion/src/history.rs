//! What the host's owner asks of a minion besides jobs: its journal, undo, and its policy's reasons.

use std::sync::Arc;

use saltern_machine::journal::{self, Argument, Authority, Entry, Killed, Purged, Undone};
use saltern_policy::{Access, Capability, Denial, FunctionKind, Object, Permit};
use saltern_store::Folder;

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::rollback::Undoer;
use crate::{Config, Master, Minion, Request};

/// What [`Minion::undo`] did, or would do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Undoing {
    /// The ID of the undo itself, if it changed anything. It is a job, and can be undone in turn.
    pub jid: Option<String>,
    /// Each change, the last first, and then each reaction that was due.
    pub changes: Vec<Undone>,
}

/// Whether `tenant`, or the minion itself, has an atomic run for `state.recover` to roll back.
pub fn has_killed_run(config: &Config, tenant: Option<&str>) -> bool {
    let cache = match tenant {
        Some(name) => crate::tenant::tenants_dir(config).part(name),
        None => Folder::ambient(config.cachedir()),
    };
    !journal::killed(&cache.part("journal")).is_empty()
        || tenant.is_some_and(|name| crate::action::owner::has_killed(config, name))
}

impl Minion {
    /// The tenants that may have a journal, with those whom the policy no longer has.
    pub fn recorded_tenants(&self) -> Vec<String> {
        self.tenants_dir().names()
    }

    /// The IDs in the journal of `tenant`, or in the minion's own, oldest first.
    pub fn jobs(&self, tenant: Option<&str>) -> Result<Vec<String>> {
        Ok(journal::jobs(&self.journal_dir(tenant)?)?)
    }

    /// One job of the journal of `tenant`, or of the minion's own.
    pub fn journal(&self, tenant: Option<&str>, jid: &str) -> Result<journal::Job> {
        Ok(journal::read(&self.journal_dir(tenant)?, jid)?)
    }

    /// The same as [`Self::jobs`], latest first, and without those that only handed a result to returners.
    pub fn latest_jobs(&self, tenant: Option<&str>) -> Result<impl Iterator<Item = String>> {
        let all = self.jobs(tenant)?.into_iter().rev();
        Ok(all.filter(|jid| !jid.ends_with(crate::returners::JID_ENDING)))
    }

    /// The ID of the last job of `tenant`, or of the minion's own, that changed something.
    pub fn last_change(&self, tenant: Option<&str>) -> Result<Option<String>> {
        for jid in self.latest_jobs(tenant)? {
            match self.journal(tenant, &jid) {
                // A tenant chooses when those run, and so would choose what `undo last` takes back.
                Ok(job) if job.header.action.is_some() => {}
                Ok(job) if job.entries.iter().any(Entry::is_change) => return Ok(Some(jid)),
                // It may just have been pruned.
                Ok(_) | Err(Error::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Removes the old bytes from the journal of `tenant`, or from every journal: those of all jobs, or
    /// of the job `only`. With `entries`, the jobs' records go too.
    pub fn purge(&self, tenant: Option<&str>, only: Option<&str>, entries: bool) -> Result<Purged> {
        let mut folders = vec![self.journal_dir(tenant)?];
        if tenant.is_none() {
            folders.extend(self.tenants_journals());
        }
        let caller = self.bare_caller("journal.purge", None)?;
        let named = |name, value: Option<&str>| Some(Argument::named(name, value?));
        let arguments = [named("tenant", tenant), named("jid", only)]
            .into_iter()
            .flatten();
        let arguments = arguments.chain([Argument::named("entries", entries)]);
        caller.job.machine.begin(arguments.collect());
        let mut purged = Purged::default();
        for folder in folders {
            journal::purge(&folder, only, entries, &mut purged)?;
        }
        caller.job.machine.finish()?;
        Ok(purged)
    }

    /// Prunes the journals of the tenants, who may never run another job.
    pub(crate) fn prune_tenants_journals(&self) {
        for folder in self.tenants_journals() {
            journal::prune_tenants(&folder, self.policy.retention());
        }
    }

    /// The tenants' journals, with those of tenants whom the policy no longer has.
    fn tenants_journals(&self) -> impl Iterator<Item = Folder> {
        let tenants = self.tenants_dir();
        (tenants.names().into_iter()).map(move |name| tenants.part(name).part("journal"))
    }

    /// Puts back the files that a job changed. It waits for a state run of the same tenant to end.
    pub fn undo(&self, tenant: Option<&str>, jid: &str, dry_run: bool) -> Result<Undoing> {
        // A tenant that has left the policy has no jobs, so the minion's own does it.
        let request = Request {
            tenant: (tenant.filter(|name| self.policy.tenant(name).is_some())).map(str::to_owned),
            ..Request::default()
        };
        self.take_back(Undoer::new(self, request)?, tenant, jid, dry_run, false)
    }

    /// The same, and then the services and commands that had reacted to those files react again. They
    /// ask `master` for any file or pillar that they need.
    pub fn undo_and_react(
        &self,
        tenant: Option<&str>,
        jid: &str,
        dry_run: bool,
        master: Option<Arc<dyn Master>>,
    ) -> Result<Undoing> {
        let request = Request {
            tenant: tenant.map(str::to_owned),
            master,
            ..Request::default()
        };
        self.take_back(Undoer::new(self, request)?, tenant, jid, dry_run, true)
    }

    /// Either of those at a tenant's own `request`, and so within its present grant and limits.
    pub fn undo_for_tenant(
        &self,
        request: &Request,
        jid: &str,
        dry_run: bool,
        reacts: bool,
    ) -> Result<Undoing> {
        let tenant = request.tenant.as_deref();
        let tenant = tenant.ok_or_else(|| Error::Arguments("the request has no tenant".into()))?;
        let undoer = Undoer::new(self, request.clone())?.with_authority(Authority::Tenant)?;
        self.take_back(undoer, Some(tenant), jid, dry_run, reacts)
    }

    fn take_back(
        &self,
        mut undoer: Undoer,
        tenant: Option<&str>,
        jid: &str,
        dry_run: bool,
        reacts: bool,
    ) -> Result<Undoing> {
        let _turn = undoer.take_turn(dry_run)?;
        let job = self.journal(tenant, jid)?;
        let killed = match reacts && !dry_run {
            true => Killed::claim(&self.journal_dir(tenant)?, jid)?,
            false => None,
        };
        let mut changes = undoer.put_back(&job);
        if reacts {
            undoer.react(&job, &mut changes);
        }
        let undoing = undoer.finish(changes)?;
        killed.map_or(Ok(()), Killed::settle)?;
        Ok(undoing)
    }

    /// Whether the policy allows `access` to a job of `tenant`, through `module` if one is named: the
    /// reason at each level, or the denial. `mode` is the one that a change would leave.
    pub fn explain(
        &self,
        tenant: Option<&str>,
        module: Option<&str>,
        access: &Access,
        mode: Option<u32>,
    ) -> Result<Result<Vec<Permit>, Box<Denial>>> {
        let caller = self.bare_caller("explain", tenant)?;
        let request = access.request();
        if let (Some(_), Capability::Call, Object::Name(name)) =
            (module, request.capability, request.object)
            && (caller.function(FunctionKind::Execution, name)).is_some_and(|(it, _)| it.pure)
        {
            let rule = format!("{name} uses only its arguments, so any module may call it");
            return Ok(Ok(vec![Permit::plain(rule)]));
        }
        let author = caller.call.grant();
        let grant = match module.map(|name| (name, caller.library_named(name))) {
            None => author.clone(),
            Some((_, Some(library))) => author.of_library(library.clone()),
            Some((name, None)) => author.of_module(name, saltern_builtins::has(name)),
        };
        Ok(caller.job.machine.explain(&grant, &request, mode))
    }

    pub(crate) fn journal_dir(&self, tenant: Option<&str>) -> Result<Folder> {
        let departed = |error| {
            let name = tenant.filter(|name| self.recorded_tenants().iter().any(|it| it == name));
            name.map(|name| self.tenants_dir().part(name)).ok_or(error)
        };
        Ok(self.cache(tenant).or_else(departed)?.part("journal"))
    }

    /// The author of a job that calls no function.
    fn bare_caller(&self, purpose: &str, tenant: Option<&str>) -> Result<Caller> {
        let request = Request {
            tenant: tenant.map(str::to_owned),
            ..Request::new(purpose)
        };
        Ok(Caller::author(Arc::new(Job::new(self, &request)?)))
    }
}
