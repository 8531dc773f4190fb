//! How the engine reaches modules.

use saltern_value::{Dict, Value};

use crate::RequisiteKind;

/// The state and execution functions of a minion. `parallel` states call it from several threads.
///
/// `module.run` and `module.wait` are the engine's own: only their signatures are asked for.
pub trait Modules: Sync {
    /// The signature of a state function such as `file.managed`, or why there is none.
    fn state_signature(&self, function: &str) -> Result<Signature, Missing>;

    /// The signature of an execution function, if it exists.
    fn function_signature(&self, function: &str) -> Option<Signature>;

    /// Why an execution function does not exist, if a module that was meant to have it did not load.
    fn obstacle(&self, _function: &str) -> Option<String> {
        None
    }

    /// Runs a state function, or its reaction to `watch`.
    ///
    /// Returns Salt's dict: `result`, `changes`, `comment`, and perhaps `name` and `warnings`.
    /// Other keys pass through to the state's result.
    fn run_state(&self, call: &StateCall<'_>) -> Result<Dict, CallError>;

    /// Calls an execution function with the authority of the state's author: for `onlyif`, `unless`,
    /// `check_cmd`, slots and `module.run`. All but the last are called under `test=True` too.
    fn call(&self, call: &FunctionCall<'_>) -> Result<Returned, CallError>;

    /// The changes of other states are about to set one off. An error fails that state before it runs.
    fn triggered(&self, _trigger: &Trigger<'_>) -> Result<(), CallError> {
        Ok(())
    }

    /// Whether something is at this path, following links: for `creates`.
    fn path_exists(&self, path: &str) -> Result<bool, CallError>;

    /// Reads something again, because a state asked for that.
    fn reload(&self, what: Reload) -> Result<(), CallError>;

    /// Hands a returner what `function` gave to a `module.run`.
    fn send_to_returner(
        &self,
        returner: &str,
        function: &str,
        value: &Value,
        context: &Context<'_>,
    ) -> Result<(), CallError>;

    /// Sends a state's result to the master, if there is one, as `salt/state_result/<jid>/<id>/<label>`.
    fn fire_event(&self, label: &str, result: &Dict);
}

/// What the engine must know of a function.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Signature {
    /// Its parameters, in order.
    pub params: Vec<Param>,
    /// Whether it is a state that reacts to `watch` and `listen`.
    pub watch: bool,
}

impl Signature {
    /// A signature from its parts.
    pub fn new(params: Vec<Param>, watch: bool) -> Self {
        Self { params, watch }
    }

    /// Whether it has a parameter of this name. One that takes any name doesn't count.
    pub(crate) fn takes(&self, name: &str) -> bool {
        self.params
            .iter()
            .any(|param| param.is_single() && param.name == name)
    }
}

/// A parameter of a function.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Param {
    /// Its name.
    pub name: String,
    /// What it takes.
    pub kind: ParamKind,
}

impl Param {
    /// A parameter from its parts.
    pub fn new(name: impl Into<String>, kind: ParamKind) -> Self {
        Self {
            name: name.into(),
            kind,
        }
    }

    pub(crate) fn is_single(&self) -> bool {
        matches!(self.kind, ParamKind::Required | ParamKind::Optional)
    }
}

/// What a parameter takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParamKind {
    /// One argument, which must be given under the parameter's name or in its place.
    Required,
    /// One argument, or none.
    Optional,
    /// The remaining positional arguments.
    Variadic,
    /// The remaining named arguments.
    Rest,
}

/// The state on whose behalf something runs.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Context<'a> {
    /// Its ID.
    pub id: &'a str,
    /// Its name, as it is written.
    pub name: &'a str,
    /// What tells it from every other state that this process runs. It is never 0.
    pub number: u64,
    /// The SLS that declares it, if any does.
    pub sls: Option<&'a str>,
    /// The environment that its `salt://` sources are in.
    pub saltenv: &'a str,
    /// The user that its commands run as.
    pub runas: Option<&'a str>,
    /// The mask for the modes of what it creates.
    pub umask: Option<u32>,
}

/// A call of a state function.
#[derive(Debug)]
#[non_exhaustive]
pub struct StateCall<'a> {
    /// The function, such as `service.running`.
    pub function: &'a str,
    /// Whether to run its reaction to `watch` instead of the function itself.
    pub watch: bool,
    /// Its arguments, `name` first, with slots filled in. The engine's own, such as `runas`, are
    /// here only if the function has a parameter of that name. The values may be shared with other
    /// states, and must not be changed.
    pub args: Dict,
    /// Whether it may only predict. `prereq` asks for that in a real run too.
    pub test: bool,
    /// The state.
    pub context: Context<'a>,
    /// The states that it has a requisite on.
    pub requisites: &'a [Requisite<'a>],
}

/// A state that `watch`, `listen` or `onchanges` sets off.
#[derive(Debug)]
#[non_exhaustive]
pub struct Trigger<'a> {
    /// The state.
    pub context: Context<'a>,
    /// Its function, such as `service.running`.
    pub function: &'a str,
    /// The numbers of the states whose changes set it off.
    pub causes: &'a [u64],
    /// What [`react`](crate::react) takes, if its function has a reaction.
    pub reaction: Option<Dict>,
}

/// A state that another depends on.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Requisite<'a> {
    /// How the other depends on it.
    pub kind: RequisiteKind,
    /// Its module, such as `file`.
    pub module: &'a str,
    /// Its ID.
    pub id: &'a str,
    /// Its name.
    pub name: &'a str,
    /// Whether it made or predicted changes.
    pub changed: bool,
}

/// A call of an execution function.
#[derive(Debug)]
#[non_exhaustive]
pub struct FunctionCall<'a> {
    /// The function, such as `cmd.retcode`.
    pub function: &'a str,
    /// Its positional arguments.
    pub args: Vec<Value>,
    /// Its named arguments.
    pub kwargs: Dict,
    /// Whether it only decides on the state: for `onlyif`, `unless` or `check_cmd`.
    pub is_condition: bool,
    /// The state that calls it.
    pub context: Context<'a>,
}

/// What an execution function gave.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Returned {
    /// Its return value.
    pub value: Value,
    /// The exit code that it asked for, which is 0 unless it said that it failed.
    pub retcode: i32,
}

impl Returned {
    /// A return from its parts.
    pub fn new(value: Value, retcode: i32) -> Self {
        Self { value, retcode }
    }
}

/// Why a call gave nothing. The text becomes the state's comment.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The function reported an error.
    #[error("{0}")]
    Failed(String),
    /// The policy refused something.
    #[error("{0}")]
    Denied(String),
    /// The module crashed, or reached a limit.
    #[error("{0}")]
    Trapped(String),
}

/// What a state can ask to have read again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reload {
    /// `reload_grains`.
    Grains,
    /// `reload_pillar`.
    Pillar,
    /// `reload_modules`.
    Modules,
}

/// Why there is no function of some name.
#[derive(Clone, Debug, Default)]
pub struct Missing {
    /// A sentence that may help, such as the nearest name.
    pub hint: Option<String>,
}

impl Missing {
    /// Salt's words for it, and the hint.
    pub fn describe(&self, function: &str) -> String {
        let hint = self.hint.iter().map(|hint| format!(" {hint}"));
        format!("'{function}' is not available.{}", String::from_iter(hint))
    }
}
