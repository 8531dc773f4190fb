//! Searching bytes that need not be UTF-8.

use std::borrow::Cow;

use crate::template::Template;
use crate::{Regex, Result, Spans};

impl Regex {
    /// The first `count` matches in `subject`, or all if that is 0. A byte that is not part of a
    /// UTF-8 character counts as its Latin-1 character, so `.` matches it.
    pub fn find_bytes(&self, subject: &[u8], count: usize) -> Result<Vec<Spans>> {
        let (text, widened) = widen(subject);
        let narrow = |offset| offset - widened.partition_point(|at| *at < offset);
        let matches = self
            .find_iter(&text)
            .take(if count == 0 { usize::MAX } else { count });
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
        let template = Template::parse(template, self)?;
        let matches = self.find_bytes(subject, count)?;
        Ok((template.apply(subject, &matches), matches.len()))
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
