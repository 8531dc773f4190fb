//! How a call fails, whether the host makes it of a guest or a guest of the host.

use saltern_machine::Error;

/// Why a call gave no result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CallError {
    /// The policy refused something.
    #[error("{0}")]
    Denied(String),
    /// Something that it needs does not exist.
    #[error("{0}")]
    NotFound(String),
    /// Anything else that it reported.
    #[error("{0}")]
    Failed(String),
    /// A module crashed, or the host stopped it.
    #[error("{0}")]
    Trapped(String),
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        match error {
            Error::Denied(_) => Self::Denied(text),
            _ if error.is_not_found() => Self::NotFound(text),
            _ => Self::Failed(text),
        }
    }
}
