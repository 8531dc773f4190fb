//! `saltern serve`: runs the jobs that tenants' users send to a Unix socket.
//!
//! The [`client`] is a command with `--tenant`. The [`daemon`] knows its caller by peer credentials, and
//! gives each job to a [`worker`], a process of its own under the tenant's limits.

mod aside;
pub mod client;
mod daemon;
mod protocol;
mod queries;
mod queue;
mod refusals;
mod rules;
mod socket;
mod supervise;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use saltern_value::Dict;

use crate::common::Common;

/// What `saltern serve` is given.
#[derive(clap::Args)]
pub struct Args {
    /// Where to listen [default: /run/saltern/serve.sock, under root_dir]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Run the one job that the daemon writes to standard input.
    #[arg(long, hide = true)]
    worker: bool,
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    if args.worker {
        worker::run()?;
    } else {
        let config = common.start(&Dict::new())?;
        let path = args.socket.unwrap_or_else(|| socket::path(&config));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(daemon::run(&config, &path))?;
    }
    Ok(ExitCode::SUCCESS)
}
