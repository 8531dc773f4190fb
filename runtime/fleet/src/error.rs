//! Why a master cannot be used, or a message is dropped.

use std::io;
use std::path::Path;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong between this minion and a master.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something on this machine: an option, a key file, a folder.
    #[error("{0}")]
    Local(String),
    /// The master could not be reached, hung up, or did not answer in time.
    #[error("{0}")]
    Unreachable(String),
    /// A message that is malformed, oversized, forged or replayed.
    #[error("{0}")]
    Invalid(String),
    /// The master is not the one that this minion trusts.
    #[error("{0}")]
    Untrusted(String),
    /// The master has not accepted this minion's key yet.
    #[error("{0}")]
    Pending(String),
    /// The master has rejected or denied this minion's key.
    #[error("{0}")]
    Rejected(String),
}

impl Error {
    pub(crate) fn misdirected() -> Self {
        Self::invalid("the reply is to another request")
    }

    pub(crate) fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string())
    }

    pub(crate) fn local(cause: impl ToString) -> Self {
        Self::Local(cause.to_string())
    }

    pub(crate) fn file(action: &str, path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Local(format!("Cannot {action} {}: {cause}", path.display()))
    }
}

/// Only for sockets. A file's error names the file, through [`Error::file`].
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(match error.kind() {
            io::ErrorKind::UnexpectedEof => "the connection was closed".into(),
            _ => error.to_string(),
        })
    }
}

impl From<saltern_formats::Error> for Error {
    fn from(error: saltern_formats::Error) -> Self {
        Self::invalid(error)
    }
}

impl From<openssl::error::ErrorStack> for Error {
    fn from(error: openssl::error::ErrorStack) -> Self {
        Self::Invalid(format!("OpenSSL refused: {error}"))
    }
}
