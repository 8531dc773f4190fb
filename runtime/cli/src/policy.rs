//! `saltern policy`: check the policy, ask it a question, or learn one from a job.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use saltern_library::Library;
use saltern_machine::journal::Status;
use saltern_machine::users;
use saltern_minion::Minion;
use saltern_minion::install::Store;
use saltern_policy::{Access, Capability, Object, Permit, Verb};
use serde_json::json;

use crate::common::Common;
use crate::journal::Scope;
use crate::report::Report;
use crate::terminal;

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
    Explain(Explain),
    /// Print the smallest policy under which a job would run
    Learn(Learn),
}

#[derive(clap::Args)]
struct Check {
    /// Exit with 2 if there is a warning
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    report: Report,
}

#[derive(clap::Args)]
struct Explain {
    /// What would be done
    #[arg(value_parser = capability())]
    capability: Capability,
    /// What it would be done to: a path, function, package, URL or command line
    object: Option<String>,
    /// Ask for a job of this tenant [default: one of the minion's own]
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// Ask for this module or library. Its manifest may allow less
    #[arg(long, value_name = "NAME")]
    module: Option<String>,
    /// The mode that the path would get, such as 0644
    #[arg(long, value_parser = |text: &str| u32::from_str_radix(text, 8))]
    mode: Option<u32>,
    /// What would be done to a service [default: everything]
    #[arg(long, value_parser = verb())]
    verb: Option<Verb>,
    #[command(flatten)]
    report: Report,
}

#[derive(clap::Args)]
struct Learn {
    /// The job, or `last`
    jid: String,
    #[command(flatten)]
    scope: Scope,
}

fn capability() -> impl TypedValueParser<Value = Capability> {
    PossibleValuesParser::new(Capability::ALL.iter().map(|capability| capability.name()))
        .map(|name| Capability::from_name(&name).expect("it is one of the possible values"))
}

fn verb() -> impl TypedValueParser<Value = Verb> {
    PossibleValuesParser::new(Verb::ALL.map(Verb::name))
        .map(|name| Verb::from_name(&name).expect("it is one of the possible values"))
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    let minion = common.minion()?;
    let yes = match args.command {
        Command::Check(args) => check(&args, &minion)?,
        Command::Explain(args) => explain(&args, &minion)?,
        Command::Learn(args) => learn(&args, &minion).map(|()| true)?,
    };
    Ok(ExitCode::from(if yes { 0 } else { NO }))
}

/// A policy that is not valid has stopped the command before this.
fn check(args: &Check, minion: &Minion) -> Result<bool> {
    let mut warnings = minion.policy().warnings(&minion.own_folders(), users::uid);
    let libraries = Store::<Library>::of(minion);
    warnings.extend((minion.policy()).missing_libraries(|name| libraries.has(name)));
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

fn explain(args: &Explain, minion: &Minion) -> Result<bool> {
    let capability = args.capability;
    let access =
        Access::new(capability, args.object.as_deref().unwrap_or_default()).with_verb(args.verb);
    let object = access.request().object;
    let is_bare = matches!(object, Object::None);
    ensure!(
        is_bare == args.object.is_none(),
        "{capability} takes {} object",
        if is_bare { "no" } else { "an" }
    );
    ensure!(
        args.mode.is_none() || matches!(object, Object::Path(_)),
        "--mode goes only with a path"
    );
    ensure!(
        args.verb.is_none() || capability == Capability::Service,
        "--verb goes only with service"
    );

    let answer = minion.explain(
        args.tenant.as_deref(),
        args.module.as_deref(),
        &access,
        args.mode,
    )?;
    let waived = answer
        .as_ref()
        .is_err_and(|denial| denial.is_waivable() && !minion.policy().enforces());
    let data = match &answer {
        Ok(permits) => json!({"allowed": true, "because": permits}),
        Err(denial) => {
            json!({"allowed": false, "rule": denial.rule, "remedy": denial.remedy, "waived": waived})
        }
    };
    let reason = |permit: &Permit| match &permit.line {
        Some(line) => format!("\n  {} ({line})", permit.rule),
        None => format!("\n  {}", permit.rule),
    };
    args.report.show(&data, || match &answer {
        Ok(permits) => format!("Allowed:{}", String::from_iter(permits.iter().map(reason))),
        Err(denial) if waived => {
            format!("{denial}\nThe policy is not enforced, so a job would go on.")
        }
        Err(denial) => denial.to_string(),
    })?;
    Ok(answer.is_ok())
}

fn learn(args: &Learn, minion: &Minion) -> Result<()> {
    let job = args.scope.find(minion, &args.jid)?;
    let jid = &job.header.jid;
    ensure!(
        job.finished.is_some(),
        "job {jid} did not run to its end, so what it needs is not known"
    );
    if job
        .entries
        .iter()
        .any(|entry| entry.status == Status::Denied)
    {
        tracing::warn!(
            "Job {jid} was denied something, and may need more than it came to ask for. \
             To learn it all, run it with `enforce: false` in the policy."
        );
    }
    let policy = minion
        .policy()
        .learn(job.header.tenant.as_deref(), &job.used);
    terminal::print(&format!("# Learned from job {jid}.\n{}", policy.trim_end()))
        .context("cannot write to standard output")
}
