//! The states of `file`, and a module of a third party.

use anyhow::ensure;
use libtest_mimic::Trial;

use super::{
    apply, apply_another, apply_with_fault, declare, fails_harmlessly, predict, tree, undo,
};
use crate::faults::{apply_under, with_own_mounts};
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_release_with_an_open_key_leaves_the_live_one: [Tool("openssl")],
        atomic_keeps_an_earlier_backup,
        a_trap_takes_the_replacement_back,
        undo_leaves_alone_what_was_taken_back: [Tool("strace")],
        what_was_added_after_a_kill_is_spared: [Tool("strace")],
        a_move_to_a_full_disk_keeps_both_trees: [Root, Tool("unshare")],
        a_mount_point_is_replaced_in_place: [Root, Tool("unshare")],
        the_next_run_finishes_a_folder_that_was_named_first: [Tool("strace")],
    ]
}

const RELEASES: &str = "umask 022; mkdir new live; echo v2 > new/app; echo more > new/more
echo v1 > live/app; echo precious > live/data";
const COPY: &str = "name: $R/live, source: $R/new, force: true";

fn a_release_with_an_open_key_leaves_the_live_one() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh(RELEASES)?;
    minion.sh(
        "openssl genpkey -algorithm ed25519 -out new/sample.key; chmod 644 new/sample.key
        mkdir old live/conf $STATES/tree; echo kept > old/backup; echo kept > live/conf/mine
        cp new/app $STATES/tree; cp new/sample.key $STATES/tree/conf",
    )?;
    for (function, arguments) in [
        ("file.rename", COPY),
        (
            "file.symlink",
            "name: $R/new, target: $R/live, backupname: $R/old, force: true",
        ),
        (
            "file.recurse",
            "name: $R/live, source: 'salt://tree', clean: true, file_mode: 644",
        ),
    ] {
        declare(&minion, function, arguments)?;
        let foreseen = predict(&minion)?;
        ensure!(foreseen.stdout.contains("Denied by policy"), "{foreseen}");
        fails_harmlessly(&minion, "Denied by policy")?;
    }
    let live = minion.root().join("live").display().to_string();
    let all_but_the_key = ["", "/app", "/more", "/data", "/conf/**"].map(|it| live.clone() + it);
    minion.policy(&format!("write: {all_but_the_key:?}"))?;
    declare(&minion, "file.copy", COPY)?;
    fails_harmlessly(&minion, "Denied by policy")?;
    // A copy is a new file, so the host chooses its mode.
    minion.policy("{}")?;
    minion.call(&["state.apply", "main"])?.ok()?;
    assert_eq!(minion.sh("stat -c %a live/sample.key")?.trim(), "600");
    Ok(())
}

fn atomic_keeps_an_earlier_backup() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh("mkdir site.orig; echo precious > site.orig/data; echo now > site")?;
    let arguments = "name: $R/site, target: /srv, backupname: site.orig, atomic: true";
    declare(&minion, "file.symlink", arguments)?;
    fails_harmlessly(&minion, "backup dest exists and Force not set")
}

fn a_trap_takes_the_replacement_back() -> Result<()> {
    let minion = Minion::new()?;
    let digest = minion.install_guest("rogue")?;
    let (root, modules) = (minion.root(), minion.path("modules"));
    minion.config(&format!("module_dirs: [{}]", modules.display()))?;
    let grant = format!("digest: '{digest}', write: ['{}/**']", root.display());
    minion.policy(&format!("modules: {{rogue: {{{grant}}}}}"))?;
    minion.sh(RELEASES)?;
    let steps = "steps: replacing remove $R/live then rename $R/new $R/live then write $R/live/app";
    declare(&minion, "rogue.wide", &format!("{steps} then panic"))?;
    fails_harmlessly(&minion, "as ordered")?;
    declare(&minion, "rogue.wide", steps)?;
    apply(&minion)?.ok()?;
    assert_eq!(
        minion.sh("ls -A . live; cat live/app")?,
        ".:\nlive\n\nlive:\napp\nmore\nrogue was here"
    );
    Ok(())
}

/// The old file is too large for the journal, and alike in both trees.
fn undo_leaves_alone_what_was_taken_back() -> Result<()> {
    for fault in ["error=EIO", "signal=KILL"] {
        let minion = Minion::new()?;
        minion.policy("journal: {max_file: 1KiB}")?;
        minion.sh(&format!(
            "{RELEASES}; seq 2000 | tee live/app > new/app; ln -s app new/next"
        ))?;
        declare(&minion, "file.copy", COPY)?;
        let before = tree(&minion)?;
        ensure!(!apply_with_fault(&minion, "symlinkat", 1, fault)?);
        apply_another(&minion)?;
        let jid = minion.sh("basename ../run/var/cache/salt/minion/journal/*.jsonl .jsonl")?;
        let answer = undo(&minion, jid.trim())?;
        ensure!(answer.code == 0 && tree(&minion)? == before, "{answer}");
    }
    Ok(())
}

fn what_was_added_after_a_kill_is_spared() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh(&format!("{RELEASES}; ln -s app new/next"))?;
    declare(&minion, "file.copy", COPY)?;
    ensure!(!apply_with_fault(&minion, "symlinkat", 1, "signal=KILL")?);
    minion.sh("echo mine > live/upload")?;
    apply_another(&minion)?;
    let left = minion.sh("ls live; cat saltern-spared-*/upload")?;
    assert_eq!(left, "app\ndata\nmine\n");
    Ok(())
}

fn a_move_to_a_full_disk_keeps_both_trees() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh(&format!("{RELEASES}; seq 50000 > new/more; mkdir disk"))?;
    declare(
        &minion,
        "file.rename",
        "name: $R/disk/live, source: $R/new, force: true",
    )?;
    let script = r#"mount -t tmpfs -o size=64k none disk; cp -r live disk
        "$@" && exit 1; diff -r live disk/live; test "$(ls -A disk)" = live
        mount -o remount,size=1m disk; cp -r new twin; "$@"; diff -r twin disk/live; test ! -e new"#;
    let answer = with_own_mounts(&minion, script)?;
    ensure!(
        answer.code == 0 && answer.stdout.contains("No space left"),
        "{answer}"
    );
    Ok(())
}

fn a_mount_point_is_replaced_in_place() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh(&format!(
        "{RELEASES}; seq 50000 > new/more; cp -r live twin"
    ))?;
    declare(&minion, "file.copy", COPY)?;
    let script = r#"mount -t tmpfs -o size=64k none live; cp twin/* live
        "$@" && exit 1; diff -r twin live
        mount -o remount,size=1m live; "$@"; diff -r new live"#;
    with_own_mounts(&minion, script)?.ok().map(drop)
}

/// As under SELinux, where no folder is renamed into place.
fn the_next_run_finishes_a_folder_that_was_named_first() -> Result<()> {
    let minion = Minion::new()?;
    declare(
        &minion,
        "file.directory",
        "name: $R/above/it, mode: 755, makedirs: true",
    )?;
    let faults = [
        "-qqo/dev/null",
        "--inject=renameat2:error=EINVAL",
        "--inject=fchmod:signal=KILL:when=2",
    ];
    apply_under(&minion, "strace", &faults).output()?;
    assert_eq!(minion.sh("stat -c %a above")?, "700\n");
    apply_another(&minion)?;
    assert_eq!(minion.sh("stat -c %a above")?, "755\n");
    Ok(())
}
