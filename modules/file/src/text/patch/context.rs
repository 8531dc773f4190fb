//! The hunks of a context diff, which lists the old lines and then the new.

use super::read::Reader;
use super::{Hunk, Side};

/// What each hunk starts with.
pub const START: &str = "***************";

/// A line, and whether both versions have it.
type Marked<'a> = (bool, &'a str);

pub fn hunk<'a>(reader: &mut Reader<'a>) -> Option<Hunk<'a>> {
    let source = reader.rest;
    reader.next()?;
    let (old_line, old) = half(reader, "*** ", ["- ", "! "])?;
    let (new_line, new) = half(reader, "--- ", ["+ ", "! "])?;
    // A half without changes is left out.
    let shared = |half: &[Marked<'a>]| Vec::from_iter(half.iter().copied().filter(|line| line.0));
    let old = if old.is_empty() { shared(&new) } else { old };
    let new = if new.is_empty() { shared(&old) } else { new };
    let start = |line: usize, half: &[Marked]| line.saturating_sub(usize::from(!half.is_empty()));
    let starts = (start(old_line, &old), start(new_line, &new));

    let (mut old, mut new, mut lines) = (&old[..], &new[..], Vec::new());
    loop {
        let line;
        (line, old, new) = match (old, new) {
            ([(false, text), old @ ..], _) => ((Side::Old, *text), old, new),
            (_, [(false, text), new @ ..]) => ((Side::New, *text), old, new),
            ([one, old @ ..], [other, new @ ..]) if one == other => ((Side::Both, one.1), old, new),
            ([], []) => break,
            _ => return None,
        };
        lines.push(line);
    }
    Some(Hunk {
        source: &source[..source.len() - reader.rest.len()],
        starts,
        lines,
    })
}

/// One version's part of a hunk: the number of its first line, and all of its lines or none.
fn half<'a>(
    reader: &mut Reader<'a>,
    lead: &str,
    signs: [&str; 2],
) -> Option<(usize, Vec<Marked<'a>>)> {
    let range = reader.next()?.strip_prefix(lead)?.split(' ').next()?;
    let (first, last) = range.split_once(',').unwrap_or((range, range));
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    let (count, mut lines) = (last.checked_sub(first)?.checked_add(1)?, Vec::new());
    while let Some(sign) = reader.rest.get(..2)
        && lines.len() < count
        && (sign == "  " || signs.contains(&sign))
    {
        let text = &reader.next()?[2..];
        lines.push((sign == "  ", reader.ended(text)));
    }
    (lines.is_empty() || lines.len() == count).then_some((first, lines))
}
