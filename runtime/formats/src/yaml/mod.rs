//! YAML, as Salt reads and writes it.
//!
//! Salt uses libyaml, which accepts things that YAML 1.2 forbids and that public formulas rely on.
//! So the syntax is left to a port of libyaml, and the meaning of scalars, merges and tags is here.

mod dump;
mod events;
mod lines;
mod load;
mod scalar;
mod surrogates;
mod tags;

pub use dump::{DumpOptions, dump, dump_trimmed};
pub use lines::{Lines, line_of_key};
pub use load::{Limits, ParseOptions, parse, parse_with, parse_with_lines};
pub use scalar::plain_scalar;
