//! The execution functions.

use saltern_sdk::{Arg, Args, Map, Result, Value, function, json};

use crate::document::{Document, Format};

#[derive(Args)]
struct SectionArgs {
    /// The file.
    file_name: String,
    /// The section.
    section: String,
    #[arg(flatten)]
    format: Format,
}

#[derive(Args)]
struct OptionArgs {
    /// The file.
    file_name: String,
    /// The section, or `None` for what lies above the first one.
    #[arg(default = "")]
    section: String,
    /// The option.
    option: String,
    #[arg(flatten)]
    format: Format,
}

/// A file's options and sections.
#[function(needs(read("{file_name}")))]
fn get_ini(
    /// The file.
    file_name: String,
    #[arg(flatten)] format: Format,
) -> Result<Map> {
    let document = Document::read(&file_name, &format)?;
    let sections = document
        .section_names()
        .map(|name| (name.to_owned(), document.section(name).into()));
    Ok(document
        .section("")
        .into_iter()
        .flatten()
        .chain(sections)
        .collect())
}

/// A section's options.
#[function(needs(read("{file_name}")))]
fn get_section(args: SectionArgs) -> Result<Map> {
    Ok(Document::read(&args.file_name, &args.format)?
        .section(&args.section)
        .unwrap_or_default())
}

/// An option's value, or `None`.
#[function(needs(read("{file_name}")))]
fn get_option(args: OptionArgs) -> Result<Value> {
    Ok(Document::read(&args.file_name, &args.format)?
        .get(&args.section, &args.option)
        .unwrap_or_default())
}

/// Sets options, and gives the value `before` and `after` of those that changed.
#[function(needs(write("{file_name}")))]
fn set_option(
    /// The file. It is made if it is missing.
    file_name: String,
    /// Sections, each a map of options. Any other value is an option above the first section.
    sections: Map,
    #[arg(flatten)] format: Format,
    /// Write no blanks around the separator.
    no_spaces: bool,
) -> Result<Map> {
    let mut document = Document::read(&file_name, &format)?;
    document.no_spaces = no_spaces;
    let mut changes = Map::new();
    for (name, body) in sections {
        let change = match body {
            Value::Object(_) => set_section(&mut document, &name, &Map::from_value(body)?)?,
            value => document.set("", &name, &value)?,
        };
        changes.extend(change.map(|change| (name, change)));
    }
    document.save().map(|()| changes)
}

/// Sets a section's options. If that changes it, says how.
pub fn set_section(document: &mut Document, name: &str, options: &Map) -> Result<Option<Value>> {
    let is_new = !document.has_section(name);
    document.add_section(name)?;
    let mut changes = Map::new();
    for (key, value) in options {
        changes.extend(
            document
                .set(name, key, value)?
                .map(|change| (key.clone(), change)),
        );
    }
    if is_new {
        return Ok(Some(
            json!({"before": null, "after": document.section(name)}),
        ));
    }
    Ok((!changes.is_empty()).then(|| changes.into()))
}

/// Removes an option, and gives its value or `None`.
#[function(needs(write("{file_name}")))]
fn remove_option(args: OptionArgs) -> Result<Option<Value>> {
    let mut document = Document::read(&args.file_name, &args.format)?;
    let value = document.remove(&args.section, &args.option);
    document.save().map(|()| value)
}

/// Removes a section, and gives its options or `None`.
#[function(needs(write("{file_name}")))]
fn remove_section(args: SectionArgs) -> Result<Option<Map>> {
    let mut document = Document::read(&args.file_name, &args.format)?;
    let options = document.remove_section(&args.section);
    document.save().map(|()| options)
}
