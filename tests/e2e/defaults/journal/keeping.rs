//! Which old bytes are kept, how safely, and for how long.

use libtest_mimic::Trial;

use super::{check, with_tenant};
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        no_key_and_no_file_in_memory_is_kept: [Root, Tool("unshare"), Tool("openssl")],
        old_bytes_are_synced_before_the_change: [Root, Tool("unshare"), Tool("strace")],
        any_job_prunes_every_journal: [Root, Tool("unshare")],
        old_bytes_are_pruned_before_entries: [Root, Tool("unshare")],
        purge_removes_old_bytes_and_then_entries: [Root, Tool("unshare")],
    ]
}

fn no_key_and_no_file_in_memory_is_kept() -> Result<()> {
    let minion = Minion::new()?;
    minion.file(
        "main.sls",
        "{% set root = pillar.root %}
{{ root }}/removed.key: file.absent
{{ root }}/binary.key: file.absent
{{ root }}/rotated.key: {x509.private_key_managed: [algo: rsa, overwrite: true]}
{{ root }}/bundle: {file.managed: [contents: new]}
{{ root }}/ram/token: {file.managed: [contents: new]}
{{ root }}/bound: {file.managed: [contents: new]}
{{ root }}/notes: file.absent
kill -9 $PPID: {cmd.run: [onlyif: test -e {{ root }}/deadly]}",
    )?;
    let script = r#"mkdir ram; mount -t tmpfs none ram; touch bound
        for deadly in yes no; do
            rm -f deadly; test $deadly = no || touch deadly
            openssl genpkey -algorithm ed25519 -out removed.key; cp removed.key rotated.key
            openssl pkey -in removed.key -outform DER -out binary.key
            { seq 20000; cat removed.key; } >bundle
            echo in memory | tee ram/token >ram/bound; mount --bind ram/bound bound
            echo plain >notes
            call state.apply main || test $deadly = yes
            test "$(cat $JOURNAL/$(jid).data)" = plain
            not grep -rF 'in memory' ../run
            umount bound
        done
        says 2 "it held a private key" admin undo last
        test -e notes"#;
    check(&minion, script)
}

fn old_bytes_are_synced_before_the_change() -> Result<()> {
    let script = r#"for call in 'file.managed contents=new' file.absent; do
            echo old >app.conf; set -- $call
            strace -fy -o ../trace -e 'trace=/sync|rename|unlink' \
                "$SALTERN" call --local -c $CONF state.single $1 $PWD/app.conf ${2:-}
            sed '/"app.conf"/q' ../trace >../before; grep '"app.conf"' ../before
            for synced in '\.data>' '\.jsonl>' '/journal>'; do grep "sync.*$synced" ../before; done
        done"#;
    check(&Minion::new()?, script)
}

fn any_job_prunes_every_journal() -> Result<()> {
    let script = r#"echo old | tee own recent >theirs
        call file.remove $PWD/own; call --tenant shop file.remove $PWD/theirs
        find ../run -path '*journal*' -type f ! -name pruned -exec touch -d '400 days ago' {} +
        test $(find ../run -name '*.jsonl' -o -name '*.data' | wc -l) = 4
        call test.ping
        test -z "$(find ../run -name '*.jsonl' -o -name '*.data')"
        call file.remove $PWD/recent; call test.ping; admin undo last"#;
    check(&with_tenant()?, script)
}

fn old_bytes_are_pruned_before_entries() -> Result<()> {
    let minion = Minion::new()?;
    minion.policy("journal: {max_size: 100KiB}")?;
    let script = r#"for name in a b c; do
            head -c 40k /dev/urandom >$name; state file.managed $PWD/$name contents=new
            eval $name=$(jid)
        done
        test $(ls $JOURNAL/*.jsonl | wc -l) = 3
        says 2 "pruned or purged" admin undo $a; grep -q new a
        admin undo $b"#;
    check(&minion, script)
}

fn purge_removes_old_bytes_and_then_entries() -> Result<()> {
    let script = r#"for name in first second theirs; do echo $name-text >$name; done
        call file.remove $PWD/first; first=$(jid); call file.remove $PWD/second
        call --tenant shop file.remove $PWD/theirs
        says 1 "has no job" admin journal purge 123
        admin journal purge $first; not grep -r first-text ../run; grep -r second-text ../run
        admin journal --tenant shop purge; not grep -r theirs-text ../run; grep -r second-text ../run
        says 0 '"bytes": 12' admin journal purge --out json; not grep -r -e -text ../run
        test $(admin journal | grep -c file.remove) = 3
        says 0 "is running" call cmd.run "$SALTERN journal purge --entries -c $CONF"
        test $(admin journal | grep -c file.remove) = 0"#;
    check(&with_tenant()?, script)
}
