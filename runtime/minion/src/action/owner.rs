//! The owner's side of an action: the job that applies its state file.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use saltern_files::Roots;
use saltern_formats::wire;
use saltern_machine::journal::{self, Commission};
use saltern_machine::users;
use saltern_store::Folder;
use saltern_value::{Dict, Value, dict};

use super::values::Values;
use super::{Ask, Wish, trust};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::{Config, Minion, PLAN, Request};

static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

/// Whether this process is doing an action's work. What it logs meanwhile is not for a tenant to read.
pub fn works_for_owner() -> bool {
    UNDER_WAY.load(SeqCst) > 0
}

fn in_private<T>(work: impl FnOnce() -> T) -> T {
    UNDER_WAY.fetch_add(1, SeqCst);
    let result = work();
    UNDER_WAY.fetch_sub(1, SeqCst);
    result
}

/// All that the tenant's side learns of the job.
#[derive(PartialEq)]
pub(super) enum Ending {
    Unchanged,
    Changed,
    /// The IDs of the states that failed are only for looking up the owner's words. A job that could not
    /// start has no ID.
    Failed {
        states: Vec<String>,
        jid: Option<String>,
    },
}

/// What makes a job an action's.
pub(crate) struct Order {
    pub(crate) commission: Commission,
    /// Its templates' variable `action`.
    pub(crate) variable: Dict,
    /// What the tenant gave, for the journal.
    arguments: String,
    wish: Wish,
    test: bool,
    /// The rollback of a killed action goes on without it.
    folder: Option<PathBuf>,
    /// Holds the copies of the tenant's files.
    tray: Folder,
}

impl Order {
    pub(super) fn new(
        asker: &Caller,
        commission: Commission,
        folder: PathBuf,
        values: &Values,
        ask: &Ask<'_>,
    ) -> Self {
        let tenant = asker.call.grant().tenant();
        let user = tenant.and_then(|(_, tenant)| users::user(tenant.user.as_deref()?));
        let group = user
            .as_ref()
            .and_then(|it| users::group(&it.gid.to_string()));
        let variable = dict! {
            "name" => &commission.action,
            "tenant" => &commission.tenant,
            // No tenant's name has a dot, so no two tenants have one of these.
            "id" => format!("{}.{}", commission.tenant, commission.name),
            "params" => values.params.clone(),
            "folder" => &*folder.to_string_lossy(),
            "watched" => ask.watched,
        };
        // Without them a template fails, where a unit with `User=` and nothing after it would run as root.
        variable.update(&user.map(|it| ("user", it.name)).into_iter().collect());
        variable.update(&group.map(|it| ("group", it.name)).into_iter().collect());
        Self {
            commission,
            variable,
            arguments: wire::encode(&values.arguments.clone().into()),
            wish: ask.wish,
            test: ask.test,
            folder: Some(folder),
            tray: tray(&asker.job.minion.config),
        }
    }

    /// For rolling back the `killed` job, if it was an action's. Its values have died with it.
    pub(crate) fn for_rollback(minion: &Minion, killed: &journal::Header) -> Option<Self> {
        let commission = killed.action.clone()?;
        // Its entries are counted there.
        minion.journal_dir(Some(&commission.tenant)).ok()?;
        let (policy, wish) = (&minion.policy, Wish::Present);
        let action = policy.action(&commission.action);
        Some(Self {
            folder: action.and_then(|action| trust::check(policy, action, wish).ok()),
            commission,
            variable: Dict::new(),
            arguments: String::new(),
            wish,
            test: false,
            tray: tray(&minion.config),
        })
    }

    /// What the journal calls its job.
    pub(crate) fn function(&self) -> String {
        format!("action.{}", self.wish.sls())
    }

    /// What `salt://` names in its job, in any environment.
    pub(crate) fn files(&self) -> Roots {
        let roots = Vec::from_iter(
            self.folder
                .iter()
                .cloned()
                .chain([self.tray.path().to_owned()]),
        );
        Roots::trusted(
            ["base", "__env__"]
                .map(|it| (it.into(), roots.clone()))
                .into(),
        )
    }

    /// Runs its job. The caller has the turn.
    pub(super) fn carry_out(self, asker: &Caller, values: &Values) -> Ending {
        in_private(|| {
            let tray = self.tray.clone();
            let clear = || {
                let given = tray.part("given");
                (given.names().into_iter()).for_each(|name| drop(given.file(name).remove()));
            };
            clear();
            let ending = self.run(asker, values).unwrap_or_else(|error| {
                tracing::error!("{error}");
                let (states, jid) = (Vec::new(), None);
                Ending::Failed { states, jid }
            });
            clear();
            ending
        })
    }

