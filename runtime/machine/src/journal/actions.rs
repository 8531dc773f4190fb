//! What the journals have of an action.
//!
//! Its changes are a job of the minion's own, which no tenant can read or undo. The tenant's job has one
//! entry, with the arguments before and after. To take that back is to ask for the action again.

use std::fmt;

use saltern_policy::{Capability, Request};
use saltern_store::Folder;
use serde::{Deserialize, Serialize};

use super::{Entry, Job, Status, Undone, Verdict};
use crate::{Call, Result};

/// What the object of a tenant's entry starts with. No function's name has a space.
const PREFIX: &str = "action ";

/// What plain undo says of such an entry.
pub(super) const UNREACHED: &str =
    "it is the owner's action. undo --react asks for it again as it was";

/// Who has asked for which action.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commission {
    /// The tenant.
    pub tenant: String,
    /// The action.
    pub action: String,
    /// What the tenant gave as `name`.
    pub name: String,
}

impl fmt::Display for Commission {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} {}, for tenant {}",
            self.action, self.name, self.tenant
        )
    }
}

/// One of a tenant's calls that changed something.
#[derive(Clone, Copy, Debug)]
pub struct Called<'a> {
    /// The action.
    pub action: &'a str,
    /// What it gave as `name`.
    pub name: &'a str,
    /// The arguments with which the tenant held that name, if it did.
    pub before: Option<&'a str>,
    /// Those with which it holds it now.
    pub after: Option<&'a str>,
}

impl Call {
    /// Journals a call in the tenant's job. An atomic run then has something to roll back.
    pub fn record_action(&self, called: Called<'_>) -> Result<()> {
        self.machine().journal.is_vital(self.lineage(), true)?;
        let object = format!("{PREFIX}{} {}", called.action, called.name);
        let request = Request::name(Capability::Call, &object);
        self.record(&request, called.before, called.after)
    }

    /// Journals, in the action's own job, what it was asked and how that went.
    pub fn record_commission(&self, function: &str, arguments: &str, ending: &str) -> Result<()> {
        let request = Request::name(Capability::Call, function);
        self.record(&request, Some(arguments), Some(&self.for_record(ending)))
    }
}

impl Entry {
    /// The call of an action that it records, if it does.
    pub(super) fn called(&self) -> Option<Called<'_>> {
        let is_call = self.action.capability == Capability::Call && self.status == Status::Done;
        let rest = self
            .action
            .object
            .strip_prefix(PREFIX)
            .filter(|_| is_call)?;
        let (action, name) = rest.split_once(' ')?;
        Some(Called {
            action,
            name,
            before: self.outcome.before.as_deref(),
            after: self.outcome.after.as_deref(),
        })
    }
}

/// Has `take_back` undo each call of an action that `report` has a row for, and puts its word in that row.
pub fn recall(
    job: &Job,
    report: &mut [Undone],
    mut take_back: impl FnMut(Called<'_>) -> (Verdict, String),
) {
    for row in report {
        if let Some(called) = row.entry.and_then(|at| job.entries.get(at)?.called()) {
            (row.verdict, row.detail) = take_back(called);
        }
    }
}

/// The actions in the minion's own journal that were killed before their end: each job's ID and tenant.
pub fn killed_actions(folder: &Folder) -> Vec<(String, String)> {
    let asker = |jid: String| {
        let tenant = super::read(folder, &jid).ok()?.header.action?.tenant;
        Some((jid, tenant))
    };
    super::killed(folder)
        .into_iter()
        .filter_map(asker)
        .collect()
}
