//! What went wrong, and where.

use std::fmt;

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in a text. Both numbers start at 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

impl Position {
    /// The place just after `text`.
    pub(crate) fn after(text: &str) -> Self {
        let last_line = text.rsplit('\n').next().unwrap_or_default();
        Self {
            line: text.matches('\n').count() + 1,
            column: last_line.chars().count() + 1,
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "line {}, column {}", self.line, self.column)
    }
}

/// Data that could not be read or written.
///
/// A parser's error may quote a key, but never a value, which could be a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The cause, and the fix where one is known.
    pub message: String,
    /// Where in the input it is.
    pub position: Option<Position>,
    /// A second place that matters, such as the first use of a repeated key, and what is there.
    pub related: Option<(&'static str, Position)>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            position: None,
            related: None,
        }
    }

    pub(crate) fn at(position: Position, message: impl Into<String>) -> Self {
        Self {
            position: Some(position),
            ..Self::new(message)
        }
    }

    pub(crate) fn too_deep() -> Self {
        let limit = saltern_value::MAX_DEPTH;
        Self::new(format!(
            "the data is nested over {limit} levels deep, or contains itself"
        ))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(position) = self.position {
            write!(out, "{position}: ")?;
        }
        out.write_str(&self.message)?;
        match self.related {
            Some((what, position)) => write!(out, " ({what} at {position})"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}
