//! Edits that change one directive, and leave every other line as it is.

use saltern_lines::Line;
use saltern_sdk::{Arg, Result, Value, bail};

use super::syntax::{Block, Directive, SCRIPTS, logs};

const INDENT: &str = "    ";

/// The lines that give a directive this value. `False` takes none.
pub fn spell(name: &str, value: &Value) -> Result<Vec<String>> {
    Ok(match value {
        Value::Bool(false) | Value::Null => Vec::new(),
        script if SCRIPTS.contains(&name) => {
            let script = Vec::<String>::from_value(script.clone())?.join("\n");
            if script.lines().any(|line| line.trim() == "endscript") {
                bail!("The script for {name} cannot hold 'endscript', which is added to it");
            }
            let body = script.lines().map(|line| format!("{INDENT}{line}"));
            let lines = [name.to_owned()].into_iter().chain(body);
            lines.chain(["endscript".into()]).collect()
        }
        Value::Bool(true) => vec![name.to_owned()],
        value => vec![format!("{name} {}", Line::from_value(value.clone())?)],
    })
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn indented(indent: &str, lines: &[String]) -> Vec<String> {
    lines.iter().map(|line| format!("{indent}{line}")).collect()
}

/// Puts `new` in the place of the last of `old`, and removes the others.
pub fn replace(lines: &mut Vec<String>, old: &[&Directive], mut new: &[String]) {
    for directive in old.iter().rev() {
        let replacement = indented(indent_of(&lines[directive.lines.start]), new);
        lines.splice(directive.lines.clone(), replacement);
        new = &[];
    }
}

/// Adds a block with one directive.
pub fn add_block(lines: &mut Vec<String>, log: &str, new: &[String]) {
    lines.push(format!("{log} {{"));
    lines.extend(indented(INDENT, new));
    lines.push("}".into());
}

/// Sets the directive `name` for one log. If other logs share its block, it gets a copy of its own.
pub fn set_in_block(lines: &mut Vec<String>, block: &Block, log: &str, name: &str, new: &[String]) {
    let mut edited = lines.clone();
    let old = Vec::from_iter(block.directives.iter().filter(|it| it.name == name));
    if old.is_empty() {
        let first = block.directives.first();
        let indent = first.map_or(INDENT, |it| indent_of(&lines[it.lines.start]));
        edited.splice(block.end..block.end, indented(indent, new));
    } else {
        replace(&mut edited, &old, new);
    }
    if block.logs.iter().all(|it| it == log) {
        *lines = edited;
        return;
    }
    let body = &edited[block.heading.end..=block.end + edited.len() - lines.len()];
    let copy = [format!("{log} {{")]
        .into_iter()
        .chain(body.iter().cloned());
    lines.splice(block.end + 1..block.end + 1, copy);
    let heading = lines[block.heading.clone()].iter();
    let heading = Vec::from_iter(heading.filter_map(|line| without(line, log)));
    lines.splice(block.heading.clone(), heading);
}

/// A line of a heading without one log, unless nothing is left of it.
fn without(line: &str, log: &str) -> Option<String> {
    let mut words = logs(line);
    if line.trim_start().starts_with('#') || !words.iter().any(|it| it == log) {
        return Some(line.to_owned());
    }
    words.retain(|it| it != log);
    words.extend(line.trim_end().ends_with('{').then(|| "{".into()));
    (!words.is_empty()).then(|| words.join(" "))
}
