//! `saltern check`: say what stands between a config and tree that Salt runs, and Saltern.

mod compile;
mod place;
mod python;
mod states;
mod subject;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use saltern_config::Config;
use saltern_minion::Minion;
use saltern_policy::public_lines;
use saltern_value::{Value, dict};
use serde::Serialize;
use serde_json::json;

use crate::common::Common;
use crate::report::{Report, word};
use crate::roots::Roots;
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
    #[command(flatten)]
    report: Report,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// An option of the config that will not do what it says.
    Option,
    /// Custom Python that will not load, or not run in full.
    Python,
    /// The pillar or the tree does not compile.
    Compile,
    /// A function that Saltern lacks.
    Function,
    /// A state that asks for what Saltern lacks: in an argument, or in a template.
    Unsupported,
    /// What the policy refuses.
    Denied,
    /// A state that runs, but not quite as written.
    Warning,
}

/// One thing in the way.
#[derive(PartialEq, Serialize)]
struct Finding {
    kind: Kind,
    /// A file, with a line where one is known.
    place: String,
    problem: String,
    remedy: &'static str,
}

/// A state whose prediction fails, as it may in Salt too.
#[derive(Serialize)]
struct Failure {
    place: String,
    id: String,
    comment: String,
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    // What would be logged as a warning is a finding.
    let overrides = dict! { "file_client" => "local", "log_level" => "quiet" };
    // Or the cause of a pillar's failure would be only in the log.
    overrides.insert("pillar_safe_render_error", false);
    args.roots.add_to(&overrides)?;
    if let Some(id) = &args.id {
        overrides.insert("id", id);
    }
    let minion = Minion::new(common.start(&overrides)?)?.as_if_synced();
    let mut findings = options(minion.config());
    let loaded = python::check(&minion, &mut findings)?;
    let subject = Subject::new(minion);
    let states = compile::states(&subject, &args.sls, &mut findings)?;
    let checked = states.len();
    let mut failures = states::check(&subject, states, &mut findings)?;
    findings.extend(subject.take_idle_secrets());
    let texts = (findings.iter_mut().map(|it| &mut it.problem))
        .chain(failures.iter_mut().map(|it| &mut it.id));
    texts.for_each(|text| subject.mask(text));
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
        let found = match findings.len() {
            0 => "nothing stands".into(),
            1 => "1 thing stands".into(),
            count => format!("{count} things stand"),
        };
        let paragraphs: String = (loaded.iter().map(python::Loaded::paragraph))
            .chain(failures.iter().map(Failure::paragraph))
            .chain(findings.iter().map(Finding::paragraph))
            .chain(lines_to_paste(&closed))
            .collect();
        format!("{paragraphs}States checked: {checked}. Of what was checked, {found} in the way.")
    })?;
    Ok(ExitCode::from(if findings.is_empty() { 0 } else { FOUND }))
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
        problem: warning.message.clone(),
        remedy: "Correct the line, or remove it if you can do without it.",
    };
    config.warnings().iter().map(finding).collect()
}

impl Finding {
    fn paragraph(&self) -> String {
        paragraph(&self.place, &word(self.kind), &self.problem, self.remedy)
    }
}

impl Failure {
    fn paragraph(&self) -> String {
        let problem = format!("State {} would fail by itself: {}", self.id, self.comment);
        let advice = "It may need an earlier state, or fail in Salt too, so it is not counted.";
        paragraph(&self.place, "note", &problem, advice)
    }
}

fn paragraph(place: &str, kind: &str, problem: &str, remedy: &str) -> String {
    let problem = problem.trim_end().replace('\n', "\n    ");
    format!("{place}: {kind}\n    {problem}\n    {remedy}\n\n")
}

fn text(map: &Value, key: &str) -> String {
    map.get(key).unwrap_or_default().to_string()
}
