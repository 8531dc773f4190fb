//! What goes into a job, and what comes out.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use saltern_machine::journal::Requester;
use saltern_policy::SecretKey;
use saltern_secrets::PrivateKeys;
use saltern_states::Observer;
use saltern_value::{Dict, Value, dict};

use crate::{Master, Secrets, arguments};

/// The key that marks a map among a publication's arguments as the named ones.
const NAMED: &str = "__kwarg__";

/// A function to call, and on whose behalf.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Request {
    /// The execution function, such as `state.apply`.
    pub function: String,
    /// Its positional arguments.
    pub args: Vec<Value>,
    /// Its named arguments.
    pub kwargs: Dict,
    /// Pillar to lay over the minion's own, as a state run's `pillar=` does. A function that is
    /// given `pillar=` or `pillarenv=` uses those instead.
    pub pillar_overrides: Option<Dict>,
    /// The tenant whose bounds apply, if not only the minion's.
    pub tenant: Option<String>,
    /// Who asks, for the journal and the system's log. By default it is the user of this process.
    pub requester: Requester,
    /// The job's id. By default it is the time, as in Salt.
    pub jid: Option<String>,
    /// The minion that asked, by the master's word, for a job from a peer.
    pub peer: Option<String>,
    /// The job as the master published it. A function that takes any name gets its fields as
    /// `__pub_*`; arguments of such names are dropped.
    pub publication: Option<Dict>,
    /// The master to use. A tenant's job never does.
    pub master: Option<Arc<dyn Master>>,
    /// The master's pillar as it was last fetched, to spare a request. A state run fetches its own.
    pub pillar: Option<Dict>,
    /// Is told of each state, and may stop the run.
    pub observer: Option<Arc<dyn Observer + Send + Sync>>,
    /// Is sent each capability that the job asked for, and its object, when the job ends.
    pub uses: Option<std::sync::mpsc::Sender<(saltern_policy::Capability, String)>>,
    /// Answers in place of servers and programs, for a module's test.
    pub stand_in: Option<Arc<dyn saltern_machine::StandIn>>,
    /// Leaves the secrets in the function's value, as the argument `show_secrets=True` does.
    pub show_secrets: bool,
    /// Collects the job's secrets, for a caller that has more to mask than the job's value.
    pub secrets: Option<Arc<Secrets>>,
    /// What notes the lacks of one entry of the policy.
    pub(crate) learning: Option<Arc<saltern_machine::Learning>>,
    /// The action that it applies for a tenant.
    pub(crate) order: Option<Arc<crate::action::owner::Order>>,
    /// What the last poll of a beacon has left for this one.
    pub(crate) kept: Option<crate::beacon::Kept>,
    /// Whether it is the job in which a proxy module runs.
    pub(crate) is_attendants: bool,
}

impl Request {
    /// A call with no arguments.
    pub fn new(function: impl Into<String>) -> Self {
        Self {
            function: function.into(),
            ..Self::default()
        }
    }

    /// Adds a positional argument.
    #[must_use]
    pub fn arg(mut self, value: impl Into<Value>) -> Self {
        self.args.push(value.into());
        self
    }

    /// Adds a named argument.
    #[must_use]
    pub fn kwarg(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.kwargs = self.kwargs.copy();
        self.kwargs.insert(name, value);
        self
    }

    /// Adds the `arg` of a publication, in which a marked map or a line `name=value` is named.
    #[must_use]
    pub fn with_wire_arguments(mut self, wire: &[Value]) -> Self {
        self.kwargs = self.kwargs.copy();
        for argument in wire {
            let line = argument.as_str().filter(|text| !text.contains('\n'));
            match (argument, line.and_then(arguments::split)) {
                (Value::Dict(named), _) if named.get(NAMED) == Some(true.into()) => {
                    self.kwargs.update(named);
                    self.kwargs.remove(NAMED);
                }
                (_, Some((name, text))) => drop(self.kwargs.insert(name, arguments::value(text))),
                _ => self.args.push(argument.clone()),
            }
        }
        self
    }

    /// `value` without the secrets that its job has put in [`Self::secrets`], such as in its arguments.
    pub fn masked(&self, value: &Value) -> Value {
        let secrets = self.secrets.clone().unwrap_or_default();
        secrets.mask_value(value, PrivateKeys::Masked)
    }

    /// Its arguments, as the `arg` of a publication.
    pub fn wire_arguments(&self) -> Value {
        let named = dict! { NAMED => true };
        named.update(&self.kwargs);
        let named = (!self.kwargs.is_empty()).then(|| named.into());
        self.args.iter().cloned().chain(named).collect()
    }
}

/// What a job gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Return {
    /// The function's value, with its secrets masked.
    pub value: Value,
    /// Salt's `retcode`: 0, or what the function asked for, such as 2 where a state failed.
    pub retcode: i32,
    /// The job's id, under which the journal has its effects.
    pub jid: String,
    /// The files whose modes were narrowed, denied or warned of, and that the policy's `public` would let be.
    pub closed_paths: Vec<PathBuf>,
    /// The items of the policy's `secrets` that protected nothing in the pillar of a state run.
    pub idle_secrets: Vec<SecretKey>,
    /// The IDs of the states that asked for a function, a filter, a beacon or a form of time that Saltern lacks.
    pub lacking: BTreeSet<String>,
}

impl Return {
    /// What a job gave that ran in another process.
    pub fn new(value: Value, retcode: i32, jid: String) -> Self {
        Self {
            value,
            retcode,
            jid,
            closed_paths: Vec::new(),
            idle_secrets: Vec::new(),
            lacking: BTreeSet::new(),
        }
    }

    /// The `retcode` to report. As in Salt, a function also fails by returning a false `result` or
    /// `success`.
    pub fn status(&self) -> i32 {
        let is_false = |key| self.value.get(key).is_some_and(|flag| !flag.is_true());
        match self.retcode {
            0 => i32::from(is_false("result") || is_false("success")),
            retcode => retcode,
        }
    }
}

/// The name of the outputter that shows a function's value, if that is not the usual one.
pub fn outputter(function: &str) -> Option<&'static str> {
    match function.split_once('.')? {
        (
            "state",
            "apply" | "highstate" | "plan" | "single" | "sls" | "sls_id" | "template"
            | "template_str" | "test" | "top",
        ) => Some("highstate"),
        ("alternatives", "display" | "install" | "remove") => Some("txt"),
        _ => None,
    }
}
