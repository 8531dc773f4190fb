//! `saltern ssh-target`: what `saltern ssh` runs on a target.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::ValueEnum;
use saltern_ssh::Agent;

use crate::interrupt::Interrupt;
use crate::logging::{Level, Log};

/// What `saltern ssh-target` is given.
#[derive(clap::Args)]
pub struct Args {
    /// Check that this binary has the digest, and move it to its place
    #[arg(long, value_name = "DIGEST")]
    install: Option<String>,
}

/// Runs the command.
pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(digest) = args.install {
        Agent::install(&digest)?;
        return Ok(ExitCode::SUCCESS);
    }
    let agent = Agent::receive()?;
    Log::start(Level::from_str(agent.log_level(), true).unwrap_or(Level::Quiet));
    let interrupt = Interrupt::with_last_words(agent.config(), agent.last_words())?;
    agent.run(Arc::new(interrupt));
    Ok(ExitCode::SUCCESS)
}
