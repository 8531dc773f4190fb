//! The folders of `tests/cases/`: each is applied twice, and then its `check.sh` judges.

use std::path::Path;

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Need, Result, folders, trial, write};

pub fn trials() -> Vec<Trial> {
    let needs = [Need::Tool("jq"), Need::Tool("openssl")];
    folders("tests/cases")
        .into_iter()
        .map(|(name, case)| trial(format!("cases::{name}"), &needs, move || check(&case)))
        .collect()
}

fn check(case: &Path) -> Result<()> {
    let minion = Minion::new()?;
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
