//! The `user:password@` of a URL.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode;

/// A user and a password, with a colon between. It has no `Debug`, so it cannot reach a log.
#[derive(Clone, PartialEq)]
pub(super) struct Login(Vec<u8>);

impl Login {
    /// That of `url`, as it is written there. A parsed URL would have escaped `=` and `@`.
    pub(super) fn of(url: &str) -> Option<Self> {
        let authority = url
            .split_once("://")?
            .1
            .split(['/', '\\', '?', '#'])
            .next()?;
        let (login, _) = authority.rsplit_once('@')?;
        let colon = if login.contains(':') { "" } else { ":" };
        (!login.is_empty()).then(|| Self(format!("{login}{colon}").into()))
    }

    /// With `@` for `%40`, and so on.
    pub(super) fn decoded(&self) -> Self {
        Self(percent_decode(&self.0).collect())
    }

    /// The value of `Authorization`.
    pub(super) fn header(&self) -> String {
        format!("Basic {}", BASE64_STANDARD.encode(&self.0))
    }
}
