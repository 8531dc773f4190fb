//! Programs, and the environment that the job's programs inherit.
//!
//! ```no_run
//! # use saltern_sdk::{Result, function, process::Command};
//! /// The commit that a repository is at.
//! #[function(needs(probe("git", "-C", "{path}", "rev-parse", "HEAD")))]
//! fn head(path: String) -> Result<String> {
//!     Command::new("git").args(["-C", &path, "rev-parse", "HEAD"]).read()
//! }
//! ```

use std::time::Duration;

use crate::host::process as host;
use crate::{Content, Error, Result, Value, json};

pub use host::{BaseEnvironment, Output, Status, set_variable, split, variables, which};

/// A program to run, and how.
#[must_use]
pub struct Command<'a> {
    spec: host::Command<'a>,
}

impl<'a> Command<'a> {
    fn of(program: host::Program<'a>) -> Self {
        let spec = host::Command {
            program,
            folder: None,
            base_environment: BaseEnvironment::Job,
            environment: Vec::new(),
            path_prefix: None,
            stdin: host::Input::Empty,
            merge_stderr: false,
            user: None,
            group: None,
            umask: None,
            timeout: None,
        };
        Self { spec }
    }

    /// A program, by name or path, to which no shell's syntax applies. Needs `probe` or `change`.
    pub fn new(program: impl Into<String>) -> Self {
        Self::of(host::Program::Arguments(vec![program.into()]))
    }

    /// A line for a shell, or without one a line of words that may be quoted. Needs `shell`.
    pub fn line(text: impl Into<String>, shell: Option<&str>) -> Self {
        Self::of(host::Program::Line(host::Line {
            text: text.into(),
            shell: shell.map(str::to_owned),
        }))
    }

    /// A content as a program, in a temporary file whose name ends with `suffix`. It is executed, or
    /// handed to `interpreter`. Needs `script`.
    pub fn script(body: &'a Content, suffix: &str, interpreter: Option<&str>) -> Self {
        let (suffix, interpreter) = (suffix.to_owned(), interpreter.map(str::to_owned));
        Self::of(host::Program::Script(host::Script {
            body,
            suffix,
            interpreter,
            arguments: Vec::new(),
        }))
    }

    /// Adds an argument. It is quoted if the command is a line.
    pub fn arg(mut self, argument: impl Into<String>) -> Self {
        match &mut self.spec.program {
            host::Program::Arguments(arguments)
            | host::Program::Script(host::Script { arguments, .. }) => {
                arguments.push(argument.into())
            }
            host::Program::Line(line) => {
                line.text += &format!(" '{}'", argument.into().replace('\'', r"'\''"))
            }
        }
        self
    }

    /// Adds arguments. An `Option` adds one or none.
    pub fn args(self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    /// Sets the working folder. The default is the user's home.
    pub fn current_dir<'s>(mut self, folder: impl Into<Option<&'s str>>) -> Self {
        self.spec.folder = folder.into().map(str::to_owned);
        self
    }

