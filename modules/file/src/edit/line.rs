//! `file.line`.

use saltern_sdk::file::{self, Owner};
use saltern_sdk::regex::{Options, Regex};
use saltern_sdk::{Args, Map, Mode, Outcome, Result, Value, bail, context, function, state};

use super::editor::{Editor, report, shown};
use super::{NAME, PATH};
use crate::args::Word;
use crate::calendar;
use crate::text::line::{Action, LineEdit, Location, pieces};

#[derive(Args)]
struct Line {
    /// The line.
    content: Option<String>,
    /// A regular expression or plain text that finds the line to replace or delete. By default, `content`.
    r#match: Word,
    /// What to do with it.
    mode: Option<Action>,
    /// The end of the file at which `insert` adds it, on every run.
    location: Option<Location>,
    /// Finds the one line that it goes before.
    before: Word,
    /// Finds the one line that it goes after.
    after: Word,
    /// Show the diff.
    #[arg(default = true)]
    show_changes: bool,
    /// Keep a copy of the old file, with the time after its name.
    backup: bool,
    /// Let the execution function return `False` if the file is missing, instead of failing.
    quiet: bool,
    /// Indent it like its neighbour.
    #[arg(default = true)]
    indent: bool,
}

impl Line {
    fn run(&self, editor: Editor) -> Result<Option<String>> {
        let suffix = self.backup.then(|| format!(".{}", calendar::stamp()));
        let patterns = [&self.r#match, &self.before, &self.after]
            .map(|pattern| pattern.get().unwrap_or_default());
        let editor = editor
            .with_backup(suffix.as_deref())
            .for_patterns(&patterns);
        editor.save(&self.apply(editor.text())?)
    }

    fn apply(&self, text: &str) -> Result<String> {
        let action = self
            .mode
            .ok_or("Mode was not defined. How to process the file?")?;
        let content = match (self.content.as_deref(), action) {
            (None, Action::Delete) => "",
            (None, _) => bail!("Content can only be empty if mode is ['delete']"),
            (Some(content), _) => content,
        };
        let (before, after) = (self.before.get(), self.after.get());
        if action == Action::Insert && before.or(after).is_none() && self.location.is_none() {
            bail!("On insert either \"location\" or \"before/after\" conditions are required.");
        }
        let subject = self
            .r#match
            .get()
            .or(Some(content).filter(|_| before.or(after).is_none()));
        let lines = pieces(text);
        let edit = LineEdit {
            action,
            content,
            location: self.location,
            indent: self.indent,
            matched: matching(
                &lines,
                subject.filter(|_| matches!(action, Action::Replace | Action::Delete)),
            )?,
            before: matching(&lines, before)?,
            after: matching(&lines, after)?,
        };
        Ok(edit.apply(text)?)
    }
}

/// The lines that hold `pattern`, as text or as a regular expression.
fn matching(lines: &[&str], pattern: Option<&str>) -> Result<Vec<usize>> {
    let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty()) else {
        return Ok(Vec::new());
    };
    // What is no regular expression, such as `main(`, is plain text alone.
    let regex = Regex::compile(pattern, Options::DOT_ALL).ok();
    let mut found = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if line.contains(pattern)
            || regex
                .as_ref()
                .map_or(Ok(false), |regex| regex.is_match(line))?
        {
            found.push(index);
        }
    }
    Ok(found)
}

/// Adds, replaces or deletes one line of a file.
#[state(
    name = "line",
    needs(
        NAME,
        chown("{name}", when = "user"),
        chown("{name}", when = "group"),
        setuid("{name}", when = "file_mode"),
        write("{name}.*-*-*-*-*-*", when = "backup"),
        chown("{name}.*-*-*-*-*-*", when = "backup"),
    )
)]
fn has_line(
    /// The file's path.
    name: String,
    #[arg(flatten)] edit: Line,
    /// Make the file if it is missing.
    create: bool,
    #[arg(flatten)] owner: Owner,
    /// The file's mode.
    file_mode: Option<Mode>,
) -> Result<Outcome> {
    let editor = Editor::open(&name, None)?;
    let mut editor = if create { editor } else { editor.required()? };
    let (path, attributes) = (editor.path.clone(), owner.with_mode(file_mode));
    attributes.check_owner()?;
    let changes =
        file::stat(&path, true)?.map_or_else(Map::new, |found| attributes.changes(&found));
    editor.attributes = attributes.clone();

    let diff = edit.run(editor)?;
    if diff.is_some() || changes.is_empty() {
        let outcome = report(diff, edit.show_changes, "Changes would be made");
        return outcome
            .with_changes(changes)
            .protecting(&path, attributes.mode.is_some());
    }
    if context::is_test() {
        file::plan_attributes(&path, &attributes, true)?;
    }
    let outcome = Outcome::applying("Changes would be made", "Changes were made", || {
        file::set_attributes(&path, &attributes, true)
    })?;
    Ok(outcome.with_changes(changes))
}

/// Adds, replaces or deletes one line of a file. Returns the diff, or `False` if nothing changed.
#[function(needs(
    PATH,
    write("{path}.*-*-*-*-*-*", when = "backup"),
    chown("{path}.*-*-*-*-*-*", when = "backup")
))]
fn line(
    /// The file's path.
    path: String,
    #[arg(flatten)] edit: Line,
) -> Result<Value> {
    let editor = Editor::open(&path, None)?;
    if !editor.exists() && edit.quiet {
        return Ok(false.into());
    }
    let diff = edit.run(editor.required()?)?;
    let show_changes = edit.show_changes && diff.is_some();
    Ok(shown(diff, show_changes))
}
