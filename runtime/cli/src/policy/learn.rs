//! `saltern policy learn`: the lines of policy that a job needs.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use saltern_fleet::{Remote, uses_master};
use saltern_machine::journal::Status;
use saltern_minion::{Minion, PLAN, Request, parse_arguments};
use saltern_policy::{Learner, Lesson, Use};
use saltern_value::{Dict, Value};

use super::machine::ThisMachine;
use crate::common::Common;
use crate::interrupt::hold;
use crate::journal::Scope;
use crate::terminal;

/// The most failed states that are named.
const MAX_NAMED: usize = 10;

/// What `saltern policy learn` is given.
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("trial").args(["plan", "dry_run"])))]
pub struct Args {
    /// A job of the journal, or `last`. With --plan or --dry-run, the arguments of state.apply
    #[arg(value_name = "JID | ARGUMENTS", required_unless_present = "trial")]
    words: Vec<String>,
    /// Plan a run, and print what the entry of the tenant or the module lacks for it
    #[arg(long)]
    plan: bool,
    /// The same with test=True, which needs no root and sees less
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    scope: Scope,
    /// Learn only the entry of this module, library or Python file
    #[arg(long, value_name = "NAME")]
    module: Option<String>,
    /// List each path by name, and never its folder
    #[arg(long)]
    exact: bool,
    /// Use this machine's states and pillar, not a master's
    #[arg(long, requires = "trial")]
    local: bool,
}

/// Runs the command.
pub fn run(args: &Args, common: &Common) -> Result<()> {
    let overrides = Dict::new();
    if args.local {
        overrides.insert("file_client", "local");
    }
    let minion = Minion::new(common.start(&overrides)?)?;
    let is_trial = args.plan || args.dry_run;
    let (tenant, used) = match is_trial {
        true => (args.scope.tenant.clone(), try_out(args, &minion)?),
        false => recall(args, &minion)?,
    };
    let lesson = Lesson {
        used: &used,
        tenant: tenant.as_deref(),
        module: args.module.as_deref(),
        is_addition: is_trial,
        is_exact: args.exact,
    };
    let yaml = minion.policy().learn(&lesson, &ThisMachine::of(&minion));
    if yaml.is_empty() {
        terminal::complain(&match &args.module {
            Some(name) => format!("Nothing to add: {name} lacked nothing, or was not called."),
            None => "Nothing to add: the tenant lacked nothing.".to_owned(),
        });
        return Ok(());
    }
    terminal::print(yaml.trim_end()).context("cannot write to standard output")
}

/// The tenant of a job in the journal, and what the job asked for.
fn recall(args: &Args, minion: &Minion) -> Result<(Option<String>, Vec<Use>)> {
    let [jid] = &args.words[..] else {
        bail!("give one job to learn from. To try states instead, add --plan");
    };
    let job = args.scope.find(minion, jid)?;
    let jid = &job.header.jid;
    ensure!(
        job.finished.is_some(),
        "job {jid} did not run to its end, so what it needs is not known"
    );
    if (job.entries.iter()).any(|entry| entry.status == Status::Denied) {
        tracing::warn!(
            "Job {jid} was denied something, and may need more than it came to ask for. \
             --plan goes on past most denials."
        );
    }
    Ok((job.header.tenant, job.used))
}

/// What the learner's entry lacks for a plan or a dry run.
fn try_out(args: &Args, minion: &Minion) -> Result<Vec<Use>> {
    let learner = match (&args.module, &args.scope.tenant) {
        (Some(name), _) => Learner::Module(name.clone()),
        (None, Some(_)) => Learner::Tenant,
        (None, None) => bail!("say whose entry to learn, with --tenant or --module"),
    };
    let mut request = Request::new(if args.plan { PLAN } else { "state.apply" });
    (request.args, request.kwargs) = parse_arguments(&args.words, &[]);
    ensure!(
        request.kwargs.get("test").is_none(),
        "leave out test=: learning changes nothing in any case"
    );
    if args.dry_run {
        request.kwargs.insert("test", true);
    }
    request.tenant.clone_from(&args.scope.tenant);
    let _hold = (request.tenant.as_deref().map(|it| hold(minion, it))).transpose()?;
    if request.tenant.is_none() && uses_master(minion.config()) {
        request.master = Some(Arc::new(Remote::connect(minion.config())?));
    }
    let (wanted, outcome) = minion.learn(request, learner);
    let failures = failures(&outcome?.value);
    if !failures.is_empty() {
        let advice = match wanted.is_empty() {
            true => "no line in this entry mends that",
            false => "it may need more: add these lines, and learn again",
        };
        let more = (failures.len() > MAX_NAMED)
            .then(|| format!("and {} more", failures.len() - MAX_NAMED));
        let named = Vec::from_iter(failures.into_iter().take(MAX_NAMED).chain(more));
        let report = format!(
            "Some of the run failed, and {advice}.\n  {}",
            named.join("\n  ")
        );
        ensure!(!wanted.is_empty(), report);
        terminal::complain(&report);
    }
    Ok(wanted)
}

/// A line for each state that failed of itself, or for each error that kept all from running.
fn failures(returned: &Value) -> Vec<String> {
    let first_line = |text: &Value| text.to_str().lines().next().unwrap_or_default().to_owned();
    let Value::Dict(states) = returned else {
        let errors = returned.items().unwrap_or_else(|| vec![returned.clone()]);
        return errors.iter().map(first_line).collect();
    };
    let failure = |(_, state): (Value, Value)| {
        let comment = first_line(&state.get("comment")?);
        let has_failed = state.get("result")?.as_bool() == Some(false)
            && !comment.starts_with("One or more requisite failed");
        has_failed.then_some(format!("{}: {comment}", state.get("__id__")?))
    };
    states.iter().filter_map(failure).collect()
}
