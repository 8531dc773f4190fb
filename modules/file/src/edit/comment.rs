//! `file.comment` and `file.uncomment`.

use saltern_sdk::regex::{Options, Regex, escape};
use saltern_sdk::{Args, Outcome, Result, Value, bail, context, function, state};

use super::editor::Editor;
use super::{NAME_WITH_BACKUP, PATH_WITH_BACKUP};
use crate::args::Word;
use crate::text::lines;

#[derive(Args)]
struct Marker {
    /// A regular expression that matches from the start of the line, without its comment mark.
    regex: String,
    /// The comment mark.
    #[arg(default = "#")]
    char: String,
}

#[derive(Args)]
struct Backup {
    /// The suffix of a copy of the old file, or `False` for none.
    #[arg(default = ".bak")]
    backup: Word,
}

impl Backup {
    fn open(&self, name: &str) -> Result<Editor> {
        Ok(Editor::open(name, None)?
            .required()?
            .with_backup(self.backup.get()))
    }
}

impl Marker {
    /// The pattern's leading flags, such as `(?i)`, and the rest without its `^`.
    fn parts(&self) -> (&str, &str) {
        let letters = self
            .regex
            .strip_prefix("(?")
            .and_then(|rest| rest.split_once(')'))
            .map(|(letters, _)| letters);
        let length = letters
            .filter(|it| it.chars().all(|c| "aiLmsux".contains(c)))
            .map_or(0, |it| it.len() + 3);
        let (flags, body) = self.regex.split_at(length);
        (flags, body.trim_start_matches('^'))
    }

    /// The pattern without either anchor.
    fn unanchored(&self) -> &str {
        let body = self.parts().1;
        body.strip_suffix('$')
            .filter(|rest| !rest.ends_with('\\'))
            .unwrap_or(body)
    }

    fn compile(&self, before: &str, body: &str) -> Result<Regex> {
        Regex::compile(
            &format!("{}{before}(?:{body})", self.parts().0),
            Options::MULTILINE,
        )
    }

    /// `text` with the mark put before, or taken from, the lines that match.
    fn apply(&self, text: &str, comment: bool) -> Result<String> {
        let start = if comment {
            r"\A".to_owned()
        } else {
            format!(r"\A{}\s*", escape(&self.char))
        };
        let regex = self.compile(&start, self.parts().1)?;
        let change = |line: &str| match comment {
            true => [&self.char, line].concat(),
            false => line
                .trim_start_matches(|c| self.char.contains(c))
                .to_owned(),
        };
        lines::map(text, |line| Ok(regex.is_match(line)?.then(|| change(line))))
    }
}

/// Saves and reports an edit that changes something.
fn report(editor: &Editor, edited: &str, done: &str) -> Result<Outcome> {
    let (path, diff) = (&editor.path, editor.save(edited)?);
    Ok(match context::is_test() {
        true => {
            Outcome::pending(format!("File {path} is set to be updated")).change(path, "updated")
        }
        false => Outcome::succeeded(done).change("diff", diff),
    })
}

/// Comments out the lines that match.
#[state(name = "comment", needs(NAME_WITH_BACKUP))]
fn commented(
    /// The file's path.
    name: String,
    #[arg(flatten)] marker: Marker,
    #[arg(flatten)] backup: Backup,
    /// Succeed if no line matches, with or without the mark.
    ignore_missing: bool,
) -> Result<Outcome> {
    let editor = backup.open(&name)?;
    let (text, mark, pattern) = (editor.text(), escape(&marker.char), marker.unanchored());
    let is_live = marker
        .compile(&format!(r"^(?![ \t]*{mark})[ \t]*"), pattern)?
        .is_match(text)?;
    let edited = is_live.then(|| marker.apply(text, true)).transpose()?;
    if let Some(edited) = edited.filter(|edited| edited != text) {
        return report(&editor, &edited, "Commented lines successfully");
    }
    Outcome::succeeded(
        match (marker.compile(&mark, pattern)?.is_match(text)?, is_live) {
            (true, _) => "Pattern already commented",
            (false, true) => bail!(
                "Expected commented lines not found: the regex must match from the very start of a line"
            ),
            (false, false) if ignore_missing => "Pattern not found and ignore_missing set to True",
            (false, false) => bail!("{pattern}: Pattern not found"),
        },
    ).protecting(&editor.path, false)
}

/// Takes the comment mark from the lines that match.
#[state(name = "uncomment", needs(NAME_WITH_BACKUP))]
fn uncommented(
    /// The file's path.
    name: String,
    #[arg(flatten)] marker: Marker,
    #[arg(flatten)] backup: Backup,
) -> Result<Outcome> {
    let editor = backup.open(&name)?;
    let edited = marker.apply(editor.text(), false)?;
    if edited != editor.text() {
        return report(&editor, &edited, "Uncommented lines successfully");
    }
    if !marker
        .compile(r"^[ \t]*", marker.parts().1)?
        .is_match(editor.text())?
    {
        bail!("{}: Pattern not found", marker.regex);
    }
    Outcome::succeeded("Pattern already uncommented").protecting(&editor.path, false)
}

/// Comments out the lines that match, or takes their mark. Returns the diff, or `False` if none matches.
#[function(needs(PATH_WITH_BACKUP))]
fn comment_line(
    /// The file's path.
    path: String,
    #[arg(flatten)] marker: Marker,
    /// Add the mark. If false, take it away.
    #[arg(default = true)]
    cmnt: bool,
    #[arg(flatten)] backup: Backup,
) -> Result<Value> {
    let editor = backup.open(&path)?;
    Ok(editor
        .save(&marker.apply(editor.text(), cmnt)?)?
        .map_or(false.into(), Value::from))
}

/// Comments out the lines that match. Returns the diff, or `False` if none does.
#[function(needs(PATH_WITH_BACKUP))]
fn comment(
    /// The file's path.
    path: String,
    #[arg(flatten)] marker: Marker,
    #[arg(flatten)] backup: Backup,
) -> Result<Value> {
    comment_line(path, marker, true, backup)
}

/// Takes the comment mark from the lines that match. Returns the diff, or `False` if none does.
#[function(needs(PATH_WITH_BACKUP))]
fn uncomment(
    /// The file's path.
    path: String,
    #[arg(flatten)] marker: Marker,
    #[arg(flatten)] backup: Backup,
) -> Result<Value> {
    comment_line(path, marker, false, backup)
}
