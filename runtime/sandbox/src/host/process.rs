//! `wit/process.wit`.

use std::time::{Duration, Instant};

use saltern_machine::Content;
use saltern_machine::process::{self, BaseEnvironment, Bounds, Command, Output, Program, Status};
use wasmtime::component::Resource;

use super::{Fault, Host, Result};
use crate::bindings::wit::process as wit;

/// The memory that each byte of an output may come to take: it is decoded, escaped as JSON, and
/// copied to the guest and back.
const OUTPUT_COPIES: u64 = 16;

impl Host {
    /// A program could print what it is given, so the module must be allowed to read that itself.
    fn readable(&self, content: &Resource<Content>) -> Result<Vec<u8>> {
        let content = self.table.get(content)?;
        self.budget.afford(content.size())?;
        Ok(content.bytes(&self.call)?)
    }

    fn command(&self, given: wit::Command) -> Result<Command> {
        let mut command = Command::new(match given.program {
            wit::Program::Arguments(words) => Program::Arguments(words),
            wit::Program::Line(wit::Line { text, shell }) => Program::Line { text, shell },
            wit::Program::Script(wit::Script {
                body,
                suffix,
                interpreter,
                arguments,
            }) => Program::Script {
                source: self.table.get(&body)?.url().map(str::to_owned),
                body: self.readable(&body)?,
                suffix,
                interpreter,
                arguments,
            },
        });
        command.folder = given.folder.map(Into::into);
        command.base_environment = match given.base_environment {
            wit::BaseEnvironment::Job => BaseEnvironment::Job,
            wit::BaseEnvironment::Login => BaseEnvironment::Login,
            wit::BaseEnvironment::Empty => BaseEnvironment::Empty,
        };
        command.environment = given.environment;
        command.path_prefix = given.path_prefix;
        command.stdin = match given.stdin {
            wit::Input::Empty => None,
            wit::Input::Bytes(bytes) => Some(bytes),
            wit::Input::Content(content) => Some(self.readable(&content)?),
        };
        command.merge_stderr = given.merge_stderr;
        command.user = given.user;
        command.group = given.group;
        command.umask = given.umask;
        command.timeout = given.timeout.map(Duration::from_millis);
        command.bounds = Bounds {
            deadline: Instant::now().checked_add(self.budget.wait_left()?),
            output: (self.budget.memory_left() / OUTPUT_COPIES) as usize,
        };
        Ok(command)
    }
}

impl From<Output> for wit::Output {
    fn from(output: Output) -> Self {
        let status = match output.status {
            Status::Exited(code) => wit::Status::Exited(code),
            Status::Signalled(signal) => wit::Status::Signalled(signal),
            Status::TimedOut => wit::Status::TimedOut,
        };
        Self {
            pid: output.pid,
            status,
            stdout: output.stdout,
            stderr: output.stderr,
            truncated: output.truncated,
        }
    }
}

impl wit::Host for Host {
    fn run(&mut self, command: wit::Command) -> Result<wit::Output> {
        let command = self.command(command)?;
        let output = process::run(&self.call, &command);
        self.budget.check_after(command.bounds.deadline)?;
        Ok(output?.into())
    }

    fn plan(&mut self, command: wit::Command) -> Result<()> {
        let command = self.command(command)?;
        Ok(process::plan(&self.call, &command)?)
    }

    fn run_to_content(
        &mut self,
        command: wit::Command,
    ) -> Result<(wit::Output, Resource<Content>)> {
        let command = self.command(command)?;
        let ran = process::run_to_content(&self.call, &command);
        self.budget.check_after(command.bounds.deadline)?;
        let (output, content) = ran?;
        Ok((output.into(), self.hand_over(content)?))
    }

    fn start(&mut self, command: wit::Command) -> Result<u32> {
        Ok(process::start(&self.call, &self.command(command)?)?)
    }

    fn split(&mut self, line: String) -> Result<Vec<String>> {
        process::split(&line).map_err(Fault::failed)
    }

    fn which(&mut self, name: String) -> Result<Option<String>> {
        Ok(process::which(&self.call, &name)?.map(|path| path.to_string_lossy().into()))
    }

    fn variables(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        Ok(process::variables(&self.call))
    }

    fn set_variable(&mut self, name: String, value: Option<String>) -> Result<()> {
        Ok(process::set_variable(&self.call, &name, value.as_deref())?)
    }
}
