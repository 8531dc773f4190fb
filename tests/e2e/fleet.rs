//! The daemon, against real masters on loopback. The scenarios are in `tests/fleet/scenarios.py`,
//! whose rig the fleet's benchmark uses too.

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{
    Debian, Minion, Need, Program, Result, checkout, interpreter, run, tools, trial, trials,
};

const PYTHON: Need = Need::Tool("python3");

const SCENARIOS: &[(&str, &[Need])] = &[
    ("zeromq", &[PYTHON, Need::Salt]),
    (
        "beside_python",
        &[PYTHON, Need::Salt, Need::Tool("openssl")],
    ),
    ("tcp", &[PYTHON, Need::Salt]),
    ("slow_sign_in", &[PYTHON, Need::Salt]),
    ("syndic", &[PYTHON, Need::Salt]),
    ("syndic3006", &[PYTHON, Need::Salt3006]),
    ("salt3006", &[PYTHON, Need::Salt3006]),
    ("round_trips", &[PYTHON, Need::Salt]),
    ("round_trips3006", &[PYTHON, Need::Salt3006]),
    ("masterless", &[PYTHON]),
    ("after_python", &[PYTHON, Need::Salt]),
    ("beacons", &[PYTHON, Need::Tool("openssl")]),
    ("pauses", &[PYTHON]),
    (
        "full_disk",
        &[PYTHON, Need::Salt, Need::Root, Need::Tool("unshare")],
    ),
    ("bad_input", &[PYTHON]),
];

pub fn trials() -> Vec<Trial> {
    let plain = |&(name, needs): &(&'static str, &[Need])| {
        trial(format!("fleet::{name}"), needs, move || {
            run(&mut scenario(name)).map(drop)
        })
    };
    let mut all = trials![
        a_synced_guest_reaches_the_fleet: [Tool("python3"), Salt],
        the_masters_python_files_run: [Tool("python3"), Salt, Python],
        the_journal_gets_each_entry_once: [Debian],
    ];
    all.extend(SCENARIOS.iter().map(plain));
    all
}

pub fn scenario(name: &str) -> Command {
    let mut command = script("scenarios.py");
    command.arg(name);
    command
}

/// A script of `tests/fleet`.
pub fn script(file: &str) -> Command {
    let mut command = Command::new("python3");
    command
        .arg("-B")
        .arg(checkout("tests/fleet").join(file))
        .env("SALTERN_BIN", Program::Saltern.path())
        .env("SALTERN_TEST_TOOLS", tools());
    command
}

fn a_synced_guest_reaches_the_fleet() -> Result<()> {
    let holder = Minion::new()?;
    holder.install_guest("rogue")?;
    let guest = holder.path("modules/rogue.wasm");
    run(scenario("guest").env("SALTERN_TEST_GUEST", guest)).map(drop)
}

fn the_masters_python_files_run() -> Result<()> {
    run(scenario("python_files").env("SALTERN_TEST_PYTHON", interpreter()?)).map(drop)
}

/// Those of the daemon and of a worker, with their priorities.
fn the_journal_gets_each_entry_once() -> Result<()> {
    let minion = Minion::under_systemd(&[])?;
    minion.config(
        "log_level: info
schedule: {once: {function: log.warning, args: [from a worker], days: 1}}",
    )?;
    let start = format!(
        "{} minion -c {}",
        Debian::SALTERN,
        minion.path("conf").display()
    );
    minion.sh(&format!(
        "systemd-run --unit=minion --service-type=notify {start}
        timeout 60 sh -c 'until journalctl | grep -q \"from a worker\"; do sleep 0.1; done'
        systemctl stop minion; journalctl --sync"
    ))?;
    for (text, priority) in [(": log.warning", 5), ("from a worker", 4)] {
        let fields = "PRIORITY,SYSLOG_IDENTIFIER";
        let entries = minion.sh(&format!(
            "journalctl -o cat --output-fields={fields} -g '{text}' | sort"
        ))?;
        assert_eq!(entries, format!("{priority}\nsalt-minion\n"), "{text}");
    }
    Ok(())
}
