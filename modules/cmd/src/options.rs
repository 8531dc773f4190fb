//! The arguments that every command takes, and Salt's view of how it ended.

use std::time::Duration;

use saltern_sdk::log::{self, Level};
use saltern_sdk::process::{BaseEnvironment, Command, Status};
use saltern_sdk::sources::{self, Template};
use saltern_sdk::{
    Arg, Args, Entries, Map, Mode, Needs, Result, Value, ValueExt, bail, choice, context, needs,
};

/// How much the host keeps of a stream that is too long.
const KEPT: usize = 16 << 20;

/// What [`Options`] needs.
pub const OPTIONS: Needs = needs![
    grain("shell"),
    run_as("{runas}", ":{group}"),
    environment("{env[]}"),
    environment("PATH", when = "prepend_path"),
];

/// What `reset_system_locale` sets to `C`.
const LOCALE: [&str; 13] = [
    "LC_CTYPE",
    "LC_NUMERIC",
    "LC_TIME",
    "LC_COLLATE",
    "LC_MONETARY",
    "LC_MESSAGES",
    "LC_PAPER",
    "LC_NAME",
    "LC_ADDRESS",
    "LC_TELEPHONE",
    "LC_MEASUREMENT",
    "LC_IDENTIFICATION",
    "LANGUAGE",
];

choice! {
    /// How a command's output is decoded.
    enum Encoding {
        Utf8 = "utf-8" | "utf8" | "ascii",
        Latin1 = "latin-1" | "latin1" | "iso-8859-1",
    }
    unsupported _
}

choice! {
    /// Where a command's output is logged.
    enum Loudness {
        Quiet = "quiet",
        Trace = "trace" | "garbage" | "all",
        Debug = "debug" | "profile",
        Info = "info",
        Warning = "warning" | "warn",
        Error = "error" | "critical",
    }
}

#[derive(Args)]
pub struct Options {
    /// The working folder. The default is the user's home.
    pub cwd: Option<String>,
    /// Text for the standard input, in which `\n` stands for a newline.
    stdin: Option<String>,
    /// The user to run as, in the environment of that user's login.
    runas: Option<String>,
    /// The group to run as.
    group: Option<String>,
    /// The shell. The default is the grain `shell`.
    shell: Option<String>,
    /// Whether a shell reads the command. States and the command line use one by default.
    pub python_shell: Option<bool>,
    /// Variables to set, as a map or a list of maps.
    env: Value,
    /// Start from an empty environment.
    clean_env: bool,
    /// The engine that renders the command and `cwd`, or a script's source.
    pub template: Option<String>,
    /// Take the blanks off the end of the output.
    #[arg(default = true)]
    rstrip: bool,
    /// The file creation mask, in octal.
    umask: Option<Mode>,
    /// The encoding of the output. What is not valid in it is replaced.
    output_encoding: Option<Encoding>,
    /// The level at which the output is logged, or `quiet`.
    #[arg(default = "debug")]
    output_loglevel: Loudness,
    /// Leave the output out of the result.
    hide_output: bool,
    /// Seconds after which the command, and all that it started, is killed.
    timeout: Option<f64>,
    /// Set the locale's variables to `C`, unless `env` has them.
    #[arg(default = true)]
    reset_system_locale: bool,
    /// Neither log a failure as an error, nor fail the job for it.
    pub ignore_retcode: bool,
    /// Join the standard error to the standard output.
    redirect_stderr: Option<bool>,
    /// Start the command in the background, and discard its output.
    pub bg: bool,
    /// Folders to put in front of `PATH`.
    prepend_path: Option<String>,
    /// Exit codes that count as 0.
    success_retcodes: Commas<i32>,
    /// Texts whose presence in the standard output means success.
    success_stdout: Commas<String>,
    /// Texts whose presence in the standard error means success.
    success_stderr: Commas<String>,
    /// Leave `\n` in `stdin` as it is.
    stdin_raw_newlines: bool,
}

/// A list, or its items in one text with commas between them.
struct Commas<T>(Vec<T>);

impl<T: Arg> Arg for Commas<T> {
    const TYPE: &'static str = "list";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        let split = value
            .as_str()
            .map(|text| text.split(',').map(str::trim).collect());
        Vec::from_value(split.unwrap_or(value)).map(Self)
    }
}

