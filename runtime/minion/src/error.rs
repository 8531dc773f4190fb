//! Why a minion does not start, or a function gives no value.

use saltern_sandbox::CallError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a [`Minion`](crate::Minion) could not be made.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StartError(pub(crate) String);

/// Why a function gave no value. A state that fails is a value, not an error.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no such function.
    #[error("{0}")]
    Unavailable(String),
    /// The arguments do not fit the function.
    #[error("{0}")]
    Arguments(String),
    /// The policy refused something.
    #[error("{0}")]
    Denied(String),
    /// A file or other object that the function needs does not exist.
    #[error("{0}")]
    NotFound(String),
    /// The function reported an error.
    #[error("{0}")]
    Failed(String),
    /// The module crashed, or reached a limit.
    #[error("{0}")]
    Trapped(String),
}

impl Error {
    pub(crate) fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }

    /// The system's refusal to `action` the file at `path`.
    pub(crate) fn file(action: &str, path: &std::path::Path, cause: std::io::Error) -> Self {
        Self::failed(saltern_machine::Error::io(action, path.display(), cause))
    }

    pub(crate) fn message_mut(&mut self) -> &mut String {
        let (Self::Unavailable(message)
        | Self::Arguments(message)
        | Self::Denied(message)
        | Self::NotFound(message)
        | Self::Failed(message)
        | Self::Trapped(message)) = self;
        message
    }
}

impl From<saltern_machine::Error> for Error {
    fn from(error: saltern_machine::Error) -> Self {
        CallError::from(error).into()
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Denied(message) => Self::Denied(message),
            CallError::NotFound(message) => Self::NotFound(message),
            CallError::Failed(message) => Self::Failed(message),
            CallError::Trapped(message) => Self::Trapped(message),
        }
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        match error {
            Error::Denied(message) => Self::Denied(message),
            Error::Trapped(message) => Self::Trapped(message),
            Error::NotFound(message) | Error::Unavailable(message) => Self::NotFound(message),
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<Error> for saltern_states::CallError {
    fn from(error: Error) -> Self {
        match error {
            Error::Denied(message) => Self::Denied(message),
            Error::Trapped(message) => Self::Trapped(message),
            other => Self::Failed(other.to_string()),
        }
    }
}

/// A template that stopped at a denial was denied.
impl From<saltern_render::Error> for Error {
    fn from(error: saltern_render::Error) -> Self {
        match std::error::Error::source(&error).and_then(|cause| cause.downcast_ref()) {
            Some(Self::Denied(denial)) => {
                // The denial comes first, and only once.
                Self::Denied(format!("{denial}\n\n{}", error.without_cause()))
            }
            _ => Self::failed(error),
        }
    }
}
