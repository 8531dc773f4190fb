//! The states.

use saltern_sdk::file::Encoding;
use saltern_sdk::{Arg, Args, Entries, Map, Outcome, Result, Value, context, json, state};

use crate::document::{Document, Format};
use crate::functions::set_section;

/// What a state did to a document: in words for a dry run, and as `changes` for a real one.
#[derive(Default)]
struct Report {
    lines: String,
    changes: Map,
}

impl Report {
    fn say(&mut self, line: String) {
        self.lines.extend([&line, ".\n"]);
    }

    fn finish(self, document: Document) -> Result<Outcome> {
        let (is_changed, path) = (document.is_changed(), document.path.clone());
        let outcome = match (context::is_test(), is_changed) {
            (true, true) => {
                document.save()?;
                Outcome::pending(self.lines)
            }
            (true, false) if self.lines.is_empty() => Outcome::succeeded("No changes detected."),
            (true, false) => Outcome::succeeded(self.lines),
            (false, false) => Outcome::succeeded("No anomaly detected"),
            (false, true) => {
                document.save()?;
                Outcome::succeeded("Changes take effect").with_changes(self.changes)
            }
        };
        outcome.protecting(&path, false)
    }
}

fn removal(before: impl Into<Value>) -> Value {
    json!({"before": before.into(), "after": null})
}

fn verb(is_changed: bool) -> &'static str {
    if is_changed { "Changed" } else { "Unchanged" }
}

/// Removes the options of a section that are not `wanted`, and gives that as changes.
fn remove_others(document: &mut Document, section: &str, wanted: &Map) -> Map {
    let others = document
        .section(section)
        .into_iter()
        .flatten()
        .filter(|(key, _)| !wanted.contains_key(key));
    others
        .map(|(key, _)| (key.clone(), removal(document.remove(section, &key))))
        .collect()
}

/// Keeps options at their values. A new option takes the place of a `#` comment that sets it.
/// One whose value is `None` is written bare, as MySQL's `skip-networking` is.
#[state(needs(write("{name}")))]
fn options_present(
    /// The file. It is made if it is missing.
    name: String,
    /// Sections, each a map of options. Any other value is an option above the first section.
    sections: Map,
    /// What stands between an option and its value.
    #[arg(default = "=")]
    separator: String,
    /// Remove every other option and section, unless `sections` is empty.
    strict: bool,
    /// The file's encoding, if it has no byte order mark and is not UTF-8.
    encoding: Option<Encoding>,
    /// Write no blanks around the separator.
    no_spaces: bool,
) -> Result<Outcome> {
    let mut document = Document::read(
        &name,
        &Format {
            separator,
            encoding,
        },
    )?;
    document.no_spaces = no_spaces;
    let strict = strict && !sections.is_empty();
    let (sections, top): (Map, Map) = sections.into_iter().partition(|(_, body)| body.is_object());
    let mut report = Report::default();
    for (key, value) in &top {
        let change = document.set("", key, value)?;
        report.say(format!("{} key {key}", verb(change.is_some())));
        report
            .changes
            .extend(change.map(|change| (key.clone(), change)));
    }
    if strict {
        for (key, change) in remove_others(&mut document, "", &top) {
            report.say(format!("Removed key {key}"));
            report.changes.insert(key, change);
        }
        let others = document
            .section_names()
            .filter(|name| !sections.contains_key(*name));
        for name in Vec::from_iter(others.map(str::to_owned)) {
            if let Some(options) = document.remove_section(&name) {
                report.say(format!("Removed section {name}"));
                report.changes.insert(name, removal(options));
            }
        }
    }
    for (section, body) in sections {
        let options = Map::from_value(body)?;
        let mut changes = if strict {
            remove_others(&mut document, &section, &options)
        } else {
            Map::new()
        };
        for key in changes.keys() {
            report.say(format!("Deleted key {key} in section {section}"));
        }
        let is_new = !document.has_section(&section);
        changes.extend(Map::from_value(
            set_section(&mut document, &section, &options)?.into(),
        )?);
        for key in options.keys() {
            report.say(format!(
                "{} key {key} in section {section}",
                verb(is_new || changes.contains_key(key))
            ));
        }
        report
            .changes
            .extend((!changes.is_empty()).then(|| (section, changes.into())));
    }
    report.finish(document)
}

/// Keeps options out of a file.
#[state(needs(write("{name}")))]
fn options_absent(
    /// The file.
    name: String,
    /// Sections, each with an option or a list of them. With any other value, the key is an option above the
    /// first section.
    sections: Map,
    #[arg(flatten)] format: Format,
) -> Result<Outcome> {
    let mut document = Document::read(&name, &format)?;
    let mut report = Report::default();
    for (name, body) in sections {
        let body = match body {
            Value::String(_) if document.has_section(&name) => json!([body]),
            other => other,
        };
        let is_section = body.is_array() || body.is_object();
        let (section, place, Entries(keys)) = match is_section {
            true => (
                name.as_str(),
                format!(" in section {name}"),
                Entries::from_value(body)?,
            ),
            false => ("", String::new(), Entries(vec![(name.clone(), body)])),
        };
        for (key, _) in keys {
            let Some(value) = document.remove(section, &key) else {
                report.say(format!("Key {key}{place} does not exist"));
                continue;
            };
            report.say(format!("Deleted key {key}{place}"));
            let change = report.changes.entry(&name).or_insert(Value::Null);
            *(if is_section { &mut change[key] } else { change }) = value;
        }
    }
    report.finish(document)
}

#[derive(Args)]
struct SectionsArgs {
    /// The file.
    name: String,
    /// The names of the sections.
    sections: Entries,
    #[arg(flatten)]
    format: Format,
}

/// Keeps sections in a file, which is made if it is missing.
#[state(needs(write("{name}")))]
fn sections_present(args: SectionsArgs) -> Result<Outcome> {
    let mut document = Document::read(&args.name, &args.format)?;
    let mut report = Report::default();
    for (name, _) in args.sections.0 {
        let change = set_section(&mut document, &name, &Map::new())?;
        report.say(format!(
            "{} {name}",
            if change.is_some() {
                "Created new section"
            } else {
                "Section unchanged"
            }
        ));
        report.changes.extend(change.map(|change| (name, change)));
    }
    report.finish(document)
}

/// Keeps sections out of a file.
#[state(needs(write("{name}")))]
fn sections_absent(args: SectionsArgs) -> Result<Outcome> {
    let mut document = Document::read(&args.name, &args.format)?;
    let mut report = Report::default();
    for (name, _) in args.sections.0 {
        let Some(options) = document.remove_section(&name) else {
            report.say(format!("Section {name} does not exist"));
            continue;
        };
        report.say(format!("Deleted section {name}"));
        report.changes.insert(name, options.into());
    }
    report.finish(document)
}
