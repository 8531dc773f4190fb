//! The execution functions.

use saltern_sdk::process::{self, Command};
use saltern_sdk::sources::Variables;
use saltern_sdk::{
    Arg, Args, Content, Error, Map, Needs, Result, Value, ValueExt, bail, file, function, json,
    log, needs,
};

use crate::options::{OPTIONS, Options, Ran};
use crate::script;

const LINE: Needs = needs![
    OPTIONS,
    shell("{cmd}"),
    change("{cmd[]}"),
    change("{shell}", "-c", "{cmd}"),
];
const SCRIPT: Needs = needs![OPTIONS, script(), source("{source}")];

/// The named arguments that no parameter takes.
#[derive(Args)]
struct Rest {
    /// Other arguments. A script's template sees them as variables.
    #[arg(rest)]
    kwargs: Map,
}

impl Rest {
    /// Whether the call is the job itself, from the command line or the master.
    fn is_job(&self) -> bool {
        self.kwargs.contains_key("__pub_jid")
    }

    /// Warns of the arguments that were not used, and lets a failure fail the job.
    fn conclude(&self, ran: Ran, options: &Options) -> Ran {
        // Salt's modules pass on what only Windows takes, such as `password=None`.
        let given = self.kwargs.iter().filter(|(_, value)| !value.is_null());
        for (name, _) in
            given.filter(|(name, _)| !name.starts_with("__") && options.template.is_none())
        {
            log::warning(&format!(
                "The argument '{name}' of a cmd function was not used"
            ));
        }
        if self.is_job() && !options.ignore_retcode {
            saltern_sdk::run::set_exit_code(ran.retcode.unwrap_or(0));
        }
        ran
    }
}

#[derive(Args)]
struct LineArgs {
    /// The command: a line, or a list of the program and its arguments.
    cmd: Value,
    #[arg(flatten)]
    options: Options,
    /// Fail the call if the command fails.
    raise_err: bool,
    #[arg(flatten)]
    rest: Rest,
}

impl LineArgs {
    fn run(mut self, merge: bool) -> Result<Ran> {
        self.options.refuse_pillar(self.rest.kwargs.get("pillar"))?;
        let line = self
            .options
            .render("cmd")?
            .unwrap_or_else(|| self.cmd.to_text());
        let command = match &self.cmd {
            Value::Null => bail!("Argument 'cmd' is required"),
            Value::Array(words) => {
                let mut words = words.iter().map(Value::to_text);
                Command::new(words.next().ok_or("The command is empty")?).args(words)
            }
            _ => self.options.line(
                &line,
                self.options.python_shell.unwrap_or(self.rest.is_job()),
            )?,
        };
        let ran = self.options.run(command, &line, merge)?;
        if self.raise_err && !ran.succeeded() && !self.options.ignore_retcode {
            return Err(Error::Failed(ran.stdout));
        }
        Ok(self.rest.conclude(ran, &self.options))
    }
}

/// Runs a command, and returns its standard output and error together.
#[function(needs(LINE))]
fn run(args: LineArgs) -> Result<String> {
    Ok(args.run(true)?.whole()?.stdout)
}

/// As `cmd.run`, with a shell by default wherever it is called from.
#[function(needs(LINE))]
fn shell(mut args: LineArgs) -> Result<String> {
    args.options.python_shell.get_or_insert(true);
    run(args)
}

/// Runs a command, and returns its `pid`, `retcode`, `stdout` and `stderr`.
#[function(needs(LINE))]
fn run_all(args: LineArgs) -> Result<Map> {
    Ok(args.run(false)?.whole()?.to_map())
}

/// Runs a command, and returns its standard output.
#[function(needs(LINE))]
fn run_stdout(args: LineArgs) -> Result<String> {
    args.run(false)?.into_stdout()
}

/// Runs a command, and returns its standard error.
#[function(needs(LINE))]
fn run_stderr(args: LineArgs) -> Result<String> {
    args.run(false)?.into_stderr()
}

/// Runs a command, and returns its exit code.
#[function(needs(LINE))]
fn retcode(args: LineArgs) -> Result<Option<i32>> {
    Ok(args.run(true)?.retcode)
}

/// Starts a command in the background, and returns its `pid`.
#[function(needs(LINE))]
fn run_bg(mut args: LineArgs) -> Result<Value> {
    args.options.bg = true;
    Ok(json!({ "pid": args.run(false)?.pid }))
}

#[derive(Args)]
struct ScriptArgs {
    /// The script's source.
    source: String,
    /// Its arguments, as a list or one text.
    #[arg(name = "args")]
    arguments: Value,
    #[arg(flatten)]
    options: Options,
    #[arg(flatten)]
    _variables: Variables,
    #[arg(flatten)]
    rest: Rest,
}

impl ScriptArgs {
    fn run(self) -> Result<Ran> {
        let ran = script::run(&self.source, &self.arguments, &self.options)?;
        Ok(self.rest.conclude(ran, &self.options))
    }
}

/// Fetches a script and runs it. Returns what `cmd.run_all` does.
#[function(needs(SCRIPT))]
fn script(args: ScriptArgs) -> Result<Map> {
    Ok(args.run()?.whole()?.to_map())
}

/// Fetches a script, runs it, and returns its exit code.
#[function(needs(SCRIPT))]
fn script_retcode(args: ScriptArgs) -> Result<Option<i32>> {
    Ok(args.run()?.retcode)
}

#[derive(Args)]
struct CodeArgs {
    /// The interpreter, such as `python3`.
    lang: String,
    /// The program's text.
    code: String,
    #[arg(flatten)]
    options: Options,
    /// Its argument, or a list of them.
    #[arg(name = "args")]
    arguments: Value,
    #[arg(flatten)]
    rest: Rest,
}

/// Hands a program's text to an interpreter. Returns what `cmd.run_all` does.
#[function(needs(OPTIONS, script()))]
fn exec_code_all(args: CodeArgs) -> Result<Map> {
    let body = Content::from_bytes(args.code.as_bytes())?;
    let command = script::command(&body, "", Some(&args.lang), &args.options);
    let ran = args.options.run(
        command.args(Vec::<String>::from_value(args.arguments)?),
        &args.lang,
        false,
    )?;
    Ok(args.rest.conclude(ran, &args.options).whole()?.to_map())
}

/// Hands a program's text to an interpreter, and returns its standard output.
#[function(needs(OPTIONS, script()))]
fn exec_code(args: CodeArgs) -> Result<Option<Value>> {
    Ok(exec_code_all(args)?.remove("stdout"))
}

/// The path of a program, or `None`.
#[function(needs(stat("{cmd}")))]
fn which(
    /// The program's name.
    cmd: String,
) -> Result<Option<String>> {
    process::which(&cmd)
}

/// The path of the first of some programs that is installed, or `None`.
#[function(needs(stat("{cmds[]}")))]
fn which_bin(
    /// The programs' names.
    cmds: Vec<String>,
) -> Result<Option<String>> {
    cmds.iter()
        .find_map(|name| process::which(name).transpose())
        .transpose()
}

/// Whether a program is installed.
#[function(needs(stat("{cmd}")))]
fn has_exec(
    /// The program's name.
    cmd: String,
) -> Result<bool> {
    Ok(process::which(&cmd)?.is_some())
}

/// The login shells of this machine.
#[function(needs(read("/etc/shells")))]
fn shells() -> Result<Vec<String>> {
    let text = file::read_text("/etc/shells")?.unwrap_or_default();
    Ok(text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(str::to_owned)
        .collect())
}
