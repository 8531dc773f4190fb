//! The folders of `tests/cases/`: each is applied twice, and then its `check.sh` judges.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Need, Result, checkout, folders, trial, write};

/// What the Debian root of a case or a format's test has. They share one list, since each list
/// builds a layer.
pub const PACKAGES: &[&str] = &[
    "acl",
    "bzip2",
    "cron",
    "fastjar",
    "git",
    "jq",
    "libarchive-tools",
    "openssh-client",
    "patch",
    "python3",
    "python3-yaml",
    "samba-common",
    "unzip",
    "xz-utils",
    "zip",
    "zstd",
];

pub fn trials() -> Vec<Trial> {
    let trial = |(name, case): (String, PathBuf)| {
        let mut needs = match is_in_debian(&case) {
            true => vec![Need::Debian],
            false => ["git", "jq", "openssl", "python3"].map(Need::Tool).into(),
        };
        needs.extend(has_python(&case).then_some(Need::Python));
        trial(format!("cases::{name}"), &needs, move || check(&case))
    };
    folders("tests/cases").into_iter().map(trial).collect()
}

fn is_in_debian(case: &Path) -> bool {
    case.join("in-debian").exists()
}

fn has_python(case: &Path) -> bool {
    case.join("_modules").exists() || case.join("_states").exists()
}

fn check(case: &Path) -> Result<()> {
    let mut minion = match is_in_debian(case) {
        true => Minion::in_debian(PACKAGES)?,
        false => Minion::new()?,
    };
    if has_python(case) {
        minion = minion.with_python()?;
    }
    minion.load(case, "")?;
    // A Debian root does not see the checkout.
    let helpers = checkout("tests/cases/helpers.sh");
    fs::copy(helpers, minion.path("helpers.sh"))?;
    let mut check = minion.program("sh");
    check.args(["-euc", r#". ../helpers.sh; set -x; . "$STATES/check.sh""#]);
    let (mut report, mut log) = (String::new(), String::new());
    for run in ["FIRST", "SECOND"] {
        let answer = minion.call(&["state.apply", "main"])?;
        write(&minion.path(run), &answer.stdout)?;
        check.env(run, minion.path(run));
        check.env(format!("{run}_RC"), answer.code.to_string());
        report += &format!("{run}: {answer}\n");
        log += &answer.stderr;
    }
    write(&minion.path("log"), log)?;
    let verdict = Answer::of(&mut check)?;
    ensure!(verdict.code == 0, "{report}check.sh: {verdict}");
    Ok(())
}
