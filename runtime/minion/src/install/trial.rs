//! What importing each of a library's plug-ins shows, as warnings.

use std::collections::BTreeMap;

use saltern_library::Library;

use super::Store;
use crate::PluginReport;

/// How many plug-ins a warning names.
const NAMED: usize = 6;

/// How Salt's files for other systems begin. Nobody here misses those.
const FOREIGN: [&str; 2] = ["win_", "mac_"];

impl Store<'_, Library> {
    /// Imports each of a library's plug-ins with no authority, and gives a warning for each cause of failure.
    pub fn obstacles(&self, library: &Library) -> Vec<String> {
        let reports = match self.minion.try_library(library) {
            Ok(reports) => reports,
            Err(error) => return vec![format!("Its imports could not be tried. {error}")],
        };
        let mut causes: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let is_foreign = |report| FOREIGN.iter().any(|start| stem(report).starts_with(start));
        for report in reports.iter().filter(|report| !is_foreign(report)) {
            if let Some(cause) = cause(library, report) {
                let title = format!("{}/{}", report.kind, stem(report));
                causes.entry(cause).or_default().push(title);
            }
        }
        let warning = |(cause, mut plugins): (String, Vec<String>)| {
            if plugins.len() > NAMED {
                let more = plugins.split_off(NAMED - 1).len();
                plugins.push(format!("and {more} more"));
            }
            format!("{} cannot load: {cause}", plugins.join(", "))
        };
        causes.into_iter().map(warning).collect()
    }
}

fn cause(library: &Library, report: &PluginReport) -> Option<String> {
    let Some(missing) = &report.missing else {
        let error = report.error.as_ref()?.trim();
        return Some(match error.contains("Denied by policy") {
            true => {
                "its import needs authority. A job may load it, if the policy gives that.".into()
            }
            // The last line of a traceback says what was raised.
            false => error.lines().last()?.to_owned(),
        });
    };
    let package = missing.split('.').next().unwrap_or(missing);
    Some(if library.native_packages().contains(package) {
        format!("{package} needs native code, which cannot run in the sandbox.")
    } else if package == "salt" && !library.has_salt() {
        "that takes more of Salt's own package. Install its site-packages folder as a library too."
            .into()
    } else if library.entries(package).is_some() {
        format!("{missing} is missing.")
    } else {
        format!("{package} is missing.")
    })
}

/// The name of its file or package.
fn stem(report: &PluginReport) -> &str {
    let path = report.path.trim_end_matches("/__init__.py");
    path.rsplit('/')
        .next()
        .unwrap_or(path)
        .trim_end_matches(".py")
}
