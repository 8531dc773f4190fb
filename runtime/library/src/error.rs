//! What goes wrong with a library.

use std::io;
use std::path::{Path, PathBuf};

/// Why a library cannot be read or made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum LibraryError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot write the library: {0}")]
    Unwritable(io::Error),
    #[error("library {name} is damaged: {problem}. Install it again")]
    Damaged { name: String, problem: String },
    #[error(
        "library {name} is stored in format {version}, which this version of Saltern does not know. Install it again"
    )]
    UnknownFormat { name: String, version: u64 },
    #[error("library {name} has no file {path}")]
    NoSuchFile { name: String, path: String },
    #[error("{} cannot go into a library: {problem}", origin.display())]
    Unfit { origin: PathBuf, problem: String },
}

impl LibraryError {
    pub(crate) fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Unreadable {
            path: path.to_owned(),
            cause,
        }
    }

    pub(crate) fn damaged(name: &str, problem: impl ToString) -> Self {
        Self::Damaged {
            name: name.to_owned(),
            problem: problem.to_string(),
        }
    }

    pub(crate) fn unfit(origin: &Path, problem: impl ToString) -> Self {
        Self::Unfit {
            origin: origin.to_owned(),
            problem: problem.to_string(),
        }
    }
}
