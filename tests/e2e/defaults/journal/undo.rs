//! Which job `last` is, and when undo says `restored`.

use std::fs;

use libtest_mimic::Trial;

use super::{check, with_tenant};
use crate::support::{Minion, Result, checkout, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        a_condition_is_no_change: [Root, Tool("unshare")],
        last_is_the_callers_own_last_change: [Root, Tool("unshare")],
        last_holds_when_the_clock_steps: [Root, Tool("unshare")],
        capabilities_and_acls_come_back: [Root, Tool("unshare"), Tool("setcap"), Tool("setfacl")],
        what_does_not_come_back_is_named: [Root, Tool("unshare"), Tool("setcap"), Tool("chattr")],
        hard_links_come_back_or_are_named: [Root, Tool("unshare")],
        a_swapped_folder_is_left_alone: [Root, Tool("unshare")],
        a_folder_that_undo_made_stands_for_the_old: [Root, Tool("unshare")],
        a_new_file_stays_if_the_old_is_lost: [Root, Tool("unshare")],
        the_only_copy_of_a_moved_file_stays: [Root, Tool("unshare")],
        a_replacement_is_undone_whole_or_not_at_all: [Root, Tool("unshare")],
        a_crontab_comes_back: [Debian],
        a_journal_of_format_1_is_undone: [Root, Tool("unshare")],
    ]
}

fn a_condition_is_no_change() -> Result<()> {
    let minion = Minion::new()?;
    minion.file(
        "main.sls",
        "{% set path = pillar.root ~ '/app.conf' %}
{{ path }}:
  file.managed:
    - contents: new
    - check_cmd: test -s
    - unless: grep -q new {{ path }}
    - onlyif: [{fun: cmd.run, cmd: echo yes}]",
    )?;
    let script = r#"echo old >app.conf; call state.apply main
        call state.apply main; call state.apply main test=True
        says 0 condition admin journal last
        admin undo last; grep -q old app.conf
        state cmd.run /bin/true unless=/bin/false
        says 2 "0 of the 1 changes" admin undo last
        state test.nop x unless="[{fun: file.remove, path: $PWD/app.conf}]"; test ! -e app.conf
        admin undo last; test -e app.conf"#;
    check(&minion, script)
}

fn last_is_the_callers_own_last_change() -> Result<()> {
    let script = r#"call --tenant shop file.touch $PWD/early
        says 1 "pass --tenant" admin undo last
        call file.touch $PWD/mistake; call --tenant shop file.touch $PWD/release
        not call --tenant shop file.touch $CONF/denied
        not call file.touch $CONF/policy.d/denied
        admin undo last; test "$(echo *)" = "early release"
        admin undo last --tenant shop; test "$(echo *)" = early"#;
    check(&with_tenant()?, script)
}

/// The earlier job's journal is made to look as it would under a clock that was fast.
fn last_holds_when_the_clock_steps() -> Result<()> {
    let script = r#"call file.touch $PWD/earlier
        fast=$(date -d '2 hours' +%s)000; touch -d '2 hours' $JOURNAL/*
        sed -i "1s/\"started\":[0-9]*/\"started\":$fast/; 1s/\"order\":[0-9]*/\"order\":${fast}000/" $JOURNAL/*.jsonl
        printf %020d ${fast}000 >$JOURNAL/order; touch -d '2 hours' $JOURNAL/*
        call file.touch $PWD/latest
        says 0 latest admin journal last
        admin undo last; test "$(echo *)" = earlier"#;
    check(&Minion::new()?, script)
}

fn capabilities_and_acls_come_back() -> Result<()> {
    let script = r#"cp /bin/true tool; setcap cap_net_bind_service=ep tool; setfacl -m u:daemon:r tool
        mkdir -p open/private open/shared; echo x >open/private/f; ln -s f open/private/link
        setfacl -m d:u:bin:r,u:bin:rx open/shared; setfacl -m d:u:nobody:rx open
        touch -h -d 2020-01-01 open/private open/private/link
        look() { getcap tool; getfacl -R tool open/private open/shared; stat -c %y open/*; stat -c %y open/*/*; }
        before=$(look)
        undone() { state "$@"; test "$(look)" != "$before"; admin undo last; test "$(look)" = "$before"; }
        undone file.managed $PWD/tool replace=False group=daemon
        undone file.managed $PWD/tool replace=False mode=700
        undone file.managed $PWD/tool contents=new
        undone file.absent $PWD/tool
        undone file.absent $PWD/open/private
        undone file.absent $PWD/open/shared
        undone file.touch $PWD/open/shared
        state file.managed $PWD/tool replace=False user=daemon
        says 2 "had capabilities" admin undo last; test -z "$(getcap tool)""#;
    check(&Minion::new()?, script)
}

fn what_does_not_come_back_is_named() -> Result<()> {
    let script = r#"cp /bin/true tool; setcap cap_net_bind_service=ep tool
        state file.managed $PWD/tool replace=False group=daemon; chgrp root tool
        says 2 "but for its capabilities" admin undo last
        setcap cap_net_bind_service=ep tool; call file.remove $PWD/tool
        says 2 "but for its capabilities" setpriv --bounding-set -setfcap "$SALTERN" undo last -c $CONF
        echo old >plain; chattr +d plain; call file.remove $PWD/plain
        says 2 "but for the flags" admin undo last; grep -q old plain"#;
    check(&Minion::new()?, script)
}

