//! `saltern call`: run one function on this machine.

mod flags;
mod watcher;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use saltern_config::Config;
use saltern_fleet::{Remote, uses_master};
use saltern_minion::{Error, Minion, Request, Return, Secrets};
use saltern_minion::{outputter, parse_arguments, returner_names};
use saltern_value::{Dict, dict};

use crate::common::Common;
use crate::interrupt::hold;
use crate::output::{Format, Output};
use crate::serve::client;
use crate::terminal;
pub use flags::{Args, Target, explain_unsupported};
use watcher::Watcher;

/// What salt-call exits with when there is no such function.
const UNAVAILABLE: u8 = 255;

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    execute(&args, common, show)
}

/// Shows how a job ended, and gives the exit code. It is handed a way to find the minion's ID, which may
/// wait for DNS.
type Show = fn(&Args, Output, &Request, &dyn Fn() -> String, Result<Return, Error>) -> Result<u8>;

/// Runs the job here, or through `saltern serve`.
pub fn execute(args: &Args, common: &Common, show: Show) -> Result<ExitCode> {
    if let Some(tenant) = &args.target.tenant {
        let socket = client::route(args.target.socket.as_deref(), common.config_dir())?;
        args.target.check_for_tenant(socket.is_some())?;
        if let Some(socket) = socket {
            let config = Config::from_options("/".as_ref(), &args.target.overrides(&args.output)?);
            let output = Output::open(&args.output, &config)?;
            let request = request(args);
            let (id, result) = client::call(&socket, tenant, &request)?;
            return show(args, output, &request, &|| id.clone(), result).map(ExitCode::from);
        }
    }
    let config = common.start(&args.target.overrides(&args.output)?)?;
    // A mistake in how to show the result must come out before anything is changed.
    let output = Output::open(&args.output, &config)?;
    let minion = Minion::new(config)?;
    let _hold = (args.target.tenant.as_deref().map(|it| hold(&minion, it))).transpose()?;
    let has_master = uses_master(minion.config()) && args.target.tenant.is_none();
    let master = has_master
        .then(|| Remote::connect(minion.config()).map(Arc::new))
        .transpose()?;

    let mut request = request(args);
    request.tenant.clone_from(&args.target.tenant);
    request.secrets = Some(Secrets::for_job());
    let metadata = args.target.set_metadata.as_ref();
    request.publication = metadata.map(|metadata| dict! { "metadata" => metadata });
    let watcher = Arc::new(Watcher::start(minion.config(), output)?);
    request.observer = Some(watcher.clone());
    request.master = master.clone().map(|master| master as _);
    let outcome = minion.call(request.clone());
    if let Some(Err(error)) = master.map(|master| master.report(&request, &outcome, metadata)) {
        tracing::error!("The result is not in the master's job cache: {error}");
    }
    let id = || minion.config().id().to_owned();
    let returners = returners(args, minion.config());
    let returned = outcome.as_ref().ok().filter(|_| !returners.is_empty());
    let result = returned.map(|returned| for_returners(args, &request, returned, id()));
    let shown = watcher
        .finish()
        .map(|output| show(args, output, &request, &id, outcome));
    if let Some(result) = result {
        minion.send_to_returners(&returners, &result, request);
    }
    let code = shown.transpose()?;
    // The process is about to end, which frees a sandbox sooner than taking it apart does.
    std::mem::forget(minion);
    Ok(watcher
        .exit_code()
        .or(code)
        .map_or(ExitCode::FAILURE, ExitCode::from))
}

fn show(
    args: &Args,
    output: Output,
    request: &Request,
    id: &dyn Fn() -> String,
    result: Result<Return, Error>,
) -> Result<u8> {
    let function = &request.function;
    let returned = match result {
        Ok(returned) => returned,
        Err(error) => return Ok(report(function, &error)),
    };
    let retcode = returned.status();
    let (value, format) = if args.metadata {
        (
            describe(args, request, &returned, id()).into(),
            Format::Nested,
        )
    } else {
        (returned.value, Format::usual_for(function))
    };
    output.show(&value, format, retcode != 0)?;
    // As for the minion: the process is about to end.
    std::mem::forget(value);
    Ok(match retcode {
        0 => 0,
        // Only the low byte reaches the shell, and a failure must not turn into 0.
        _ if args.retcode_passthrough => (retcode as u8).max(1),
        _ => 1,
    })
}

/// A job and its result, as `--metadata` shows them.
fn describe(args: &Args, request: &Request, returned: &Return, id: String) -> Dict {
    let job = dict! {
        "jid" => &returned.jid,
        "return" => &returned.value,
        "retcode" => returned.status(),
        "id" => id,
        "fun" => &request.function,
        "fun_args" => request.masked(&args.arguments.clone().into()),
    };
    if let Some(metadata) = &args.target.set_metadata {
        job.insert("metadata", request.masked(metadata));
    }
    job
}

/// The same for returners. As in Salt, `success` says only that the function gave a value.
fn for_returners(args: &Args, request: &Request, returned: &Return, id: String) -> Dict {
    let job = describe(args, request, returned, id);
    job.insert("success", true);
    if let Some(name) = outputter(&request.function) {
        job.insert("out", name);
    }
    job
}

/// The minion's returners get the results of the functions that it is asked for by name.
fn returners(args: &Args, config: &Config) -> Vec<String> {
    let is_own_call = args.function.is_some() && !args.doc && args.target.tenant.is_none();
    returner_names(config.get("return").filter(|_| is_own_call))
}

fn request(args: &Args) -> Request {
    match &args.function {
        Some(name) if args.doc => Request::new("sys.doc").arg(format!("{name}*")),
        None if args.doc => Request::new("sys.doc"),
        None => Request::new("grains.items"),
        Some(function) => {
            let mut request = Request::new(function);
            (request.args, request.kwargs) =
                parse_arguments(&args.arguments, &args.target.no_parse);
            request
        }
    }
}

/// Says why there is no value, and gives the exit code.
pub fn report(function: &str, error: &Error) -> u8 {
    let (message, code) = match error {
        Error::Unavailable(_) => (error.to_string(), UNAVAILABLE),
        Error::Denied(_) => (error.to_string(), 1),
        Error::Arguments(_) => {
            let usage = format!("For its usage, run: saltern call --local --doc {function}");
            (format!("Passed invalid arguments: {error}\n{usage}"), 1)
        }
        _ => (format!("Error running '{function}': {error}"), 1),
    };
    terminal::complain(&message);
    code
}
