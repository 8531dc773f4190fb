//! What came of one state.

use std::time::{Duration, Instant, SystemTime};

use saltern_value::{Dict, Map, Value};

use crate::CallError;
use crate::plan::Chunk;

/// What `no_log` leaves of a text.
const HIDDEN: &str = "**********";

/// How many keys most results have.
const USUAL_KEYS: usize = 9;

/// A state's result, before it has its place in the run.
#[derive(Debug, Clone)]
pub(super) struct Outcome {
    /// `None` predicts changes.
    pub(super) result: Option<bool>,
    pub(super) changes: Dict,
    pub(super) comment: String,
    pub(super) warnings: Vec<String>,
    /// Further keys of the result, which may replace its `name`.
    pub(super) extra: Dict,
    pub(super) started: SystemTime,
    pub(super) duration: Duration,
    /// How many calls led to it. Salt gives each of them a `__run_num__`, and reports the last.
    pub(super) calls: usize,
}

impl Outcome {
    pub(super) fn new(result: Option<bool>, comment: impl Into<String>) -> Self {
        Self {
            result,
            changes: Dict::new(),
            comment: comment.into(),
            warnings: Vec::new(),
            extra: Dict::new(),
            started: SystemTime::now(),
            duration: Duration::ZERO,
            calls: 1,
        }
    }

    pub(super) fn failure(comment: impl Into<String>) -> Self {
        Self::new(Some(false), comment)
    }

    /// The outcome of a state that its requisites held back.
    pub(super) fn not_run(result: bool, comment: impl Into<String>) -> Self {
        Self::new(Some(result), comment).with("__state_ran__", false)
    }

    /// Reads what a state function returned.
    pub(super) fn from_return(returned: &Dict) -> Self {
        let extra = returned.copy();
        let (Some(result), Value::Dict(changes)) = (
            extra.remove("result"),
            extra
                .remove("changes")
                .unwrap_or_else(|| Dict::new().into()),
        ) else {
            return Self::failure(
                "Malformed state return: it needs a 'result', and a dict as its 'changes'",
            );
        };
        let lines = |key: &str| -> Vec<String> {
            let value = extra.remove(key).filter(|value| !value.is_none());
            value
                .iter()
                .flat_map(Value::one_or_many)
                .map(|line| line.to_string())
                .collect()
        };
        let (comment, warnings) = (lines("comment").join("\n"), lines("warnings"));
        let result = (!result.is_none()).then(|| result.is_true());
        Self {
            changes,
            warnings,
            extra,
            ..Self::new(result, comment)
        }
    }

    /// Sets the start and duration to those of `work`.
    pub(super) fn timed(work: impl FnOnce() -> Self) -> Self {
        let (started, clock) = (SystemTime::now(), Instant::now());
        let outcome = work();
        Self {
            started,
            duration: clock.elapsed(),
            ..outcome
        }
    }

    pub(super) fn with(self, key: &str, value: impl Into<Value>) -> Self {
        self.extra.insert(key, value);
        self
    }

    pub(super) fn failed(&self) -> bool {
        self.result == Some(false)
    }

    pub(super) fn changed(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Whether the result has this further key, and it is true.
    pub(super) fn says(&self, key: &str) -> bool {
        self.extra.get(key).is_some_and(|value| value.is_true())
    }

    /// Whether its requisites let it run.
    pub(super) fn ran(&self) -> bool {
        self.extra
            .get("__state_ran__")
            .is_none_or(|ran| ran.is_true())
    }

    /// Whether it was denied or trapped, and did not merely fail.
    pub(super) fn was_cut_short(&self) -> bool {
        self.extra.contains("outcome")
    }

    /// Takes out the results of the states that it ran itself, each with its tag: `sub_state_run`.
    pub(super) fn take_sub_states(&self) -> Vec<(String, Self)> {
        let results = self
            .extra
            .remove("sub_state_run")
            .and_then(|results| results.items());
        let read = |result: &Value| {
            let outcome = Self::from_return(result.as_dict()?).with("__state_ran__", true);
            outcome.extra.remove("name");
            let low = outcome.extra.remove("low")?;
            let parts = ["state", "__id__", "name", "fun"]
                .map(|key| low.get(key).unwrap_or_default().to_str());
            Some((parts.join("_|-"), outcome))
        };
        results.iter().flatten().filter_map(read).collect()
    }

    /// Salt's dict for it.
    pub(super) fn to_dict(&self, chunk: &Chunk, run_num: usize, utc_offset: i32) -> Dict {
        let result = Dict::from(Map::with_capacity_and_hasher(USUAL_KEYS, <_>::default()));
        result.insert("name", &chunk.args["name"]);
        result.insert("changes", self.changes.clone());
        result.insert("result", self.result);
        result.insert("comment", &self.comment);
        result.update(&self.extra);
        if !self.warnings.is_empty() {
            result.insert("warnings", self.warnings.clone());
        }
        if chunk.flag("no_log") {
            for key in ["name", "comment", "changes"] {
                result.insert(key, hide(&result.get(key).unwrap_or_default(), 0));
            }
        }
        result.insert("__sls__", chunk.origin.sls.clone());
        result.insert("__run_num__", run_num);
        result.insert("start_time", time_of_day(self.started, utc_offset));
        result.insert("duration", self.duration.as_micros() as f64 / 1000.0);
        result.insert("__id__", chunk.id.clone());
        result
    }
}

impl From<CallError> for Outcome {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Failed(comment) => Self::failure(comment),
            CallError::Denied(comment) => Self::failure(comment).with("outcome", "denied"),
            CallError::Trapped(comment) => Self::failure(comment).with("outcome", "trapped"),
        }
    }
}

/// The same shape, with nothing to read in it but the keys.
pub(super) fn hide(value: &Value, depth: usize) -> Value {
    let inner = |value: Value| hide(&value, depth + 1);
    match value {
        _ if !value.is_true() => value.clone(),
        _ if depth > saltern_value::MAX_DEPTH => HIDDEN.into(),
        Value::Dict(dict) => dict
            .iter()
            .map(|(key, value)| (key, inner(value)))
            .collect::<Dict>()
            .into(),
        Value::List(list) => list.iter().map(inner).collect(),
        _ => HIDDEN.into(),
    }
}

fn time_of_day(time: SystemTime, utc_offset: i32) -> String {
    let since_epoch = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    let seconds = since_epoch
        .as_secs()
        .saturating_add_signed(utc_offset.into())
        % 86_400;
    let (hours, minutes, micros) = (
        seconds / 3600,
        seconds / 60 % 60,
        since_epoch.subsec_micros(),
    );
    format!("{hours:02}:{minutes:02}:{:02}.{micros:06}", seconds % 60)
}
