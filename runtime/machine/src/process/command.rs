//! What to run, and what came of it. `wit/process.wit` has the contract.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// What is kept of an output that is too long to keep whole.
pub(super) const HEAD: usize = 16 << 20;

/// What the host allows a program, whatever its caller asks for.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// When it is killed, and counts as timed out.
    pub deadline: Option<Instant>,
    /// The longest output that is kept whole, if that is over 16 MiB. A control character counts
    /// six times, as JSON makes six bytes of it.
    pub output: usize,
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            deadline: None,
            output: 256 << 20,
        }
    }
}

/// What to run.
#[derive(Clone)]
pub enum Program {
    /// A program and its arguments.
    Arguments(Vec<String>),
    /// A command as one text.
    Line {
        /// The text.
        text: String,
        /// The shell that reads it. Without one it is split into words.
        shell: Option<String>,
    },
    /// Bytes to run as a program.
    Script {
        /// The program's bytes.
        body: Vec<u8>,
        /// Where they were fetched from, for the journal.
        source: Option<String>,
        /// The end of its temporary file's name.
        suffix: String,
        /// A program to hand the file to.
        interpreter: Option<String>,
        /// The arguments after the file's name.
        arguments: Vec<String>,
    },
}

/// The variables that a program starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BaseEnvironment {
    /// The job's.
    #[default]
    Job,
    /// The job's, and what the user's profile exports at a login.
    Login,
    /// None.
    Empty,
}

/// A program, and how to start it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Command {
    /// What to run.
    pub program: Program,
    /// Where. The default is the user's home, or else `/`.
    pub folder: Option<PathBuf>,
    /// The variables to start from.
    pub base_environment: BaseEnvironment,
    /// Variables to add.
    pub environment: Vec<(String, String)>,
    /// Folders to put in front of `PATH`.
    pub path_prefix: Option<String>,
    /// The standard input.
    pub stdin: Option<Vec<u8>>,
    /// Whether the standard error joins the standard output.
    pub merge_stderr: bool,
    /// The user to run as.
    pub user: Option<String>,
    /// The primary group.
    pub group: Option<String>,
    /// The file creation mask.
    pub umask: Option<u32>,
    /// When to kill its process group.
    pub timeout: Option<Duration>,
    /// The host's own limits.
    pub bounds: Bounds,
}

impl Command {
    /// `program`, with every default.
    pub fn new(program: Program) -> Self {
        Self {
            program,
            folder: None,
            base_environment: BaseEnvironment::Job,
            environment: Vec::new(),
            path_prefix: None,
            stdin: None,
            merge_stderr: false,
            user: None,
            group: None,
            umask: None,
            timeout: None,
            bounds: Bounds::default(),
        }
    }
}

/// How a program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It exited with this code.
    Exited(u8),
    /// This signal ended it.
    Signalled(u8),
    /// It was killed when its time ran out.
    TimedOut,
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(out, "exited with {code}"),
            Self::Signalled(signal) => write!(out, "was ended by signal {signal}"),
            Self::TimedOut => out.write_str("timed out"),
        }
    }
}

/// What a program left behind.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// Its process ID.
    pub pid: u32,
    /// How it ended.
    pub status: Status,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// Whether either was over [`Bounds::output`], so that only its first 16 MiB are here.
    pub truncated: bool,
    /// The names of the processes that a tenant's program left running, and that were ended.
    pub(super) strays: Vec<String>,
}

impl Output {
    /// What a [`StandIn`](crate::StandIn) says that a program gave.
    pub fn canned(code: u8, stdout: Vec<u8>, stderr: Vec<u8>) -> Self {
        let status = Status::Exited(code);
        Self {
            pid: 0,
            status,
            stdout,
            stderr,
            truncated: false,
            strays: Vec::new(),
        }
    }

    /// Whether it exited with 0.
    pub fn success(&self) -> bool {
        self.status == Status::Exited(0)
    }

    /// Its whole standard output. If it failed, the error is its own reason.
    pub(crate) fn into_text(self) -> io::Result<String> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        if self.success() {
            return Ok(text(&self.stdout));
        }
        let said = [&self.stderr, &self.stdout]
            .map(|bytes| bytes.trim_ascii())
            .into_iter()
            .find(|bytes| !bytes.is_empty());
        Err(io::Error::other(said.map_or_else(
            || format!("the program {}", self.status),
            text,
        )))
    }
}
