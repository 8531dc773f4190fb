//! `saltern plan`: show what `state.apply` would change.

use std::process::ExitCode;

use anyhow::Result;
use saltern_minion::{Error, PLAN, Return};

use crate::call::{self, Target};
use crate::common::Common;
use crate::output::{self, Format, Output, Review};

/// The exit codes besides 0, which are those of `terraform plan -detailed-exitcode`.
const FAILS: u8 = 1;
pub const WOULD_CHANGE: u8 = 2;

/// What `saltern plan` is given.
#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if nothing would change, 2 if something would, and 1 if the run would fail."
)]
pub struct Args {
    /// Those of state.apply: SLS names between commas, and NAME=VALUE [default: the top file's states]
    arguments: Vec<String>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: output::Flags,
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    let call = call::Args::of(PLAN, args.arguments, args.target, args.output);
    call::execute(&call, common, |_, output, _, _, result| {
        show(output, result)
    })
}

fn show(output: Output, result: Result<Return, Error>) -> Result<u8> {
    let returned = match result {
        Ok(returned) => returned,
        Err(error) => return Ok(call::report(PLAN, &error).min(FAILS)),
    };
    let review = Review::of(&returned.value);
    let code = match &review {
        Some(review) if returned.retcode == 0 && review.would_change() => WOULD_CHANGE,
        Some(_) if returned.retcode == 0 => 0,
        _ => FAILS,
    };
    let value = match review.filter(|_| output.is_data()) {
        Some(review) => review.to_value(),
        None => returned.value,
    };
    output.show(&value, Format::Plan, code == FAILS)?;
    Ok(code)
}