    /// Sets a variable. Needs `environment` on it, unless it is a locale's or as harmless.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.spec.environment.push((name.into(), value.into()));
        self
    }

    /// Sets variables, as [`Self::env`].
    pub fn envs(
        self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        variables
            .into_iter()
            .fold(self, |command, (name, value)| command.env(name, value))
    }

    /// Chooses the variables to start from. The default is the job's.
    pub fn base_environment(mut self, base: BaseEnvironment) -> Self {
        self.spec.base_environment = base;
        self
    }

    /// Puts folders, joined by colons, in front of `PATH`. Needs `environment` on `PATH`.
    pub fn path_prefix<'s>(mut self, folders: impl Into<Option<&'s str>>) -> Self {
        self.spec.path_prefix = folders.into().map(str::to_owned);
        self
    }

    /// Gives it bytes to read.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.spec.stdin = host::Input::Bytes(bytes.into());
        self
    }

    /// Gives it a content to read.
    pub fn stdin_content(mut self, content: &'a Content) -> Self {
        self.spec.stdin = host::Input::Content(content);
        self
    }

    /// Chooses whether its standard error joins its standard output.
    pub fn merge_stderr(mut self, merge: bool) -> Self {
        self.spec.merge_stderr = merge;
        self
    }

    /// Runs it as a user. Needs `run-as`.
    pub fn user<'s>(mut self, user: impl Into<Option<&'s str>>) -> Self {
        self.spec.user = user.into().map(str::to_owned);
        self
    }

    /// Sets its primary group. Needs `run-as` on `:GROUP`.
    pub fn group<'s>(mut self, group: impl Into<Option<&'s str>>) -> Self {
        self.spec.group = group.into().map(str::to_owned);
        self
    }

    /// Sets its file creation mask.
    pub fn umask(mut self, umask: impl Into<Option<u32>>) -> Self {
        self.spec.umask = umask.into();
        self
    }

    /// Kills it and its process group after this long.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.spec.timeout = timeout
            .into()
            .map(|timeout| timeout.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Runs it to its end. Its failure is no error: see [`Output::status`].
    pub fn output(&self) -> Result<Output> {
        host::run(&self.spec)
    }

    /// Fails if the grant would refuse its program or its variables. Works under `test=True`.
    pub fn plan(&self) -> Result<()> {
        host::plan(&self.spec)
    }

    /// Runs it. If it fails, the error has its own words.
    pub fn run(&self) -> Result<()> {
        self.judge(&self.output()?)
    }

    /// As [`Self::run`], and gives its standard output without the blanks at its end.
    pub fn read(&self) -> Result<String> {
        let output = self.output()?;
        self.judge(&output)?;
        if output.truncated {
            crate::bail!("{} wrote more than a module is given", self.name());
        }
        Ok(output.stdout_text())
    }

    /// As [`Self::run`], and gives its whole standard output, which stays on the host.
    pub fn read_content(&self) -> Result<Content> {
        let (output, content) = host::run_to_content(&self.spec)?;
        self.judge(&output).map(|()| content)
    }

    /// Starts it in the background, to outlive the job, and gives its process ID.
    pub fn start(&self) -> Result<u32> {
        host::start(&self.spec)
    }

    fn name(&self) -> &str {
        match &self.spec.program {
            host::Program::Arguments(words) => &words[0],
            host::Program::Line(line) => &line.text,
            host::Program::Script(_) => "The script",
        }
    }

    fn judge(&self, output: &Output) -> Result<()> {
        let how = match output.status {
            Status::Exited(0) => return Ok(()),
            Status::Exited(code) => format!("exited with {code}"),
            Status::Signalled(signal) => format!("was ended by signal {signal}"),
            Status::TimedOut => "timed out".to_owned(),
        };
        let said = [output.stderr_text(), output.stdout_text()]
            .into_iter()
            .find(|text| !text.is_empty());
        Err(Error::Failed(format!(
            "{} {how}{}",
            self.name(),
            said.map_or_else(String::new, |text| format!(": {text}"))
        )))
    }
}

impl Output {
    /// Whether it exited with 0.
    pub fn success(&self) -> bool {
        self.code() == 0
    }

    /// Salt's `retcode`: the exit code, the negative of a signal, or 1 after a timeout.
    pub fn code(&self) -> i32 {
        match self.status {
            Status::Exited(code) => code.into(),
            Status::Signalled(signal) => -i32::from(signal),
            Status::TimedOut => 1,
        }
    }

    /// The standard output as text, without the blanks at its end.
    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(self.stdout.trim_ascii_end()).into_owned()
    }

    /// The standard error, likewise.
    pub fn stderr_text(&self) -> String {
        String::from_utf8_lossy(self.stderr.trim_ascii_end()).into_owned()
    }

    /// Its `pid`, `retcode`, `stdout` and `stderr`, as `cmd.run_all` gives them.
    pub fn to_value(&self) -> Value {
        json!({
            "pid": self.pid,
            "retcode": self.code(),
            "stdout": self.stdout_text(),
            "stderr": self.stderr_text(),
        })
    }
}
