//! Execution functions that only look.

pub mod contents;
pub mod find;
pub mod names;
pub mod stat;

use saltern_sdk::Result;
use saltern_sdk::regex::Regex;

/// Whether `regex` matches at the start of `text`, as Python's `re.match`.
pub fn matches_start(regex: &Regex, text: &str) -> Result<bool> {
    let first = regex.find(text.as_bytes(), 1)?;
    Ok(first
        .first()
        .and_then(|groups| *groups.first()?)
        .is_some_and(|span| span.start == 0))
}
