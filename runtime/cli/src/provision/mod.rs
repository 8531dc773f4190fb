//! `saltern provision`: install the config and keys that a provisioner staged.

mod install;
mod staged;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::common::Common;
use crate::terminal;
use staged::Staged;

/// What `saltern provision` is given.
#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds any of minion, minion_id, grains, minion.pem and minion.pub
    #[arg(long, value_name = "DIR")]
    from: PathBuf,
    /// Replace files that exist with other contents, and keep a backup of each
    #[arg(long)]
    force: bool,
    /// Then run the highstate
    #[arg(long)]
    apply: bool,
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    ensure!(
        rustix::process::geteuid().is_root(),
        "only root can install a minion's config and keys, so nothing was changed. Run this through sudo"
    );
    let main_file = saltern_config::config_file(common.config_dir());
    let conf_dir = main_file.parent().unwrap_or(&main_file);
    let staged = Staged::read(&args.from)?;
    staged.check_keys()?;
    let config = staged.config(conf_dir)?;
    for name in &staged.unused {
        let path = args.from.join(name);
        terminal::complain(&format!("warning: {} is not used", path.display()));
    }
    let report = install::all(&staged, config, args.force)?;
    terminal::print(&terminal::defuse(&report, &[]))?;
    if !args.apply {
        return Ok(ExitCode::SUCCESS);
    }
    // A new process starts from the files as they now are, as every later run will.
    let mut call = Command::new(std::env::current_exe()?);
    call.arg0("saltern")
        .args(["call", "--config-dir"])
        .arg(conf_dir);
    call.args(common.log_flag());
    let error = call
        .args(["--retcode-passthrough", "state.highstate"])
        .exec();
    Err(error).context("cannot run the highstate")
}
