//! What a target's reply amounts to, and the value that salt-ssh would show for it.

use saltern_minion::Error;
use saltern_ssh::{Answer, Failure};
use saltern_value::{Value, dict};

use crate::output::{Format, Review, Shown};

pub type Reply = Result<Answer, Failure>;

/// What salt-call exits with when there is no such function.
const UNAVAILABLE: i32 = 255;

/// In the order of the summary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// It was no state run.
    Succeeded,
    Unchanged,
    WouldChange,
    Changed,
    Failed,
    /// There was no login.
    Unreachable,
    NotRun,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        self >= Self::Failed
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Unchanged => "unchanged",
            Self::WouldChange => "would change",
            Self::Changed => "changed",
            Self::Failed => "failed",
            Self::Unreachable => "unreachable",
            Self::NotRun => "not run",
        }
    }
}

/// `usual` is the format of the function's value, and `is_data` whether a program reads the output.
pub fn judge(host: &str, reply: Reply, usual: Format, is_data: bool) -> (Outcome, Shown) {
    let (outcome, value, usual) = match reply {
        Ok(Answer::Returned { value, retcode }) => returned(value, retcode, usual, is_data),
        Ok(Answer::Ran {
            stdout,
            stderr,
            retcode,
        }) => ran(stdout, stderr, retcode),
        Ok(Answer::Error(error)) => {
            let (message, retcode) = match error {
                Error::Unavailable(message) => (message, UNAVAILABLE),
                Error::Arguments(message) => (format!("Passed invalid arguments: {message}"), 1),
                other => (other.to_string(), 1),
            };
            ran(String::new(), message, retcode)
        }
        Err(failure) => {
            let outcome = match failure.is_before_login() {
                true => Outcome::Unreachable,
                false => Outcome::Failed,
            };
            (outcome, failure.to_string().into(), Format::Nested)
        }
    };
    let shown = Shown {
        host: host.into(),
        value,
        usual,
        failed: outcome.is_failure(),
    };
    (outcome, shown)
}

fn returned(value: Value, retcode: i32, usual: Format, is_data: bool) -> (Outcome, Value, Format) {
    let is_plan = usual == Format::Plan;
    let is_run = is_plan || usual == Format::Highstate;
    let review = is_run.then(|| Review::of(&value)).flatten();
    let outcome = match &review {
        _ if retcode != 0 => Outcome::Failed,
        Some(review) if is_plan && review.would_change() || review.has_prediction() => {
            Outcome::WouldChange
        }
        Some(review) if review.would_change() => Outcome::Changed,
        Some(_) => Outcome::Unchanged,
        None if is_plan => Outcome::Failed,
        None => Outcome::Succeeded,
    };
    match review {
        Some(review) if is_plan && is_data => (outcome, review.to_value(), usual),
        None if usual == Format::Highstate => (outcome, value, Format::Nested),
        _ => (outcome, value, usual),
    }
}

fn ran(stdout: String, stderr: String, retcode: i32) -> (Outcome, Value, Format) {
    let value = dict! { "stdout" => stdout, "stderr" => stderr, "retcode" => retcode, "parsed" => Value::None };
    if retcode == 0 {
        return (Outcome::Succeeded, value.into(), Format::Nested);
    }
    value.insert("_error", "The command resulted in a non-zero exit code");
    (Outcome::Failed, value.into(), Format::Nested)
}
