//! `file.append`, `file.prepend` and `file.write`.

use saltern_sdk::file::{self, Attributes};
use saltern_sdk::regex::{Options, Regex};
use saltern_sdk::{
    Arg, Args, Map, Needs, Outcome, Result, Value, ValueExt, bail, context, function, needs, state,
};

use super::editor::Editor;
use super::ending::Ending;
use super::pieces::{self, Pieces};
use super::{NAME, PATH};
use crate::args::absolute;
use crate::manage::HIDDEN;
use crate::text::lines;

const NEEDS: Needs = needs![NAME, parents("{name}", when = "makedirs"), pieces::NEEDS];

#[derive(Args)]
struct Addition {
    /// The file's path. It is made if it is missing.
    name: String,
    /// The text, or a list of texts. Each is added unless the file has it.
    text: Option<Vec<Value>>,
    /// Make missing folders above the file.
    makedirs: bool,
    #[arg(flatten)]
    pieces: Pieces,
    /// Show the diff.
    #[arg(default = true)]
    show_changes: bool,
}

impl Addition {
    /// The file, and the texts that it should have.
    fn observe(&self) -> Result<(Editor, Vec<String>)> {
        let editor = Editor::open(&self.name, None)?;
        let chunks = match (self.pieces.texts(&editor.path)?, &self.text) {
            (texts, _) if !texts.is_empty() => texts,
            (_, Some(items)) => items.iter().map(Value::to_text).collect(),
            (_, None) => bail!("No text found to add. Give text, source or sources."),
        };
        Ok((editor, chunks))
    }

    /// Makes the folders for a file that is to start with `lines`, unless that would be refused.
    fn prepare(&self, editor: &Editor, lines: &[&str]) -> Result<()> {
        if self.makedirs && !editor.exists() && !editor.dry_run {
            editor.judge(&lines::append("", lines))?;
            file::make_parents(&editor.path, &Attributes::UNCHANGED)?;
        }
        Ok(())
    }

    fn report(&self, editor: &Editor, diff: Option<String>, done: String) -> Result<Outcome> {
        let path = &editor.path;
        let Some(diff) = diff else {
            return Outcome::succeeded(format!("File {path} is in correct state"))
                .protecting(path, false);
        };
        let diff = if self.show_changes { &diff } else { HIDDEN };
        Ok(match (editor.dry_run, editor.exists()) {
            (true, false) => {
                Outcome::pending(format!("File {path} is set to be created")).change("new", path)
            }
            (true, true) => {
                Outcome::pending(format!("File {path} is set to be updated")).change("diff", diff)
            }
            (false, _) => Outcome::succeeded(done).change("diff", diff),
        })
    }
}

/// The lines of the chunks that are not present.
fn missing_lines(chunks: &[String], is_present: impl Fn(&str) -> bool) -> Vec<&str> {
    chunks
        .iter()
        .filter(|chunk| !is_present(chunk))
        .flat_map(|chunk| chunk.lines())
        .collect()
}

/// Adds text at the end of a file, unless the file has it somewhere.
#[state(name = "append", needs(NEEDS))]
fn appended(
    #[arg(flatten)] addition: Addition,
    /// Let the file have the text with other spacing. If false, the text may also be a regular expression.
    #[arg(default = true)]
    ignore_whitespace: bool,
) -> Result<Outcome> {
    let (editor, chunks) = addition.observe()?;
    let text = editor.text();
    let matches = |chunk: &str| {
        Regex::compile(chunk, Options::MULTILINE).and_then(|regex| regex.is_match(text))
    };
    let new = missing_lines(&chunks, |chunk| match ignore_whitespace {
        true => lines::has_words(text, chunk),
        false => lines::has_lines(text, chunk) || matches(chunk).unwrap_or(false),
    });
    addition.prepare(&editor, &new)?;
    let diff = editor.append(&new)?;
    addition.report(&editor, diff, format!("Appended {} lines", new.len()))
}

/// Adds text at the start of a file, unless the file has it somewhere.
#[state(name = "prepend", needs(NEEDS))]
fn prepended(
    #[arg(flatten)] addition: Addition,
    /// Add it unless the file starts with it.
    header: bool,
) -> Result<Outcome> {
    let (editor, chunks) = addition.observe()?;
    let text = editor.text();
    let mut new = missing_lines(&chunks, |chunk| !header && lines::has_words(text, chunk));
    if header && text.lines().take(new.len()).eq(new.iter().copied()) {
        new.clear();
    }
    addition.prepare(&editor, &new)?;
    let diff = editor.save(&lines::prepend(text, &new))?;
    addition.report(&editor, diff, format!("Prepended {} lines", new.len()))
}

#[derive(Args)]
struct Lines {
    /// The file's path.
    path: String,
    /// The lines.
    #[arg(variadic)]
    lines: Vec<Value>,
    /// `args`: the lines as a list, for those that would be taken for `key=value`.
    #[arg(rest)]
    kwargs: Map,
}

impl Lines {
    fn texts(&self) -> Result<Vec<String>> {
        if let Some(name) = self
            .kwargs
            .keys()
            .find(|name| *name != "args" && !name.starts_with("__"))
        {
            bail!(
                "'{name}=...' was taken for an argument. To write such a line, pass args='[\"{name}=...\"]'."
            );
        }
        let named = self
            .kwargs
            .get("args")
            .cloned()
            .map(Vec::<Value>::from_value)
            .transpose()?;
        Ok(named
            .as_ref()
            .unwrap_or(&self.lines)
            .iter()
            .map(Value::to_text)
            .collect())
    }
}

/// Adds lines at the end of a file.
#[function(needs(PATH))]
fn append(args: Lines) -> Result<String> {
    let (new, path) = (args.texts()?, absolute(&args.path)?);
    file::take_turn(&path)?;
    let ending = Ending::of(&file::open(&path)?)?;
    if !new.is_empty() {
        ending.append(&path, &new, context::is_test())?;
    }
    Ok(format!("Wrote {} lines to \"{path}\"", new.len()))
}

/// Adds lines at the start of a file, which is made if it is missing.
#[function(needs(PATH))]
fn prepend(args: Lines) -> Result<String> {
    let (new, editor) = (args.texts()?, Editor::open(&args.path, None)?);
    editor.save(&lines::prepend(editor.text(), &new))?;
    Ok(format!(
        "Prepended {} lines to \"{}\"",
        new.len(),
        editor.path
    ))
}

/// Makes or replaces a file with these lines.
#[function(needs(write("{path}")))]
fn write(args: Lines) -> Result<String> {
    let (new, path) = (args.texts()?, absolute(&args.path)?);
    file::write_bytes(&path, lines::append("", &new))?;
    Ok(format!("Wrote {} lines to \"{path}\"", new.len()))
}
