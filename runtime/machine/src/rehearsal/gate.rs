//! Which of a rehearsal's requests go ahead. What is not named here is withheld.

use saltern_policy::{Capability, Nature, Object, Reason, Request};

use super::Rehearsal;
use super::ledger::{Foreseen, Versions};
use crate::journal::Step;
use crate::{Call, Error, Result};

impl Call {
    /// Whether it runs in a rehearsal as it would for real, and not as in a dry run.
    pub fn is_rehearsed(&self) -> bool {
        self.machine().rehearsal().is_some() && !self.is_test()
    }

    /// Whether it does a state's own work. A template's, a slot's or a condition's is done in a dry run too.
    pub(crate) fn is_acting(&self) -> bool {
        self.state().is_some() && !self.is_condition()
    }

    /// Withholds a change, if the job is a rehearsal and the stage cannot take it.
    pub(crate) fn admit(&self, request: &Request<'_>) -> Result<()> {
        use Capability::*;
        let Some(rehearsal) = self.machine().rehearsal() else {
            return Ok(());
        };
        let is_vouched_for = || self.grant().check_dry_run(request).is_ok();
        let goes_ahead = match (request.capability, request.object) {
            (capability, _) if capability.nature() == Nature::Look => true,
            _ if self.is_test() => is_vouched_for(),
            (Write | Parents | Link | Chown | Setuid, Object::Path(path)) => {
                !rehearsal.stage.is_sealed(path)
            }
            // The first ends with the job. The tools of the others write only files, and are on a leash.
            (Environment | User | Group, _) => true,
            (Change | Shell | Script, _) => !self.is_acting() || is_vouched_for(),
            _ => false,
        };
        match goes_ahead {
            true => Ok(()),
            false if request.capability == Shell => Err(self.withhold(rehearsal, request, "run")),
            false => Err(self.withhold(rehearsal, request, request.capability.verb())),
        }
    }

    /// In a rehearsal, checks a change and withholds it under the name `action`. Otherwise it does nothing.
    pub(crate) fn foresee(&self, request: &Request<'_>, action: &str) -> Result<()> {
        let Some(rehearsal) = self.machine().rehearsal() else {
            return Ok(());
        };
        self.check(request)?;
        Err(self.withhold(rehearsal, request, action))
    }

    /// Refuses to wait for something to come about, which in a rehearsal nothing brings about.
    pub fn may_wait(&self) -> Result<()> {
        let would_wait = !self.is_test() && self.is_acting();
        let Some(rehearsal) = self.machine().rehearsal().filter(|_| would_wait) else {
            return Ok(());
        };
        rehearsal.ledger().waited();
        Err(Error::failed("A plan does not wait"))
    }

    /// Notes that a file or a program is missing, which an earlier state might have brought.
    pub(crate) fn missed(&self) {
        if let Some(rehearsal) = self.machine().rehearsal() {
            rehearsal.ledger().missed();
        }
    }

    /// Notes a change that is predicted, and with which the call goes on as if it had been made.
    pub fn assume(&self, request: &Request<'_>, action: &str, versions: Versions) {
        if let Some(rehearsal) = self.machine().rehearsal() {
            let change = Foreseen {
                capability: request.capability,
                action: action.into(),
                object: self.for_log(request),
                versions,
            };
            rehearsal.ledger().foresee(change, self.state().is_some());
        }
    }

    /// Whether a change that has been admitted is made on the stage alone, and so is none for the journal.
    /// If it is, this keeps what it is about to replace.
    pub(crate) fn stage(&self, requests: &[Request<'_>], steps: &[Step]) -> Result<bool> {
        use Capability::*;
        let (Some(rehearsal), [request, ..]) = (self.machine().rehearsal(), requests) else {
            return Ok(false);
        };
        let size = |step: &Step| match step {
            Step::Set { before, after, .. } => {
                let is_kept = |inode| before.as_ref().is_some_and(|old| old.inode == Some(inode));
                let new = after.as_ref().filter(|new| !new.inode.is_some_and(is_kept));
                new.and_then(|new| new.size)
            }
            Step::Move { .. } => None,
        };
        if (steps.iter().filter_map(size)).any(|bytes| !rehearsal.stage.has_room_for(bytes)) {
            let action = "write a file as large as";
            return Err(self.withhold(rehearsal, request, action));
        }
        rehearsal.ledger().touch(self.machine(), steps);
        Ok(!steps.is_empty() || matches!(request.capability, Write | User | Group))
    }

    fn withhold(&self, rehearsal: &Rehearsal, request: &Request<'_>, action: &str) -> Error {
        rehearsal.ledger().refuse();
        // A state that is only predicting has been withheld already, or is asked for a `prereq`.
        if !self.is_test() {
            self.assume(request, action, None);
        }
        let rule = "nothing but a copy of the files may change in a plan";
        let mut denial = self.grant().deny(request, Reason::DryRun, rule);
        denial.object = self.for_log(request);
        denial.into()
    }
}
