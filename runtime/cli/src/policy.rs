//! `saltern policy`: check the policy, ask it a question, or learn one from a job.

mod explain;
mod learn;
mod machine;

use std::process::ExitCode;

use anyhow::Result;
use saltern_library::Library;
use saltern_minion::Minion;
use saltern_minion::install::Store;
use serde_json::json;

pub use self::explain::Question;
use self::machine::ThisMachine;
use crate::common::Common;
use crate::report::Report;

/// The exit code for the answer no. An error gives 1.
const NO: u8 = 2;

/// What `saltern policy` is given.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Validate the policy, and warn of grants that amount to root
    Check(Check),
    /// Say whether something is allowed, and by which rule
    Explain(explain::Args),
    /// Print the lines of policy that a job needs
    Learn(learn::Args),
}

#[derive(clap::Args)]
struct Check {
    /// Exit with 2 if there is a warning
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    report: Report,
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    let yes = match args.command {
        Command::Check(args) => check(&args, &common.minion()?)?,
        Command::Explain(args) => return explain::run(&args, common),
        Command::Learn(args) => learn::run(&args, common).map(|()| true)?,
    };
    Ok(ExitCode::from(if yes { 0 } else { NO }))
}

/// A policy that is not valid has stopped the command before this.
fn check(args: &Check, minion: &Minion) -> Result<bool> {
    let mut warnings = minion.policy().warnings(&ThisMachine::of(minion));
    let libraries = Store::<Library>::of(minion);
    warnings.extend((minion.policy()).missing_libraries(|name| libraries.has(name)));
    warnings.extend(minion.unusable_actions());
    let folder = minion.config().conf_dir().join("policy.d");
    args.report
        .show(&json!({"folder": folder, "warnings": warnings}), || {
            let lines: String = warnings
                .iter()
                .map(|it| format!("{}: warning: {}\n", it.line, it.message))
                .collect();
            let shown = folder.display();
            match warnings.len() {
                _ if !folder.exists() => {
                    format!("There is no {shown}, so the default policy applies.")
                }
                0 => format!("The policy in {shown} is valid."),
                count => format!("{lines}The policy in {shown} is valid. Warnings: {count}."),
            }
        })?;
    Ok(warnings.is_empty() || !args.deny_warnings)
}
