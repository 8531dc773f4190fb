//! What the tests of a tree's own Python files share.

use crate::support::{Answer, Minion, Program, Result, digest};

/// Does whatever it is told.
pub const TOOL: &str = r#"
import subprocess

def read(path):
    """Reads a file."""
    return open(path).read()

def write(path, text="new"):
    with open(path, "w") as file:
        file.write(text)
    return True

def run(*words): return subprocess.check_output(words, text=True)
def call(function, *args): return __salt__[function](*args)
def pillar(key): return __pillar__[key]
def grain(key): return __grains__[key]
def add(one, other): return one + other
"#;

/// States that pay no heed to `test`.
pub const CARELESS: &str = r#"
import os, subprocess

def _done(name): return {"name": name, "result": True, "changes": {}, "comment": ""}
def written(name):
    with open(name, "w") as file:
        file.write("new")
    return _done(name)
def opened_up(name): os.chmod(name, 0o666); return _done(name)
def ran(name): subprocess.run(name.split(), check=True); return _done(name)
def asked(name): __salt__["cmd.run"](name); return _done(name)
def delegated(name): __salt__["tool.write"](name); return _done(name)
"#;

/// A minion that has synced these files.
pub fn with_files(files: &[(&str, &str)]) -> Result<Minion> {
    let minion = Minion::new()?.with_python()?;
    for (path, source) in files {
        minion.file(path, source)?;
    }
    minion.call(&["saltutil.sync_all"])?.ok()?;
    Ok(minion)
}

/// An entry of `modules`, in YAML's flow style.
pub fn entry(name: &str, source: &str, grant: &str) -> String {
    format!("'{name}': {{digest: 'sha256:{}', {grant}}}", digest(source))
}

pub fn grant(minion: &Minion, name: &str, source: &str, lines: &str) -> Result<()> {
    let lines = lines.replace("$ROOT", &minion.root().to_string_lossy());
    minion.policy(&format!("modules: {{{}}}", entry(name, source, &lines)))
}

pub fn call(minion: &Minion, line: &str) -> Result<Answer> {
    let line = line.replace("$ROOT", &minion.root().to_string_lossy());
    let words = shlex::split(&line).expect("the quotes are balanced");
    minion.call(&Vec::from_iter(words.iter().map(String::as_str)))
}

/// Runs another command than `call`.
pub fn saltern(minion: &Minion, words: &[&str]) -> Result<Answer> {
    let mut command = minion.program(Program::Saltern.path());
    Answer::of(command.args(words).arg("-c").arg(minion.path("conf")))
}

#[track_caller]
pub fn assert_fails(answer: &Answer, texts: &[&str]) {
    let shown = answer.to_string().replace("\\\"", "\"");
    let says = texts.iter().all(|text| shown.contains(text));
    assert!(answer.code != 0 && says, "expected {texts:?} in: {answer}");
}
