//! What happens between a replacement's failure and its taking back.

use libtest_mimic::Trial;

use super::super::journal::check;
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        what_was_moved_back_by_hand_stays: [Root, Tool("unshare"), Tool("strace")],
        a_volume_that_is_away_is_waited_for: [Root, Tool("unshare"), Tool("strace")],
        a_program_keeps_its_privileges: [Root, Tool("unshare"), Tool("setcap")],
        a_move_that_cannot_remove_replaces_nothing: [Root, Tool("unshare")],
    ]
}

/// `killed FOLDER` starts to replace `FOLDER/app` with an archive of 20 files, and is killed halfway.
const KILLED: &str = r#"mkdir -p src/app; for name in $(seq 20); do echo new >src/app/$name; done
tar -cf new.tar -C src app
killed() { mkdir -p $1/app/uploads; echo precious >$1/app/uploads/photo
    not strace -qqo /dev/null --trace=linkat --inject=linkat:signal=KILL:when=10 "$SALTERN" call --local \
        -c $CONF state.single archive.extracted $PWD/$1 source=$PWD/new.tar clean=True
    test ! -e $1/app/uploads; }
"#;

fn what_was_moved_back_by_hand_stays() -> Result<()> {
    let script = r#"killed opt; rm -r opt/app; mv opt/.saltern-old-* opt/app
        state test.nop other; grep precious opt/app/uploads/photo; test "$(ls -A opt)" = app"#;
    check(&Minion::new()?, &format!("{KILLED}{script}"))
}

fn a_volume_that_is_away_is_waited_for() -> Result<()> {
    let script = r#"mkdir opt parked; mount -t tmpfs none opt; killed opt; mount --move opt parked
        says 0 "nothing is mounted at" state test.nop other
        mount --move parked opt; state test.nop other
        grep precious opt/app/uploads/photo; test "$(ls -A opt opt/app | xargs)" = "opt: app opt/app: uploads""#;
    check(&Minion::new()?, &format!("{KILLED}{script}"))
}

fn a_program_keeps_its_privileges() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("tree/a", "program\n")?;
    minion.file("tree/z", "{{ broken")?;
    let script = r#"mkdir live; echo program >live/a; chmod 2755 live/a; setcap cap_net_bind_service+ep live/a
        not state file.recurse $PWD/live source=salt://tree clean=True user=nobody template=jinja
        test "$(stat -c '%U %a' live/a)" = "root 2755"; getcap live/a | grep cap_net_bind_service"#;
    check(&minion, script)
}

fn a_move_that_cannot_remove_replaces_nothing() -> Result<()> {
    let script = r#"mkdir far; mount -t tmpfs none far; echo new >far/file; mount -o remount,ro far
        echo old >file; not state file.rename $PWD/file source=$PWD/far/file force=True; grep old file"#;
    check(&Minion::new()?, script)
}
