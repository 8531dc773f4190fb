//! One call's authority, and the road that every capability takes.

mod checks;
mod clearance;
mod effects;
mod keeping;
mod quota;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_policy::{Function, Grant, HostArgument, Lookups, Module};
use saltern_value::{Dict, Value};

use crate::file::Survey;
use crate::file::replace::Trial;
use crate::journal::Script;
use crate::net::Names;
use crate::process::Scopes;
use crate::{Machine, TemporaryFolder};
pub use clearance::Clearance;
pub use effects::Effect;
pub(crate) use quota::BLOCK;
use quota::Quota;

/// The most notes that one call collects.
const MAX_NOTES: usize = 100;

/// What an operation needs to know of its caller. Cloning is cheap, and clones share their notes.
#[derive(Clone, Debug)]
pub struct Call {
    machine: Arc<Machine>,
    grant: Grant,
    /// The arguments of the module's function, and the grant of whoever gave them.
    given: Option<(Dict, Grant)>,
    variables: Scopes,
    test: bool,
    is_condition: bool,
    /// The script that it is about to run.
    script: Option<Arc<Script>>,
    state: Option<Arc<str>>,
    /// The numbers of that state and of those that it is nested in, outermost first.
    lineage: Arc<[u64]>,
    umask: Option<u32>,
    run_as: Option<Arc<str>>,
    trial: Trial,
    /// What notes the paths that its state manages, and under which name.
    survey: Option<(Arc<Survey>, Arc<str>)>,
    /// `None` for the author, whose call lasts for the whole job.
    names: Option<Names>,
    notes: Arc<Mutex<Vec<String>>>,
    /// What may explain a failure of its state.
    hint: Arc<Mutex<Option<String>>>,
    /// Those of its module and of the modules that called it.
    quotas: Vec<Arc<Quota>>,
    /// Likewise, the innermost last.
    temporary: Vec<TemporaryFolder>,
}

impl Call {
    pub(crate) fn new(machine: Arc<Machine>) -> Self {
        let grant = machine.author.clone();
        Self {
            machine,
            grant,
            given: None,
            variables: Scopes::default(),
            test: false,
            is_condition: false,
            script: None,
            state: None,
            lineage: Arc::default(),
            umask: None,
            run_as: None,
            trial: Trial::default(),
            survey: None,
            names: None,
            notes: Arc::default(),
            hint: Arc::default(),
            quotas: Vec::new(),
            temporary: Vec::new(),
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
        let mut call = Self {
            variables: self.variables.entering(&module),
            grant: self.grant.narrow(module, function, values, lookups),
            given: Some((values.clone(), self.grant.clone())),
            trial: Trial::default(),
            names: Some(self.names.clone().unwrap_or_default()),
            ..self.clone()
        };
        call.quotas.extend(Quota::of(&call.grant).map(Arc::new));
        call
    }

    /// The same call with its state's author's authority, for what the author wrote: `source`, a
    /// template, `check_cmd`. Never use it on what a guest supplied.
    pub fn to_author(&self) -> Self {
        Self {
            grant: self.grant.to_author(),
            variables: Scopes::default(),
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
            variables: self.variables.outermost(grant.third_parties().count()),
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

    /// The same call with `folder` for its own, and for the calls that it makes.
    pub fn within(&self, folder: &TemporaryFolder) -> Self {
        let mut call = self.clone();
        call.grant = self.grant.with_temporary(folder.shared_path());
        call.temporary.push(folder.clone());
        call
    }

    /// The same call with no right to any temporary folder.
    pub(crate) fn without_temporary(&self) -> Self {
        Self {
            grant: self.grant.without_temporary(),
            ..self.clone()
        }
    }

    /// Its temporary folder, or else its nearest caller's.
    pub fn temporary_folder(&self) -> Option<&Path> {
        self.temporary_folders().last()
    }

    /// All that it may use.
    pub(crate) fn temporary_folders(&self) -> impl Iterator<Item = &Path> {
        let paths = self.temporary.iter().map(TemporaryFolder::path);
        paths.filter(|path| self.grant.is_temporary(path))
    }

    /// An argument that the module's function was given, and hands to the host.
    pub(crate) fn argument(&self, argument: HostArgument) -> Option<Value> {
        self.given.as_ref()?.0.get(argument.name())
    }

    /// Sets `test=True`. Turn it off only for the author's own commands, which run in a dry run too.
    pub fn with_test(self, test: bool) -> Self {
        Self { test, ..self }
    }

    /// Marks a call that only decides on a state, as an `unless` does. Its programs are journaled, but
    /// not as changes.
    pub fn for_condition(self) -> Self {
        Self {
            is_condition: true,
            ..self
        }
    }

    /// Names the state that the call is for, and starts a list of notes of its own.
    pub fn with_state(self, id: impl Into<Arc<str>>) -> Self {
        Self {
            state: Some(id.into()),
            notes: Arc::default(),
            hint: Arc::default(),
            ..self
        }
    }

    /// Has `survey` note, under `name`, the paths that the call's state manages.
    pub fn surveyed(self, survey: Arc<Survey>, name: impl Into<Arc<str>>) -> Self {
        Self {
            survey: Some((survey, name.into())),
            ..self
        }
    }

    /// Nests it in the state with this number, by which the journal knows what reacted to what.
    pub fn nested_in(self, state: u64) -> Self {
        Self {
            lineage: self.lineage.iter().copied().chain([state]).collect(),
            ..self
        }
    }

    pub(crate) fn survey(&self) -> Option<&(Arc<Survey>, Arc<str>)> {
        self.survey.as_ref()
    }

    pub(crate) fn lineage(&self) -> &[u64] {
        &self.lineage
    }

    /// Whether it was marked by [`Self::for_condition`].
    pub fn is_condition(&self) -> bool {
        self.is_condition
    }

    /// The variables that third parties among it and its callers have set.
    pub(crate) fn variables(&self) -> &Scopes {
        &self.variables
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

    /// What each change to a file tells first, in case it is part of a replacement.
    pub(crate) fn trial(&self) -> &Trial {
        &self.trial
    }

    /// Where names have led it and the calls that it makes.
    pub(crate) fn names(&self) -> Option<&Names> {
        self.names.as_ref()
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
        match notes.len() {
            _ if notes.contains(&text) => {}
            ..MAX_NOTES => notes.push(text),
            MAX_NOTES => notes.push("Further warnings were left out.".to_owned()),
            _ => {}
        }
    }

    /// Keeps something that the user should know only if the call's state fails.
    pub(crate) fn hint(&self, text: String) {
        *self.hint.lock() = Some(text);
    }

    /// Takes that, for a state that has failed.
    pub fn take_hint(&self) -> Option<String> {
        self.hint.lock().take()
    }

    /// Takes the notes, for the result's `warnings`.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.notes.lock())
    }
}
