//! Unified diffs as Salt prints them, with secrets masked.

use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use saltern_secrets::{MASK, credentials_in_line};
use similar::{DiffTag, capture_diff_slices_deadline, group_diff_ops};

use super::Content;
use crate::{Call, Result, Secrets};

/// A larger file is not compared line by line.
const MAX_SIZE: u64 = 4 << 20;

/// After this long the search settles for a diff that is right, but longer than it need be.
const PATIENCE: Duration = Duration::from_secs(2);

const CONTEXT: usize = 3;

impl Content {
    /// What changes from `self` to `new`, or nothing if they are the same. The labels follow `---` and `+++`.
    pub fn diff(&self, call: &Call, new: &Self, labels: [&str; 2]) -> Result<String> {
        if self.equals(new)? {
            return Ok(String::new());
        }
        // Even masked, a diff tells which lines of a key are the same as a guess.
        self.check_movable(call)?;
        new.check_movable(call)?;
        let words = match (self.is_text()?, new.is_text()?) {
            (false, false) => "Replace binary file",
            (false, true) => "Replace binary file with text file",
            (true, false) => "Replace text file with binary file",
            _ if self.size().max(new.size()) > MAX_SIZE => "Replace large file",
            _ if self.is_opaque_key()? || new.is_opaque_key()? => {
                "Replace file that holds a private key"
            }
            _ => {
                let (old, new) = (self.bytes_for_host()?, new.bytes_for_host()?);
                let secrets = call.machine().secrets();
                return Ok(unified(
                    &Side::new(&old, secrets),
                    &Side::new(&new, secrets),
                    labels,
                ));
            }
        };
        Ok(words.to_owned())
    }
}

/// One of the two texts.
struct Side<'a> {
    lines: Vec<&'a [u8]>,
    starts: Vec<usize>,
    hidden: Vec<Range<usize>>,
}

impl<'a> Side<'a> {
    fn new(bytes: &'a [u8], secrets: &Secrets) -> Self {
        let lines: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
        let starts = lines
            .iter()
            .scan(0, |next, line| {
                Some(std::mem::replace(next, *next + line.len()))
            })
            .collect();
        Self {
            lines,
            starts,
            hidden: secrets.spans(bytes),
        }
    }

    /// The parts of a line that must not be shown.
    fn hidden_in(&self, number: usize) -> impl Iterator<Item = Range<usize>> {
        let start = self.starts[number];
        let end = start + self.lines[number].trim_ascii_end().len();
        let first = self.hidden.partition_point(|span| span.end <= start);
        let spans = self.hidden[first..]
            .iter()
            .take_while(move |span| span.start < end);
        spans.map(move |span| span.start.max(start) - start..span.end.min(end) - start)
    }

    fn is_secret(&self, number: usize) -> bool {
        self.hidden_in(number).next().is_some()
    }

    /// A line that reads `password = ...` may hold a secret that the job no longer knows.
    fn show(&self, number: usize) -> String {
        let line = self.lines[number];
        let mut spans: Vec<_> = self
            .hidden_in(number)
            .chain(credentials_in_line(line))
            .collect();
        spans.sort_by_key(|span| span.start);
        masked(line, spans.into_iter())
    }

    /// So may a line whose place a secret takes.
    fn show_removed(&self, number: usize, gives_way_to_secret: bool) -> String {
        match gives_way_to_secret && !self.is_secret(number) {
            true => format!("{MASK}\n"),
            false => self.show(number),
        }
    }
}

/// `line` with a mask in place of each of the `spans`, which are in order.
fn masked(line: &[u8], spans: impl Iterator<Item = Range<usize>>) -> String {
    let (mut shown, mut at) = (Vec::new(), 0);
    for span in spans {
        if span.start >= at {
            shown.extend([&line[at..span.start], MASK.as_bytes()].concat());
        }
        at = at.max(span.end);
    }
    shown.extend(&line[at..]);
    String::from_utf8(shown)
        .unwrap_or_else(|latin1| latin1.as_bytes().iter().copied().map(char::from).collect())
}

fn unified(old: &Side<'_>, new: &Side<'_>, [from, to]: [&str; 2]) -> String {
    let deadline = Some(Instant::now() + PATIENCE);
    let operations =
        capture_diff_slices_deadline(similar::Algorithm::Myers, &old.lines, &new.lines, deadline);
    let mut text = format!("--- {from}\n+++ {to}\n");
    for hunk in group_diff_ops(operations, CONTEXT) {
        let span = |ranges: Vec<Range<usize>>| {
            let start = ranges
                .iter()
                .find(|range| !range.is_empty())
                .or(ranges.first())
                .map_or(0, |range| range.start);
            match ranges.iter().map(Range::len).sum() {
                0 => format!("{start},0"),
                1 => format!("{}", start + 1),
                length => format!("{},{length}", start + 1),
            }
        };
        let (before, after) = hunk
            .iter()
            .map(|step| (step.old_range(), step.new_range()))
            .unzip();
        let _ = writeln!(text, "@@ -{} +{} @@", span(before), span(after));
        for (tag, removed, added) in hunk.iter().map(|step| step.as_tag_tuple()) {
            if tag == DiffTag::Equal {
                for (was, is) in removed.zip(added) {
                    text.extend([
                        " ",
                        &if old.is_secret(was) {
                            old.show(was)
                        } else {
                            new.show(is)
                        },
                    ]);
                }
                continue;
            }
            let adds_secret = added.clone().any(|number| new.is_secret(number));
            for number in removed {
                text.extend(["-", &old.show_removed(number, adds_secret)]);
            }
            for number in added {
                text.extend(["+", &new.show(number)]);
            }
        }
    }
    text
}
