//! YAML, JSON, TOML, INI and msgpack, as Salt reads and writes them.
//!
//! Each format is a module that turns text or bytes into a [`Value`](saltern_value::Value) and back.
//! [`text::decode`] comes first for anything read from a file, and [`from_value`] turns a value
//! into a typed struct. Every failure is an [`Error`].
//!
//! ```
//! use saltern_formats::{json, yaml};
//!
//! let state = yaml::parse("mode: 0644\nmakedirs: yes")?;
//! let text = json::dump(&state, &json::DumpOptions::default())?;
//! assert_eq!(text, r#"{"mode": 644, "makedirs": true}"#);
//! # Ok::<(), saltern_formats::Error>(())
//! ```

pub mod configparser;
mod error;
pub mod json;
pub mod msgpack;
mod sort;
pub mod spelling;
pub mod text;
pub mod toml;
mod typed;
pub mod wire;
pub mod yaml;

pub use error::{Error, Position, Result};
pub use typed::{from_value, to_value};

/// About how many values fit in so many bytes of memory, their text aside.
pub fn values_within(memory: u64) -> usize {
    usize::try_from(memory / 128).unwrap_or(usize::MAX)
}
