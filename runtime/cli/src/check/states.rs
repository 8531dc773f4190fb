//! Checking the compiled states: look up their functions, and ask each for a prediction.

use anyhow::Result;
use saltern_minion::{Request, returner_names};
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

/// How a module refuses an argument or a value. The host knows of every other lack, but only text crosses
/// from a module.
const REFUSALS: [&str; 3] = ["not supported", "does not support", "expected one of"];

/// What came of asking one state for a prediction.
struct Prediction<'a> {
    state: &'a Value,
    result: Value,
    /// Whether it fails for want of something in Saltern.
    lacks: bool,
}

/// Adds what is wrong with `states`, and returns those that would fail for some other reason.
pub fn check(
    subject: &Subject,
    all: Vec<Value>,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Failure>> {
    let mut report = |state: &Value, kind, problem: &str, remedy| {
        let finding = Finding {
            kind,
            place: place::of_state(subject, state),
            state: Some(text(state, "__id__")),
            problem: problem.into(),
            remedy,
        };
        if !findings.contains(&finding) {
            findings.push(finding);
        }
    };

    let mut states = Vec::new();
    for state in all {
        let inventory = &subject.inventory;
        let called = calls::of(&state).into_iter().map(|it| it.function);
        let looked_up = called.map(|name| (inventory.function(&name), name));
        let mut obstacles = Vec::from_iter(
            looked_up
                .chain([(inventory.state(&function(&state)), function(&state))])
                .filter_map(|(found, name)| Some(duties::no_function(&name, found.err()?))),
        );
        let can_run = obstacles.is_empty();
        obstacles.extend(calls::starts_salt(&state).then(duties::starting_salt));
        let returns = text(&state, "state") == "module" || function(&state) == "schedule.present";
        for name in returner_names(state.get("returner").filter(|_| returns)) {
            obstacles.extend(duties::returner(subject, &name)?);
        }
        if calls::stops_salt(&state) {
            obstacles.push((
                Kind::Warning,
                "It will fail wherever Saltern's unit runs, since salt-minion then means that unit.".into(),
                "On those machines, mask Salt's unit once, and leave the state out.",
            ));
        }
        for (kind, problem, remedy) in obstacles {
            report(&state, kind, &problem, remedy);
        }
        states.extend(can_run.then_some(state));
    }

    let rewrite = "Write it another way (see docs/differences), or keep Salt here.";
    let scripts = Vec::from_iter(states.iter().filter_map(rendering));
    for Prediction {
        state,
        result,
        lacks,
    } in predict(subject, &scripts)?
    {
        if lacks {
            report(state, Kind::Unsupported, &text(&result, "comment"), rewrite);
        }
    }

    let mut failures = Vec::new();
    for Prediction {
        state,
        result,
        lacks,
    } in predict(subject, &states)?
    {
        let comment = text(&result, "comment");
        let fails = result.get("result") == Some(false.into());
        if text(&result, "outcome") == "denied" {
            let remedy = "Change the state, or allow it in policy.d.";
            report(state, Kind::Denied, &comment, remedy);
        } else if lacks {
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

/// Whether a module's failure is its refusal of an argument or a value.
pub fn is_refusal(message: &str) -> bool {
    REFUSALS.iter().any(|words| message.contains(words))
}

/// Each state's result under `test=True`. They run without their conditions, so that one that
/// fails hides no other.
fn predict<'a>(subject: &Subject, states: &'a [Value]) -> Result<Vec<Prediction<'a>>> {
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
    let returned = subject.call(request)?;
    let results = &returned.value;
    let Some(results) = results.as_dict() else {
        anyhow::bail!("the states gave no prediction: {results}");
    };
    let read = |result: Value| {
        let id = text(&result, "__id__");
        let lacks = result.get("result") == Some(false.into())
            && (returned.lacking.contains(&id) || is_refusal(&text(&result, "comment")));
        Some(Prediction {
            state: states.get(id.parse::<usize>().ok()?)?,
            result,
            lacks,
        })
    };
    Ok(results.values().filter_map(read).collect())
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
