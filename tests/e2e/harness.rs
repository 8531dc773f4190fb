//! The support code does what other tests rely on.

use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_debian_root_keeps_its_changes_to_itself: [Debian],
        systemd_boots_and_runs_a_service: [Debian],
        both_salts_run_in_a_debian_root: [Debian, Salt, Salt3006],
    ]
}

fn a_debian_root_keeps_its_changes_to_itself() -> Result<()> {
    let (first, second) = (Minion::in_debian(&["hello"])?, Minion::in_debian(&[])?);
    assert_eq!(first.sh("touch /etc/left-here; hello")?, "Hello, world!\n");
    first.sh("test -e /etc/left-here")?;
    second.sh("test ! -e /etc/left-here; test ! -e /usr/bin/hello")?;
    assert!(!Path::new("/etc/left-here").exists());
    Ok(())
}

fn systemd_boots_and_runs_a_service() -> Result<()> {
    let minion = Minion::under_systemd(&[])?;
    minion.sh(r#"systemd-run --wait --quiet touch "$PWD/ran""#)?;
    assert!(minion.root().join("ran").exists());
    Ok(())
}

fn both_salts_run_in_a_debian_root() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    for (salt, release) in [(Program::Salt, "3008."), (Program::Salt3006, "3006.")] {
        let answer = minion.call_with(salt, &["test.version"])?;
        assert!(answer.stdout.contains(release), "{answer}");
    }
    Ok(())
}
