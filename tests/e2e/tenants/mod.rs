//! Tenants and third-party modules under a policy, and the commands around them.

mod actions;
mod commands;
mod containment;
mod learning;
mod limits;
mod serve;
mod services;
mod work;

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Program, Result, checkout, write};

/// Is in each thing on the host that neither a tenant nor a module may see.
const CANARY: &str = "CANARY";

pub fn trials() -> Vec<Trial> {
    let areas = [
        actions::trials(),
        commands::trials(),
        containment::trials(),
        learning::trials(),
        limits::trials(),
        serve::trials(),
        services::trials(),
        work::trials(),
    ];
    areas.into_iter().flatten().collect()
}

/// The host that `tests/containment/host/` describes. It needs root.
struct Host {
    minion: Minion,
    url: String,
    digest: String,
}

impl Host {
    fn new() -> Result<Self> {
        Self::with(String::new(), false)
    }

    fn with_guest() -> Result<Self> {
        Self::with(String::new(), true)
    }

    /// `url` is a web server's. With `guest`, the module `rogue` is installed.
    fn with(url: String, guest: bool) -> Result<Self> {
        Self::on(Minion::new()?, url, guest)
    }

    fn on(minion: Minion, url: String, guest: bool) -> Result<Self> {
        let digest = match guest {
            true => minion.install_guest("rogue")?,
            false => format!("sha256:{:064}", 0),
        };
        let host = Self {
            minion,
            url,
            digest,
        };
        let text = |name| {
            Result::<_>::Ok(host.expand(&std::fs::read_to_string(
                checkout("tests/containment/host").join(name),
            )?))
        };
        host.minion.policy(&text("policy.yaml")?)?;
        host.minion.config(&text("minion.conf")?)?;
        host.minion
            .pillar(&format!("minion_secret: {CANARY}\npublic: for modules"))?;
        host.minion.sh(&text("setup.sh")?)?;
        Ok(host)
    }

    fn expand(&self, text: &str) -> String {
        text.replace("$ROOT", &self.minion.root().to_string_lossy())
            .replace("$CONF", &self.minion.path("conf").to_string_lossy())
            .replace("$SALTERN", &Program::Saltern.path().to_string_lossy())
            .replace("$URL", &self.url)
            .replace("$PORT", self.url.rsplit(':').next().unwrap_or_default())
            .replace("$DIGEST", &self.digest)
    }

    /// Writes a file of the policy's besides the usual one.
    fn add_policy(&self, yaml: &str) -> Result<()> {
        write(&self.minion.path("conf/policy.d/z.yaml"), self.expand(yaml))
    }

    /// Writes `main.sls` in the tree of the tenant `shop`.
    fn states(&self, sls: &str) -> Result<()> {
        write(
            &self.minion.root().join("shop/states/main.sls"),
            self.expand(sls),
        )
    }

    /// `saltern` with the words of `line`, which is quoted as in a shell, and this host's config.
    fn command(&self, line: &str) -> Command {
        let mut command = self.minion.bare(Program::Saltern);
        command.args(shlex::split(&self.expand(line)).expect("the quotes are balanced"));
        command
            .arg("-c")
            .arg(self.minion.path("conf"))
            .env("HOST_SECRET", CANARY);
        command
    }

    fn run(&self, line: &str) -> Result<Answer> {
        Answer::of(&mut self.command(line))
    }

    /// What a command that must succeed prints as JSON.
    fn json(&self, line: &str) -> Result<serde_json::Value> {
        let answer = self.run(&format!("{line} --out=json"))?;
        answer.ok()?;
        Ok(serde_json::from_str(&answer.stdout)?)
    }

    /// Applies `sls` as the tenant `shop`.
    fn apply(&self, sls: &str) -> Result<Answer> {
        self.states(sls)?;
        self.run("call --out=json --tenant shop state.apply main")
    }

    fn sh(&self, script: &str) -> Result<String> {
        self.minion.sh(&self.expand(script))
    }

    /// Waits until a job that is running has made `path`.
    fn wait_for(&self, path: &str) -> Result<()> {
        self.sh(&format!(
            "timeout 60 sh -c 'until test -e {path}; do sleep 0.02; done'"
        ))
        .map(drop)
    }

    /// A line for the kind, mode, owner, links and bytes of everything but the minion's cache.
    fn snapshot(&self) -> Result<String> {
        self.sh(
            "find . ../conf ../states ../pillar ! -name main.sls \\( -printf '%p %y %m %U:%G %l' \
             \\( -type f -printf ' %n ' -exec cksum {} \\; -o -printf '\\n' \\) \\) | sort",
        )
    }
}

/// Checks that the output has `words`.
#[track_caller]
fn assert_says(answer: &Answer, words: &str) {
    assert!(
        answer.to_string().contains(words),
        "expected {words:?} in: {answer}"
    );
}
