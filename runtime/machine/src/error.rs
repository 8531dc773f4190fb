//! The two ways in which an operation does not happen.

use std::fmt::Display;
use std::io;

use openssl::x509::X509VerifyResult;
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
    /// The system refused it, with this number.
    System(i32),
    /// A server did not answer in time.
    Silence,
    /// A name has no address.
    Unresolved,
    /// TLS failed, for OpenSSL's reason.
    Tls(&'static str),
    /// A server's certificate did not pass.
    Untrusted(X509VerifyResult),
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
        let kind = match (cause.kind(), cause.raw_os_error()) {
            (io::ErrorKind::NotFound, _) => Failure::NotFound,
            (_, Some(number)) => Failure::System(number),
            (io::ErrorKind::TimedOut, _) => Failure::Silence,
            _ => Failure::Other,
        };
        let cause = cause.to_string();
        let cause = cause.split(" (os error ").next().unwrap_or_default();
        Self::of_kind(kind, action, object, cause)
    }

    /// The same for a cause that is not the system's.
    pub(crate) fn of_kind(
        kind: Failure,
        action: &str,
        object: impl Display,
        cause: impl Display,
    ) -> Self {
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
