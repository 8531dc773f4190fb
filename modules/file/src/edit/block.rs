//! `file.blockreplace` and `file.accumulated`.

use saltern_sdk::regex::Regex;
use saltern_sdk::{
    Args, Outcome, Result, ResultExt, Value, ValueExt, bail, function, json, run, state,
};

use super::editor::{Editor, report, shown};
use super::pieces::{self, Pieces};
use super::{NAME_WITH_BACKUP, PATH_WITH_BACKUP};
use crate::args::Word;
use crate::text::block::Block;
use crate::text::lines;

const NO_MARKERS: &str = "Cannot edit marked block. Markers were not found in file.";

#[derive(Args)]
struct Marked {
    /// Text in the line that opens the block.
    #[arg(default = "#-- start managed zone --")]
    marker_start: String,
    /// Text in the line that closes it.
    #[arg(default = "#-- end managed zone --")]
    marker_end: String,
    /// What goes between them.
    #[arg(default = "")]
    content: String,
    /// If there is no block, add one at the end.
    append_if_not_found: bool,
    /// If there is no block, add one at the start.
    prepend_if_not_found: bool,
    /// The suffix of a copy of the old file, or `False` for none.
    #[arg(default = ".bak")]
    backup: Word,
    /// Show the diff.
    #[arg(default = true)]
    show_changes: bool,
    /// If there is no block, add one before the first line that this regular expression matches.
    insert_before_match: Word,
    /// If there is no block, add one after the first line that this regular expression matches.
    insert_after_match: Word,
}

impl Marked {
    fn run(
        &self,
        editor: Editor,
        content: &str,
        append_newline: Option<bool>,
    ) -> Result<Option<String>> {
        let (before, after) = (
            self.insert_before_match.get(),
            self.insert_after_match.get(),
        );
        let places = [
            self.append_if_not_found,
            self.prepend_if_not_found,
            before.is_some(),
            after.is_some(),
        ];
        if places.into_iter().filter(|given| *given).count() > 1 {
            bail!(
                "Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and insert_after_match is permitted"
            );
        }
        if self.marker_start.is_empty() || self.marker_end.is_empty() {
            bail!("marker_start and marker_end cannot be empty");
        }
        if content.contains(&self.marker_start) || content.contains(&self.marker_end) {
            bail!(
                "The content holds one of the markers, so the next run could not tell where the block ends"
            );
        }
        let append_newline = append_newline.unwrap_or(!content.ends_with('\n'));
        let block = Block {
            start: &self.marker_start,
            end: &self.marker_end,
            content,
            append_newline,
        };
        let editor = editor.with_backup(self.backup.get());
        let text = editor.text();
        let edited = match (block.replace(text)?, before.or(after)) {
            (Some(edited), _) => edited,
            (None, Some(pattern)) => block.insert(
                text,
                first_match(text, pattern)? + usize::from(after.is_some()),
            ),
            (None, None) if self.prepend_if_not_found => block.insert(text, 0),
            (None, None) if self.append_if_not_found => block.insert(text, usize::MAX),
            (None, None) => bail!("{NO_MARKERS}"),
        };
        editor.save(&edited)
    }
}

fn first_match(text: &str, pattern: &str) -> Result<usize> {
    let regex = Regex::new(pattern)?;
    for (index, line) in lines::split(text).enumerate() {
        if regex.is_match(line)? {
            return Ok(index);
        }
    }
    bail!("{NO_MARKERS}")
}

/// Keeps the text between two marker lines: `content`, then the file's accumulators, then the sources.
#[state(name = "blockreplace", needs(NAME_WITH_BACKUP, pieces::NEEDS))]
fn has_block(
    /// The file's path.
    name: String,
    #[arg(flatten)] block: Marked,
    #[arg(flatten)] pieces: Pieces,
    /// Whether a newline follows the content. By default, unless it ends in one.
    append_newline: Option<bool>,
) -> Result<Outcome> {
    let editor = Editor::open(&name, None)?.required()?;
    let own = Some(block.content.clone()).filter(|content| !content.is_empty());
    let lines: Vec<String> = own
        .into_iter()
        .chain(accumulated_lines(&editor.path)?)
        .collect();
    let content = lines.join("\n") + &pieces.texts(&editor.path)?.concat();
    let path = editor.path.clone();
    let diff = block
        .run(editor, &content, append_newline)
        .context("Encountered error managing block")?;
    report(diff, block.show_changes, "Changes would be made").protecting(&path, false)
}

/// The items of the file's accumulators that are tied to this state, or of all if none is.
fn accumulated_lines(path: &str) -> Result<Vec<String>> {
    let mut accumulators = run::accumulators(path)?;
    if accumulators.len() > 1 {
        let requisites = run::requisites();
        let is_tied = |name: &String| {
            requisites
                .iter()
                .any(|other| other.module == "file" && other.name == *name)
        };
        if accumulators.keys().any(is_tied) {
            accumulators.retain(|name, _| is_tied(name));
        }
    }
    Ok(accumulators
        .values()
        .filter_map(Value::as_array)
        .flatten()
        .map(Value::to_text)
        .collect())
}

/// Replaces the text between two marker lines, and returns the diff.
#[function(needs(PATH_WITH_BACKUP))]
fn blockreplace(
    /// The file's path.
    path: String,
    #[arg(flatten)] block: Marked,
    /// Whether a newline follows the content. With `None`, unless it ends in one.
    #[arg(default = false)]
    append_newline: Option<bool>,
    /// Return the diff, but change nothing.
    dry_run: bool,
) -> Result<Value> {
    let mut editor = Editor::open(&path, None)?.required()?;
    editor.dry_run |= dry_run;
    Ok(shown(
        block.run(editor, &block.content, append_newline)?,
        block.show_changes,
    ))
}

/// Collects text for a later `file.blockreplace`, or for a template's variable `accumulator`.
///
/// Name that state in `require_in` or `watch_in`, so that it runs later.
#[state]
fn accumulated(
    /// The accumulator's name.
    name: String,
    /// The file that it is for.
    filename: String,
    /// An item, or a list of items. One that is there already is not added again.
    text: Option<Vec<Value>>,
) -> Result<Outcome> {
    let items = text.ok_or("No text supplied for accumulator")?;
    let mut comment = String::new();
    for item in &items {
        // Reading the list back for each item would take time by its square.
        let mark = json!(["accumulated", filename, name, item.repr()]).to_string();
        if run::get::<bool>(&mark)?.is_none() {
            run::set(&mark, true)?;
            run::accumulate(&filename, &name, item)?;
            comment = format!("Accumulator {name} for file {filename} was charged by text");
        }
    }
    Ok(Outcome::succeeded(comment))
}
