//! `file.replace` and `file.search`.

use saltern_sdk::file::Encoding;
use saltern_sdk::regex::{self, Options, Regex};
use saltern_sdk::{Arg, Args, Error, Outcome, Result, Value, ValueExt, bail, function, state};

use super::editor::{Editor, report, shown};
use super::{NAME_WITH_BACKUP, PATH_WITH_BACKUP};
use crate::args::Word;
use crate::text::lines;

/// Python's `re` flags: a number, or names.
#[derive(Clone, Copy)]
struct Flags(Options);

/// Each flag's number, names and meaning. Locales and Unicode need no flag here.
const FLAGS: [(u64, [&str; 2], Options); 7] = [
    (2, ["I", "IGNORECASE"], Options::IGNORE_CASE),
    (4, ["L", "LOCALE"], Options::empty()),
    (8, ["M", "MULTILINE"], Options::MULTILINE),
    (16, ["S", "DOTALL"], Options::DOT_ALL),
    (32, ["U", "UNICODE"], Options::empty()),
    (64, ["X", "VERBOSE"], Options::VERBOSE),
    (256, ["A", "ASCII"], Options::ASCII),
];

impl Arg for Flags {
    const TYPE: &'static str = "integer or list";

    fn from_value(value: Value) -> Result<Self> {
        if let Some(bits) = value.as_u64() {
            return Ok(Self(
                FLAGS
                    .iter()
                    .filter(|flag| bits & flag.0 != 0)
                    .map(|flag| flag.2)
                    .collect(),
            ));
        }
        let named = |name: String| match FLAGS
            .iter()
            .find(|flag| flag.1.iter().any(|it| it.eq_ignore_ascii_case(&name)))
        {
            Some(flag) => Ok(flag.2),
            None => bail!("Invalid re flag given: {name}"),
        };
        Vec::<String>::from_value(value)?
            .into_iter()
            .map(named)
            .collect::<Result<_>>()
            .map(Self)
    }
}

#[derive(Args)]
struct Replacement {
    /// A Python regular expression.
    pattern: String,
    /// What replaces each match. `\1` and `\g<name>` stand for groups.
    repl: Value,
    /// How many matches to replace, or 0 for all.
    #[arg(default = 0)]
    count: u32,
    /// Python's `re` flags, as a number or as names. The default is `MULTILINE`.
    #[arg(default = 8)]
    flags: Flags,
    /// Has no effect: a pattern always sees the whole file.
    #[arg(name = "bufsize")]
    _bufsize: Value,
    /// If nothing matches, add a line at the end.
    append_if_not_found: bool,
    /// If nothing matches, add a line at the start.
    prepend_if_not_found: bool,
    /// That line, if not `repl`.
    not_found_content: Option<String>,
    /// The suffix of a copy of the old file, or `False` for none.
    #[arg(default = ".bak")]
    backup: Word,
    /// Show the diff.
    #[arg(default = true)]
    show_changes: bool,
    /// Do nothing if the file is missing, instead of failing.
    ignore_if_missing: bool,
    /// Take backslashes in `repl` literally.
    backslash_literal: bool,
    /// The file's encoding, if it has no byte order mark and is not UTF-8.
    encoding: Option<Encoding>,
}

impl Replacement {
    fn open(&self, name: &str) -> Result<Option<Editor>> {
        let editor = Editor::open(name, self.encoding)?;
        if !editor.exists() && self.ignore_if_missing {
            return Ok(None);
        }
        let editor = editor.required()?.with_backup(self.backup.get());
        Ok(Some(
            editor.for_patterns(&[&self.pattern, &self.repl.to_text()]),
        ))
    }

    /// Without an encoding Salt matches bytes, where `\w` and its kin know only ASCII.
    fn options(&self) -> Options {
        if self.encoding.is_some() {
            self.flags.0
        } else {
            self.flags.0 | Options::ASCII
        }
    }

    fn apply(&self, text: &str) -> Result<String> {
        if self.append_if_not_found && self.prepend_if_not_found {
            bail!("Only one of append and prepend_if_not_found is permitted");
        }
        let repl = self.repl.to_text();
        let template = if self.backslash_literal {
            repl.replace('\\', r"\\")
        } else {
            repl.clone()
        };
        let (replaced, count) = Regex::compile(&self.pattern, self.options())?.replace(
            text.as_bytes(),
            &template,
            self.count,
        )?;
        if count > 0 || !(self.append_if_not_found || self.prepend_if_not_found) {
            return String::from_utf8(replaced).map_err(Error::failed);
        }
        drop(replaced);
        let line = self.not_found_content.as_deref().unwrap_or(&repl);
        let whole_line = format!(r"^{}\r?$", regex::escape(line));
        Ok(
            match Regex::compile(&whole_line, self.options() | Options::MULTILINE)?
                .is_match(text)?
            {
                true => text.to_owned(),
                false if self.append_if_not_found => lines::append(text, &[line]),
                false => lines::prepend(text, &[line]),
            },
        )
    }
}

/// Replaces what a regular expression matches in a file.
#[state(name = "replace", needs(NAME_WITH_BACKUP))]
fn replaced(
    /// The file's path.
    name: String,
    #[arg(flatten)] edit: Replacement,
) -> Result<Outcome> {
    let report = |diff| report(diff, edit.show_changes, "Changes would have been made");
    let Some(editor) = edit.open(&name)? else {
        return Ok(report(None));
    };
    report(editor.save(&edit.apply(editor.text())?)?).protecting(&editor.path, false)
}

/// Replaces what a regular expression matches in a file, and returns the diff.
#[function(needs(PATH_WITH_BACKUP))]
fn replace(
    /// The file's path.
    path: String,
    #[arg(flatten)] edit: Replacement,
    /// Return the diff, but change nothing.
    dry_run: bool,
    /// Only say whether the pattern matches.
    search_only: bool,
) -> Result<Value> {
    let Some(mut editor) = edit.open(&path)? else {
        return Ok(false.into());
    };
    if search_only {
        return Regex::compile(&edit.pattern, edit.options())?
            .is_match(editor.text())
            .map(Value::from);
    }
    editor.dry_run |= dry_run;
    Ok(shown(
        editor.save(&edit.apply(editor.text())?)?,
        edit.show_changes,
    ))
}

/// Whether a regular expression matches anywhere in a file.
#[function(needs(read("{path}"), read_key("{path}")))]
fn search(
    /// The file's path.
    path: String,
    /// A Python regular expression.
    pattern: String,
    /// Python's `re` flags, as a number or as names. The default is `MULTILINE`.
    #[arg(default = 8)]
    flags: Flags,
    /// Has no effect: a pattern always sees the whole file.
    #[arg(name = "bufsize")]
    _bufsize: Value,
    /// Return `False` if the file is missing, instead of failing.
    ignore_if_missing: bool,
    /// Add `MULTILINE` to the flags.
    multiline: bool,
) -> Result<bool> {
    let editor = Editor::open(&path, None)?;
    if !editor.exists() && ignore_if_missing {
        return Ok(false);
    }
    let options = flags.0
        | Options::ASCII
        | if multiline {
            Options::MULTILINE
        } else {
            Options::empty()
        };
    Regex::compile(&pattern, options)?.is_match(editor.required()?.for_patterns(&[&pattern]).text())
}
