//! A masterless daemon that watches for drift, and what it says.

use std::cell::Cell;
use std::fs::{self, File};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::ensure;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Minion, Program, Result};

/// Only reached when something is wrong, so it can suit the busiest machine.
const PATIENCE: Duration = Duration::from_secs(180);

/// Each is changed once, so that none is backed off from.
const SENTINELS: &str = "
{% for number in range(8) %}
{{ pillar.root }}/sentinel{{ number }}: {file.managed: [contents: right]}
{% endfor %}
";

/// Sets the option, and makes `sls` the highstate. In it, `root` is the folder to manage.
pub fn prepare(minion: &Minion, mode: &str, sls: &str) -> Result<()> {
    minion.config(&format!("saltern_drift: {mode}\nlog_level: info"))?;
    minion.file("top.sls", "base: {'*': [main, sentinels]}")?;
    minion.file("sentinels.sls", SENTINELS)?;
    minion.file("main.sls", format!("{{% set root = pillar.root %}}{sls}"))
}

/// A process that is killed when this is dropped.
pub struct Running(pub Child);

impl Running {
    /// Its output goes to the file `log` in the minion's folder.
    pub fn start(minion: &Minion, command: &mut Command, log: &str) -> Result<Self> {
        let log = File::create(minion.path(log))?;
        Ok(Self(command.stdout(log.try_clone()?).stderr(log).spawn()?))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Daemon<'a> {
    minion: &'a Minion,
    process: Running,
    listener: Option<Running>,
    sentinels: Cell<usize>,
}

impl<'a> Daemon<'a> {
    pub fn start(minion: &'a Minion) -> Result<Self> {
        Self::start_as(minion, minion.bare(Program::Saltern))
    }

    /// `saltern` is a command that runs the binary.
    pub fn start_as(minion: &'a Minion, mut saltern: Command) -> Result<Self> {
        saltern.args(["minion", "-c"]).arg(minion.path("conf"));
        let mut daemon = Self {
            minion,
            process: Running::start(minion, &mut saltern, "daemon.log")?,
            listener: None,
            sentinels: Cell::new(0),
        };
        daemon.says("for drift")?;
        let mut listen = minion.command(Program::Saltern);
        listen.args(["-l", "info", "state.event", "salt/drift/web01/*"]);
        daemon.listener = Some(Running::start(minion, &mut listen, "events.log")?);
        daemon.until("the bus", || {
            daemon.read("events.log").contains("Listening")
        })?;
        Ok(daemon)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.minion.path(name)).unwrap_or_default()
    }

    pub fn until(&self, what: &str, condition: impl Fn() -> bool) -> Result<()> {
        let start = Instant::now();
        while !condition() {
            ensure!(
                start.elapsed() < PATIENCE,
                "waited in vain for {what}\n{}\n{}",
                self.read("daemon.log"),
                self.read("events.log")
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    /// Waits for a shell's `test` to succeed.
    pub fn until_sh(&self, test: &str) -> Result<()> {
        self.until(test, || self.minion.sh(test).is_ok())
    }

    /// Waits for its log to have `text`.
    pub fn says(&self, text: &str) -> Result<()> {
        self.until(text, || self.read("daemon.log").contains(text))
    }

    /// The kind and data of each event so far that names the path `name`, under the root.
    pub fn events(&self, name: &str) -> Vec<(String, Value)> {
        let path = Value::from(self.minion.root().join(name).to_str());
        let parse = |line: &str| {
            let (kind, data) = line.strip_prefix("salt/drift/web01/")?.split_once('\t')?;
            let data: Value = serde_json::from_str(data).ok()?;
            (data["paths"].as_array()?.contains(&path)).then(|| (kind.to_owned(), data))
        };
        self.read("events.log").lines().filter_map(parse).collect()
    }

    pub fn kinds(&self, name: &str) -> Vec<String> {
        self.events(name).into_iter().map(|it| it.0).collect()
    }

    /// Waits for an event of this `kind` about `name`, and gives its data.
    pub fn event(&self, kind: &str, name: &str) -> Result<Value> {
        let find = || self.events(name).into_iter().find(|it| it.0 == kind);
        self.until(&format!("{kind} {name}"), || find().is_some())?;
        Ok(find().unwrap_or_default().1)
    }

    /// Waits until it has dealt with all that has happened so far.
    pub fn catch_up(&self) -> Result<()> {
        let name = format!(
            "sentinel{}",
            self.sentinels.replace(self.sentinels.get() + 1)
        );
        self.minion.sh(&format!("echo wrong >{name}"))?;
        self.until(&name, || !self.events(&name).is_empty())
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.process.0), signal)?)
    }
}
