//! JSON, as Python's `json` module reads and writes it.
//!
//! `serde_json` would round an integer beyond 64 bits, and refuses the `NaN` and `Infinity` that
//! Python writes, so the parser is ours.

mod dump;
mod parse;

pub(crate) use dump::write_string;
pub use dump::{DumpOptions, dump};
pub(crate) use parse::parse_with;
pub use parse::{parse, parse_spelt, parse_within};
