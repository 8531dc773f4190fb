//! `include_pat` and `exclude_pat`.

use saltern_sdk::regex::{Regex, glob_matches};
use saltern_sdk::{Arg, Result, Value};

/// Globs, and regular expressions that follow `E@`.
#[derive(Default)]
pub struct Patterns(Vec<Pattern>);

enum Pattern {
    Glob(String),
    Regex(Regex),
}

impl Arg for Patterns {
    const TYPE: &'static str = "pattern or list";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        let pattern = |text: String| match text.strip_prefix("E@") {
            Some(regex) => Regex::new(regex).map(Pattern::Regex),
            None => Ok(Pattern::Glob(text)),
        };
        let texts = Vec::<String>::from_value(value)?
            .into_iter()
            .filter(|text| !text.is_empty());
        texts.map(pattern).collect::<Result<_>>().map(Self)
    }
}

impl Patterns {
    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any matches a relative path.
    pub fn matches(&self, path: &str) -> Result<bool> {
        let matches = |pattern: &Pattern| match pattern {
            Pattern::Glob(glob) => Ok(glob_matches(glob, path)),
            Pattern::Regex(regex) => regex.is_match(path),
        };
        self.0
            .iter()
            .map(matches)
            .find(|found| !matches!(found, Ok(false)))
            .unwrap_or(Ok(false))
    }
}
