//! Compiling as much of the tree as will compile, so that one broken file hides no other.

use std::collections::HashSet;

use anyhow::Result;
use saltern_minion::{Request, Return};
use saltern_value::Value;

use super::place::file_of;
use super::subject::Subject;
use super::{Finding, Kind, text};

/// Salt's exit code for a pillar that does not compile.
const PILLAR_FAILURE: i32 = 5;

/// What a function of `state` gives: a list of states, or of errors.
type Compiled = Result<Vec<Value>, Vec<String>>;

/// The states of `sls`, or of the highstate, in running order. Adds what keeps any from compiling.
pub fn states(
    subject: &Subject,
    sls: &[String],
    findings: &mut Vec<Finding>,
) -> Result<Vec<Value>> {
    let whole = match sls {
        [] => "the top file".into(),
        _ => sls.join(", "),
    };
    let finding = |place: &String, problem, remedy| Finding {
        kind: Kind::Compile,
        place: place.clone(),
        problem,
        remedy,
    };
    let shown = ask(subject, "state.show_lowstate", None, sls)?;
    let mut errors = match compiled(&shown) {
        Ok(states) if states.is_empty() => {
            let problem = format!("There are no states for {}.", subject.minion.config().id());
            let remedy = "Name SLS files, or pass --id, --file-root and --pillar-root.";
            findings.push(finding(&whole, problem, remedy));
            return Ok(states);
        }
        Ok(states) => return Ok(states),
        Err(errors) if shown.retcode == PILLAR_FAILURE => {
            let remedy = "Mend it, and check again: no state compiles without it.";
            findings.push(finding(&"the pillar".into(), errors.join("\n"), remedy));
            return Ok(Vec::new());
        }
        Err(errors) => errors,
    };

    let (mut states, mut broken) = (Vec::new(), Vec::new());
    for (saltenv, names) in selection(subject, sls)? {
        let saltenv = saltenv.as_deref();
        let mut sound = Vec::new();
        for name in names {
            match show(
                subject,
                "state.show_sls",
                saltenv,
                std::slice::from_ref(&name),
            )? {
                Ok(_) => sound.push(name),
                Err(errors) => broken.push((file_of(subject, saltenv, &name), errors)),
            }
        }
        states.extend(remaining(subject, saltenv, &sound)?);
    }
    // The whole tree stops at files that don't render, before it looks at the others' states.
    for error in broken.iter().flat_map(|(_, its)| its) {
        if !errors.contains(error) {
            errors.push(error.clone());
        }
    }
    for error in errors {
        let mut files = broken.iter().filter(|(_, its)| its.contains(&error));
        let file = files.find_map(|(file, _)| Some(file.as_ref()?.0.clone()));
        let remedy = "Mend it, and check again: the states that depend on it were left out.";
        findings.push(finding(file.as_ref().unwrap_or(&whole), error, remedy));
    }
    Ok(states)
}

/// The SLS names to check, by environment.
fn selection(subject: &Subject, sls: &[String]) -> Result<Vec<(Option<String>, Vec<String>)>> {
    if !sls.is_empty() {
        return Ok(vec![(None, sls.to_vec())]);
    }
    let top = subject.call(Request::new("state.show_top"))?.value;
    let entry = |(saltenv, names): (Value, Value)| {
        let names = names.one_or_many().iter().map(Value::to_string).collect();
        (Some(saltenv.to_string()), names)
    };
    Ok(top
        .into_dict()
        .unwrap_or_default()
        .iter()
        .map(entry)
        .collect())
}

/// The states of files that render. If some need a broken one, those that compile alone.
fn remaining(subject: &Subject, saltenv: Option<&str>, sls: &[String]) -> Result<Vec<Value>> {
    if sls.is_empty() {
        return Ok(Vec::new());
    }
    let compile = |sls| show(subject, "state.show_lowstate", saltenv, sls);
    if let Ok(states) = compile(sls)? {
        return Ok(states);
    }
    let mut seen = HashSet::new();
    let mut states = Vec::new();
    for one in sls.chunks(1) {
        states.extend(compile(one)?.unwrap_or_default());
    }
    // Two files may include a third.
    let tag = |state: &Value| ["state", "__id__", "name", "fun"].map(|key| text(state, key));
    states.retain(|state| seen.insert(tag(state)));
    Ok(states)
}

fn show(
    subject: &Subject,
    function: &str,
    saltenv: Option<&str>,
    sls: &[String],
) -> Result<Compiled> {
    Ok(compiled(&ask(subject, function, saltenv, sls)?))
}

fn ask(subject: &Subject, function: &str, saltenv: Option<&str>, sls: &[String]) -> Result<Return> {
    let mut request = Request::new(function).kwarg("mods", sls.join(","));
    // The states are run again for a prediction, which needs their real arguments.
    request.show_secrets = true;
    if let Some(saltenv) = saltenv {
        request = request.kwarg("saltenv", saltenv);
    }
    Ok(subject.call(request)?)
}

fn compiled(shown: &Return) -> Compiled {
    let items = shown.value.items().unwrap_or_default();
    match shown.retcode {
        0 => Ok(items),
        _ => Err(items.iter().map(Value::to_string).collect()),
    }
}
