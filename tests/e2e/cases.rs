//! The folders of `tests/cases/`: each is applied twice, and then its `check.sh` judges.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Need, Result, folders, trial, write};

pub fn trials() -> Vec<Trial> {
    let trial = |(name, case): (String, PathBuf)| {
        let mut needs = vec![Need::Tool("jq"), Need::Tool("openssl")];
        needs.extend(has_python(&case).then_some(Need::Python));
        trial(format!("cases::{name}"), &needs, move || check(&case))
    };
    folders("tests/cases").into_iter().map(trial).collect()
}

fn has_python(case: &Path) -> bool {
    case.join("_modules").exists() || case.join("_states").exists()
}

fn check(case: &Path) -> Result<()> {
    let mut minion = Minion::new()?;
    if has_python(case) {
        minion = minion.with_python()?;
    }
    minion.load(case, "")?;
    let mut check = minion.program("sh");
    check.arg("-x").arg(case.join("check.sh"));
    let mut report = String::new();
    for run in ["FIRST", "SECOND"] {
        let answer = minion.call(&["state.apply", "main"])?;
        write(&minion.path(run), &answer.stdout)?;
        check.env(run, minion.path(run));
        check.env(format!("{run}_RC"), answer.code.to_string());
        report += &format!("{run}: {answer}\n");
    }
    let verdict = Answer::of(&mut check)?;
    ensure!(verdict.code == 0, "{report}check.sh: {verdict}");
    Ok(())
}
