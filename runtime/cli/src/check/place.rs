//! Where a state is written.

use saltern_formats::yaml::line_of_key;
use saltern_minion::Request;
use saltern_value::Value;

use super::subject::Subject;
use super::text;

/// A state's file, and the line of its ID unless a template made that up.
pub fn of_state(subject: &Subject, state: &Value) -> String {
    let sls = text(state, "__sls__");
    let Some((file, bytes)) = file_of(subject, Some(&text(state, "__env__")), &sls) else {
        return sls;
    };
    match line_of_key(&bytes, &text(state, "__id__")) {
        Some(line) => format!("{file}:{line}"),
        None => file,
    }
}

/// The file of an SLS name and its bytes, in `saltenv` or else in the first environment that has it.
pub fn file_of(subject: &Subject, saltenv: Option<&str>, sls: &str) -> Option<(String, Vec<u8>)> {
    let stem = sls.replace('.', "/");
    let names = [format!("{stem}.sls"), format!("{stem}/init.sls")];
    if subject.master.is_some() {
        return names
            .iter()
            .map(|name| format!("salt://{name}"))
            .find_map(|url| {
                let request = Request::new("cp.get_file_str")
                    .arg(&url)
                    .kwarg("saltenv", saltenv);
                let bytes = subject.call(request).ok()?.value.as_bytes()?.to_vec();
                Some((url, bytes)).filter(|(_, bytes)| !bytes.is_empty())
            });
    }
    let mut environments = subject.minion.config().file_roots();
    environments.retain(|(name, _)| saltenv.is_none_or(|wanted| *name == wanted));
    let roots: Vec<_> = environments.iter().flat_map(|(_, roots)| roots).collect();
    let mut files = names
        .iter()
        .flat_map(|name| roots.iter().map(move |root| root.join(name)));
    files.find_map(|file| Some((file.display().to_string(), std::fs::read(file).ok()?)))
}
