//! The `saltern` binary. It picks a command and an exit code; libraries do the work.
//!
//! A command is a module with an `Args` struct and a `run` function, and a variant of [`Command`].

#![expect(
    clippy::disallowed_methods,
    reason = "the user names these files, in a command or an option"
)]

mod bridge;
mod call;
mod check;
mod common;
mod installing;
mod interrupt;
mod journal;
mod library;
mod logging;
mod manual;
mod minion;
mod module;
mod output;
mod plan;
mod policy;
mod progress;
mod provision;
mod query;
mod report;
mod roots;
mod serve;
mod ssh;
mod ssh_target;
mod terminal;
mod undo;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use common::Common;

/// The exit code for a wrong command line: `EX_USAGE`, as in Salt.
const USAGE: u8 = 64;

/// The names under which a link to the binary stands for one command.
const LINKS: &[(&str, &str)] = &[
    ("salt-call", "call"),
    ("salt-minion", "minion"),
    ("salt-ssh", "ssh"),
    ("salt-proxy", "proxy"),
];

/// A Salt minion whose modules are sandboxed WebAssembly components
#[derive(Parser)]
#[command(
    name = "saltern",
    bin_name = "saltern",
    version,
    propagate_version = true
)]
#[command(args_override_self = true, infer_long_args = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Run one function on this machine, as salt-call does
    Call(Box<call::Args>),
    /// Show what state.apply would change, and change nothing
    Plan(Box<plan::Args>),
    /// Take jobs from a master and run the schedule, as salt-minion does
    Minion(minion::Args),
    /// Run one function on machines that have only sshd, as salt-ssh does
    Ssh(Box<ssh::Args>),
    /// Take jobs for a device that runs no minion, as salt-proxy does
    Proxy(minion::Args),
    /// Say what stands between a config and tree that Salt runs, and Saltern
    Check(check::Args),
    /// Install the config and keys that a provisioner staged
    Provision(provision::Args),
    /// Write the man pages and the shell completions
    #[command(hide = true)]
    Manual(manual::Args),
    /// Check the policy, ask it a question, or learn one from a job
    Policy(policy::Args),
    /// Show what jobs changed, and what they were denied
    Journal(journal::Args),
    /// Put back the files that a job changed
    Undo(undo::Args),
    /// Run the jobs that tenants' users send to a Unix socket
    Serve(serve::Args),
    /// Answer one request of the Salt extension
    #[command(hide = true)]
    Bridge,
    /// Do one job for `saltern ssh`
    #[command(hide = true)]
    SshTarget(ssh_target::Args),
    /// Write, test, sign, publish and install modules
    Module(module::Args),
    /// Install Salt's own Python modules and its extensions
    Library(library::Args),
}

fn main() -> ExitCode {
    saltern_minion::serve_as_compiler();
    saltern_ssh::serve_as_askpass();
    #[cfg(target_env = "gnu")]
    merge_freed_memory();
    let Cli { command, common } = match parse() {
        Ok(cli) => cli,
        Err(error) => {
            // If even this cannot be printed, the exit code is all that is left to give.
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { USAGE } else { 0 });
        }
    };
    let outcome = match command {
        Command::Ssh(_) | Command::Serve(_) | Command::Provision(_) if common.proxyid.is_some() => {
            Err(anyhow::anyhow!(
                "this command is not for proxy minions: leave out --proxyid"
            ))
        }
        Command::Bridge => bridge::run(&common),
        Command::SshTarget(args) => ssh_target::run(args),
        Command::Call(args) => call::run(*args, &common),
        Command::Plan(args) => plan::run(*args, &common),
        Command::Minion(args) => minion::run(args, &common),
        Command::Ssh(args) => ssh::run(*args, &common),
        Command::Proxy(args) => minion::run_proxy(args, &common),
        Command::Check(args) => check::run(args, &common),
        Command::Provision(args) => provision::run(args, &common),
        Command::Manual(args) => manual::run(args),
        Command::Policy(args) => policy::run(args, &common),
        Command::Journal(args) => journal::run(args, &common),
        Command::Undo(args) => undo::run(args, &common),
        Command::Serve(args) => serve::run(args, &common),
        Command::Module(args) => module::run(args, &common),
        Command::Library(args) => library::run(args, &common),
    };
    outcome.unwrap_or_else(|error| {
        terminal::complain(&format!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

/// glibc keeps small freed blocks apart. That scatters what a large run allocates next, so that each of
/// 10,000 states takes a third longer than each of 1,000.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "the allocator has only a C interface")]
fn merge_freed_memory() {
    // SAFETY: it takes two numbers, and no other thread runs yet.
    unsafe { libc::mallopt(libc::M_MXFAST, 0) };
}

fn parse() -> Result<Cli, clap::Error> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let program = words.first().and_then(|path| Path::new(path).file_name());
    if let Some((_, command)) = LINKS
        .iter()
        .find(|(link, _)| program == Some(link.as_ref()))
    {
        words.insert(1, command.into());
    }
    let mut flags = words.iter().take_while(|word| *word != "--");
    if flags.any(|word| word == "--args-stdin") {
        for line in std::io::stdin().lines() {
            words.push(line?.into());
        }
    }
    let matches = Cli::command().try_get_matches_from(&words);
    let matches = matches.map_err(call::explain_unsupported)?;
    match matches.subcommand() {
        Some(("ssh", given)) => ssh::parse_with_saltfile(words, given),
        _ => Cli::from_arg_matches(&matches),
    }
}
