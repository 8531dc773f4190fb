//! Each step of a replacing state fails, is denied or is killed in turn. The old tree or the new one is left.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::{Context, ensure};
use libtest_mimic::Trial;

use super::{REPOSITORY, apply, apply_another, apply_with_fault, declare, predict, tree, undo};
use crate::faults::apply_under;
use crate::support::{Answer, Minion, Need, Result, Snapshot, digest, trial};

/// `live` and `new` have a file alike, a file that differs, and a name that is a file in one and a folder in the other.
const SETUP: &str = "rm -rf ../run; find . -mindepth 1 -delete; umask 022
mkdir -p live/turned new/made backup; echo old > live/turned/deep; ln -s app live/link
for it in live new; do echo same > $it/same; echo $it > $it/app; done
echo old > live/made; echo new > new/made/deep; echo new > new/turned; echo earlier > backup/kept
echo plain > plain";

const SOURCES: &str = "cp -r new $STATES/new; mkdir ../packed; cp -r new ../packed/live
tar -czf $STATES/new.tgz -C ../packed live";

#[rustfmt::skip]
const STATES: &[(&str, &str, &str)] = &[
    ("rename", "file.rename", "name: $R/live, source: $R/new, force: true"),
    ("copy", "file.copy", "name: $R/live, source: $R/new, force: true"),
    ("symlink", "file.symlink", "name: $R/live, target: /nowhere, backupname: backup, force: true"),
    ("directory", "file.directory", "name: $R/plain, force: true"),
    ("directory_backup", "file.directory", "name: $R/plain, backupname: $R/backup, force: true"),
    ("directory_clean", "file.directory", "name: $R/live, clean: true, mode: 750"),
    ("recurse", "file.recurse", "name: $R/live, source: 'salt://new', clean: true"),
    ("archive_clean", "archive.extracted", "name: $R, source: 'salt://new.tgz', clean: true"),
    ("archive_force", "archive.extracted", "name: $R, source: 'salt://new.tgz', force: true"),
    ("archive_parent", "archive.extracted", "name: $R/backup, source: 'salt://new.tgz', clean_parent: true"),
    ("git_present", "git.present", "name: $R/live, force: true, bare: false"),
    ("git_latest", "git.latest", "name: $R/../repo, target: $R/live, force_clone: true"),
];

/// The system calls that change a tree.
const STEPS: &str = "renameat,renameat2,linkat,unlinkat,mkdirat,symlinkat,fchmod,utimensat";
/// Those that fill a file, the journal or a replacement's notes.
const WRITES: &str = "write,pwrite64,fsync,fdatasync,ftruncate";

pub fn trials() -> Vec<Trial> {
    let needs = [Need::Tool("strace"), Need::Tool("git")];
    let each = STATES.iter().map(|&(name, function, arguments)| {
        trial(
            format!("defaults::replacing::steps::{name}"),
            &needs,
            move || {
                let scene = Scene::new(function, arguments)?;
                scene.undo()?;
                scene.deny_each_path()?;
                scene.break_each_call()
            },
        )
    });
    each.collect()
}

struct Scene {
    minion: Minion,
    old: Snapshot,
    new: Snapshot,
}

impl Scene {
    fn new(function: &str, arguments: &str) -> Result<Self> {
        let minion = Minion::new()?;
        minion.sh(&[SETUP, SOURCES, REPOSITORY].join("\n"))?;
        declare(&minion, function, arguments)?;
        let old = tree(&minion)?;
        let traced = format!("--trace={STEPS},{WRITES}");
        Answer::of(&mut apply_under(
            &minion,
            "strace",
            &["-qqyo", "../trace", &traced],
        ))?
        .ok()?;
        let new = tree(&minion)?;
        ensure!(new != old, "the state has nothing to do");
        Ok(Self { minion, old, new })
    }

    fn expect(&self, wanted: &[&Snapshot]) -> Result<()> {
        let found = tree(&self.minion)?;
        ensure!(wanted.contains(&&found), "it left {found:#?}");
        Ok(())
    }

