//! Programs that the host runs for itself, such as apt or systemctl.
//!
//! No grant is checked, no dry run is honoured and nothing is journaled here: the capability that
//! uses a tool does all three first, and validates each argument that came from a guest.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::Output;
use super::environment::{self, Variables};
use super::identity::Identity;
use super::launch::{Launch, memory_file};
use crate::Call;
use crate::cell::Admission;
use crate::rehearsal::{Escort, Leash};

/// Makes the host's own commands for one call.
pub(crate) struct Tools<'a> {
    call: &'a Call,
}

impl<'a> Tools<'a> {
    pub fn new(call: &'a Call) -> Self {
        Self { call }
    }

    /// A command for `program`, which runs as the host, in `/`, and speaks English.
    pub fn tool(&self, program: &str) -> Tool<'_> {
        Tool {
            tools: self,
            words: vec![program.into()],
            variables: Variables::new(),
            stdin: None,
            timeout: None,
            outliving: false,
            leash: Leash::Long,
            user: None,
        }
    }

    /// Where `program` is installed, if it is.
    pub fn find(&self, program: &str) -> Option<PathBuf> {
        environment::search(program, &self.variables())
    }

    /// What a tenant or a third party has set never reaches a program that runs as root.
    fn variables(&self) -> Variables {
        let mut variables = match self.call.grant().tenant() {
            Some(_) => environment::inherited(),
            None => super::job_variables(&self.call.to_author()),
        };
        // dpkg and others refuse to work without the sbin folders, which cron's PATH lacks.
        let mut path = variables
            .remove(std::ffi::OsStr::new("PATH"))
            .filter(|path| !path.is_empty());
        path.iter_mut().for_each(|path| path.push(":"));
        let mut path = path.unwrap_or_default();
        path.push(environment::SYSTEM_PATH);
        variables.extend([
            ("PATH".into(), path),
            ("LC_ALL".into(), "C.UTF-8".into()),
            ("LANGUAGE".into(), "C".into()),
        ]);
        variables
    }
}

/// One of the host's own commands. It may be run more than once.
#[derive(Clone)]
#[must_use]
pub(crate) struct Tool<'a> {
    tools: &'a Tools<'a>,
    words: Vec<OsString>,
    variables: Variables,
    stdin: Option<Vec<u8>>,
    timeout: Option<Duration>,
    outliving: bool,
    leash: Leash,
    user: Option<String>,
}

impl Tool<'_> {
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.words.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn envs<'v>(mut self, variables: impl IntoIterator<Item = (&'v str, &'v str)>) -> Self {
        self.variables.extend(
            variables
                .into_iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Lets it finish whatever happens to the host: Ctrl-C, a kill, or a restart of its service.
    pub fn outliving(mut self) -> Self {
        self.outliving = true;
        self
    }

    /// Sets how far it may reach in a plan.
    pub fn leash(mut self, leash: Leash) -> Self {
        self.leash = leash;
        self
    }

    /// Runs it as `user`, who sees none of the host's variables.
    pub fn user(mut self, user: &str) -> Self {
        self.user = Some(user.to_owned());
        self
    }

    /// Runs it. Its failure is no error.
    pub fn run(&self) -> io::Result<Output> {
        let mut launch = Launch {
            words: self.words.clone(),
            folder: "/".into(),
            variables: self.tools.variables(),
            stdin: self
                .stdin
                .as_deref()
                .map(memory_file)
                .transpose()?
                .map(Arc::new),
            timeout: self.timeout,
            escort: Escort::of(self.tools.call, self.leash),
            ..Launch::default()
        };
        if let Some(user) = &self.user {
            launch.identity = Identity::find(Some(user), None)?;
            // It may obey what a tenant wrote.
            launch.admission = Admission::of(self.tools.call, None);
            (launch.variables).retain(|name, _| name == "PATH" || name == "LC_ALL");
        }
        launch.variables.extend(self.variables.clone());
        if !self.outliving || launch.escort.is_some() {
            let output = launch.run(None)?;
            if output.truncated {
                let (name, most) = (self.words[0].display(), launch.bounds.output >> 20);
                return Err(io::Error::other(format!(
                    "{name} wrote more than {most} MiB"
                )));
            }
            return Ok(output);
        }
        // Stopping a service kills its whole control group, sessions or not.
        let in_service = std::env::var_os("INVOCATION_ID").is_some()
            && Path::new("/run/systemd/private").exists();
        if in_service
            && rustix::process::geteuid().is_root()
            && self.tools.find("systemd-run").is_some()
        {
            launch.words.splice(
                ..0,
                ["systemd-run", "--scope", "--quiet", "--"].map(OsString::from),
            );
        }
        launch.run_outliving()
    }

    /// Runs it within the call's limit on waiting, and gives all that it says. If it fails, the error
    /// is its own reason.
    pub fn say(mut self) -> crate::Result<String> {
        self.timeout = self.timeout.or(self.tools.call.grant().limits().wait);
        let fail = |error| crate::Error::io("run", self.words[0].display(), error);
        let mut output = self.run().map_err(fail)?;
        if output.success() {
            output.stdout.append(&mut output.stderr);
        }
        let said = output.into_text().map(|text| text.trim_end().to_owned());
        said.map_err(|error| crate::Error::failed(error.to_string()))
    }

    /// Runs it, and gives its standard output. If it fails, the error is its own reason.
    pub fn read(&self) -> io::Result<String> {
        self.run()?.into_text()
    }
}
