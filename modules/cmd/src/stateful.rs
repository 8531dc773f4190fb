//! Commands that report their own changes: as a JSON object, or in a last line of `name=value` pairs.

use saltern_sdk::{Arg, Map, Outcome, Result, Status, Value, ValueExt, process, serde_json};

/// The `stateful` argument: `True`, or a list that may name the command for a dry run.
#[derive(Default)]
pub struct Stateful {
    pub on: bool,
    pub test_name: Option<String>,
}

impl Arg for Stateful {
    const TYPE: &'static str = "bool or list";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        let test_name = value
            .get(0)
            .and_then(|first| first.get("test_name"))
            .map(Value::to_text);
        Ok(Self {
            on: value.is_true(),
            test_name,
        })
    }
}

/// Replaces the comment and changes of a command's outcome by what the command says of itself.
pub fn reinterpret(mut outcome: Outcome) -> Outcome {
    let ran = std::mem::take(&mut outcome.changes);
    let text = |key| ran.get(key).and_then(Value::as_str).unwrap_or_default();
    if text("stdout").is_empty() {
        outcome.comment = text("stderr").to_owned();
        return outcome;
    }
    let json = serde_json::from_str::<Value>(text("stdout")).ok();
    if json.as_ref().is_some_and(|json| !json.is_object()) {
        return Outcome::failed("script JSON output must be a JSON object (e.g., {})!");
    }
    match read(text("stdout"), json) {
        Ok((mut report, before, changed)) => {
            outcome.comment = report
                .shift_remove("comment")
                .map(|comment| comment.to_text())
                .unwrap_or_default();
            if changed {
                outcome.changes = ran.clone();
                outcome.changes.extend(report);
                outcome.changes.insert("stdout".to_owned(), before.into());
            }
        }
        Err(problem) => {
            (outcome.status, outcome.comment, outcome.changes) = (Status::Failed, problem, ran)
        }
    }
    outcome
}

/// The report, the output before it, and whether it says that something changed.
fn read(stdout: &str, json: Option<Value>) -> Result<(Map, &str, bool), String> {
    let (report, before) = match json {
        Some(Value::Object(report)) => (report, ""),
        _ => {
            let (before, last) = stdout.trim_end().rsplit_once('\n').unwrap_or(("", stdout));
            let pair = |word: &String| {
                word.split_once('=')
                    .map(|(name, value)| (name.to_owned(), Value::from(value)))
            };
            let pairs = process::split(last)
                .ok()
                .and_then(|words| words.iter().map(pair).collect());
            (pairs.ok_or("Failed parsing script output! Stdout must be JSON or a line of name=value pairs.")?, before)
        }
    };
    let changed = match report
        .get("changed")
        .map(|word| word.to_text().to_lowercase())
        .as_deref()
    {
        Some("true" | "yes" | "1") => true,
        Some("false" | "no" | "0") | None => false,
        Some(other) => return Err(format!("Failed parsing boolean value: {other}")),
    };
    Ok((report, before, changed))
}
