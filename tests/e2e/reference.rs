//! What the manifests offer, and the pages that are written from them.

use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Answer, Minion, Program, Result, checkout, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        formulas_find_their_functions_and_arguments,
        the_pages_are_current: [Tool("python3")],
    ]
}

fn formulas_find_their_functions_and_arguments() -> Result<()> {
    let minion = Minion::new()?;
    let manifest = minion.call(&["sys.manifest"])?;
    let functions = manifest.ok()?.as_array().unwrap();
    let census = std::fs::read_to_string(checkout("tests/census.txt"))?;
    let lines: Vec<_> = census
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect();
    assert_eq!(lines.len(), 61);

    let mut missing = Vec::new();
    for line in lines {
        let mut words = line.split(' ');
        let name = words.next().unwrap();
        if name.starts_with("module.") {
            // The engine's own have no manifest. Formulas write them in both styles.
            let sls = format!("test.ping: {name}\nnew: {{{name}: [test.echo: [a]]}}");
            minion.apply(&sls)?.ok()?;
            continue;
        }
        let is_it = |function: &&Value| function["kind"] == "state" && function["name"] == name;
        let Some(function) = functions.iter().find(is_it) else {
            missing.push(name.to_owned());
            continue;
        };
        let params = function["params"].as_array().unwrap();
        let aliases = params
            .iter()
            .filter_map(|param| param["aliases"].as_array());
        let names: Vec<_> = params
            .iter()
            .map(|param| &param["name"])
            .chain(aliases.flatten())
            .collect();
        let lacking = words.filter(|word| !names.iter().any(|name| name.as_str() == Some(word)));
        missing.extend(lacking.map(|word| format!("{name}({word})")));
    }
    assert!(missing.is_empty(), "missing: {missing:?}");
    Ok(())
}

fn the_pages_are_current() -> Result<()> {
    let fresh = tempfile::tempdir()?;
    let mut write = Command::new(checkout("tools/write-reference"));
    run(write.arg(Program::Saltern.path()).arg(fresh.path()))?;
    let mut diff = Command::new("diff");
    let diff = Answer::of(
        diff.arg("-ru")
            .arg(checkout("docs/reference"))
            .arg(fresh.path()),
    )?;
    assert_eq!(diff.code, 0, "run `./dev reference`: {diff}");
    Ok(())
}
