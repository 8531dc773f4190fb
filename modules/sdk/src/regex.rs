//! Python's `re` and `fnmatch`, run by the host.

use crate::Result;

pub use crate::host::regex::{Groups, Options, Regex, Span, escape, glob_matches};

impl Regex {
    /// Compiles a pattern with no flags.
    pub fn new(pattern: &str) -> Result<Self> {
        Self::compile(pattern, Options::empty())
    }

    /// Whether it matches anywhere, as `re.search`.
    pub fn is_match(&self, subject: impl AsRef<[u8]>) -> Result<bool> {
        Ok(!self.find(subject.as_ref(), 1)?.is_empty())
    }

    /// The text of the first match, and then of each group.
    pub fn captures<'a>(&self, subject: &'a str) -> Result<Option<Vec<Option<&'a str>>>> {
        let text = |span: Option<Span>| subject.get(span?.range());
        let first = self.find(subject.as_bytes(), 1)?.pop();
        Ok(first.map(|groups| groups.into_iter().map(text).collect()))
    }
}

impl Span {
    /// As an index into the subject.
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}
