//! The policy fails closed, cannot lock its operator out, and bounds what it says it does.

mod bounds;
mod changes;
mod links;
mod loading;
mod records;

use libtest_mimic::Trial;

use crate::support::{Answer, Debian, Minion, Program, Result, digest};

const DENIED: &str = "Denied by policy";

pub fn trials() -> Vec<Trial> {
    let areas = [
        bounds::trials,
        changes::trials,
        links::trials,
        loading::trials,
        records::trials,
    ];
    areas.into_iter().flat_map(|area| area()).collect()
}

/// A minion, in whose texts `$ROOT` is its folder for states to manage and `$POLICY` its `policy.d`.
struct Site(Minion);

impl std::ops::Deref for Site {
    type Target = Minion;

    fn deref(&self) -> &Minion {
        &self.0
    }
}

impl Site {
    fn new(policy: &str) -> Result<Self> {
        Self::on(Minion::new()?, policy)
    }

    fn on(minion: Minion, policy: &str) -> Result<Self> {
        let site = Self(minion);
        site.set_policy(policy)?;
        Ok(site)
    }

    fn expand(&self, text: &str) -> String {
        text.replace("$ROOT", &self.root().to_string_lossy())
            .replace("$POLICY", &self.path("conf/policy.d").to_string_lossy())
    }

    fn set_policy(&self, yaml: &str) -> Result<()> {
        self.policy(&self.expand(yaml))
    }

    /// `saltern call`, with the words of `line`. A `~` stands for a space within one.
    fn run(&self, line: &str) -> Result<Answer> {
        let words = self.words(line);
        self.call(&Vec::from_iter(words.iter().map(String::as_str)))
    }

    /// Any other command of `saltern`.
    fn admin(&self, line: &str) -> Result<Answer> {
        let mut command = match self.debian() {
            Some(_) => self.program(Debian::SALTERN),
            None => self.program(Program::Saltern.path()),
        };
        command.args(self.words(line)).arg("-c");
        Answer::of(command.arg(self.path("conf")))
    }

    fn words(&self, line: &str) -> Vec<String> {
        let word = |word| self.expand(word).replace('~', " ");
        line.split(' ').map(word).collect()
    }

    fn states(&self, sls: &str) -> Result<Answer> {
        self.apply(&self.expand(sls))
    }

    fn dry_run(&self, sls: &str) -> Result<Answer> {
        self.file("main.sls", self.expand(sls))?;
        self.run("state.apply main test=True")
    }

    fn shell(&self, script: &str) -> Result<String> {
        self.sh(&self.expand(script))
    }

    /// Syncs `_modules/tool.py`, and gives it an entry with `grant`. `more` is the rest of the policy.
    fn add_python(&self, source: &str, grant: &str, more: &str) -> Result<()> {
        let source = self.expand(source);
        self.file("_modules/tool.py", &source)?;
        let digest = digest(&source);
        self.set_policy(&format!(
            "modules: {{_modules/tool.py: {{digest: 'sha256:{digest}', {grant}}}}}\n{more}"
        ))?;
        self.run("saltutil.sync_all")?.ok().map(drop)
    }
}

#[track_caller]
fn assert_fails(answer: &Answer, words: &[&str]) {
    let said = answer.to_string();
    let says_all = words.iter().all(|words| said.contains(words));
    assert!(answer.code != 0 && says_all, "{words:?} not in {said}");
}