fn hard_links_come_back_or_are_named() -> Result<()> {
    let script = r#"echo old >one; ln one two; state file.managed $PWD/one contents=new
        admin undo last --dry-run; admin undo last; test one -ef two
        mkdir -p tree/a tree/b; echo old >tree/a/f; ln tree/a/f tree/b/f; ln tree/a/f tree/b/g
        state file.absent $PWD/tree
        admin undo last --dry-run; admin undo last; test $(stat -c %h tree/a/f) = 3
        state file.absent $PWD/tree/a; job=$(jid)
        says 2 "is now a copy" admin undo last --dry-run
        says 2 "is now a copy" admin undo last; grep -q old tree/a/f
        says 2 "but for its hard links" admin undo $job
        cp -p one three; state file.hardlink $PWD/three target=$PWD/one force=True
        admin undo last; test ! three -ef one; cmp one three"#;
    check(&Minion::new()?, script)
}

fn a_swapped_folder_is_left_alone() -> Result<()> {
    let script = r#"mkdir -m 755 public; mkdir -m 700 secret; state file.directory $PWD/public mode=700
        mv public aside; mv secret public
        says 2 "another folder has taken its place" admin undo last --dry-run
        says 2 "another folder has taken its place" admin undo last
        test $(stat -c %a public) = 700
        echo old >public/f; call file.remove $PWD/public/f
        mv public secret; mv aside public
        says 2 "the folder above it" admin undo last --dry-run
        says 2 "the folder above it" admin undo last; test ! -e public/f
        rmdir public; mv secret public; admin undo last; test -e public/f"#;
    check(&Minion::new()?, script)
}

fn a_folder_that_undo_made_stands_for_the_old() -> Result<()> {
    let script = r#"mkdir -m 755 site; echo old >site/page
        state file.directory $PWD/site mode=700; first=$(jid)
        state file.managed $PWD/site/page contents=new; second=$(jid)
        state file.absent $PWD/site; admin undo last; admin undo last; admin undo last
        admin undo $second; admin undo $first
        test "$(stat -c %a site) $(cat site/page)" = "755 old""#;
    check(&Minion::new()?, script)
}

fn a_new_file_stays_if_the_old_is_lost() -> Result<()> {
    let minion = Minion::new()?;
    minion.policy("journal: {max_file: 1}")?;
    minion.file(
        "main.sls",
        "{{ pillar.root }}/page: file.absent
new: {file.managed: [name: {{ pillar.root }}/page, contents: new]}",
    )?;
    let script = r#"echo old >page; call state.apply main
        says 2 "it stays" admin undo last; grep -q new page"#;
    check(&minion, script)
}

fn a_crontab_comes_back() -> Result<()> {
    let minion = Minion::in_debian(&["cron"])?;
    minion.file("tab", "# new\n")?;
    let script = r#"state cron.present /bin/false minute=1; admin undo last; not crontab -l
        echo '5 4 * * * /bin/true precious' | crontab -; before=$(crontab -l; ls -l /var/spool/cron/crontabs)
        state cron.file salt://tab user=root; test "$(crontab -l)" = '# new'
        admin undo last; test "$(crontab -l; ls -l /var/spool/cron/crontabs)" = "$before"
        state cron.present /bin/false minute=1; echo '# edited' | crontab -
        says 2 "it has changed since" admin undo last"#;
    check(&minion, script)
}

/// The job replaced `page`, removed `gone/note`, made `new` and closed `open`.
fn a_journal_of_format_1_is_undone() -> Result<()> {
    let minion = Minion::new()?;
    let journal = minion.path("run/var/cache/salt/minion/journal");
    for name in ["1.jsonl", "1.data"] {
        let text = fs::read_to_string(checkout("tests/frozen/journal-1").join(name))?;
        let text = text.replace("/ROOT", &minion.root().to_string_lossy());
        write(&journal.join(name), text)?;
    }
    let script = r#"echo new | tee page >new; mkdir -m 700 open
        says 0 state.apply admin journal
        call file.touch $PWD/later; admin undo last; test ! -e later
        admin undo 1
        test "$(echo *) $(cat page gone/note | xargs) $(stat -c %a open)" = "gone open page old note 755""#;
    check(&minion, script)
}

fn the_only_copy_of_a_moved_file_stays() -> Result<()> {
    let script = r#"mkdir far; mount -t tmpfs none far; echo precious | tee far/a >far/b; echo old >b
        state file.rename $PWD/a source=$PWD/far/a
        says 2 "cannot be undone as a whole" admin undo last; grep precious a
        echo "c: {file.copy: [name: $PWD/c, source: $PWD/far/b]}
$PWD/far/b: file.absent" >$STATES/move.sls; call state.apply move
        says 2 "may be the only copy" admin undo last; grep precious c; cp c far/b
        state file.rename $PWD/b source=$PWD/far/b force=True
        says 2 "far/b" admin undo last; grep precious b"#;
    check(&Minion::new()?, script)
}

fn a_replacement_is_undone_whole_or_not_at_all() -> Result<()> {
    let script = r#"swap() { rm -rf live; mkdir live new; echo new >new/app
            for name in a b c; do head -c 700k /dev/urandom >live/$name; done; cat live/* | cksum >sum
            state file.rename $PWD/live source=$PWD/new force=True; }
        swap; admin undo last; cat live/* | cksum | cmp - sum; rm -r new
        swap; job=$(jid); admin journal purge
        says 2 "cannot be undone as a whole" admin undo $job; test "$(ls live)" = app
        mkdir far; mount -t tmpfs none far; echo old >far/file; echo newer >far/next
        state file.rename $PWD/far/file source=$PWD/far/next force=True
        says 2 "cannot be undone as a whole" admin undo last; grep newer far/file"#;
    check(&Minion::new()?, script)
}
