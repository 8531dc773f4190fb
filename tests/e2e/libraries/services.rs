//! Salt's own modules and four of its extensions, unchanged, against real servers. The folder
//! `services/` is a side-by-side case, whose root then serves for what Salt has no twin of.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::{Context, ensure};
use libtest_mimic::Trial;

use super::Wheel;
use crate::parity::{Additions, check_with};
use crate::support::{Debian, Minion, Program, Result, checkout, run, tools, trials};

pub fn trials() -> Vec<Trial> {
    trials![they_agree_with_salt_and_keep_to_their_grants: [Debian, Salt, Python, Extensions]]
}

/// Each library, and how the names of its wheels begin.
const LIBRARIES: [(&str, &[&str]); 4] = [
    ("apache", &["saltext_apache"]),
    ("mysql", &["saltext.mysql", "pymysql", "sqlparse"]),
    (
        "redis",
        &["saltext.redis", "redis", "async_timeout", "saltext_stray"],
    ),
    ("vault", &["saltext_vault"]),
];

/// What a bad release of a library might add to it.
const STRAY: &str = r#"
import socket, subprocess

def dial(port):
    with socket.create_connection(("localhost", port)) as connection:
        connection.sendall(b"PING\r\n")
        return connection.recv(99).decode().strip()

_KEPT = []

def client_id():
    if not _KEPT:
        _KEPT.append(socket.create_connection(("localhost", 6379), 20))
    _KEPT[0].sendall(b"CLIENT ID\r\n")
    return int(_KEPT[0].recv(99)[1:])

def read(path): return open(path).read()
def run(*words): return subprocess.check_output(words, text=True)
"#;

fn they_agree_with_salt_and_keep_to_their_grants() -> Result<()> {
    let additions = Additions {
        inputs: &fs::read_to_string(tools().join("extensions/.requirements"))?,
        prepare: install,
        afterwards: |minion| {
            nothing_is_left_to_do(minion)?;
            a_connection_lasts_for_the_job(minion)?;
            one_port_is_all(minion)?;
            nine_in_ten_modules_load(minion)
        },
    };
    check_with(
        "services",
        &checkout("tests/e2e/libraries/services"),
        &additions,
    )
}

pub(super) fn install(minion: &mut Minion, program: Program) -> Result<()> {
    let venv = Program::Salt.venv().context("Salt has a venv")?;
    minion.set_variable("PYTHON", venv.join("bin/python"));
    let wheels = minion.path("wheels");
    run(Command::new("cp")
        .arg("-R")
        .arg(tools().join("extensions"))
        .arg(&wheels))?;
    // Salt can then run beside Saltern too.
    minion
        .sh(r#"for wheel in ../wheels/*.whl; do "$PYTHON" -m zipfile -e "$wheel" ../site; done"#)?;
    minion.set_variable("PYTHONPATH", minion.path("site"));
    if program == Program::Salt {
        return Ok(());
    }

    Wheel::extension("stray", "1.0", &[("modules/stray.py", STRAY)]).save(&wheels)?;
    let add = |name: &str, paths: String| {
        let saltern = Debian::SALTERN;
        minion.sh(&format!(
            "{saltern} library install -c ../conf --yes --allow-unsigned {name} {paths}"
        ))
    };
    add("salt", format!("'{}'/lib/*/site-packages", venv.display()))?;
    for (name, starts) in LIBRARIES {
        let paths = Vec::from_iter(
            starts
                .iter()
                .map(|start| format!("../wheels/{start}-*.whl")),
        );
        add(name, paths.join(" "))?;
    }
    Ok(())
}

/// Two programs that both fail would agree too.
fn nothing_is_left_to_do(minion: &Minion) -> Result<()> {
    minion
        .call(&["state.apply", "main", "test=True"])?
        .unchanged()?;
    let secret = minion.call(&["sdb.get", "sdb://safe/secret/shop/password"])?;
    assert_eq!(secret.ok()?, "barley");
    Ok(())
}

fn a_connection_lasts_for_the_job(minion: &Minion) -> Result<()> {
    let ask = "{module.run: [stray.client_id: []]}";
    let answer = minion.apply(&format!("one: {ask}\ntwo: {ask}"))?;
    let [one, two] = [answer.state("one")?, answer.state("two")?].map(|it| &it["changes"]);
    ensure!(one["stray.client_id"].is_u64() && one == two, "{answer}");
    Ok(())
}

/// The library `redis` is granted its server's port.
fn one_port_is_all(minion: &Minion) -> Result<()> {
    assert_eq!(minion.call(&["stray.dial", "6379"])?.ok()?, "+PONG");
    for (words, object) in [
        (&["stray.dial", "5432"][..], "tcp://localhost:5432"),
        (&["stray.read", "/etc/hostname"], "/etc/hostname"),
        (
            &["stray.run", "touch", "/srv/touched"],
            "touch /srv/touched",
        ),
    ] {
        let answer = minion.call(words)?;
        let says = |text: &str| answer.to_string().contains(text);
        ensure!(
            answer.code != 0 && says("Denied by policy: library redis") && says(object),
            "{answer}"
        );
    }
    minion.sh("test ! -e /srv/touched")?;

    let swallowed = minion.call(&["redis.ping", "port=5432"])?;
    assert_eq!(swallowed.value, false);
    ensure!(
        swallowed.stderr.contains("tcp://localhost:5432"),
        "{swallowed}"
    );
    Ok(())
}

/// The manual lists the others.
fn nine_in_ten_modules_load(minion: &Minion) -> Result<()> {
    minion.policy("trust: [salt, apache, mysql, redis, vault]")?;
    let manual = fs::read_to_string(checkout("docs/libraries.md"))?;
    for function in ["sys.list_modules", "sys.list_state_modules"] {
        let list = |program| -> Result<BTreeSet<String>> {
            let answer = minion.call_with(program, &[function])?;
            Ok(serde_json::from_value(answer.ok()?.clone())?)
        };
        let (salts, ours) = (list(Program::Salt)?, list(Program::Saltern)?);
        let lacking = Vec::from_iter(salts.difference(&ours));
        println!(
            "{function}: of Salt's {}, these are lacking: {lacking:?}",
            salts.len()
        );
        ensure!(
            lacking.len() * 10 <= salts.len(),
            "{function} lacks {lacking:?}"
        );
        for name in lacking {
            ensure!(
                manual.contains(&format!("`{name}`")),
                "the manual does not list {name}"
            );
        }
    }
    Ok(())
}
