//! Kills a run at one of its system calls, or makes that call fail, and looks at what is left.

use std::collections::HashMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use anyhow::{Context, ensure};
use libtest_mimic::Trial;
use saltern_machine::journal;

use super::apply_under;
use crate::support::{
    Answer, HttpServer, Minion, Result, Snapshot, digest, is_temporary, snapshot, trials,
};

pub fn trials() -> Vec<Trial> {
    trials![
        a_kill_leaves_each_file_old_or_new: [Root, Tool("strace")],
        a_failed_call_leaves_each_file_old_or_new: [Root, Tool("strace")],
    ]
}

const SETUP: &str = "rm -rf ../run; find . -mindepth 1 -delete; umask 027
for name in replaced edited appended checked removed; do echo old > $name; done; ln -s old link";

/// No mode here lets others in, so a file that does is too wide.
const STATES: &str = "
{% for name, function, arguments in [
  ('replaced', 'managed', 'contents: new, mode: 640, user: daemon, backup: minion'),
  ('a/b/new', 'managed', 'source: \"salt://large\", mode: 640, user: daemon, makedirs: true'),
  ('fetched', 'managed', 'source: \"URL/large\", source_hash: HASH, mode: 600'),
  ('edited', 'replace', 'pattern: old, repl: new'),
  ('appended', 'append', 'text: new'),
  ('checked', 'managed', 'contents: new, check_cmd: \"test -s\", tmp_dir: ' ~ pillar.root),
  ('link', 'symlink', 'target: new'),
  ('removed', 'absent', ''),
] %}
{{ pillar.root }}/{{ name }}:
  file.{{ function }}: [{{ arguments }}]
{% endfor %}
";

/// How many faults each test injects, unless `just faults` asks for the full count.
fn rounds(full: usize) -> usize {
    std::env::var_os("SALTERN_TEST_THOROUGH").map_or(40, |_| full)
}

fn a_kill_leaves_each_file_old_or_new() -> Result<()> {
    let scene = Scene::new()?;
    let (wanted, mut kills) = (rounds(1000), 0);
    // A run may make a call less often than the traced one did, and so survive.
    for call in scene.calls.iter().cycle().take(2 * wanted) {
        let ended = scene.with_fault(call, "signal=KILL")?.output()?.status;
        scene.judge(true).with_context(|| call.line.clone())?;
        kills += usize::from(ended.signal() == Some(9));
        if kills == wanted {
            println!("{kills} kills, in a run of {} calls", scene.calls.len());
            return Ok(());
        }
    }
    anyhow::bail!("only {kills} runs were killed")
}

fn a_failed_call_leaves_each_file_old_or_new() -> Result<()> {
    let scene = Scene::new()?;
    let calls = scene.calls.iter().filter(|call| call.is_on_files);
    let (mut injected, mut reported, mut findings) = (0, 0, Vec::new());
    for call in calls.take(rounds(usize::MAX)) {
        match scene.fail_at(call) {
            Ok(has_failed) => reported += usize::from(has_failed),
            Err(finding) => findings.push(format!("{}\n{finding:#}", call.line)),
        }
        injected += 1;
    }
    println!("{injected} calls failed in turn, and {reported} of them failed the run");
    ensure!(findings.is_empty(), findings.join("\n\n"));
    ensure!(reported > 0, "no failure had any effect");
    Ok(())
}

/// One system call of a run.
struct SystemCall {
    name: String,
    /// Which call of that name it is, from 1.
    number: usize,
    /// Whether it is on a managed file or the cache.
    is_on_files: bool,
    line: String,
}

struct Scene {
    minion: Minion,
    old: Snapshot,
    new: Snapshot,
    /// Those that change a name or a mode come first. The rest are shuffled, always alike.
    calls: Vec<SystemCall>,
    _server: HttpServer,
}

