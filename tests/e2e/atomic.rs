//! `atomic=True` and `saltern undo --react`. Each test is a script in `tests/atomic/`.

use libtest_mimic::Trial;

use crate::defaults::journal::check;
use crate::support::{Minion, Need, Result, checkout, trial};

const SCRIPTS: [&str; 6] = ["failure", "requisites", "kill", "keeping", "undo", "tenant"];

const NEEDS: [Need; 4] = [
    Need::Root,
    Need::Tool("unshare"),
    Need::Tool("jq"),
    Need::Tool("openssl"),
];

pub fn trials() -> Vec<Trial> {
    let plain = |name| {
        trial(format!("atomic::{name}"), &NEEDS, move || {
            run(&Minion::new()?, name)
        })
    };
    let nginx = trial("atomic::nginx", &[Need::Debian], || {
        run(&Minion::under_systemd(&["curl", "nginx"])?, "nginx")
    });
    let module = trial("atomic::module", &NEEDS, || {
        let minion = Minion::new()?;
        minion.install_guest("rogue")?;
        run(&minion, "module")
    });
    let all = SCRIPTS.map(plain).into_iter();
    all.chain([nginx, module]).collect()
}

fn run(minion: &Minion, name: &str) -> Result<()> {
    minion.copy(&checkout("tests/atomic"), "")?;
    for name in ["journal-1/1.jsonl", "journal-1/1.data"] {
        minion.file(name, std::fs::read(checkout("tests/frozen").join(name))?)?;
    }
    check(
        minion,
        &format!(r#". "$STATES/common.sh"; . "$STATES/{name}.sh""#),
    )
}
