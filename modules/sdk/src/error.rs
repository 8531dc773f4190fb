//! Errors.

use std::fmt::Display;

pub use crate::host::types::Error;

/// The result of anything that can fail. An error from a state makes it fail, with that comment.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns [`Error::Failed`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::Error::Failed(format!($($message)+)))
    };
}

impl Error {
    /// A failure with this message.
    pub fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// The text for the user.
    pub fn message(&self) -> &str {
        let (Self::Denied(message) | Self::NotFound(message) | Self::Failed(message)) = self;
        message
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self::Failed(message)
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Self {
        Self::failed(message)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::failed(error)
    }
}

/// More for a [`Result`].
pub trait ResultExt<T> {
    /// Says what was being done. A denial stays as it is, since its words are the host's.
    fn context(self, doing: impl Display) -> Result<T>;

    /// Turns [`Error::NotFound`] into `None`.
    fn optional(self) -> Result<Option<T>>;
}

impl<T> ResultExt<T> for Result<T> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| match error {
            Error::Denied(_) => error,
            Error::NotFound(cause) => Error::NotFound(format!("{doing}: {cause}")),
            Error::Failed(cause) => Error::Failed(format!("{doing}: {cause}")),
        })
    }

    fn optional(self) -> Result<Option<T>> {
        match self {
            Err(Error::NotFound(_)) => Ok(None),
            other => other.map(Some),
        }
    }
}