impl Scene {
    fn new() -> Result<Self> {
        let minion = Minion::new()?;
        let server = HttpServer::serve(minion.path("states"))?;
        let large = "new\n".repeat(100_000);
        let states = STATES.replace("URL", &server.url());
        minion.file("main.sls", states.replace("HASH", &digest(&large)))?;
        minion.file("large", large)?;
        minion.sh(SETUP)?;
        let old = snapshot(&minion.root())?;
        Answer::of(&mut apply_under(&minion, "strace", &["-qqyo", "../trace"]))?.ok()?;

        let places = ["root", "run"].map(|name| minion.path(name).display().to_string());
        let mut counts = HashMap::new();
        let mut calls = Vec::new();
        for line in fs::read_to_string(minion.path("trace"))?.lines().skip(1) {
            let Some((name, arguments)) = line.split_once('(') else {
                continue;
            };
            let number = counts.entry(name.to_owned()).or_insert(0);
            *number += 1;
            // The working folder is among the places, and strace spells it out.
            let arguments = arguments.replace(&format!("AT_FDCWD<{}>", places[0]), "");
            calls.push(SystemCall {
                name: name.to_owned(),
                number: *number,
                is_on_files: !matches!(name, "close" | "fcntl" | "getcwd")
                    && places.iter().any(|place| arguments.contains(place)),
                line: line.to_owned(),
            });
        }
        calls.sort_by_cached_key(|call| {
            let is_decisive = call.name.starts_with("rename") || call.name == "fchmod";
            let shuffled = digest(format!("{} {}", call.name, call.number));
            (!is_decisive, shuffled)
        });
        Ok(Self {
            new: snapshot(&minion.root())?,
            minion,
            old,
            calls,
            _server: server,
        })
    }

    /// Puts the old files back, and prepares a run that meets `fault` at `call`.
    fn with_fault(&self, call: &SystemCall, fault: &str) -> Result<Command> {
        self.minion.sh(SETUP)?;
        let SystemCall { name, number, .. } = call;
        let trace = format!("--trace={name}");
        let inject = format!("--inject={name}:{fault}:when={number}");
        let arguments = ["-qqo", "/dev/null", &trace, &inject];
        Ok(apply_under(&self.minion, "strace", &arguments))
    }

    /// Makes `call` fail, judges the outcome, and says whether the run failed.
    fn fail_at(&self, call: &SystemCall) -> Result<bool> {
        let answer = Answer::of(&mut self.with_fault(call, "error=EIO")?)?;
        if answer.code == 0 {
            let is_done = snapshot(&self.minion.root())? == self.new;
            ensure!(is_done, "the run succeeded without doing its work");
        } else {
            // When making folders, `std` reports a failed look as the error of the call before it.
            let said = answer.to_string();
            let is_look = call.name == "statx" && said.contains("File exists");
            ensure!(
                is_look || said.contains("Input/output error"),
                "no cause: {said}"
            );
        }
        self.judge(false)?;
        Ok(answer.code != 0)
    }

    /// Nothing is torn, lost or too wide, the journal opens, and the next run finishes and tidies up.
    fn judge(&self, was_killed: bool) -> Result<()> {
        let left = snapshot(&self.minion.root())?;
        for path in left.keys().chain(self.old.keys()) {
            let found = left.get(path);
            let is_sound = match found {
                Some(entry) if is_temporary(path) => entry.is_private,
                _ => found == self.old.get(path) || found == self.new.get(path),
            };
            ensure!(is_sound, "{} is {found:?}", path.display());
        }
        let folder =
            saltern_store::Folder::ambient(self.minion.path("run/var/cache/salt/minion/journal"));
        for jid in journal::jobs(&folder)? {
            journal::read(&folder, &jid)?;
        }
        let has_stray = |found: &Snapshot| found.keys().any(|path| is_temporary(path));
        if was_killed && has_stray(&left) {
            self.minion
                .call(&["state.single", "test.nop", "other"])?
                .ok()?;
            let after = snapshot(&self.minion.root())?;
            ensure!(!has_stray(&after), "a run of other states left {after:#?}");
        }
        self.minion.call(&["state.apply", "main"])?.ok()?;
        let after = snapshot(&self.minion.root())?;
        ensure!(after == self.new, "the next run left {after:#?}");
        let strays = self.minion.sh("find ../run -name '.*'")?;
        ensure!(strays.is_empty(), "the next run left {strays}");
        Ok(())
    }
}
