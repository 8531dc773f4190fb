//! Checking the tree's own Python: which files load, and what they import that Saltern lacks.

use std::path::{Path, PathBuf};

use saltern_minion::PythonReport;
use serde::Serialize;

use super::subject::Subject;
use super::{Finding, Kind};

/// The folders of a file root from which Salt loads Python, without their `_`. Only a proxy uses `_proxy`.
#[rustfmt::skip]
const FOLDERS: [&str; 17] = [
    "beacons", "clouds", "engines", "executors", "grains", "log_handlers", "matchers", "modules",
    "output", "pillar", "renderers", "returners", "sdb", "serializers", "states",
    "thorium", "utils",
];

/// A file that loads.
#[derive(Serialize)]
pub struct Loaded {
    place: String,
    module: String,
    /// The name of its entry in the policy.
    entry: String,
    digest: String,
    granted: bool,
    /// What it tries to import, and does without.
    without: Vec<String>,
}

/// Adds what is wrong with the Python files, and returns those that load.
pub fn check(subject: &Subject, findings: &mut Vec<Finding>) -> Vec<Loaded> {
    let mut environments = subject.minion.config().file_roots();
    environments.retain(|_| subject.master.is_none());
    let roots: Vec<_> = environments.iter().rev().flat_map(|it| &it.1).collect();
    let reports = subject.inventory.python_reports();
    let mut report = |place, problem, remedy| {
        findings.push(Finding {
            kind: Kind::Python,
            place,
            state: None,
            problem,
            remedy,
        });
    };
    for file in others(&roots, &reports) {
        report(
            file.display().to_string(),
            "Saltern loads Python only from the files and packages in _beacons, _grains, _modules, \
             _proxy, _renderers, _returners, _sdb, _states and _utils.".into(),
            "If this minion uses it, port it to a module (docs/python-modules.md), or keep Salt here.",
        );
    }
    let mut loaded = Vec::new();
    for file in reports {
        let mut places = roots.iter().map(|root| root.join(&file.path));
        let place = places.find(|path| path.is_file());
        let place = place.map_or_else(|| file.path.clone(), |path| path.display().to_string());
        for (name, line) in &file.missing {
            report(
                format!("{place}:{line}"),
                format!("It imports {name}, which Saltern's Python lacks."),
                "Use what docs/python-surface.md lists, or keep Salt here.",
            );
        }
        match file.module {
            Ok(module) => loaded.push(Loaded {
                place,
                module,
                entry: file.path,
                digest: file.digest,
                granted: file.is_granted,
                without: file.optional.into_iter().map(|(name, _)| name).collect(),
            }),
            Err(reason) => report(
                place,
                reason,
                "If this minion uses it, see docs/python-files.md.",
            ),
        }
    }
    loaded
}

/// The Python files in Salt's folders that no report speaks of.
fn others(roots: &[&PathBuf], reports: &[PythonReport]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for root in roots {
        for folder in FOLDERS {
            python_files(&root.join(format!("_{folder}")), &mut files);
        }
    }
    // Salt skips a lone `__init__.py` too.
    let is_marker = |file: &Path| {
        let folder = file.parent().and_then(Path::parent);
        file.ends_with("__init__.py") && roots.iter().any(|root| Some(root.as_path()) == folder)
    };
    files.retain(|file| !is_marker(file) && !reports.iter().any(|it| file.ends_with(&it.path)));
    files.sort();
    files.dedup();
    files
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

impl Loaded {
    pub fn paragraph(&self) -> String {
        let mut text = format!("{}: loads as {}\n", self.place, self.module);
        if !self.without.is_empty() {
            text += &format!("    It does without {}.\n", self.without.join(", "));
        }
        if !self.granted {
            text += &format!(
                "    It may only compute. To grant it more, set trust: [tree], or modules.{}.digest: {}\n",
                self.entry, self.digest
            );
        }
        text + "\n"
    }
}
