//! Full disks.

use libtest_mimic::Trial;

use super::{check, with_tenant};
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        an_operator_can_clear_a_full_disk: [Root, Tool("unshare"), Tool("mkfs.ext4")],
        an_operator_can_mend_a_disk_with_no_inodes_or_no_writes: [Root, Tool("unshare")],
        removing_files_frees_their_space: [Root, Tool("unshare"), Tool("mkfs.ext4")],
        a_tenant_changes_nothing_unrecorded: [Root, Tool("unshare")],
        old_bytes_give_way_when_the_disk_fills: [Root, Tool("unshare")],
    ]
}

/// Each puts the cache on a disk of 24 MiB, `$DISK`.
const TMPFS: &str = "mount -t tmpfs -o size=24m none $DISK";
const EXT4: &str =
    "truncate -s 24M ../image; mkfs.ext4 -q -m 0 ../image; mount -o loop ../image $DISK";

fn on_disk(minion: &Minion, mount: &str, script: &str) -> Result<()> {
    let tools = r#"DISK=$(realpath ..)/run; mkdir $DISK
        fill() { for round in 1 2; do cat /dev/zero >>$DISK/filler || true; sync -f $DISK; done; }
        free() { sync -f $DISK; echo $(($(stat -f -c '%a * %S / 1024' $DISK))); }"#;
    check(minion, &format!("{tools}\n{mount}\n{script}"))
}

fn an_operator_can_clear_a_full_disk() -> Result<()> {
    let script = r#"mkdir -p $DISK/logs/old $DISK/logs/tree $DISK/moved; echo log >$DISK/moved/file
        for log in a b c d old/e tree/f; do head -c 200k /dev/urandom >$DISK/logs/$log; done
        fill; says 0 100% call cmd.run "df $DISK"
        fill; call cmd.run "rm $DISK/logs/a"
        says 0 "rm $DISK/logs/a" admin journal last
        fill; call file.remove $DISK/logs/b
        fill; state file.absent $DISK/logs/c
        fill; state file.absent $DISK/logs/tree
        fill; state file.tidied $DISK/logs/old age=0
        fill; state file.managed $DISK/logs/d contents= contents_newline=False allow_empty=True
        test -z "$(find $DISK/logs -type f -size +0)"
        mkdir stale; echo old >stale/file; fill
        state file.directory $PWD/stale clean=True mode=750; test ! -e stale/file
        fill
        state file.rename $PWD/moved source=$DISK/moved; test -e moved/file
        echo old >elsewhere; fill
        state file.managed $PWD/elsewhere contents=new
        grep -q new elsewhere"#;
    (["", "call cmd.run /bin/true"].iter()).try_for_each(|first| {
        let on = |mount| on_disk(&Minion::new()?, mount, &format!("{first}\n{script}"));
        on(TMPFS).and_then(|()| on(EXT4))
    })
}

fn an_operator_can_mend_a_disk_with_no_inodes_or_no_writes() -> Result<()> {
    let script = r#"for name in a b c; do touch $DISK/$name; done; not touch $DISK/d
        state file.absent $DISK/a; test ! -e $DISK/a
        mount -o remount,nr_inodes=100 $DISK; state file.absent $DISK/b
        mount -o remount,ro $DISK
        says 0 "the journal lacks this of job" call cmd.run df
        state cmd.run "mount -o remount,rw $DISK"; rm $DISK/c"#;
    let mount = "mount -t tmpfs -o nr_inodes=4 none $DISK";
    on_disk(&Minion::new()?, mount, script)
}

fn removing_files_frees_their_space() -> Result<()> {
    let script = r#"mkdir $DISK/small $DISK/large; call cmd.run /bin/true
        head -c 4M /dev/urandom | split -b 64k - $DISK/small/
        head -c 4M /dev/urandom | split -b 1M - $DISK/large/
        mkdir $DISK/tiny; head -c 1M /dev/urandom | split -a 3 -b 4k - $DISK/tiny/
        was=$(free); call file.remove $DISK/tiny; test $(free) -gt $((was + 960))
        test $(admin journal last | grep -c "tiny/... .*4096 bytes -> absent") = 256
        says 2 "tiny/ajv" admin undo last
        head -c 500k /dev/urandom >$DISK/one
        was=$(free); call file.remove $DISK/one; test $(free) -gt $((was + 480))
        says 2 "the old file was not kept" admin undo last
        was=$(free); state file.absent $DISK/small; test $(free) -gt $((was + 3900))
        was=$(free); state file.tidied $DISK/large age=0; test $(free) -gt $((was + 4000))"#;
    on_disk(&Minion::new()?, TMPFS, script)?;
    on_disk(&Minion::new()?, EXT4, script)?;

    let minion = Minion::new()?;
    let script = "head -c 2M /dev/urandom >log; cp log copy; call file.remove $PWD/log";
    check(&minion, &format!("{script}; not ls $JOURNAL/*.data"))?;
    minion.policy("journal: {max_removed: 3MiB}")?;
    check(&minion, &format!("{script}; admin undo last; cmp log copy"))
}

fn a_tenant_changes_nothing_unrecorded() -> Result<()> {
    let script = r#"echo old >page; fill
        says 1 "never made without a record" call --tenant shop file.remove $PWD/page
        test -e page; rm $DISK/filler
        call --tenant shop file.remove $PWD/page"#;
    on_disk(&with_tenant()?, TMPFS, script)
}

fn old_bytes_give_way_when_the_disk_fills() -> Result<()> {
    let script = r#"head -c 1M /dev/urandom >small; head -c 5M /dev/urandom >large
        state file.managed $PWD/large contents=new
        says 2 "disk was too full" admin undo last
        state file.managed $PWD/small contents=new; job=$(jid); test -s $JOURNAL/$job.data
        fill; call test.ping; test $(free) -ge 1024
        says 2 "pruned" admin undo $job"#;
    on_disk(&Minion::new()?, TMPFS, script)
}
