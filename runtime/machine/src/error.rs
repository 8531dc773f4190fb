//! The two ways in which an operation does not happen.

use std::fmt::Display;
use std::io;

use saltern_policy::Denial;

/// The result of an operation on the machine.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation did not happen. The text is for the user.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The policy forbids it.
    #[error(transparent)]
    Denied(#[from] Box<Denial>),
    /// It was allowed, and went wrong.
    #[error("{message}")]
    Failed {
        /// What a caller may want to tell apart.
        kind: Failure,
        /// What was tried, on what, and the cause.
        message: String,
    },
}

/// The kinds of [`Error::Failed`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// What it names does not exist.
    NotFound,
    /// Anything else.
    Other,
}

impl Error {
    /// A failure with this text.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::Failed {
            kind: Failure::Other,
            message: message.into(),
        }
    }

    /// A failure to find something.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::Failed {
            kind: Failure::NotFound,
            message: message.into(),
        }
    }

    /// The system's refusal to `action` (a verb) `object`: `Cannot read /etc/motd: Permission denied`.
    pub fn io(action: &str, object: impl Display, cause: impl Into<io::Error>) -> Self {
        let cause = cause.into();
        let kind = match cause.kind() {
            io::ErrorKind::NotFound => Failure::NotFound,
            _ => Failure::Other,
        };
        let cause = cause.to_string();
        let cause = cause.split(" (os error ").next().unwrap_or_default();
        Self::Failed {
            kind,
            message: format!("Cannot {action} {object}: {cause}"),
        }
    }

    /// Whether it says that something does not exist.
    pub fn is_not_found(&self) -> bool {
        matches!(
            self,
            Self::Failed {
                kind: Failure::NotFound,
                ..
            }
        )
    }
}
