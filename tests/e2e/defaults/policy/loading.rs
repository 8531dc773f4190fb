//! A damaged policy is an error, and never a wider policy.

use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::ensure;
use libtest_mimic::Trial;

use super::{DENIED, Site, assert_fails};
use crate::support::{Program, Result, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        a_damaged_file_stops_every_job,
        a_misnamed_file_stops_every_job,
        backups_and_notes_may_lie_beside_it,
        the_daemon_keeps_the_last_good_policy,
    ]
}

fn assert_refused(site: &Site, words: &[&str]) -> Result<()> {
    assert_fails(&site.run("file.touch $ROOT/outside")?, words);
    assert_fails(&site.admin("policy check")?, words);
    assert!(!site.root().join("outside").exists());
    Ok(())
}

fn a_damaged_file_stops_every_job() -> Result<()> {
    let site = Site::new("{}")?;
    let at_a_block = format!("write:\n  - /{}", "a".repeat(4096));
    for (text, cause) in [
        ("", "empty"),
        (" \r\n", "empty"),
        ("\u{feff}", "empty"),
        ("---\n", "empty"),
        ("# Bounds for", "empty"),
        ("\0\0\0\0", "test.yaml:1"),
        ("wri", "must be a map"),
        ("write:", "cut short"),
        ("tenants:\n  shop:\n", "cut short"),
        ("write: [/srv/**, /va", "test.yaml:"),
        (&at_a_block[..4096], "cut short"),
    ] {
        site.policy(text)?;
        assert_refused(&site, &["test.yaml", cause])?;
    }
    for whole in ["{}", "enforce: true", "write:\r\n  - /**"] {
        site.policy(whole)?;
        site.run("file.touch $ROOT/outside")?.ok()?;
    }
    Ok(())
}

fn a_misnamed_file_stops_every_job() -> Result<()> {
    for (name, shown) in [
        ("policy.d/site.conf", "site.conf"),
        ("policy.d/site.yml", "site.yml"),
        ("policy.d/site.YAML", "site.YAML"),
        ("policy.d/site", "policy.d/site "),
        ("policy.d/site.yaml.txt", "site.yaml.txt"),
        ("policy.d/.site.yaml", ".site.yaml"),
        ("policy.d/tenants/shop.yaml", "policy.d/tenants "),
        ("policy.yaml", "conf/policy.yaml"),
        ("policies.d/site.yaml", "policies.d"),
    ] {
        let site = Site::new("{}")?;
        write(&site.path("conf").join(name), "write: []\n")?;
        assert_refused(&site, &[shown, "would not be read as policy"])?;
    }
    Ok(())
}

fn backups_and_notes_may_lie_beside_it() -> Result<()> {
    let site = Site::new("write: []")?;
    site.shell(
        "cd $POLICY; mkdir .git; ln -s me@host .#test.yaml
        touch README.md test.yaml~ test.yaml.dpkg-old .test.yaml.swp '#test.yaml#'",
    )?;
    site.admin("policy check")?.ok()?;
    assert_fails(&site.run("file.touch $ROOT/outside")?, &[DENIED]);
    Ok(())
}

struct Daemon(Child);

impl Daemon {
    fn start(site: &Site) -> Result<Self> {
        let mut command = site.program(Program::Saltern.path());
        command.args(["minion", "-c"]).arg(site.path("conf"));
        Ok(Self(command.stderr(Stdio::null()).spawn()?))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits until the scheduled job has made the file `name` anew.
fn await_job(site: &Site, name: &str) -> Result<()> {
    let (path, start) = (site.root().join(name), Instant::now());
    let _ = fs::remove_file(&path);
    while !path.exists() {
        ensure!(start.elapsed().as_secs() < 120, "no job made {name}");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

fn the_daemon_keeps_the_last_good_policy() -> Result<()> {
    let whole = "commands: []\n# Only this file.\nwrite: [$ROOT/inside]\n";
    let site = Site::new(whole)?;
    site.file(
        "main.sls",
        site.expand("$ROOT/outside: file.touch\n$ROOT/inside: file.touch"),
    )?;
    site.config("schedule: {run: {function: state.apply, args: [main], seconds: 1}}")?;
    let is_bounded = || {
        // The first may be a job that had begun already.
        await_job(&site, "inside")?;
        await_job(&site, "inside")?;
        ensure!(!site.root().join("outside").exists(), "it had no bounds");
        Ok(())
    };
    let daemon = Daemon::start(&site)?;
    await_job(&site, "inside")?;
    site.policy(&whole[..20])?;
    is_bounded()?;
    drop(daemon);

    site.policy("")?;
    let _daemon = Daemon::start(&site)?;
    is_bounded()?;
    site.policy("{}")?;
    await_job(&site, "outside")
}
