//! The daemon, against real masters on loopback. The scenarios are in `tests/fleet/scenarios.py`,
//! whose rig the fleet's benchmark uses too.

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Need, Program, checkout, run, tools, trial};

const PYTHON: Need = Need::Tool("python3");

const SCENARIOS: &[(&str, &[Need])] = &[
    ("zeromq", &[PYTHON, Need::Salt]),
    (
        "beside_python",
        &[PYTHON, Need::Salt, Need::Tool("openssl")],
    ),
    ("tcp", &[PYTHON, Need::Salt]),
    ("syndic", &[PYTHON, Need::Salt3006]),
    ("salt3006", &[PYTHON, Need::Salt3006]),
    ("masterless", &[PYTHON]),
    ("bad_input", &[PYTHON]),
];

pub fn trials() -> Vec<Trial> {
    let scenario = |&(name, needs): &(&'static str, &[Need])| {
        trial(format!("fleet::{name}"), needs, move || {
            let mut command = Command::new("python3");
            command
                .arg("-B")
                .arg(checkout("tests/fleet/scenarios.py"))
                .arg(name);
            command.env("SALTERN_BIN", Program::Saltern.path());
            run(command.env("SALTERN_TEST_TOOLS", tools())).map(drop)
        })
    };
    SCENARIOS.iter().map(scenario).collect()
}
