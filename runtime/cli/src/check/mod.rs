//! `saltern check`: say what stands between a config and tree that Salt runs, and Saltern.

mod states;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use saltern_config::Config;
use saltern_minion::Minion;
use saltern_value::dict;
use serde::Serialize;
use serde_json::json;

use crate::common::Common;
use crate::report::{Report, word};
use crate::roots::Roots;

/// The exit code where there are findings: Salt's for a failed state.
const FOUND: u8 = 2;

/// The folders of a file root from which Salt loads Python, without their `_`.
#[rustfmt::skip]
const PYTHON_FOLDERS: [&str; 18] = [
    "beacons", "clouds", "engines", "executors", "grains", "log_handlers", "matchers", "modules",
    "output", "pillar", "proxy", "renderers", "returners", "sdb", "serializers", "states",
    "thorium", "utils",
];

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
    /// Custom Python.
    Python,
    /// The pillar or the tree does not compile.
    Compile,
    /// A function that Saltern lacks.
    Function,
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

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    // What would be logged as a warning is a finding.
    let overrides = dict! { "file_client" => "local", "log_level" => "quiet" };
    args.roots.add_to(&overrides)?;
    if let Some(id) = &args.id {
        overrides.insert("id", id);
    }
    let minion = Minion::new(common.start(&overrides)?)?;
    let mut findings = options(minion.config());
    findings.extend(python(minion.config()));
    let checked = states::check(&minion, &args.sls, &mut findings)?;

    let data = json!({"states": checked, "findings": findings});
    args.report.show(&data, || {
        let found = match findings.len() {
            0 => "nothing stands".into(),
            1 => "1 thing stands".into(),
            count => format!("{count} things stand"),
        };
        let paragraphs: String = findings.iter().map(Finding::paragraph).collect();
        format!("{paragraphs}States checked: {checked}. Of what was checked, {found} in the way.")
    })?;
    Ok(ExitCode::from(if findings.is_empty() { 0 } else { FOUND }))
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

fn python(config: &Config) -> Vec<Finding> {
    let mut files = Vec::new();
    for root in config.file_roots().iter().flat_map(|(_, roots)| roots) {
        for folder in PYTHON_FOLDERS {
            python_files(&root.join(format!("_{folder}")), &mut files);
        }
    }
    files.sort();
    files.dedup();
    let finding = |file: &PathBuf| Finding {
        kind: Kind::Python,
        place: file.display().to_string(),
        problem: "Saltern does not load this Python.".into(),
        remedy: "If this minion uses it, port it to a module (docs/python-modules.md), or keep Salt here.",
    };
    files.iter().map(finding).collect()
}

fn python_files(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            python_files(&path, files);
        } else if path.extension() == Some("py".as_ref()) {
            files.push(path);
        }
    }
}

impl Finding {
    fn paragraph(&self) -> String {
        let problem = self.problem.trim_end().replace('\n', "\n    ");
        let (place, kind, remedy) = (&self.place, word(self.kind), self.remedy);
        format!("{place}: {kind}\n    {problem}\n    {remedy}\n\n")
    }
}
