//! What is wrong with a configuration.

use std::fmt;
use std::path::{Path, PathBuf};

/// A configuration that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("Error parsing configuration file {}: {message}", path.display())]
#[non_exhaustive]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// The cause, with the line where there is one.
    pub message: String,
}

impl Error {
    pub(crate) fn new(path: &Path, cause: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            message: cause.to_string(),
        }
    }
}

/// Something in a configuration that will not do what its author meant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1.
    pub line: usize,
    /// What is wrong, and what to do.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}:{}: {}",
            self.path.display(),
            self.line,
            self.message
        )
    }
}
