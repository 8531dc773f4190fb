//! Checking the compiled states: look up their functions, and ask each for a prediction.

use anyhow::Result;
use saltern_minion::Request;
use saltern_value::{Dict, Value, dict, list};

use super::subject::Subject;
use super::{Failure, Finding, Kind, calls, duties, place, text};

/// The arguments that would keep a state from being asked, or run a command of the tree's. Each
/// stands for its forms with `_in`, `_any` and `_all` too.
#[rustfmt::skip]
const CONDITIONS: [&str; 14] = [
    "require", "watch", "onchanges", "onfail", "prereq", "listen", "use", "onlyif", "unless",
    "creates", "check_cmd", "failhard", "retry", "parallel",
];

/// The states whose prediction refreshes the package index, unless they are told not to.
const REFRESHING: [&str; 4] = [
    "pkg.downloaded",
    "pkg.installed",
    "pkg.latest",
    "pkg.uptodate",
];

/// The words in which a module or a template says that Saltern lacks something. Only text crosses
/// from a module, so a failure in other words is shown too, though not as a finding.
const LACKS: [&str; 10] = [
    "not supported",
    "does not support",
    "has no function",
    "' is not available.",
    "\" is not available.",
    " would not run: ",
    "for \"when\" in invalid.",
    "No filter named",
    "No test named",
    "expected one of",
];

/// Adds what is wrong with `states`, and returns those that would fail for some other reason.
pub fn check(
    subject: &Subject,
    mut states: Vec<Value>,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Failure>> {
    let mut report = |state: &Value, kind, problem: &str, remedy| {
        let finding = Finding {
            kind,
            place: place::of_state(subject, state),
            problem: format!("State {}: {problem}", text(state, "__id__")),
            remedy,
        };
        if !findings.contains(&finding) {
            findings.push(finding);
        }
    };

    let execution = subject.names(Request::new("sys.list_functions"))?;
    let state_functions = subject.names(Request::new("sys.list_state_functions"))?;
    states.retain(|state| {
        let mut missing = Vec::from_iter(calls::of(state).into_iter().map(|it| it.function));
        missing.retain(|name| !execution.contains(name));
        missing.extend(Some(function(state)).filter(|name| !state_functions.contains(name)));
        if calls::starts_salt(state) {
            let (kind, problem, remedy) = duties::starting_salt();
            report(state, kind, &problem, remedy);
        }
        let returners = (state.get("returner")).filter(|it| it.is_true() && function(state) == "schedule.present");
        for name in returners.iter().flat_map(Value::one_or_many) {
            let (kind, problem, remedy) = duties::no_returner(&name.to_str());
            report(state, kind, &problem, remedy);
        }
        if calls::stops_salt(state) {
            let problem = "It will fail wherever Saltern's unit runs, since salt-minion then means that unit.";
            report(state, Kind::Warning, problem, "On those machines, mask Salt's unit once, and leave the state out.");
        }
        for name in &missing {
            let (kind, problem, remedy) = duties::no_function(name);
            report(state, kind, &problem, remedy);
        }
        missing.is_empty()
    });

    let lacks = |result: &Value| {
        result.get("result") == Some(false.into()) && names_a_lack(&text(result, "comment"))
    };
    let rewrite = "Write it another way (see docs/differences), or keep Salt here.";
    let scripts = Vec::from_iter(states.iter().filter_map(rendering));
    for (state, result) in predict(subject, &scripts)? {
        if lacks(&result) {
            report(state, Kind::Unsupported, &text(&result, "comment"), rewrite);
        }
    }

    let mut failures = Vec::new();
    for (state, result) in predict(subject, &states)? {
        let comment = text(&result, "comment");
        let fails = result.get("result") == Some(false.into());
        if text(&result, "outcome") == "denied" {
            let remedy = "Change the state, or allow it in policy.d.";
            report(state, Kind::Denied, &comment, remedy);
        } else if lacks(&result) {
            report(state, Kind::Unsupported, &comment, rewrite);
            continue;
        } else if fails {
            failures.push(Failure {
                place: place::of_state(subject, state),
                id: text(state, "__id__"),
                comment,
            });
        }
        let warnings = result.get("warnings").and_then(|it| it.items());
        for warning in warnings.unwrap_or_default() {
            let remedy = "The state will run. If that outcome is not what you want, change it.";
            report(state, Kind::Warning, &warning.to_str(), remedy);
        }
    }
    Ok(failures)
}

/// Whether a failure says that Saltern lacks something.
pub fn names_a_lack(message: &str) -> bool {
    LACKS.iter().any(|words| message.contains(words))
}

/// Each state's result under `test=True`. They run without their conditions, so that one that
/// fails hides no other.
fn predict<'a>(subject: &Subject, states: &'a [Value]) -> Result<Vec<(&'a Value, Value)>> {
    if states.is_empty() {
        return Ok(Vec::new());
    }
    let declare = |(index, state): (usize, &Value)| {
        let is_argument = |key: &str| {
            !matches!(key, "state" | "fun") && !key.starts_with("__") && !is_condition(key)
        };
        let body = list![text(state, "fun")];
        let arguments = state.as_dict().map(Dict::copy).unwrap_or_default();
        if REFRESHING.contains(&function(state).as_str()) {
            arguments.insert("refresh", false);
        }
        for (key, value) in arguments.iter() {
            if is_argument(&key.to_str()) {
                body.push(Dict::from_iter([(key, value)]));
            }
        }
        let block = dict! { "__sls__" => state.get("__sls__"), "__env__" => state.get("__env__") };
        block.insert(text(state, "state"), body);
        (index.to_string(), block)
    };
    let high: Dict = states.iter().enumerate().map(declare).collect();
    let request = Request::new("state.high").arg(high);
    let request = request.kwarg("test", true).kwarg("concurrent", true);
    let results = subject.call(request)?.value;
    let Some(results) = results.as_dict() else {
        anyhow::bail!("the states gave no prediction: {results}");
    };
    let pair = |result: Value| {
        let index: usize = text(&result, "__id__").parse().ok()?;
        Some((states.get(index)?, result))
    };
    Ok(results.values().filter_map(pair).collect())
}

fn is_condition(key: &str) -> bool {
    let mut endings = CONDITIONS.iter().filter_map(|name| key.strip_prefix(name));
    endings.any(|ending| matches!(ending, "" | "_in" | "_any" | "_all"))
}

/// For a command whose template no dry run renders, a state whose prediction does.
fn rendering(state: &Value) -> Option<Value> {
    let own = state.as_dict().filter(|_| text(state, "state") == "cmd")?;
    own.get("template").filter(Value::is_true)?;
    let twin = own.copy();
    let command = own.get("name");
    match text(state, "fun").ends_with("script") {
        true => twin.insert("source", own.get("source").or(command)),
        false => twin.insert("contents", command),
    };
    let file =
        dict! { "state" => "file", "fun" => "managed", "mode" => "0600", "skip_verify" => true };
    twin.update(&file);
    twin.insert("name", "/nonexistent/script");
    Some(twin.into())
}

fn function(state: &Value) -> String {
    format!("{}.{}", text(state, "state"), text(state, "fun"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_that_only_starts_as_a_condition_does_is_kept() {
        assert!(
            ["require", "require_in", "onfail_all", "use"]
                .into_iter()
                .all(is_condition)
        );
        assert!(
            !["requirements", "user", "listen_port"]
                .into_iter()
                .any(is_condition)
        );
    }
}
