//! What a library may do, and how the operator finds out.

use std::path::Path;

use libtest_mimic::Trial;

use super::Wheel;
use crate::network::serve;
use crate::python::scene::{assert_fails, call, saltern};
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        one_port_gives_nothing_else: [Python],
        a_probe_reads_a_temporary_file_as_another_user: [Python, Root],
    ]
}

const MODULE: &str = r#"
import os, socket, subprocess, tempfile

def dial(port):
    socket.create_connection(("127.0.0.1", port)).close()
    return True
def read(path): return open(path).read()
def run(*words): return subprocess.check_output(words, text=True)
def die(note):
    __salt__["cmd.run"](["sh", "-c", f"echo {tempfile.gettempdir()} >{note}; kill -9 $PPID"])
"#;

/// `asked` goes about it as Salt's `postgres` module does.
const STATES: &str = r#"
import os, tempfile

def _done(name, comment): return {"name": name, "result": True, "changes": {}, "comment": comment}
def dialed(name, port): return _done(name, str(__salt__["shop.dial"](port)))
def asked(name):
    handle, path = tempfile.mkstemp(text=True)
    os.close(handle)
    with open(path, "w") as file:
        file.write(path)
        __salt__["file.chown"](path, "nobody", "")
    ran = __salt__["cmd.run_all"](
        ["/bin/cat", "-u", "--", path], runas="nobody", env={"PASSFILE": path}, clean_env=True
    )
    assert __salt__["file.remove"](path)
    return _done(name, ran["stdout"])
"#;

fn install(minion: &Minion) -> Result<()> {
    let files = [("modules/shop.py", MODULE), ("states/shop.py", STATES)];
    let wheel = Wheel::extension("shop", "1.0", &files).save(&minion.path("wheels"))?;
    let command = ["library", "install", "--yes", "--allow-unsigned", "shop"];
    let answer = saltern(
        minion,
        &[&command[..], &[&wheel.to_string_lossy()]].concat(),
    )?;
    answer.ok().map(drop)
}

/// What another command than `call` prints.
fn admin(minion: &Minion, line: &str) -> Result<String> {
    Ok(saltern(minion, &Vec::from_iter(line.split(' ')))?.stdout)
}

#[track_caller]
fn says(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in: {text}");
}

fn one_port_gives_nothing_else() -> Result<()> {
    let minion = Minion::new()?.with_python()?;
    let (port, other) = (serve("one", "127.0.0.1:0")?, serve("two", "127.0.0.1:0")?);
    let address = format!("'tcp://127.0.0.1:{port}'");
    minion.policy("trust: [shop]")?;
    says(
        &admin(&minion, "policy check")?,
        "until a library shop is installed",
    );
    install(&minion)?;
    says(&admin(&minion, "policy check")?, "is valid.\n");
    assert_eq!(call(&minion, "shop.run uname")?.ok()?, "Linux\n");
    says(
        &admin(&minion, "policy explain --module shop change uname")?,
        "library shop has no limit",
    );

    minion.policy("enforce: false")?;
    call(&minion, &format!("shop.dial {port}"))?.ok()?;
    says(&admin(&minion, "journal last")?, "library shop");
    let learned = admin(&minion, "policy learn last")?;
    let entry = format!("modules:\n  shop:\n    connect:\n      - {address}\n");
    assert!(learned.ends_with(&entry), "{learned}");

    minion.policy(&entry)?;
    call(&minion, &format!("shop.dial {port}"))?.ok()?;
    for (line, key) in [
        (&*format!("shop.dial {other}"), "connect"),
        ("shop.read /etc/passwd", "read"),
        ("shop.run uname", "commands"),
    ] {
        let remedy = format!("To allow it, set modules.shop.{key}: [");
        assert_fails(&call(&minion, line)?, &[&remedy, "trust: [shop]"]);
    }
    says(
        &admin(&minion, "policy explain --module shop change uname")?,
        "trust: [shop]",
    );

    let dry_run = format!("state.single shop.dialed a port={port} test=True");
    assert_fails(
        &call(&minion, &dry_run)?,
        &[&format!("modules.shop.probes: [{address}]")],
    );
    minion.policy(&format!("{entry}    probes: ['*']\n"))?;
    call(&minion, &dry_run)?.ok().map(drop)
}

fn a_probe_reads_a_temporary_file_as_another_user() -> Result<()> {
    let minion = Minion::new()?.with_python()?;
    install(&minion)?;
    let lists = "functions: [cmd.run_all, file.*], run_as: [nobody], environment: [PASSFILE]";
    let (dry_run, probes) = (
        "state.single shop.asked a test=True",
        "probes: ['/bin/cat **']",
    );
    minion.policy("trust: [shop]")?;
    assert_fails(
        &call(&minion, dry_run)?,
        &[&format!("modules.shop.{probes}")],
    );

    minion.policy(&format!("modules: {{shop: {{{lists}, {probes}}}}}"))?;
    let answer = call(&minion, dry_run)?;
    answer.ok()?;
    let path = Path::new(answer.state("a")?["comment"].as_str().unwrap_or_default());
    assert!(
        path.is_absolute() && !path.parent().is_some_and(Path::exists),
        "{answer}"
    );
    let journal = admin(&minion, "journal last")?;
    says(&journal, "cmd, for library shop");
    assert!(!journal.contains("write"), "{journal}");

    minion.policy("trust: [shop]")?;
    let _killed = call(&minion, "shop.die $ROOT/note");
    minion.sh("test -d \"$(cat note)\"")?;
    minion.apply("a: test.nop")?.ok()?;
    minion.sh("test ! -e \"$(cat note)\"").map(drop)
}
