//! `saltern minion` and `saltern proxy`: the daemon, and its workers.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use saltern_fleet::{Error, Worker};
use saltern_value::dict;

use crate::common::Common;
use crate::interrupt::Interrupt;
use crate::logging::{self, Level};

/// What salt-minion exits with when its key is refused: `EX_NOPERM`.
const REJECTED: u8 = 77;

/// What `saltern minion` is given.
#[derive(clap::Args)]
pub struct Args {
    /// The log's file [default: the option log_file]
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// What to log there [default: the option log_level_logfile, or as on standard error]
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    log_file_level: Option<Level>,
    /// Do one job for the daemon that started this process.
    #[arg(long, hide = true)]
    worker: bool,
    /// With --worker: poll a beacon instead.
    #[arg(long, hide = true, requires = "worker")]
    beacon: bool,
    /// With --worker: hold a proxy's connection to its device instead.
    #[arg(long, hide = true, requires = "worker")]
    device: bool,
}

/// Runs `saltern proxy`.
pub fn run_proxy(args: Args, common: &Common) -> Result<ExitCode> {
    ensure!(
        common.proxyid.is_some(),
        "a proxy needs its id: pass --proxyid ID"
    );
    run(args, common)
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    if args.beacon {
        saltern_fleet::serve_beacon(logging::start_for_daemon)?;
        return Ok(ExitCode::SUCCESS);
    }
    if args.device {
        saltern_fleet::serve_device(logging::start_for_daemon)?;
        return Ok(ExitCode::SUCCESS);
    }
    if args.worker {
        let worker = Worker::receive()?;
        logging::start_for_daemon(worker.config());
        let interrupt = Interrupt::with_last_words(worker.config(), worker.last_words())?;
        worker.run(Arc::new(interrupt))?;
        return Ok(ExitCode::SUCCESS);
    }
    // Workers get the flags as options.
    let program = common
        .proxyid
        .as_ref()
        .map_or("salt-minion", |_| "salt-proxy");
    let overrides = dict! { "__cli" => program };
    for (option, level) in [
        ("log_level", common.log_level),
        ("log_level_logfile", args.log_file_level),
    ] {
        if let Some(level) = level.and_then(|level| level.to_possible_value()) {
            overrides.insert(option, level.get_name());
        }
    }
    if let Some(path) = &args.log_file {
        overrides.insert("log_file", &*std::path::absolute(path)?.to_string_lossy());
    }
    let config = common.load(&overrides)?;
    logging::start_for_daemon(&config);
    for warning in config.warnings() {
        tracing::warn!("{warning}");
    }
    let Err(error) = saltern_fleet::serve(config, worker) else {
        return Ok(ExitCode::SUCCESS);
    };
    tracing::error!("The minion stops: {error}");
    Ok(match error {
        Error::Rejected(_) => REJECTED.into(),
        _ => ExitCode::FAILURE,
    })
}

/// This very program, even after an upgrade has replaced its file.
fn worker() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("saltern").args(["minion", "--worker"]);
    command
}
