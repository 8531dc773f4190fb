//! One call's authority, and the road that every capability takes.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use saltern_policy::{
    Capability, Denial, Function, Grant, Lookups, Module, Object, Reason, Request, Signing,
};
use saltern_value::{Dict, Value};

use crate::file::place::Resolver;
use crate::journal::{Action, Event, Outcome, Step};
use crate::{Error, Machine, Result};

/// The most notes that one call collects.
const MAX_NOTES: usize = 100;

/// The most characters of an object or a state's ID that the journal takes, since the caller chooses both.
const MAX_RECORDED: usize = 4096;

/// What an operation needs to know of its caller. Cloning is cheap, and clones share their notes.
#[derive(Clone, Debug)]
pub struct Call {
    machine: Arc<Machine>,
    grant: Grant,
    /// The arguments of the module's function, and the grant of whoever gave them.
    given: Option<(Dict, Grant)>,
    test: bool,
    state: Option<Arc<str>>,
    umask: Option<u32>,
    run_as: Option<Arc<str>>,
    notes: Arc<Mutex<Vec<String>>>,
}

/// A change that is under way, on which to record what it did.
#[derive(Debug, Default)]
pub struct Effect {
    before: Option<String>,
    after: Option<String>,
}

impl Effect {
    /// Records in a few words what was there before, such as a package's version.
    pub fn before(&mut self, text: impl Into<String>) {
        self.before = Some(text.into());
    }

    /// Records in a few words what is there now, or how a program ended.
    pub fn after(&mut self, text: impl Into<String>) {
        self.after = Some(text.into());
    }
}

impl Call {
    pub(crate) fn new(machine: Arc<Machine>) -> Self {
        let grant = machine.author.clone();
        Self {
            machine,
            grant,
            given: None,
            test: false,
            state: None,
            umask: None,
            run_as: None,
            notes: Arc::default(),
        }
    }

    /// The call of `function` that this call makes, with at most this call's authority. `values` come
    /// from [`Function::match_arguments`].
    pub fn narrow(
        &self,
        module: Arc<Module>,
        function: &Function,
        values: &Dict,
        lookups: &dyn Lookups,
    ) -> Self {
        Self {
            grant: self.grant.narrow(module, function, values, lookups),
            given: Some((values.clone(), self.grant.clone())),
            ..self.clone()
        }
    }

    /// The same call with its state's author's authority, for what the author wrote: `source`, a
    /// template, `check_cmd`. Never use it on what a guest supplied.
    pub fn to_author(&self) -> Self {
        Self {
            grant: self.grant.to_author(),
            given: None,
            ..self.clone()
        }
    }

    /// The same call with the authority of whoever gave its arguments: the author, or a calling module.
    pub fn to_caller(&self) -> Self {
        let grant = self
            .given
            .as_ref()
            .map_or(&self.grant, |(_, caller)| caller)
            .clone();
        Self {
            grant,
            given: None,
            ..self.clone()
        }
    }

    /// The same call under [`Grant::vouched`].
    pub fn vouched(&self) -> Self {
        Self {
            grant: self.grant.vouched(),
            ..self.clone()
        }
    }

    /// The argument that the module's function was given for a parameter.
    pub fn argument(&self, name: &str) -> Option<Value> {
        self.given.as_ref()?.0.get(name)
    }

    /// Sets `test=True`. Turn it off only for the author's own commands, which run in a dry run too.
    pub fn with_test(self, test: bool) -> Self {
        Self { test, ..self }
    }

    /// Names the state that the call is for, and starts a list of notes of its own.
    pub fn with_state(self, id: impl Into<Arc<str>>) -> Self {
        Self {
            state: Some(id.into()),
            notes: Arc::default(),
            ..self
        }
    }

    /// Sets the state's `umask`, for its new files and its programs.
    pub fn with_umask(self, umask: Option<u32>) -> Self {
        Self { umask, ..self }
    }

    /// Sets the state's `runas`: whom its programs run as, unless they name someone.
    pub fn with_run_as(self, user: Option<&str>) -> Self {
        Self {
            run_as: user.map(Arc::from),
            ..self
        }
    }

