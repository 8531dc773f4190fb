//! What goes into a job, and what comes out.

use std::sync::Arc;

use saltern_states::Observer;
use saltern_value::{Dict, Value};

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
    /// Pillar to lay over the minion's own, as a state run's `pillar=` does.
    pub pillar_overrides: Option<Dict>,
    /// The tenant whose bounds apply, if not only the minion's.
    pub tenant: Option<String>,
    /// The job's id. By default it is the time, as in Salt.
    pub jid: Option<String>,
    /// The minion that asked, by the master's word, for a job from a peer.
    pub peer: Option<String>,
    /// Is told of each state, and may stop the run.
    pub observer: Option<Arc<dyn Observer + Send + Sync>>,
    /// Is sent each capability that the job asked for, and its object, when the job ends.
    pub uses: Option<std::sync::mpsc::Sender<(saltern_policy::Capability, String)>>,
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
}

/// What a job gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Return {
    /// The function's value.
    pub value: Value,
    /// Salt's `retcode`: 0, or what the function asked for, such as 2 where a state failed.
    pub retcode: i32,
    /// The job's id, under which the journal has its effects.
    pub jid: String,
}

impl Return {
    /// What a job gave that ran in another process.
    pub fn new(value: Value, retcode: i32, jid: String) -> Self {
        Self {
            value,
            retcode,
            jid,
        }
    }
}
