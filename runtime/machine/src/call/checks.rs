//! Asking the grant, and what comes of a denial.

use std::path::Path;

use saltern_policy::{Capability, Denial, Grant, HostArgument, Object, Request, Signing};

use super::Call;
use crate::file::place::Resolver;
use crate::{Error, Result};

impl Call {
    /// Whether the grant holds `request`, without recording anything: for choosing between two ways,
    /// such as a probe and a change. It is no substitute for [`Call::check`].
    pub fn allows(&self, request: &Request<'_>) -> bool {
        self.decide(request, Grant::check)
            .map_or_else(|denial| self.waives(&denial), |()| true)
    }

    /// Permits a read or a probe, or one of the rights that an effect needs besides its main one.
    pub fn check(&self, request: &Request<'_>) -> Result<()> {
        self.check_bar()?;
        self.machine.journal.used(&self.grant, request);
        if let Some(rehearsal) = self.machine.rehearsal() {
            rehearsal.ledger().saw(request);
        }
        self.settle(self.decide(request, Grant::check), request, None)?;
        tracing::debug!("Granted {} {}", request.capability, self.for_log(request));
        Ok(())
    }

    /// Permits, by the policy alone, a step that the host takes on the call's behalf and that no
    /// manifest could name, such as removing a package that is in the way.
    pub fn check_bounds(&self, request: &Request<'_>) -> Result<()> {
        self.check_bar()?;
        self.machine.journal.used(&self.grant, request);
        self.settle(self.decide(request, Grant::check_bounds), request, None)
    }

    /// Permits a signature with the key at the resolved path `key`.
    pub fn check_signing(&self, key: &Path, signing: Signing<'_>) -> Result<()> {
        let request = Request::path(Capability::UseKey, key);
        self.machine
            .journal
            .remember(&self.grant, &request, Some(signing.into()));
        let decision = self.grant.check_signing(key, signing);
        self.settle(
            self.lend(decision, &request, Some(signing)),
            &request,
            Some(signing),
        )
    }

    fn settle(
        &self,
        decision: Result<(), Box<Denial>>,
        request: &Request<'_>,
        signing: Option<Signing<'_>>,
    ) -> Result<()> {
        self.note_lack(&decision, request, signing);
        self.enforce(decision)
    }

    /// Acts on a decision: journals a denial, and lets it pass with a note under `enforce: false`.
    pub fn enforce(&self, decision: Result<(), Box<Denial>>) -> Result<()> {
        match decision.map_err(|denial| self.refuse(denial)) {
            Err(Error::Denied(denial)) if self.waives(&denial) => {
                self.note(&format!(
                    "The policy is not enforced, and would deny this: {}",
                    denial.explanation()
                ));
                Ok(())
            }
            result => result,
        }
    }

    /// Journals a denial, and gives it back as an error that shows no secret.
    pub fn refuse(&self, mut denial: Box<Denial>) -> Error {
        if let Err(barred) = self.check_bar() {
            return barred;
        }
        for text in [&mut denial.object, &mut denial.rule]
            .into_iter()
            .chain(&mut denial.remedy)
        {
            *text = self.machine.secrets.mask_record(text);
        }
        let mut action = self.action(denial.capability, denial.object.clone());
        action.verb = denial.verb;
        let (rule, waived) = (self.for_record(&denial.rule), self.waives(&denial));
        (self.machine.journal).denied(action, rule, waived, self.is_operators());
        denial.into()
    }

    /// Fails once the journal takes no more of this caller's.
    pub(super) fn check_bar(&self) -> Result<()> {
        self.machine.journal.check_bar(|| self.is_operators())
    }

    pub(crate) fn bounds_allow(&self, request: &Request<'_>) -> bool {
        self.decide(request, Grant::check_bounds).is_ok()
    }

    /// Whether `path` is the minion's or a neighbour's, so that the call's tenant may not even look at it.
    pub(crate) fn is_hidden(&self, path: &Path) -> bool {
        let request = Request::path(Capability::Stat, path);
        self.machine.check_hidden(&self.grant, &request).is_err()
    }

    /// Refuses a change under `test=True`, and one that a plan cannot try. The package index is a cache,
    /// and may be refreshed.
    pub fn refuse_in_test(&self, request: &Request<'_>) -> Result<()> {
        self.admit(request)?;
        let is_dry = self.test || self.is_held_to_learn(request);
        if !is_dry || request.capability == Capability::RefreshPackages {
            return Ok(());
        }
        self.enforce(self.grant.check_dry_run(request))
    }

    /// The object of `request`, as the log may show it.
    pub(crate) fn for_log(&self, request: &Request<'_>) -> String {
        let level = self.argument(HostArgument::OutputLoglevel);
        match level.is_some_and(|it| it.to_str().eq_ignore_ascii_case("quiet")) {
            true => "(not shown: output_loglevel is quiet)".into(),
            false => self
                .machine
                .secrets
                .mask_record(&request.object.to_string()),
        }
    }

    fn decide(
        &self,
        request: &Request<'_>,
        ask: impl Fn(&Grant, &Request<'_>) -> Result<(), Box<Denial>>,
    ) -> Result<(), Box<Denial>> {
        let mut decision = ask(&self.grant, request);
        // Most paths match as they are written, and never pay for resolving the grant's own.
        if decision.is_err() && matches!(request.object, Object::Path(_)) {
            self.pin_links();
            decision = ask(&self.grant, request);
        }
        let decision = self.lend(decision, request, None);
        if decision
            .as_ref()
            .err()
            .is_none_or(|denial| self.waives(denial))
        {
            self.machine.check_hidden(&self.grant, request)?;
        }
        decision
    }

    pub(crate) fn pin_links(&self) {
        self.grant.pin_links(&Resolver(&self.grant));
    }

    fn waives(&self, denial: &Denial) -> bool {
        denial.is_waivable() && !self.grant.policy().enforces()
    }
}
