//! What a file can import from its own tree: `_utils`, and the files beside it.
//!
//! The interpreter reads no code for itself. It is sent the files that the importer's text may lead to,
//! each with its source or with the reason why it is refused.

use std::collections::HashSet;

use saltern_value::{Value, dict};

use super::{Kind, PythonFile};
use crate::caller::Caller;

impl PythonFile {
    /// Those files, as the interpreter takes them.
    pub(super) fn importable(&self, caller: &Caller) -> Value {
        let entry = |file: &&PythonFile| {
            let policy = &caller.job.minion.policy;
            let source = file.admit().map_err(|error| error.to_string());
            let refusal = policy.refusal_of_import(&self.identity, &file.identity);
            let (key, text) = match source.and_then(|text| refusal.map_or(Ok(text), Err)) {
                Ok(text) => ("source", Value::from(text)),
                Err(refusal) => ("refusal", Value::from(refusal)),
            };
            Value::from(dict! {
                "kind" => file.kind.name(),
                "name" => file.import_name(),
                "path" => format!("salt://{}", file.path),
                "is_package" => file.is_package(),
                key => text,
            })
        };
        let make = || Vec::from_iter(self.reached(caller).iter().map(entry)).into();
        self.importable.get_or_init(make).clone()
    }

    /// The minion's files and a tenant's never import each other.
    fn reached<'a>(&self, caller: &'a Caller) -> Vec<&'a PythonFile> {
        let beside = Some(self.kind).filter(|kind| !matches!(kind, Kind::Render | Kind::Utils));
        let kinds = beside.into_iter().chain([Kind::Utils]);
        let mut others: Vec<_> = (kinds.flat_map(|kind| caller.job.python.all(&caller.job, kind)))
            .filter(|file| file.is_tenants() == self.is_tenants())
            .collect();
        let mut take = |importer: &PythonFile| -> Vec<&'a PythonFile> {
            let text = importer.admit().unwrap_or_default();
            let (words, has_utils) = (imported_words(text), text.contains("__utils__"));
            let is_dynamic = text.contains("import_module") || text.contains("__import__");
            let is_reached = |file: &mut &PythonFile| {
                let is_of_package = file.kind == importer.kind && file.stem == importer.stem;
                // A wrapper that is named after its library means that library, and not itself.
                file.identity != importer.identity
                    && (is_dynamic
                        || is_of_package
                        || words.contains(&*file.stem)
                        || has_utils && file.kind == Kind::Utils)
            };
            others.extract_if(.., is_reached).collect()
        };
        let (mut reached, mut next) = (take(self), 0);
        while let Some(&importer) = reached.get(next) {
            reached.extend(take(importer));
            next += 1;
        }
        reached
    }
}

/// The words of each line that has the word `import`, and of the lines that continue it.
fn imported_words(text: &str) -> HashSet<&str> {
    let (mut found, mut is_open, mut is_continued) = (HashSet::new(), false, false);
    for line in text.lines() {
        let code = line.split('#').next().unwrap_or(line).trim_end();
        let words = || code.split(|c: char| !c.is_alphanumeric() && c != '_');
        if is_open
            || is_continued
            || code.contains("import")
            || code.trim_start().starts_with("from ")
        {
            found.extend(words());
            is_open = (is_open || code.contains('(')) && !code.contains(')');
            is_continued = code.ends_with('\\');
        }
    }
    found
}
