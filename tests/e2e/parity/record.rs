//! One program's side of a case: a dry run, a first run, a second run, and then the calls.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::settings::Settings;
use super::{Prepare, files};
use crate::support::{Answer, HttpServer, Init, Minion, Program, Result, read_optional, run};

/// What is known of one state, file or call, by aspect: `result`, `mode`, `value` and so on.
pub type Facts = BTreeMap<String, String>;

/// All that was seen, in order.
#[derive(Deserialize, Serialize)]
pub struct Record(pub Vec<Stage>);

/// What one run, or the calls, reported and left behind.
#[derive(Deserialize, Serialize)]
pub struct Stage {
    pub name: String,
    /// By `run`, `state ID` or `call WORDS`.
    pub results: BTreeMap<String, Facts>,
    pub files: BTreeMap<String, Facts>,
}

impl Record {
    /// Also gives the minion, as the case has left it.
    pub fn make(
        program: Program,
        case: &Path,
        place: &Path,
        settings: &Settings,
        prepare: Prepare,
    ) -> Result<(Self, Minion)> {
        if place.exists() {
            fs::remove_dir_all(place)?;
        }
        let packages: Vec<_> = settings.packages.iter().map(String::as_str).collect();
        let init = if settings.systemd {
            Init::Systemd
        } else {
            Init::Idle
        };
        let mut minion = Minion::at(place.into(), settings.debian.then_some((init, &packages)))?;
        if settings.python {
            minion = minion.with_python()?;
        }
        prepare(&mut minion, program)?;
        let serve = || HttpServer::serve(minion.path("states"));
        let server = settings.http.then(serve).transpose()?;
        let url = server.as_ref().map(HttpServer::url);
        let pillar = url.as_ref().map(|url| format!("url: {url}\n"));
        minion.load(case, &pillar.unwrap_or_default())?;

        let mut stages = Vec::new();
        let mut stage = |name: &str, results| -> Result<()> {
            let mut files = files::snapshot(&minion.root(), &|path| Some(path.to_owned()))?;
            if let Some(root) = minion.debian() {
                files.extend(files::changed(root, &settings.paths)?);
            }
            let name = name.into();
            stages.push(Stage {
                name,
                results,
                files,
            });
            Ok(())
        };
        if case.join("main.sls").exists() {
            for (name, extra) in [("dry", &["test=True"][..]), ("first", &[]), ("second", &[])] {
                let arguments = [&["state.apply", "main"], extra].concat();
                stage(name, states(&minion.call_with(program, &arguments)?))?;
            }
        }
        if let Some(script) = read_optional(&case.join("calls.txt"))? {
            let url = url.unwrap_or_default();
            stage("calls", calls(&minion, program, &script, &url)?)?;
        }

        let mut json = serde_json::to_string(&stages)?;
        if let Some(server) = server {
            json = json.replace(&server.address().to_string(), "127.0.0.1:PORT");
        }
        Ok((Self(serde_json::from_str(&json)?), minion))
    }

    /// Refuses a case in which Salt did nothing, since anything that fails would agree with it.
    pub fn check_fit_to_compare(&self, settings: &Settings) -> Result<()> {
        ensure!(!self.0.is_empty(), "a case needs main.sls or calls.txt");
        let first = self.0.iter().find(|stage| stage.name == "first");
        let output = first.and_then(|first| first.results["run"].get("note"));
        ensure!(
            output.is_some() == settings.fails_to_compile,
            "`fails_to_compile` is {}, but Salt gave {}",
            settings.fails_to_compile,
            output.map_or("states", String::as_str)
        );
        Ok(())
    }
}

fn facts<const N: usize>(facts: [(&str, String); N]) -> Facts {
    facts.map(|(aspect, value)| (aspect.into(), value)).into()
}

/// Text as it is, and anything else as JSON with sorted keys.
fn show(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    match value {
        Value::String(text) => format!("\"{text}\""),
        other => format!("{other:#}"),
    }
}

fn states(answer: &Answer) -> BTreeMap<String, Facts> {
    let mut run = facts([("exit code", answer.code.to_string())]);
    if answer.states().next().is_none() {
        run.insert("note".into(), answer.to_string());
    }
    let mut results = BTreeMap::from([("run".to_owned(), run)]);
    for (key, state) in answer.value.as_object().into_iter().flatten() {
        // The key is `module_|-ID_|-name_|-function`. An ID alone will do unless it is shared.
        let id = key.split("_|-").nth(1).unwrap_or(key);
        let sharing = answer.states().filter(|other| other["__id__"] == id);
        let subject = match key.split("_|-").collect::<Vec<_>>()[..] {
            [module, _, name, function] if sharing.count() != 1 => {
                format!("state {id} ({module}.{function} {name})")
            }
            _ => format!("state {id}"),
        };
        let changed = state["changes"].as_object().into_iter().flatten();
        let mut changed: Vec<_> = changed.map(|(key, _)| key).collect();
        changed.sort();
        let state = facts([
            ("result", show(&state["result"])),
            ("keys", format!("{changed:?}")),
            ("changes", show(&state["changes"])),
            ("comment", show(&state["comment"])),
            ("order", show(&state["__run_num__"])),
        ]);
        results.insert(subject, state);
    }
    results
}

fn calls(
    minion: &Minion,
    program: Program,
    script: &str,
    url: &str,
) -> Result<BTreeMap<String, Facts>> {
    let root = minion.root().display().to_string();
    let lines = script.lines().map(str::trim);
    let lines: Vec<_> = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let split = |line: &&str| {
        let words = shlex::split(&line.replace("$ROOT", &root).replace("$URL", url));
        words.with_context(|| format!("calls.txt: a quote is not closed in: {line}"))
    };
    let calls = lines.iter().map(split).collect::<Result<Vec<_>>>()?;

    let answers: Vec<(i32, Value, String)> = match program.venv() {
        Some(venv) => {
            let output = minion.path("calls.json");
            run(minion
                .program(venv.join("bin/python"))
                .args(["-c", include_str!("calls.py")])
                .arg(minion.path("conf/minion"))
                .arg(serde_json::to_string(&calls)?)
                .arg(&output))?;
            let answers: Vec<(i32, Value)> = serde_json::from_slice(&fs::read(output)?)?;
            let answers = answers.into_iter();
            answers
                .map(|(code, value)| (code, value, String::new()))
                .collect()
        }
        None => {
            let call = |words: &Vec<String>| {
                let answer = minion.call(&words.iter().map(String::as_str).collect::<Vec<_>>())?;
                Ok((answer.code, answer.value, answer.stderr))
            };
            calls.iter().map(call).collect::<Result<_>>()?
        }
    };

    let mut results = BTreeMap::new();
    for (line, (code, value, stderr)) in lines.into_iter().zip(answers) {
        let subject = (1..).map(|nth| match nth {
            1 => format!("call {line}"),
            _ => format!("call {line} (#{nth})"),
        });
        let subject = { subject }.find(|subject| !results.contains_key(subject));
        let call = facts([
            ("failed", (code != 0).to_string()),
            ("value", show(&value)),
            ("note", stderr),
        ]);
        results.insert(subject.expect("the numbers don't end"), call);
    }
    Ok(results)
}
