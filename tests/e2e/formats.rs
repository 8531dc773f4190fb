//! The scripts of `tests/formats/`: each generates files of one format, has Saltern edit or unpack
//! them, and asks the format's own reader what came of it.

use std::fs;

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::cases::PACKAGES;
use crate::support::{Answer, Debian, Minion, Need, Result, checkout, trial};

const SCRIPTS: &str = "tests/formats";

pub fn trials() -> Vec<Trial> {
    let entries = fs::read_dir(checkout(SCRIPTS)).expect("the checkout has this folder");
    let files = entries.map(|entry| entry.expect("the checkout is readable").file_name());
    let mut names: Vec<String> = files
        .filter_map(|file| {
            let name = file.to_str()?.strip_prefix("test_")?.strip_suffix(".py")?;
            Some(name.to_owned())
        })
        .collect();
    names.sort();
    let trial = |name: String| {
        trial(format!("formats::{name}"), &[Need::Debian], move || {
            check(&name)
        })
    };
    names.into_iter().map(trial).collect()
}

fn check(name: &str) -> Result<()> {
    let minion = Minion::in_debian(PACKAGES)?;
    minion.copy(&checkout(SCRIPTS), "")?;
    let mut script = minion.program("python3");
    script.arg(minion.path(&format!("states/test_{name}.py")));
    script.env("SALTERN", Debian::SALTERN);
    if let Some(seeds) = std::env::var_os("SALTERN_TEST_SEEDS") {
        script.env("SALTERN_TEST_SEEDS", seeds);
    }
    let verdict = Answer::of(&mut script)?;
    ensure!(verdict.code == 0, "{verdict}");
    Ok(())
}
