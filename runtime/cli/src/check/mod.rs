//! `saltern check`: say what stands between a config and tree that Salt runs, and Saltern.

mod calls;
mod compile;
mod duties;
mod findings;
mod later;
mod place;
mod proxy;
mod python;
mod states;
mod subject;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use saltern_config::Config;
use saltern_fleet::{Remote, uses_master};
use saltern_formats::{text, yaml};
use saltern_minion::Minion;
use saltern_policy::public_lines;
use saltern_value::{Dict, Value, dict};
use serde_json::json;

use crate::common::Common;
use crate::report::Report;
use crate::roots::Roots;
use findings::{Failure, Finding, Kind};
use subject::Subject;

/// The exit code where there are findings: Salt's for a failed state.
const FOUND: u8 = 2;

/// What `saltern check` is given.
#[derive(clap::Args)]
pub struct Args {
    /// The SLS files to check [default: those that the top file gives to this minion]
    sls: Vec<String>,
    #[command(flatten)]
    roots: Roots,
    /// The minion whose states and pillar to check
    #[arg(long)]
    id: Option<String>,
    /// Its grains, laid over this machine's: a YAML or JSON file, such as `grains.items` prints, or a {map}
    #[arg(long, value_name = "FILE")]
    grains: Option<String>,
    /// Check the states and the pillar that this minion's master sends, and not the tree on this machine
    #[arg(long, conflicts_with_all = ["id", "grains", "file_root", "pillar_root"])]
    master: bool,
    /// Also show the states that would fail for a reason that may not be Saltern's
    #[arg(long)]
    notes: bool,
    #[command(flatten)]
    report: Report,
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    // What would be logged as a warning is a finding.
    let overrides = dict! { "log_level" => "quiet" };
    if !args.master {
        overrides.insert("file_client", "local");
    }
    // Or the cause of a pillar's failure would be only in the log.
    overrides.insert("pillar_safe_render_error", false);
    args.roots.add_to(&overrides)?;
    if let Some(id) = &args.id {
        overrides.insert("id", id);
    }
    if let Some(grains) = &args.grains {
        overrides.insert("grains", read_grains(grains).context("--grains")?);
    }
    let minion = Minion::new(common.start(&overrides)?)?.as_if_synced();
    ensure!(
        !args.master || uses_master(minion.config()),
        "--master: this config has no master. Leave the flag out, to check the tree on this machine"
    );
    let master = args
        .master
        .then(|| Remote::connect(minion.config()))
        .transpose()?;
    let subject = Subject::new(minion, master.map(|master| Arc::new(master) as _))?;
    let mut findings = options(subject.minion.config());
    let loaded = python::check(&subject, &mut findings);
    let mut states = asked_states(&subject, &args.sls, &mut findings)?;
    // A pillar that does not compile is a finding already.
    let (_, pillar) = (subject.minion.survey(subject.master.clone())).unwrap_or_default();
    findings.extend(proxy::check(&subject, &pillar));
    let duties = saltern_minion::duties(subject.minion.config(), &pillar);
    later::add_states(&subject, &duties, &mut states, &mut findings)?;
    let checked = states.len();
    let mut failures = states::check(&subject, states, &mut findings)?;
    failures.extend(duties::check(&subject, duties, &pillar, &mut findings)?);
    findings.extend(subject.take_idle_secrets());
    subject.inventory.finish()?;
    let texts = (findings
        .iter_mut()
        .flat_map(|it| it.state.iter_mut().chain([&mut it.problem])))
    .chain(failures.iter_mut().map(|it| &mut it.id));
    texts.for_each(|text| subject.mask(text));
    findings.sort_by_key(|finding| finding.kind);
    let closed = subject.closed_paths();

    let data = json!({
        "states": checked,
        "python": loaded,
        "failures": failures,
        "findings": findings,
        "closed": closed.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "policy": (!closed.is_empty()).then(|| public_lines(&closed)),
    });
    args.report.show(&data, || {
        let causes = findings::paragraphs(&findings);
        let found = match causes.len() {
            0 => "nothing stands".into(),
            1 => "1 thing stands".into(),
            count => format!("{count} things stand"),
        };
        let notes = failures.iter().filter(|_| args.notes);
        let paragraphs: String = (causes.into_iter())
            .chain(lines_to_paste(&closed))
            .chain(loaded.iter().map(python::Loaded::paragraph))
            .chain(notes.map(Failure::paragraph))
            .collect();
        let hidden = match failures.len() {
            count @ 1.. if !args.notes => {
                format!("\nStates that would fail by themselves, as they may in Salt too: {count}. --notes shows them.")
            }
            _ => String::new(),
        };
        format!("{paragraphs}States checked: {checked}. Of what was checked, {found} in the way.{hidden}")
    })?;
    Ok(ExitCode::from(if findings.is_empty() { 0 } else { FOUND }))
}

/// The states of `sls`, or of the highstate. To have none is a finding: nothing would have been checked.
fn asked_states(
    subject: &Subject,
    sls: &[String],
    findings: &mut Vec<Finding>,
) -> Result<Vec<Value>> {
    let run = compile::Run {
        sls: sls.to_vec(),
        options: Dict::new(),
    };
    let before = findings.len();
    let states = compile::states(subject, &run, findings)?;
    if states.is_empty() && findings.len() == before {
        findings.push(Finding {
            kind: Kind::Compile,
            place: run.place(),
            state: None,
            problem: format!("There are no states for {}.", subject.minion.config().id()),
            remedy: "Name SLS files, or pass --id, --file-root and --pillar-root.",
        });
    }
    Ok(states)
}

/// A map, or a file that has one. `grains.items` prints it under the minion's name.
fn read_grains(given: &str) -> Result<Dict> {
    let grains = match given.starts_with('{') {
        true => yaml::parse(given)?,
        false => {
            let bytes = std::fs::read(given).with_context(|| format!("cannot read {given}"))?;
            text::decode(&bytes)
                .and_then(|text| yaml::parse(&text))
                .context(given.to_owned())?
        }
    };
    let grains = grains.into_dict().context("expected a map of grains")?;
    let only = grains
        .values()
        .next()
        .filter(|only| grains.len() == 1 && only.get("os").is_some());
    Ok(only.and_then(Value::into_dict).unwrap_or(grains))
}

/// What lets the `closed` files have the modes that Salt gives them.
fn lines_to_paste(closed: &[PathBuf]) -> Option<String> {
    let advice = "These files would be narrowed or denied. The safe fix is a narrower mode in each state.\n\
                  For those that every user must read, paste their lines into a file in policy.d:";
    (!closed.is_empty()).then(|| format!("{advice}\n\n{}\n", public_lines(closed)))
}

fn options(config: &Config) -> Vec<Finding> {
    let finding = |warning: &saltern_config::Warning| Finding {
        kind: Kind::Option,
        place: format!("{}:{}", warning.path.display(), warning.line),
        state: None,
        problem: warning.message.clone(),
        remedy: "Correct the line, or remove it if you can do without it.",
    };
    config.warnings().iter().map(finding).collect()
}

fn text(map: &Value, key: &str) -> String {
    map.get(key).unwrap_or_default().to_string()
}
