//! `saltern ssh`: run one function on machines that have only sshd.

mod board;
mod credentials;
mod flags;
mod outcome;
mod saltfile;
mod sweep;

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use saltern_config::Config;
use saltern_minion::{new_jid, parse_arguments};
use saltern_ssh::{Answer, Controller, Host, Job, Options, Roster};
use saltern_value::Dict;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::common::Common;
use crate::output::{Format, Output, Shown};
use crate::terminal;
use board::Board;
pub use flags::Args;
use outcome::Reply;
pub use saltfile::parse as parse_with_saltfile;
use sweep::Sweep;

const USUAL_MAX_PROCS: &str = "25";

/// salt-ssh shows the values of these, which salt-call masks.
const UNMASKED: [&str; 3] = ["pillar.get", "pillar.items", "pillar.raw"];

/// Runs the command. Whatever is wrong with the settings comes out before any target is reached.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    let overrides = args.overrides()?;
    if args.login.ssh_askpass {
        overrides.insert("ssh_passwd", credentials::ask_password()?);
    }
    let config =
        common.start_with(|| Ok(saltern_ssh::load_config(common.config_dir(), &overrides)?))?;
    warn(args.needless());
    let mut roster = Roster::load(&config)?;
    if args.targets.list_hosts {
        warn(roster.warnings());
        return list(&roster, &Output::open(&args.output, &config)?);
    }
    let (job, usual) = job(&args, &config)?;
    let mut hosts = roster.select(args.target())?;
    warn(roster.warnings());
    let at_once = max_procs(&config)?;
    let output = Output::open(&args.output, &config)?.naming_hosts();
    let is_on = |option| config.get(option).is_some_and(|flag| flag.is_true());
    let key_jobs = match is_on("ssh_key_deploy") {
        true => credentials::key_jobs(&config, &mut hosts)?,
        false => HashMap::new(),
    };
    let keys: BTreeSet<_> = hosts.iter().flat_map(|host| &host.private_key).collect();
    let missing = keys.into_iter().filter(|key| !key.exists());
    warn(missing.map(|key| {
        format!(
            "There is no key {}. --key-deploy would make it",
            key.display()
        )
    }));

    let jid = args.jid.clone().unwrap_or_else(new_jid);
    if is_on("verbose") {
        terminal::complain(&format!("Executing job with jid {jid}"));
    }
    let mut board = Board::new(output, usual, hosts.len(), is_on("static"));
    let options = Options::read(config, jid);
    let controller = Arc::new(Controller::new(options, &roster)?);
    let signal = stop_at_signal(&controller)?;
    let sweep = Sweep {
        at_once,
        batch: args.targets.batch,
        pause: Duration::from_secs(args.targets.batch_wait.unwrap_or(0).into()),
        is_failhard: args.targets.failhard,
        is_interrupted: &|| signal.get().is_some(),
    };
    let work = |host: &Host| visit(&controller, host, key_jobs.get(&host.id), &job);
    let not_run = sweep.run(&hosts, work, &mut board);
    let code = board.finish(not_run);
    Ok(signal
        .get()
        .map_or(code, |signal| 128 + *signal as u8)
        .into())
}

fn warn(warnings: impl Iterator<Item = impl std::fmt::Display>) {
    warnings.for_each(|warning| tracing::warn!("{warning}"));
}

fn list(roster: &Roster, output: &Output) -> Result<ExitCode> {
    let hosts: Dict = roster.hosts().map(|host| (&host.id, &host.host)).collect();
    output.show_all(&[Shown {
        host: roster.file().display().to_string(),
        value: hosts.into(),
        usual: Format::Nested,
        failed: false,
    }])?;
    Ok(ExitCode::SUCCESS)
}

/// The job, and the usual format of its value.
fn job(args: &Args, config: &Config) -> Result<(Job, Format)> {
    if args.raw_shell {
        return Ok((Job::Raw(args.words.join(" ")), Format::Nested));
    }
    saltern_ssh::check_tree_options(config)?;
    let (function, words) = args.words.split_first().context("name a function")?;
    let (positional, kwargs) = parse_arguments(words, &args.no_parse);
    if UNMASKED.contains(&function.as_str()) && !kwargs.contains("unmask") {
        kwargs.insert("unmask", true);
    }
    let job = Job::Call {
        function: function.clone(),
        args: positional,
        kwargs,
    };
    Ok((job, Format::usual_for(function)))
}

fn max_procs(config: &Config) -> Result<NonZeroUsize> {
    let count = config
        .get("ssh_max_procs")
        .unwrap_or(USUAL_MAX_PROCS.into());
    let count = count.to_str().parse().ok();
    count.context("the option ssh_max_procs must be a number from 1")
}

/// Does `job` on `host`, unless what must come before it fails.
fn visit(controller: &Controller, host: &Host, key_job: Option<&Job>, job: &Job) -> Reply {
    let hook = host.pre_hook.clone().map(Job::Raw);
    for step in key_job.into_iter().chain(&hook) {
        match controller.run(host, step)? {
            Answer::Returned { retcode: 0, .. } | Answer::Ran { retcode: 0, .. } => {}
            failed => {
                let what = if matches!(step, Job::Raw(_)) {
                    "ssh_pre_hook"
                } else {
                    "--key-deploy"
                };
                tracing::error!("{}: {what} failed, so the job was not run", host.id);
                return Ok(failed);
            }
        }
    }
    controller.run(host, job)
}

/// At Ctrl-C or `SIGTERM` the jobs stop, and the signal is noted. A second one ends the process.
fn stop_at_signal(controller: &Arc<Controller>) -> Result<Arc<OnceLock<i32>>> {
    let received = Arc::new(OnceLock::new());
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let (noted, controller) = (received.clone(), Arc::downgrade(controller));
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            match (noted.set(signal), controller.upgrade()) {
                (Ok(()), Some(controller)) => controller.stop(),
                _ => drop(emulate_default_handler(signal)),
            }
        }
    })?;
    Ok(received)
}
