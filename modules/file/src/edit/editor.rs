//! Reading a file for an edit, and saving and reporting the result.

use saltern_sdk::file::{self, Attributes, Encoding, Text, WriteOptions};
use saltern_sdk::{Content, Error, Outcome, Result, ResultExt, Value, content, context};

use super::ending::Ending;
use crate::args::absolute;
use crate::text::lines;

/// The host shows no lines of a longer text, so there is no need to hand it one.
const LARGE: usize = 4 << 20;

/// A text file that is being edited.
pub struct Editor {
    /// Where it is.
    pub path: String,
    /// What it is saved with. By default it keeps its mode and owner.
    pub attributes: Attributes,
    /// The suffix of a copy of the old file, if one is kept.
    pub backup: Option<String>,
    /// Whether saving is only judged.
    pub dry_run: bool,
    text: Text,
    stored: Option<Content>,
}

impl Editor {
    /// Reads the file `name` when it is this call's turn, or starts with no text if it is missing.
    pub fn open(name: &str, encoding: Option<Encoding>) -> Result<Self> {
        let path = absolute(name)?;
        file::take_turn(&path)?;
        let stored = file::open(&path).optional()?;
        let bytes = stored
            .as_ref()
            .map(Content::to_bytes)
            .transpose()?
            .unwrap_or_default();
        let text = Text::decode_owned(bytes, encoding).ok_or_else(|| match encoding {
            Some(_) => format!("{path} is not text in the given encoding"),
            None => format!("Cannot perform string replacements on a binary file: {path}"),
        })?;
        Ok(Self {
            path,
            attributes: Attributes::UNCHANGED,
            backup: None,
            dry_run: context::is_test(),
            text,
            stored,
        })
    }

    /// Whether the file exists.
    pub fn exists(&self) -> bool {
        self.stored.is_some()
    }

    /// Fails if it does not.
    pub fn required(self) -> Result<Self> {
        if self.exists() {
            Ok(self)
        } else {
            Err(Error::NotFound(format!("{}: file not found", self.path)))
        }
    }

    /// Keeps a copy of the old file under this suffix.
    pub fn with_backup(self, suffix: Option<&str>) -> Self {
        Self {
            backup: suffix.map(str::to_owned),
            ..self
        }
    }

    /// Shows CRLF as it is if any of `patterns` speaks of a carriage return.
    pub fn for_patterns(self, patterns: &[&str]) -> Self {
        let is_about_cr = |pattern: &&str| {
            ["\r", r"\r", r"\x0d", r"\x0D", r"\015"]
                .iter()
                .any(|cr| pattern.contains(cr))
        };
        if patterns.iter().any(is_about_cr) {
            Self {
                text: self.text.with_raw_line_ends(),
                ..self
            }
        } else {
            self
        }
    }

    /// Its encoding and its line ends, with no text.
    pub fn storage(&self) -> Text {
        let mut storage = self.text.clone();
        storage.take();
        storage
    }

    /// Has a file that is missing saved as another is stored.
    pub fn store_as(&mut self, storage: Text) {
        self.text = storage;
    }

    /// The text.
    pub fn text(&self) -> &str {
        self.text.as_str()
    }

    /// Fails as saving `edited` would, but changes nothing.
    pub fn judge(&self, edited: &str) -> Result<()> {
        file::plan_write(&self.path, &self.encode(edited)?, &self.options()).map(drop)
    }

    /// Saves `edited` and returns the diff, unless that would change nothing.
    pub fn save(&self, edited: &str) -> Result<Option<String>> {
        if self.exists() && edited == self.text() {
            return Ok(None);
        }
        let new = self.encode(edited)?;
        if self
            .stored
            .as_ref()
            .map(|old| old.equals(&new))
            .transpose()?
            == Some(true)
        {
            return Ok(None);
        }
        // A file that is itself a mount is written in place, so its old bytes are read first.
        let (diff, options) = (self.diff(edited, &new)?, self.options());
        if self.dry_run || self.backup.is_some() {
            let mode = file::plan_write(&self.path, &new, &options)?;
            self.back_up(mode)?;
        }
        if !self.dry_run {
            file::write(&self.path, &new, &options)?;
        }
        Ok(Some(diff))
    }

    /// The diff of the texts. `new` is `edited` as it is stored.
    fn diff(&self, edited: &str, new: &Content) -> Result<String> {
        let plain = |text| Text::default().content(text);
        let is_large = self.text().len().max(edited.len()) > LARGE;
        match &self.stored {
            Some(old) if self.text.is_plain() || is_large => content::diff(old, new, "", ""),
            _ => content::diff(&plain(self.text())?, &plain(edited)?, "", ""),
        }
    }

    /// As [`Self::save`] with `lines` after the text, but a file that exists grows in place.
    pub fn append(&self, lines: &[&str]) -> Result<Option<String>> {
        let edited = lines::append(self.text(), lines);
        let Some(stored) = self.stored.as_ref().filter(|_| !lines.is_empty()) else {
            return self.save(&edited);
        };
        let diff = self.diff(&edited, &self.encode(&edited)?)?;
        Ending::of(stored)?.append(&self.path, lines, self.dry_run)?;
        Ok(Some(diff))
    }

    /// Copies the old file. The copy is no wider than the new one, whose mode a rule may narrow.
    fn back_up(&self, mode: u32) -> Result<()> {
        let (Some(suffix), Some(old), Some(found)) =
            (&self.backup, &self.stored, file::stat(&self.path, true)?)
        else {
            return Ok(());
        };
        let path = format!("{}{suffix}", self.path);
        let mode = file::fit_mode(&path, old, mode & found.mode & 0o777)?;
        let attributes = Attributes::of(&found).with_mode(Some(mode));
        let options = WriteOptions {
            attributes,
            follow: false,
            ..WriteOptions::default()
        };
        let write = if self.dry_run {
            file::plan_write
        } else {
            file::write
        };
        write(&path, old, &options).map(drop)
    }

    fn encode(&self, edited: &str) -> Result<Content> {
        (self.text.content(edited)).context(format_args!("Cannot edit {}", self.path))
    }

    fn options(&self) -> WriteOptions {
        WriteOptions {
            attributes: self.attributes.clone(),
            ..WriteOptions::default()
        }
    }
}

/// What Salt's editing functions return: the diff, or only whether there is one.
pub fn shown(diff: Option<String>, show_changes: bool) -> Value {
    if show_changes {
        diff.unwrap_or_default().into()
    } else {
        diff.is_some().into()
    }
}

/// The usual report of an edit. `would` is the comment of a dry run.
pub fn report(diff: Option<String>, show_changes: bool, would: &str) -> Outcome {
    match diff {
        None => Outcome::succeeded("No changes needed to be made"),
        _ if context::is_test() => {
            Outcome::pending(would).change("diff", shown(diff, show_changes))
        }
        _ => Outcome::succeeded("Changes were made").change("diff", shown(diff, show_changes)),
    }
}
