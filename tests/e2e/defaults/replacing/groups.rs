//! A state's new files share their syncs, and still none has a name before it is durable.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, ensure};
use libtest_mimic::Trial;

use super::{apply, apply_with_fault, declare, tree, undo};
use crate::faults::apply_under;
use crate::support::{Answer, Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_file_is_named_only_after_a_sync_that_covers_it: [Tool("strace")],
        a_group_that_cannot_be_synced_is_written_file_by_file: [Tool("strace")],
        an_archive_is_decompressed_once: [Tool("strace")],
    ]
}

const FILES: usize = 100;

const STATES: [(&str, &str); 2] = [
    ("archive.extracted", "name: $R, source: 'salt://app.tgz'"),
    ("file.recurse", "name: $R/app, source: 'salt://app'"),
];

/// A minion with one of those states. The files do not compress, so their archive is read in pieces.
fn minion_with((function, arguments): (&str, &str)) -> Result<Minion> {
    let minion = Minion::new()?;
    minion.sh(&format!(
        "cd ../states; mkdir -p app/0 app/1
        for n in $(seq {FILES}); do head -c 20000 /dev/urandom > app/$((n % 2))/$n; done
        tar -czf app.tgz app"
    ))?;
    declare(&minion, function, arguments)?;
    Ok(minion)
}

/// Applies the state, and gives its system calls of these `names`, each descriptor with its path.
fn traced(minion: &Minion, names: &str) -> Result<(Answer, String)> {
    let log = minion.path("strace.log");
    let arguments = ["-yqq", "-e", names, "-o", &log.to_string_lossy()];
    let answer = Answer::of(&mut apply_under(minion, "strace", &arguments))?;
    minion.sh("diff -r app ../states/app")?;
    Ok((answer, std::fs::read_to_string(log)?))
}

fn a_file_is_named_only_after_a_sync_that_covers_it() -> Result<()> {
    for state in STATES {
        let minion = minion_with(state)?;
        let before = tree(&minion)?;
        let (_, log) = traced(&minion, "write,fchmod,utimensat,fsync,syncfs,linkat")?;
        let root = minion.root().display().to_string();
        // By descriptor, whether all that was done to its file is durable.
        let mut is_durable = HashMap::new();
        let (mut named, mut most_unnamed) = (HashSet::new(), 0);
        for line in log.lines() {
            let (call, arguments) = line.split_once('(').context("strace names each call")?;
            let file = arguments.split([',', '>']).next().unwrap_or_default();
            match call {
                _ if !file.contains(&root) || !file.contains("/#") => {}
                "syncfs" => is_durable.values_mut().for_each(|it| *it = true),
                "linkat" => {
                    ensure!(is_durable.remove(file) == Some(true), "too soon: {line}");
                    named.insert(file);
                }
                _ => _ = is_durable.insert(file, call == "fsync"),
            }
            most_unnamed = most_unnamed.max(is_durable.len());
        }
        assert_eq!((named.len(), most_unnamed), (FILES, 64), "{}", state.0);

        let journal = minion.sh("basename $(find .. -name '*.jsonl') .jsonl")?;
        undo(&minion, journal.trim())?;
        assert_eq!(tree(&minion)?, before);
    }
    Ok(())
}

fn a_group_that_cannot_be_synced_is_written_file_by_file() -> Result<()> {
    for state in STATES {
        let minion = minion_with(state)?;
        ensure!(apply_with_fault(&minion, "syncfs", 1, "error=EIO")?);
        minion.sh("diff -r app ../states/app; rm -r app")?;
        ensure!(!apply_with_fault(&minion, "linkat", 70, "signal=KILL")?);
        minion.sh("for file in app/*/*; do cmp $file ../states/$file; done")?;
        apply(&minion)?.ok()?;
        assert_eq!(minion.sh("diff -r app ../states/app; ls -A")?, "app\n");
    }
    Ok(())
}

fn an_archive_is_decompressed_once() -> Result<()> {
    let minion = minion_with(STATES[0])?;
    let count = |log: &str, call: &str, path: &str| {
        let calls = log.lines().filter(|line| line.starts_with(call));
        calls.filter(|line| line.contains(path)).count()
    };
    let (_, first) = traced(&minion, "pread64,write")?;
    let (answer, second) = traced(&minion, "pread64,write")?;
    answer.unchanged()?;
    let reads = [&first, &second].map(|log| count(log, "pread64", "app.tgz"));
    ensure!(reads[0] == reads[1] && reads[0] > 8, "{reads:?}");
    // A run that unpacks nothing keeps no copy.
    let spooled = [&first, &second].map(|log| count(log, "write", "/tmp/#"));
    ensure!(spooled[0] > 0 && spooled[1] == 0, "{spooled:?}");
    Ok(())
}