    /// The job's machine.
    pub fn machine(&self) -> &Arc<Machine> {
        &self.machine
    }

    /// What the call may do.
    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    /// Whether this is a dry run.
    pub fn is_test(&self) -> bool {
        self.test
    }

    /// The ID of the state that the call is for.
    pub fn state(&self) -> Option<&str> {
        self.state.as_deref()
    }

    /// The state's `umask`, if it has one.
    pub fn umask(&self) -> Option<u32> {
        self.umask
    }

    /// The state's `runas`, if it has one.
    pub fn run_as(&self) -> Option<&str> {
        self.run_as.as_deref()
    }

    /// Adds something that the user should know although the call went on. A repeat is dropped.
    pub fn note(&self, text: &str) {
        let text = self.machine.secrets.mask(text).into_owned();
        let mut notes = self.notes.lock();
        if notes.len() < MAX_NOTES && !notes.contains(&text) {
            notes.push(text);
        }
    }

    /// Takes the notes, for the result's `warnings`.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.notes.lock())
    }

    /// Whether the grant holds `request`, without recording anything: for choosing between two ways,
    /// such as a probe and a change. It is no substitute for [`Call::check`].
    pub fn allows(&self, request: &Request<'_>) -> bool {
        self.decide(request, Grant::check)
            .map_or_else(|denial| self.waives(&denial), |()| true)
    }

    /// Permits a read or a probe, or one of the rights that an effect needs besides its main one.
    pub fn check(&self, request: &Request<'_>) -> Result<()> {
        self.machine.journal.used(&self.grant, request);
        self.enforce(self.decide(request, Grant::check))
    }

    /// Permits, by the policy alone, a step that the host takes on the call's behalf and that no
    /// manifest could name, such as removing a package that is in the way.
    pub fn check_bounds(&self, request: &Request<'_>) -> Result<()> {
        self.machine.journal.used(&self.grant, request);
        self.enforce(self.decide(request, Grant::check_bounds))
    }

    /// Permits a signature with the key at the resolved path `key`.
    pub fn check_signing(&self, key: &Path, signing: Signing<'_>) -> Result<()> {
        let request = Request::path(Capability::UseKey, key);
        self.machine
            .journal
            .remember(&self.grant, &request, Some(signing.into()));
        self.enforce(self.grant.check_signing(key, signing))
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
    pub(crate) fn refuse(&self, mut denial: Box<Denial>) -> Error {
        for text in [&mut denial.object, &mut denial.rule]
            .into_iter()
            .chain(&mut denial.remedy)
        {
            *text = self.machine.secrets.mask_record(text);
        }
        let action = self.action(denial.capability, denial.object.clone());
        self.machine
            .journal
            .denied(action, &denial.rule, self.waives(&denial));
        denial.into()
    }

    pub(crate) fn bounds_allow(&self, request: &Request<'_>) -> bool {
        self.decide(request, Grant::check_bounds).is_ok()
    }

    /// Counts `bytes` for `path`, and a block for its inode, against the tenant's `disk` limit.
    pub fn charge_disk(&self, path: &Path, bytes: u64) -> Result<()> {
        let Some((name, limit)) = self
            .grant
            .tenant()
            .and_then(|(name, tenant)| Some((name, tenant.limits.disk?)))
        else {
            return Ok(());
        };
        let add = |used: u64| {
            used.checked_add(bytes.max(4096))
                .filter(|&total| total <= limit)
        };
        self.enforce(
            self.machine
                .written
                .fetch_update(Relaxed, Relaxed, add)
                .map(drop)
                .map_err(|_| {
                    let rule = format!("a job of tenant {name} may write at most {limit} bytes");
                    let denial = self.grant.deny(
                        &Request::path(Capability::Write, path),
                        Reason::Bounds,
                        rule,
                    );
                    denial.with_remedy(format!("raise tenants.{name}.limits.disk"))
                }),
        )
    }

    /// Makes a change to files that has been checked and judged, with the `steps` that undo it.
    pub(crate) fn change(
        &self,
        request: &Request<'_>,
        steps: Vec<Step>,
        perform: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.refuse_in_test(request)?;
        self.pin_links();
        if steps
            .iter()
            .flat_map(Step::paths)
            .any(|path| matches!(path.as_str(), "/etc/passwd" | "/etc/group"))
        {
            self.machine.accounts.forget();
        }
        self.journaled(std::slice::from_ref(request), &steps, |effect| {
            (effect.before, effect.after) = steps.last().map(Step::describe).unzip();
            perform()
        })
    }

    /// Makes a change: checks `request`, refuses it in a dry run, and journals it around `perform`.
    /// If the journal cannot be written, nothing is changed. Undo lists it as beyond its reach.
    pub fn effect<T>(
        &self,
        request: &Request<'_>,
        perform: impl FnOnce(&mut Effect) -> Result<T>,
    ) -> Result<T> {
        self.effects(std::slice::from_ref(request), perform)
    }

    /// [`Call::effect`] for one change to several objects, such as a transaction of packages. All are
    /// checked before anything is done.
    pub fn effects<T>(
        &self,
        requests: &[Request<'_>],
        perform: impl FnOnce(&mut Effect) -> Result<T>,
    ) -> Result<T> {
        for request in requests {
            self.check(request)?;
            self.refuse_in_test(request)?;
        }
        let result = self.journaled(requests, &[], perform);
        self.machine.accounts.forget();
        result
    }

    /// Journals something that was allowed by other means and has happened, such as a signature or
    /// the installing of a dependency.
    pub fn record(
        &self,
        request: &Request<'_>,
        before: Option<&str>,
        after: Option<&str>,
    ) -> Result<()> {
        self.journaled(std::slice::from_ref(request), &[], |effect| {
            (effect.before, effect.after) = (before.map(str::to_owned), after.map(str::to_owned));
            Ok(())
        })
    }

    /// Refuses a change under `test=True`. The package index is a cache, and may be refreshed.
    pub fn refuse_in_test(&self, request: &Request<'_>) -> Result<()> {
        if !self.test || request.capability == Capability::RefreshPackages {
            return Ok(());
        }
        self.enforce(self.grant.check_dry_run(request))
    }

    fn journaled<T>(
        &self,
        requests: &[Request<'_>],
        steps: &[Step],
        perform: impl FnOnce(&mut Effect) -> Result<T>,
    ) -> Result<T> {
        let journal = &self.machine.journal;
        let begin = |request: &Request<'_>| {
            journal.begin(
                self.action(request.capability, request.object.to_string()),
                steps,
            )
        };
        let numbers = requests.iter().map(begin).collect::<Result<Vec<_>>>()?;

        let mut effect = Effect::default();
        let result = perform(&mut effect);
        let mask = |text: &String| self.machine.secrets.mask_record(text);
        let outcome = Outcome {
            before: effect.before.as_ref().map(mask),
            after: effect.after.as_ref().map(mask),
            error: result
                .as_ref()
                .err()
                .map(Error::to_string)
                .as_ref()
                .map(mask),
        };
        for number in numbers {
            // The change has happened, and its beginning is on record: the result must still be reported.
            if let Err(error) = journal.append(&Event::End {
                number,
                outcome: outcome.clone(),
            }) {
                self.note(&error.to_string());
            }
        }
        result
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
        if decision
            .as_ref()
            .err()
            .is_none_or(|denial| self.waives(denial))
        {
            self.machine.check_hidden(&self.grant, request)?;
        }
        decision
    }

    fn pin_links(&self) {
        self.grant.pin_links(&Resolver(&self.grant));
    }

    fn waives(&self, denial: &Denial) -> bool {
        denial.is_waivable() && !self.grant.policy().enforces()
    }

    fn action(&self, capability: Capability, object: String) -> Action {
        let module = self.grant.module();
        let mask = |text: &str| {
            let text = self.machine.secrets.mask_record(text);
            match text.char_indices().nth(MAX_RECORDED) {
                Some((end, _)) => format!("{}...", &text[..end]),
                None => text,
            }
        };
        Action {
            time: crate::journal::now(),
            module: module.map(|module| module.name.clone()),
            digest: module.map(|module| module.digest.clone()),
            state: self.state().map(mask),
            capability,
            object: mask(&object),
        }
    }
}