    fn undo(&self) -> Result<()> {
        let answer = undo(&self.minion, "last")?;
        (self.expect(&[&self.old])).with_context(|| format!("undo: {answer}"))
    }

    /// Allows writing to all paths but one. A dry run foresees what comes of that.
    fn deny_each_path(&self) -> Result<()> {
        let minion = &self.minion;
        let paths: BTreeSet<_> = self.old.keys().chain(self.new.keys()).collect();
        let changed = paths
            .iter()
            .filter(|&&path| self.old.get(path) != self.new.get(path));
        let mut denials = 0;
        minion.sh(SETUP)?;
        for barred in changed {
            let root = minion.root();
            let others = paths.iter().copied().filter(|path| path != barred);
            let allowed: Vec<_> = others.chain([&root]).collect();
            minion.policy(&serde_json::json!({"write": allowed}).to_string())?;
            let (foreseen, answer) = (predict(minion)?, apply(minion)?);
            let context = || format!("without {}: {foreseen}\n{answer}", barred.display());
            ensure!((foreseen.code == 0) == (answer.code == 0), context());
            if answer.code == 0 {
                self.expect(&[&self.new]).with_context(context)?;
                minion.sh(SETUP)?;
            } else {
                ensure!(answer.stdout.contains("Denied by policy"), context());
                self.expect(&[&self.old]).with_context(context)?;
                denials += 1;
            }
        }
        ensure!(denials > 0, "nothing was denied");
        Ok(fs::remove_file(minion.path("conf/policy.d/test.yaml"))?)
    }

    /// Fails each call that changes the tree. Of the other faults it tries some, always the same, or
    /// all if `./dev faults` asks.
    fn break_each_call(&self) -> Result<()> {
        let trace = fs::read_to_string(self.minion.path("trace"))?;
        let root = self.minion.root().display().to_string();
        let (mut counts, mut certain, mut sampled) = (HashMap::new(), Vec::new(), Vec::new());
        // A job that cannot end its record fails, and rightly leaves the new tree.
        let lines = trace
            .lines()
            .take_while(|it| !it.contains(r#"{\"finished"#));
        for (name, arguments) in lines.filter_map(|line| line.split_once('(')) {
            let number = *counts.entry(name).and_modify(|it| *it += 1).or_insert(1);
            let arguments = arguments.replace(&format!("AT_FDCWD<{root}>"), "");
            let is_step = STEPS.split(',').any(|it| it == name) && arguments.contains(&root);
            if is_step || arguments.contains("/journal/") || arguments.contains(&root) {
                sampled.push((name, number, "signal=KILL"));
                let list = if is_step { &mut certain } else { &mut sampled };
                list.push((name, number, "error=EIO"));
            }
        }
        sampled.sort_by_cached_key(|fault| digest(format!("{fault:?}")));
        sampled.truncate(std::env::var_os("SALTERN_TEST_THOROUGH").map_or(8, |_| usize::MAX));

        let mut taken_back = 0;
        for &(name, number, fault) in certain.iter().chain(&sampled) {
            let is_old = self.suffer(name, number, fault);
            taken_back +=
                usize::from(is_old.with_context(|| format!("{fault} at {name} {number}"))?);
        }
        println!(
            "{} faults, and {taken_back} left the old tree",
            certain.len() + sampled.len()
        );
        ensure!(taken_back > 0, "no fault had any effect");
        Ok(())
    }

    /// Says whether the old tree is left.
    fn suffer(&self, name: &str, number: usize, fault: &str) -> Result<bool> {
        self.minion.sh(SETUP)?;
        let succeeded = apply_with_fault(&self.minion, name, number, fault)?;
        let is_killed = fault.starts_with("signal");
        // A job that lives puts the old tree back itself. What it could not drop waits for the next.
        if is_killed || succeeded && tree(&self.minion)? != self.new {
            apply_another(&self.minion)?;
        }
        match (succeeded, is_killed) {
            (true, _) => self.expect(&[&self.new])?,
            (false, true) => self.expect(&[&self.old, &self.new])?,
            (false, false) => self.expect(&[&self.old])?,
        }
        Ok(tree(&self.minion)? == self.old)
    }
}
