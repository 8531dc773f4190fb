//! Regular expressions and globs, with Python's meaning.
//!
//! [`Regex`] is Python's `re`: a pattern is translated, and runs on `fancy-regex`.
//! [`fnmatch`] is Python's glob matcher, and compiles nothing. [`nearest`] finds what a misspelt
//! name was meant to be, and [`parse_network`] reads a range of addresses.
//!
//! ```
//! use saltern_pattern::{Regex, fnmatch};
//!
//! let regex = Regex::new(r"(?P<key>\w+)=\d{,3}$")?;
//! assert_eq!(regex.sub(r"\g<key>=0", "soup=12\n", 0)?, "soup=0\n");
//! assert!(fnmatch("web01", "web[0-9]*"));
//! # Ok::<(), saltern_pattern::Error>(())
//! ```

mod bytes;
mod engine;
mod escapes;
mod glob;
mod nearest;
mod network;
mod regex;
mod template;
mod translate;

pub use engine::set_backtrack_limit;
pub use escapes::escape;
pub use glob::{fnmatch, glob_literals, is_glob};
pub use nearest::nearest;
pub use network::parse_network;
pub use regex::{Flags, Match, Regex, Spans};

/// Why a pattern could not be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The pattern is not valid.
    #[error("invalid regular expression: {0}")]
    Pattern(String),
    /// The replacement is not valid.
    #[error("invalid replacement: {0}")]
    Template(String),
    /// A search went past its [limit](set_backtrack_limit), or kept too many choices open.
    #[error(
        "the regular expression backtracks too much (regex_backtracking); avoid nested repeats such as (a+)+"
    )]
    Backtracking,
}

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;