/// How a command ended.
#[derive(Default)]
pub struct Ran {
    pub pid: u32,
    /// `None` in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
    /// The standard output was too long to keep, and only its start is here. The host warns of that.
    pub is_stdout_cut: bool,
    /// The same for the standard error.
    pub is_stderr_cut: bool,
    /// A script's source does not exist.
    pub cache_error: bool,
}

impl Ran {
    pub fn succeeded(&self) -> bool {
        self.retcode.unwrap_or(0) == 0
    }

    /// For whoever will use the output, and must not take a part for all of it.
    pub fn whole(self) -> Result<Self> {
        let is_cut = self.is_stdout_cut || self.is_stderr_cut;
        self.unless(is_cut)
    }

    /// The standard output, if all of it is here.
    pub fn into_stdout(self) -> Result<String> {
        let is_cut = self.is_stdout_cut;
        Ok(self.unless(is_cut)?.stdout)
    }

    /// The standard error, likewise.
    pub fn into_stderr(self) -> Result<String> {
        let is_cut = self.is_stderr_cut;
        Ok(self.unless(is_cut)?.stderr)
    }

    fn unless(self, is_cut: bool) -> Result<Self> {
        if is_cut {
            bail!(
                "The command ran, and ended with {}, but its output is too long to return",
                self.retcode.unwrap_or_default()
            );
        }
        Ok(self)
    }

    /// As `cmd.run_all` returns it.
    pub fn to_map(&self) -> Map {
        let entries = [
            ("pid", self.pid.into()),
            ("retcode", self.retcode.into()),
            ("stdout", self.stdout.as_str().into()),
            ("stderr", self.stderr.as_str().into()),
        ];
        let missing = self.cache_error.then(|| ("cache_error", Value::from(true)));
        entries
            .into_iter()
            .chain(missing)
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    }
}

impl Options {
    /// The variables of `env`.
    pub fn variables(&self) -> Result<Vec<(String, String)>> {
        let is_map = |value: &Value| value.is_object();
        if self.env.is_true()
            && !is_map(&self.env)
            && !self
                .env
                .as_array()
                .is_some_and(|items| items.iter().all(is_map))
        {
            bail!(
                "Invalidly-formatted 'env' parameter: give a map of variables, or a list of such maps."
            );
        }
        let entries = if self.env.is_true() {
            Entries::from_value(self.env.clone())?.0
        } else {
            Vec::new()
        };
        let text = |value: Value| {
            if value.is_null() {
                String::new()
            } else {
                value.to_text()
            }
        };
        Ok(entries
            .into_iter()
            .map(|(name, value)| (name, text(value)))
            .collect())
    }

    /// Fails if the line would be rendered without the `pillar` that the call gives.
    pub fn refuse_pillar(&self, pillar: Option<&Value>) -> Result<()> {
        if self.template.is_some() && pillar.is_some_and(Value::is_true) {
            bail!(
                "Argument 'pillar' is not supported with 'template': write its values into the command"
            );
        }
        Ok(())
    }

    /// Renders `cwd`, and gives the command line in `argument`, rendered. Without a `template`, `None`.
    pub fn render(&mut self, argument: &str) -> Result<Option<String>> {
        let render = |argument: &str| {
            let content = sources::render(&Template::Argument(argument.to_owned()), "/")?;
            Ok(String::from_utf8_lossy(&content.to_bytes()?).into_owned())
        };
        if self.template.is_some() && self.cwd.is_some() {
            self.cwd = Some(render("cwd")?);
        }
        self.template.as_ref().map(|_| render(argument)).transpose()
    }

