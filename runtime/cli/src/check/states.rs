//! Checking the states: compile them, look up their functions, and ask each for a prediction.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use saltern_formats::yaml::line_of_key;
use saltern_minion::{Minion, Request};
use saltern_value::{Dict, Value, dict, list};

use super::{Finding, Kind};

/// How the names of the arguments start that would keep a state from being asked, or run a command
/// of the tree's.
#[rustfmt::skip]
const CONDITIONS: [&str; 14] = [
    "require", "watch", "onchanges", "onfail", "prereq", "listen", "use_in", "onlyif", "unless",
    "creates", "check_cmd", "failhard", "retry", "parallel",
];

/// The states whose prediction refreshes the package index, unless they are told not to.
const REFRESHING: [&str; 4] = [
    "pkg.downloaded",
    "pkg.installed",
    "pkg.latest",
    "pkg.uptodate",
];

/// Adds what is wrong with `sls`, or with the highstate, and returns the number of states.
pub fn check(minion: &Minion, sls: &[String], findings: &mut Vec<Finding>) -> Result<usize> {
    let request = Request::new("state.show_lowstate").kwarg("mods", sls.join(","));
    let compiled = minion.call(request)?;
    let mut states = compiled.value.items().unwrap_or_default();
    let whole = |problem: String| Finding {
        kind: Kind::Compile,
        place: match sls {
            [] => "the top file".into(),
            _ => sls.join(", "),
        },
        problem,
        remedy: "No state can be checked until this is mended.",
    };
    if compiled.retcode != 0 {
        findings.extend(states.iter().map(|error| whole(error.to_string())));
        return Ok(0);
    }
    if states.is_empty() {
        let id = minion.config().id();
        findings.push(whole(format!(
            "There are no states for {id}. Name SLS files, or pass --id, --file-root and --pillar-root."
        )));
        return Ok(0);
    }
    let count = states.len();
    let mut report = |state: &Value, kind, problem: &str, remedy| {
        let finding = Finding {
            kind,
            place: place(minion, state),
            problem: format!("State {}: {problem}", text(state, "__id__")),
            remedy,
        };
        if !findings.contains(&finding) {
            findings.push(finding);
        }
    };

    let execution = names(minion, "sys.list_functions")?;
    let state_functions = names(minion, "sys.list_state_functions")?;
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

    for (state, result) in predict(minion, &states)? {
        if text(&result, "outcome") == "denied" {
            let remedy = "Change the state, or allow it in policy.d.";
            report(state, Kind::Denied, &text(&result, "comment"), remedy);
        }
        let warnings = result.get("warnings").and_then(|it| it.items());
        for warning in warnings.unwrap_or_default() {
            let remedy = "The state will run. If that outcome is not what you want, change it.";
            report(state, Kind::Warning, &warning.to_str(), remedy);
        }
    }
    Ok(count)
}

/// Each state's result under `test=True`. They run without their conditions, so that one that
/// fails hides no other.
fn predict<'a>(minion: &Minion, states: &'a [Value]) -> Result<Vec<(&'a Value, Value)>> {
    let declare = |(index, state): (usize, &Value)| {
        let is_argument = |key: &str| {
            !matches!(key, "state" | "fun" | "use")
                && !key.starts_with("__")
                && !CONDITIONS.iter().any(|start| key.starts_with(start))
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
    let results = minion.call(request)?.value;
    let Some(results) = results.as_dict() else {
        anyhow::bail!("the states gave no prediction: {results}");
    };
    let pair = |result: Value| {
        let index: usize = text(&result, "__id__").parse().ok()?;
        Some((states.get(index)?, result))
    };
    Ok(results.values().filter_map(pair).collect())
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

fn names(minion: &Minion, lister: &str) -> Result<HashSet<String>> {
    let names = minion.call(Request::new(lister))?.value.items();
    Ok(names.iter().flatten().map(Value::to_string).collect())
}

fn function(state: &Value) -> String {
    format!("{}.{}", text(state, "state"), text(state, "fun"))
}

fn text(map: &Value, key: &str) -> String {
    map.get(key).unwrap_or_default().to_string()
}

/// A state's file, and the line of its ID unless a template made that up.
fn place(minion: &Minion, state: &Value) -> String {
    let (sls, saltenv, id) = (
        text(state, "__sls__"),
        text(state, "__env__"),
        text(state, "__id__"),
    );
    let stem = sls.replace('.', "/");
    let environments = minion.config().file_roots();
    let roots = environments.iter().filter(|(name, _)| *name == saltenv);
    let roots: Vec<_> = roots.flat_map(|(_, roots)| roots).collect();
    let candidates = [format!("{stem}.sls"), format!("{stem}/init.sls")];
    let mut files = candidates
        .iter()
        .flat_map(|name| roots.iter().map(move |root| root.join(name)));
    let Some(file): Option<PathBuf> = files.find(|file| file.is_file()) else {
        return sls;
    };
    match line_of_key(&std::fs::read(&file).unwrap_or_default(), &id) {
        Some(line) => format!("{}:{line}", file.display()),
        None => file.display().to_string(),
    }
}
