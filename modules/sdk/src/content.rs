//! Bytes that stay on the host, to compare, hash, diff and write without reading them.

use crate::args::expected;
use crate::{Arg, Result, Value, ValueExt, context};

pub use crate::host::content::{Algorithm, Builder, Content, diff};

impl Content {
    /// All of its bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.read(0, self.size())
    }
}

impl Algorithm {
    /// Every one, from the shortest digest to the longest.
    pub const ALL: [Self; 6] = [
        Self::Md5,
        Self::Sha1,
        Self::Sha224,
        Self::Sha256,
        Self::Sha384,
        Self::Sha512,
    ];

    /// The minion's `hash_type`. Needs `option("hash_type")`.
    pub fn configured() -> Result<Self> {
        context::option("hash_type")?.map_or(Ok(Self::Sha256), Self::from_value)
    }

    /// Its name in Salt.
    pub fn name(self) -> &'static str {
        match self {
            Self::Md5 => "md5",
            Self::Sha1 => "sha1",
            Self::Sha224 => "sha224",
            Self::Sha256 => "sha256",
            Self::Sha384 => "sha384",
            Self::Sha512 => "sha512",
        }
    }
}

impl Arg for Algorithm {
    const TYPE: &'static str = "hash type";

    fn from_value(value: Value) -> Result<Self> {
        let name = value.to_text();
        let found = Self::ALL
            .into_iter()
            .find(|it| it.name().eq_ignore_ascii_case(&name));
        found.ok_or_else(|| expected("md5, sha1, sha224, sha256, sha384 or sha512", &value))
    }
}