    /// A command of one line, with or without a shell.
    pub fn line(&self, text: &str, use_shell: bool) -> Result<Command<'static>> {
        let shell = match &self.shell {
            _ if !use_shell => None,
            Some(shell) => Some(shell.clone()),
            None => Some(
                context::grain("shell")?
                    .map_or_else(|| "/bin/sh".to_owned(), |shell| shell.to_text()),
            ),
        };
        Ok(Command::line(text, shell.as_deref()).base_environment(self.base_environment()))
    }

    /// The variables that a line or a script starts from.
    pub fn base_environment(&self) -> BaseEnvironment {
        given(&self.runas).map_or(BaseEnvironment::Job, |_| BaseEnvironment::Login)
    }

    /// Runs `command`, which messages call `label`. `merge` is the default of `redirect_stderr`.
    pub fn run(&self, command: Command, label: &str, merge: bool) -> Result<Ran> {
        let command = self
            .configure(command)?
            .merge_stderr(self.redirect_stderr.unwrap_or(merge));
        if self.bg {
            if self.timeout.is_some() || self.stdin.is_some() {
                log::warning("A command in the background has no timeout and no stdin");
            }
            return Ok(Ran {
                pid: command.start()?,
                ..Ran::default()
            });
        }
        let Ok(timeout) = self
            .timeout
            .filter(|&seconds| seconds != 0.0)
            .map(Duration::try_from_secs_f64)
            .transpose()
        else {
            bail!("Argument 'timeout': expected a number of seconds that is not negative");
        };
        let output = command.timeout(timeout).output()?;
        let code = output.code();
        let is_cut = |stream: &[u8]| output.truncated && !self.hide_output && stream.len() == KEPT;
        let mut ran = Ran {
            pid: output.pid,
            retcode: Some(code),
            timed_out: matches!(output.status, Status::TimedOut),
            is_stdout_cut: is_cut(&output.stdout),
            is_stderr_cut: is_cut(&output.stderr),
            stdout: self.decode(output.stdout),
            stderr: self.decode(output.stderr),
            cache_error: false,
        };
        let found =
            |texts: &Commas<String>, output: &str| texts.0.iter().any(|text| output.contains(text));
        if ran.timed_out {
            ran.stdout = format!(
                "{label} : Timed out after {} seconds",
                self.timeout.unwrap_or_default()
            );
        } else if self.success_retcodes.0.contains(&code)
            || found(&self.success_stdout, &ran.stdout)
            || found(&self.success_stderr, &ran.stderr)
        {
            ran.retcode = Some(0);
        }
        self.log(&ran, label);
        if self.hide_output {
            (ran.stdout, ran.stderr) = Default::default();
        }
        Ok(ran)
    }

    fn configure<'a>(&self, mut command: Command<'a>) -> Result<Command<'a>> {
        if self.reset_system_locale {
            command = command.envs(LOCALE.map(|name| (name, "C")));
        }
        if self.clean_env {
            command = command.base_environment(BaseEnvironment::Empty);
        }
        if let Some(text) = &self.stdin {
            command = command.stdin(if self.stdin_raw_newlines {
                text.clone()
            } else {
                text.replace(r"\n", "\n")
            });
        }
        if self.umask == Some(Mode(0)) {
            bail!("Zero umask is not allowed.");
        }
        Ok(command
            .envs(self.variables()?)
            .current_dir(given(&self.cwd))
            .user(given(&self.runas))
            .group(given(&self.group))
            .path_prefix(given(&self.prepend_path))
            .umask(self.umask.map(|mode| mode.0)))
    }

    fn decode(&self, bytes: Vec<u8>) -> String {
        let mut text: String = match self.output_encoding {
            Some(Encoding::Latin1) => bytes.into_iter().map(char::from).collect(),
            Some(Encoding::Utf8) | None => String::from_utf8_lossy(&bytes).into_owned(),
        };
        if self.rstrip {
            text.truncate(text.trim_end().len());
        }
        text
    }

    fn log(&self, ran: &Ran, label: &str) {
        let failed = !ran.succeeded() && !self.ignore_retcode;
        let level = match self.output_loglevel {
            Loudness::Quiet => return,
            _ if failed => Level::Error,
            Loudness::Trace => Level::Trace,
            Loudness::Debug => Level::Debug,
            Loudness::Info => Level::Info,
            Loudness::Warning => Level::Warning,
            Loudness::Error => Level::Error,
        };
        if failed {
            log::error(&format!(
                "Command '{}' failed with return code: {}",
                program(label),
                ran.retcode.unwrap_or_default()
            ));
        }
        for (stream, text) in [("stdout", &ran.stdout), ("stderr", &ran.stderr)] {
            if !text.is_empty() && !self.hide_output {
                log::log(level, &format!("{stream}: {text}"));
            }
        }
    }
}

/// An argument that is not empty.
pub fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.is_empty())
}

/// A command's first word. The others may be secret.
fn program(label: &str) -> &str {
    label.split_whitespace().next().unwrap_or_default()
}
