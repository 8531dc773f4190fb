//! Compiling as much of the tree as will compile, so that one broken file hides no other.

use std::collections::HashSet;

use anyhow::Result;
use saltern_minion::{Request, Return};
use saltern_value::{Dict, Value};

use super::place::file_of;
use super::subject::Subject;
use super::{Finding, Kind, text};

/// Salt's exit code for a pillar that does not compile.
const PILLAR_FAILURE: i32 = 5;

/// What a function of `state` gives: a list of states, or of errors.
type Compiled = Result<Vec<Value>, Vec<String>>;

/// A state run.
#[derive(PartialEq)]
pub struct Run {
    /// Its files. With none, it is the highstate.
    pub sls: Vec<String>,
    /// Its named arguments, such as `pillar`.
    pub options: Dict,
}

impl Run {
    /// How a finding names it.
    pub fn place(&self) -> String {
        match self.sls[..] {
            [] => "the top file".into(),
            _ => self.sls.join(", "),
        }
    }

    /// A run of some of its files.
    fn part(&self, saltenv: Option<&str>, sls: &[String]) -> Self {
        let options = self.options.copy();
        if let Some(saltenv) = saltenv {
            options.insert("saltenv", saltenv);
        }
        Self {
            sls: sls.to_vec(),
            options,
        }
    }
}

/// The states of a run, in their order. Adds what keeps any from compiling.
pub fn states(subject: &Subject, run: &Run, findings: &mut Vec<Finding>) -> Result<Vec<Value>> {
    let whole = run.place();
    let mut add = |finding| {
        if !findings.contains(&finding) {
            findings.push(finding);
        }
    };
    let finding = |place: &String, problem, remedy| Finding {
        kind: Kind::Compile,
        place: place.clone(),
        state: None,
        problem,
        remedy,
    };
    let shown = ask(subject, "state.show_lowstate", run)?;
    let mut errors = match compiled(&shown) {
        Ok(states) => return Ok(states),
        Err(errors) if shown.retcode == PILLAR_FAILURE => {
            let remedy = "Mend it, and check again: no state compiles without it.";
            add(finding(&"the pillar".into(), errors.join("\n"), remedy));
            return Ok(Vec::new());
        }
        Err(errors) => errors,
    };

    let (mut states, mut broken) = (Vec::new(), Vec::new());
    for (saltenv, names) in selection(subject, &run.sls)? {
        let saltenv = saltenv.as_deref();
        let mut sound = Vec::new();
        for name in names {
            let alone = run.part(saltenv, std::slice::from_ref(&name));
            match show(subject, "state.show_sls", &alone)? {
                Ok(_) => sound.push(name),
                Err(errors) => broken.push((file_of(subject, saltenv, &name), errors)),
            }
        }
        states.extend(remaining(subject, &run.part(saltenv, &sound))?);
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
        add(finding(file.as_ref().unwrap_or(&whole), error, remedy));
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
fn remaining(subject: &Subject, run: &Run) -> Result<Vec<Value>> {
    if run.sls.is_empty() {
        return Ok(Vec::new());
    }
    let compile = |run: &Run| show(subject, "state.show_lowstate", run);
    if let Ok(states) = compile(run)? {
        return Ok(states);
    }
    let mut seen = HashSet::new();
    let mut states = Vec::new();
    for one in run.sls.chunks(1) {
        states.extend(compile(&run.part(None, one))?.unwrap_or_default());
    }
    // Two files may include a third.
    states.retain(|state| seen.insert(tag(state)));
    Ok(states)
}

/// What tells a state from any other, of any run.
pub fn tag(state: &Value) -> [String; 6] {
    ["__env__", "__sls__", "state", "__id__", "name", "fun"].map(|key| text(state, key))
}

fn show(subject: &Subject, function: &str, run: &Run) -> Result<Compiled> {
    Ok(compiled(&ask(subject, function, run)?))
}

fn ask(subject: &Subject, function: &str, run: &Run) -> Result<Return> {
    let mut request = Request::new(function).kwarg("mods", run.sls.join(","));
    request.kwargs.update(&run.options);
    // The states are run again for a prediction, which needs their real arguments.
    request.show_secrets = true;
    Ok(subject.call(request)?)
}

fn compiled(shown: &Return) -> Compiled {
    let items = shown.value.items().unwrap_or_default();
    match shown.retcode {
        0 => Ok(items),
        _ => Err(items.iter().map(Value::to_string).collect()),
    }
}
