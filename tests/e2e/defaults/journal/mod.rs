//! The journal never hurts, and undo never overstates. `docs/journal.md` has the promises.

mod keeping;
mod room;
mod undo;

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Program, Result};

pub fn trials() -> Vec<Trial> {
    let areas = [keeping::trials(), room::trials(), undo::trials()];
    areas.into_iter().flatten().collect()
}

/// What each script can use. `says CODE WORDS COMMAND...` checks a command's exit code and output, and
/// `soon COMMAND...` waits until one succeeds.
const PRELUDE: &str = r#"umask 022; CONF=$PWD/../conf; JOURNAL=$PWD/../run/var/cache/salt/minion/journal
admin() { "$SALTERN" "$@" -c "$CONF" 2>&1; }
call() { admin call --local --retcode-passthrough "$@"; }
state() { call state.single "$@"; }
not() { if "$@"; then return 1; fi; }
says() { code=0; wanted=$1 words=$2; shift 2; said=$("$@") || code=$?
    echo "$said"; test $code = $wanted; echo "$said" | grep -qF -- "$words"; }
jid() { admin journal last --out json | sed -n 's/^  "jid": "\(.*\)",/\1/p'; }
soon() { for _ in $(seq 1200); do if "$@"; then return; fi; sleep 0.05; done; return 1; }
set -ex
"#;

/// Runs a shell script in the minion's `root`, with mounts of its own. Each command must succeed.
pub fn check(minion: &Minion, script: &str) -> Result<()> {
    let program = match minion.debian() {
        Some(_) => crate::support::Debian::SALTERN.into(),
        None => Program::Saltern.path(),
    };
    let script = format!(
        "SALTERN='{}'; exec 2>&1; {PRELUDE}{script}",
        program.display()
    );
    let mut shell = minion.program("unshare");
    shell.args(["--mount", "--propagation=private", "sh", "-c", &script]);
    let answer = Answer::of(&mut shell)?;
    ensure!(answer.code == 0, "{answer}");
    Ok(())
}

/// A minion with the tenant `shop`, which may do anything to files in `root`.
fn with_tenant() -> Result<Minion> {
    let minion = Minion::new()?;
    let root = minion.root();
    minion.policy(&format!(
        "tenants: {{shop: {{functions: [file.*], write: ['{}/**']}}}}",
        root.display()
    ))?;
    Ok(minion)
}
