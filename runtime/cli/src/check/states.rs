//! Checking the compiled states: look up their functions, and ask each for a prediction.

use std::collections::HashSet;

use anyhow::Result;
use saltern_minion::Request;
use saltern_value::{Dict, Value, dict, list};

use super::subject::Subject;
use super::{Failure, Finding, Kind, place, text};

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
const LACKS: [&str; 4] = [
    "not supported",
    "does not support",
    "has no function",
    "' is not available.",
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
            place: place::of_state(&subject.minion, state),
            problem: format!("State {}: {problem}", text(state, "__id__")),
            remedy,
        };
        if !findings.contains(&finding) {
            findings.push(finding);
        }
    };

    let execution = names(subject, "sys.list_functions")?;
    let state_functions = names(subject, "sys.list_state_functions")?;
    states.retain(|state| {
        let (mut missing, known) = match text(state, "state").as_str() {
            "module" => (called_by_module_run(state), &execution),
            _ => (vec![function(state)], &state_functions),
        };
        missing.retain(|name| !known.contains(name));
        for name in &missing {
            let problem = format!("Saltern has no function {name}.");
            let remedy =
                "Use one that `saltern call --doc` lists, such as cmd.run, or add a module.";
            report(state, Kind::Function, &problem, remedy);
        }
        missing.is_empty()
    });

    let mut failures = Vec::new();
    for (state, result) in predict(subject, &states)? {
        let comment = text(&result, "comment");
        let fails = result.get("result") == Some(false.into());
        if text(&result, "outcome") == "denied" {
            let remedy = "Change the state, or allow it in policy.d.";
            report(state, Kind::Denied, &comment, remedy);
        } else if fails && LACKS.iter().any(|words| comment.contains(words)) {
            let remedy = "Write it another way (see docs/differences), or keep Salt here.";
            report(state, Kind::Unsupported, &comment, remedy);
            continue;
        } else if fails {
            failures.push(Failure {
                place: place::of_state(&subject.minion, state),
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

/// The functions of a `module.run`: its keys that have a dot, or in the older style its name.
fn called_by_module_run(state: &Value) -> Vec<String> {
    let keys = state.as_dict().into_iter().flat_map(Dict::keys);
    let keys = keys
        .map(|key| key.to_string())
        .filter(|key| key.contains('.'));
    // A function may be called twice, as `name:label`.
    let called = keys.map(|key| key.split(':').next().unwrap_or_default().to_owned());
    let called: Vec<_> = called.collect();
    match called.is_empty() {
        true => vec![text(state, "name")],
        false => called,
    }
}

fn names(subject: &Subject, lister: &str) -> Result<HashSet<String>> {
    let names = subject.call(Request::new(lister))?.value.items();
    Ok(names.iter().flatten().map(Value::to_string).collect())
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
