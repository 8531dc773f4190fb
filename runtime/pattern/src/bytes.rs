//! Searching bytes that need not be UTF-8.

use std::borrow::Cow;

use crate::template::Template;
use crate::{Regex, Result, Spans};

impl Regex {
    /// The first `count` matches in `subject`, or all if that is 0. A byte that is not part of a
    /// UTF-8 character counts as its Latin-1 character, so `.` matches it.
    pub fn find_bytes(&self, subject: &[u8], count: usize) -> Result<Vec<Spans>> {
        self.find_bytes_while(subject, |found| count == 0 || found < count)
    }

    /// The same, for as long as `wants_more` says so, given the number of matches so far.
    pub fn find_bytes_while(
        &self,
        subject: &[u8],
        wants_more: impl Fn(usize) -> bool,
    ) -> Result<Vec<Spans>> {
        let (text, widened) = widen(subject);
        let narrow = |offset| offset - widened.partition_point(|at| *at < offset);
        let mut all = self.find_iter(&text);
        let matches = (0..).map_while(|found| wants_more(found).then(|| all.next())?);
        let spans = matches.map(|found| {
            let spans = found?.into_spans().into_iter();
            Ok(spans
                .map(|span| span.map(|span| narrow(span.start)..narrow(span.end)))
                .collect())
        });
        spans.collect()
    }

    /// `re.subn` on bytes, read as in [`find_bytes`](Self::find_bytes): the result, and the number
    /// of matches. What is not replaced keeps its bytes.
    pub fn sub_bytes(
        &self,
        template: &str,
        subject: &[u8],
        count: usize,
    ) -> Result<(Vec<u8>, usize)> {
        let matches = self.find_bytes(subject, count)?;
        Ok((self.replace(template, subject, &matches)?, matches.len()))
    }

    /// `subject` with `template` in the place of `matches`, which this pattern found in it.
    pub fn replace(&self, template: &str, subject: &[u8], matches: &[Spans]) -> Result<Vec<u8>> {
        Ok(Template::parse(template, self)?.apply(subject, matches))
    }
}

/// The bytes as text, and the offset in it of each character that grew from one byte to two.
fn widen(bytes: &[u8]) -> (Cow<'_, str>, Vec<usize>) {
    if let Ok(text) = str::from_utf8(bytes) {
        return (text.into(), Vec::new());
    }
    let (mut text, mut widened) = (String::new(), Vec::new());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            widened.push(text.len());
            text.push(char::from(*byte));
        }
    }
    (text.into(), widened)
}
