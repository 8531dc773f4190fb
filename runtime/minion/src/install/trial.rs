//! What importing each of a library's plug-ins shows, as warnings.

use std::collections::BTreeMap;

use saltern_library::Library;

use super::Store;
use crate::PluginReport;

/// How many plug-ins a warning names.
const NAMED: usize = 6;

impl Store<'_, Library> {
    /// Imports each of a library's plug-ins with no authority, and gives a warning for each cause of failure.
    pub fn obstacles(&self, library: &Library) -> Vec<String> {
        let reports = match self.minion.try_library(library) {
            Ok(reports) => reports,
            Err(error) => return vec![format!("Its imports could not be tried. {error}")],
        };
        let mut causes: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for report in &reports {
            if let Some(cause) = cause(library, report) {
                causes.entry(cause).or_default().push(title(report));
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
        // The last line of a traceback says what was raised.
        return Some(report.error.as_ref()?.trim().lines().last()?.to_owned());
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
        format!("{package} is missing. Add its wheel, if it is pure Python.")
    })
}

/// Such as `states/mysql_user`.
fn title(report: &PluginReport) -> String {
    let path = report.path.trim_end_matches("/__init__.py");
    let name = path.rsplit('/').next().unwrap_or(path);
    format!("{}/{}", report.kind, name.trim_end_matches(".py"))
}
