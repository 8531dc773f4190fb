//! What the modules that edit line-based system files share: [`Lines`], which keeps all that an
//! edit leaves alone, and the arguments [`Line`] and [`Word`], which cannot forge a line or a field.

use std::fmt;
use std::ops::Deref;

use saltern_sdk::file::{self, Encoding, Text, WriteOptions};
use saltern_sdk::{Arg, Result, Value, ValueExt, bail};

/// How many lines an edit can add before the list has to grow.
const SPARE_LINES: usize = 64;

/// A text file as a list of lines, without their ends. It is written back as it was stored.
#[derive(Default)]
pub struct Lines {
    /// The lines.
    pub lines: Vec<String>,
    stored: Text,
}

impl Lines {
    /// Reads a file. A missing one has no lines.
    pub fn read(path: &str) -> Result<Self> {
        Self::decode(file::read(path)?.unwrap_or_default(), None, path)
    }

    /// Decodes `bytes`. An error calls them `name`.
    pub fn decode(bytes: Vec<u8>, encoding: Option<Encoding>, name: &str) -> Result<Self> {
        let Some(mut stored) = Text::decode_owned(bytes, encoding) else {
            bail!("{name} is not text, or not in the given encoding");
        };
        let text = stored.take();
        // A list that outgrew its room would take twice as much, which counts in a large file.
        let mut lines = Vec::with_capacity(text.matches('\n').count() + SPARE_LINES);
        lines.extend(text.split_terminator('\n').map(str::to_owned));
        Ok(Self { lines, stored })
    }

    /// The bytes to store. Each line has its end.
    pub fn encode(&self) -> Result<Vec<u8>> {
        self.stored.encode(&self.text())
    }

    fn text(&self) -> String {
        let mut text = String::with_capacity(self.lines.iter().map(|line| line.len() + 1).sum());
        text.extend(self.lines.iter().flat_map(|line| [line, "\n"]));
        text
    }

    /// Makes or replaces a file, keeping its mode and owner.
    pub fn write(&self, path: &str) -> Result<()> {
        let content = self.stored.content(&self.text())?;
        file::write(path, &content, &WriteOptions::default()).map(drop)
    }

    /// Judges a [`Self::write`] without doing it.
    pub fn plan(&self, path: &str) -> Result<()> {
        let content = self.stored.content(&self.text())?;
        file::plan_write(path, &content, &WriteOptions::default()).map(drop)
    }

    /// Puts `new` in the place of the first line that `matches`, or else at the end, and removes
    /// the other lines that match.
    pub fn replace(&mut self, mut matches: impl FnMut(&str) -> bool, new: Option<String>) {
        let first = self.lines.iter().position(|line| matches(line));
        self.lines.retain(|line| !matches(line));
        let at = first.unwrap_or(self.lines.len());
        self.lines.splice(at..at, new);
    }
}

macro_rules! text_argument {
    ($(#[$meta:meta])* $name:ident, $what:literal, $is_valid:expr) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct $name(String);

        impl $name {
            /// Checks `text`, after dropping the blanks and line ends around it.
            pub fn new(text: &str) -> Result<Self> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if !is_valid(text.trim()) {
                    bail!("expected {}, not {}", $what, Value::from(text).repr());
                }
                Ok(Self(text.trim().to_owned()))
            }
        }

        impl Arg for $name {
            const TYPE: &'static str = "string";

            fn from_value(value: Value) -> Result<Self> {
                Self::new(&String::from_value(value)?)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(&self.0)
            }
        }
    };
}

text_argument! {
    /// Text that stays on one line.
    Line, "one line of text", |text| !text.contains(['\n', '\r', '\0'])
}

text_argument! {
    /// Text that stays one field of a line, and starts no comment.
    Word, "one word, without blanks or '#'", |text| {
        !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '#')
    }
}

/// Whether systemd runs this machine. Needs `stat` on `/run/systemd/system`.
pub fn systemd_is_running() -> Result<bool> {
    file::is_directory("/run/systemd/system")
}
