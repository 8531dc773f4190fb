//! The audit trail, and what tenants do for themselves. Each test is a script in `tests/audit/`.

use libtest_mimic::Trial;

use crate::defaults::journal::check;
use crate::support::{Minion, Need, Result, checkout, trial};

const SCRIPTS: [&str; 8] = [
    "record", "search", "log", "flood", "crowd", "served", "undo", "reload",
];

const NEEDS: [Need; 6] = [
    Need::Root,
    Need::Tool("unshare"),
    Need::Tool("setpriv"),
    Need::Tool("jq"),
    Need::Tool("python3"),
    Need::Tool("strace"),
];

pub fn trials() -> Vec<Trial> {
    let plain = |name| {
        trial(format!("audit::{name}"), &NEEDS, move || {
            run(&Minion::new()?, name)
        })
    };
    let journald = trial("audit::journald", &[Need::Debian], || {
        run(&Minion::under_systemd(&[])?, "journald")
    });
    SCRIPTS.map(plain).into_iter().chain([journald]).collect()
}

fn run(minion: &Minion, name: &str) -> Result<()> {
    minion.copy(&checkout("tests/audit"), "")?;
    check(
        minion,
        &format!(r#". "$STATES/common.sh"; . "$STATES/{name}.sh""#),
    )
}