    fn run(self, asker: &Caller, values: &Values) -> Result<Ending> {
        for (name, text) in &values.copies {
            let copy = self.tray.file(name);
            (copy.write(text.as_bytes(), 0o600))
                .map_err(|it| Error::file("write", &copy.path(), it))?;
        }
        let mut minion = asker.job.minion.clone();
        // A plan's account would tell the tenant of the owner's files.
        minion.rehearsal = minion.rehearsal.map(|it| it.aside());
        let function = match &minion.rehearsal {
            Some(_) if !self.test => PLAN,
            _ => "state.apply",
        };
        if minion.rehearsal.is_none() && !self.test {
            recover(&minion);
        }
        let request = Request::new(function)
            .arg(self.wish.sls())
            .kwarg("test", self.test)
            .kwarg("atomic", true)
            .kwarg("concurrent", true);
        let request = Request {
            order: Some(Arc::new(self)),
            requester: asker.job.machine.settings().requester.clone(),
            ..request
        };
        let done = Job::run(&minion, request)?;
        Ok(match (done.retcode, has_changes(&done.value)) {
            (0, true) => Ending::Changed,
            (0, false) => Ending::Unchanged,
            _ => Ending::Failed {
                states: failures(&done.value).map(|(id, _)| id).collect(),
                jid: Some(done.jid),
            },
        })
    }

    /// Tells the owner's journal how the job of `caller` went, unless it had nothing to do.
    pub(crate) fn account(&self, caller: &Caller, result: &Result<Value>) {
        let ending = match result {
            Ok(value) if caller.retcode.get() == 0 && !has_changes(value) => return,
            Ok(_) if caller.retcode.get() == 0 => "done".to_owned(),
            Ok(value @ Value::Dict(_)) => {
                Vec::from_iter(failures(value).map(|(id, why)| format!("{id}: {why}"))).join("\n")
            }
            Ok(messages) => messages.to_string(),
            Err(error) => error.to_string(),
        };
        if result.is_err() || caller.retcode.get() != 0 {
            tracing::warn!("The action {} fails: {ending}", self.commission.action);
        }
        let function = self.function();
        if !self.test
            && caller.job.machine.rehearsal().is_none()
            && let Err(error) = (caller.call).record_commission(&function, &self.arguments, &ending)
        {
            tracing::error!("{error}");
        }
    }
}

fn tray(config: &Config) -> Folder {
    super::folder(config).part("tray")
}

fn results(value: &Value) -> impl Iterator<Item = Value> + use<> {
    value.as_dict().cloned().unwrap_or_default().values()
}

fn has_changes(value: &Value) -> bool {
    let part = |result: &Value, key| result.get(key).unwrap_or_default();
    results(value).any(|it| part(&it, "changes").is_true() || part(&it, "result").is_none())
}

/// The ID and the comment of each state that failed, with what its program said.
fn failures(value: &Value) -> impl Iterator<Item = (String, String)> + use<> {
    let failed = results(value).filter(|it| it.get("result") == Some(false.into()));
    failed.map(|result| {
        let part = |path| result.traverse(path, ":").map(|it| it.to_string());
        let said = ["comment", "changes:stderr"].into_iter().filter_map(part);
        (
            part("__id__").unwrap_or_default(),
            Vec::from_iter(said).join(" "),
        )
    })
}

fn killed(config: &Config) -> Vec<(String, String)> {
    journal::killed_actions(&Folder::ambient(config.cachedir()).part("journal"))
}

/// Whether an action that `tenant` asked for was killed, and has yet to be rolled back.
pub(crate) fn has_killed(config: &Config, tenant: &str) -> bool {
    killed(config).iter().any(|(_, asker)| asker == tenant)
}

/// Rolls back the actions that were killed, whoever asked for them. The caller has the turn.
pub(super) fn recover(minion: &Minion) {
    let jids = Vec::from_iter(killed(&minion.config).into_iter().map(|(jid, _)| jid));
    if jids.is_empty() {
        return;
    }
    in_private(|| match Job::new(minion, &Request::new("state.recover")) {
        Ok(job) => {
            job.machine.recover();
            Caller::author(Arc::new(job)).roll_back_jobs(jids);
        }
        Err(error) => tracing::error!("{error}"),
    });
}
