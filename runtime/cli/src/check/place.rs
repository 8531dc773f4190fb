//! Where a state is written.

use std::path::PathBuf;

use saltern_formats::yaml::line_of_key;
use saltern_minion::Minion;
use saltern_value::Value;

use super::text;

/// A state's file, and the line of its ID unless a template made that up.
pub fn of_state(minion: &Minion, state: &Value) -> String {
    let sls = text(state, "__sls__");
    let Some(file) = file_of(minion, Some(&text(state, "__env__")), &sls) else {
        return sls;
    };
    let bytes = std::fs::read(&file).unwrap_or_default();
    match line_of_key(&bytes, &text(state, "__id__")) {
        Some(line) => format!("{}:{line}", file.display()),
        None => file.display().to_string(),
    }
}

/// The file of an SLS name, in `saltenv` or else in the first environment that has it.
pub fn file_of(minion: &Minion, saltenv: Option<&str>, sls: &str) -> Option<PathBuf> {
    let stem = sls.replace('.', "/");
    let mut environments = minion.config().file_roots();
    environments.retain(|(name, _)| saltenv.is_none_or(|wanted| *name == wanted));
    let roots: Vec<_> = environments.iter().flat_map(|(_, roots)| roots).collect();
    [format!("{stem}.sls"), format!("{stem}/init.sls")]
        .iter()
        .flat_map(|name| roots.iter().map(move |root| root.join(name)))
        .find(|file| file.is_file())
}
