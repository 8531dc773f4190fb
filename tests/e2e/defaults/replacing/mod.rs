//! A state that fails, is denied or is killed leaves what was there.

mod aftermath;
mod archives;
mod files;
mod groups;
mod programs;
mod steps;

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::faults::apply_under;
use crate::support::{Answer, Minion, Program, Result, Snapshot, snapshot};

pub fn trials() -> Vec<Trial> {
    let areas = [
        aftermath::trials,
        archives::trials,
        files::trials,
        groups::trials,
        programs::trials,
        steps::trials,
    ];
    areas.into_iter().flat_map(|area| area()).collect()
}

/// Makes the repository `../repo`, with one file.
const REPOSITORY: &str =
    "git init -q -b main ../repo; echo new > ../repo/file; git -C ../repo add file
git -C ../repo -c user.name=a -c user.email=a@example.invalid commit -qm one";

/// Writes `main.sls`, with the one state `it`. In `arguments`, `$R` is the folder to manage.
fn declare(minion: &Minion, function: &str, arguments: &str) -> Result<()> {
    let arguments = arguments.replace("$R", &minion.root().display().to_string());
    minion.file("main.sls", format!("it: {{{function}: [{arguments}]}}"))
}

fn apply(minion: &Minion) -> Result<Answer> {
    minion.call(&["state.apply", "main"])
}

fn predict(minion: &Minion) -> Result<Answer> {
    minion.call(&["state.apply", "main", "test=True"])
}

/// Runs a state that has nothing to do with any file.
fn apply_another(minion: &Minion) -> Result<()> {
    let answer = minion.call(&["state.single", "test.nop", "other"])?;
    answer.ok().map(drop)
}

/// Applies `main.sls`, and kills it or fails it at the system call `name` of this `number`, from 1.
fn apply_with_fault(minion: &Minion, name: &str, number: usize, fault: &str) -> Result<bool> {
    let trace = format!("--trace={name}");
    let inject = format!("--inject={name}:{fault}:when={number}");
    let mut command = apply_under(minion, "strace", &["-qqo", "/dev/null", &trace, &inject]);
    Ok(command.output()?.status.success())
}

fn undo(minion: &Minion, jid: &str) -> Result<Answer> {
    let mut command = minion.program(Program::Saltern.path());
    Answer::of(command.args(["undo", jid, "-c"]).arg(minion.path("conf")))
}

/// What the managed folder holds, less the inside of `.git`, which no two clones have alike.
fn tree(minion: &Minion) -> Result<Snapshot> {
    let mut all = snapshot(&minion.root())?;
    all.retain(|path, _| !path.to_string_lossy().contains("/.git/"));
    Ok(all)
}

/// The state fails for `cause`, reports no change, and makes none.
fn fails_harmlessly(minion: &Minion, cause: &str) -> Result<()> {
    let (before, answer) = (tree(minion)?, apply(minion)?);
    let state = answer.state("it")?;
    ensure!(
        state["result"] == false
            && state["comment"].to_string().contains(cause)
            && state["changes"] == serde_json::json!({}),
        "expected {cause:?}: {answer}"
    );
    let after = tree(minion)?;
    ensure!(after == before, "{answer}\nleft {after:#?}");
    Ok(())
}
