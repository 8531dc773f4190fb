//! `name = value`, in the many ways that files and command lines write it.

use crate::Span;
use crate::names::{self, Name};
use crate::shapes::is_setting;

/// How many bytes of quotes, brackets and spaces may stand between a name and its value.
const GAP: usize = 40;

/// The longest name that is read.
const NAME: usize = 64;

/// How far before a value [`name_before`] looks.
pub(crate) const LOOKBEHIND: usize = GAP + NAME;

/// The name that the value at `start` is given to: the last word before it on its line.
pub(crate) fn name_before(bytes: &[u8], start: usize) -> Option<&str> {
    let before = &bytes[start.saturating_sub(LOOKBEHIND)..start];
    let is_gap = |byte: &u8| b" \t=:,>'\"\\]()".contains(byte);
    let end = before.iter().rposition(|byte| !is_gap(byte))? + 1;
    let name = before[..end].rsplit(|&byte| !is_in_name(byte)).next()?;
    str::from_utf8(name).ok().filter(|_| end < before.len())
}

/// Whether the value at `start` is in a line that is commented out, as the examples in a config file are.
pub(crate) fn is_commented(bytes: &[u8], start: usize) -> bool {
    let before = &bytes[start.saturating_sub(LOOKBEHIND)..start];
    let line = before
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    matches!(line.trim_ascii_start(), [b'#' | b';', ..])
}

/// Each `name=value` and `name: value` of a line. A value ends at its closing quote, or else at a space.
pub(crate) fn in_line(line: &[u8]) -> impl Iterator<Item = (&str, Span)> {
    memchr::memchr2_iter(b'=', b':', line).filter_map(|sign| {
        let rest = &line[sign + 1..];
        // A bare colon joins the items of a list, as in `PSK:!SRP`.
        if line[sign] == b':' && !b" \t\"'".contains(rest.first()?) {
            return None;
        }
        let rest = rest.strip_prefix(b">").unwrap_or(rest).trim_ascii_start();
        let (value, length) = match rest {
            [quote @ (b'"' | b'\''), value @ ..] => (value, memchr::memchr(*quote, value)?),
            _ => {
                let ends = |byte: &u8| byte.is_ascii_whitespace() || b";,".contains(byte);
                // No credential is longer, and a line of nothing but signs stays quick to read.
                let near = &rest[..rest.len().min(1024)];
                (rest, near.iter().position(ends).unwrap_or(near.len()))
            }
        };
        let start = line.len() - value.len();
        Some((name_before(line, sign + 1)?, start..start + length))
    })
}

/// Where a line gives a value to a name such as `password`, whether or not the job knows that value.
pub fn credentials_in_line(line: &[u8]) -> impl Iterator<Item = Span> {
    let gives = |(name, value): &(&str, Span)| {
        is_credential(name, &String::from_utf8_lossy(&line[value.clone()]))
    };
    in_line(line).filter(gives).map(|(_, value)| value)
}

/// Whether `value` is a credential by its `name` alone.
pub(crate) fn is_credential(name: &str, value: &str) -> bool {
    // A path is the key of many a state's changes.
    !name.contains('/')
        && names::judge(name) == Name::Credential
        && value.len() > 3
        && !is_setting(value)
        && !names::is_usual_setting(name, value)
}

/// Whether a line that does not parse may be meant to give a credential, however it is quoted.
pub fn may_give_credential(line: &str) -> bool {
    line.match_indices(['=', ':']).any(|(sign, _)| {
        let (name, rest) = (
            name_before(line.as_bytes(), sign + 1),
            line[sign + 1..].trim(),
        );
        let is_named = name
            .is_some_and(|name| matches!(names::judge(name), Name::Credential | Name::Qualified));
        is_named && rest.len() > 3 && !rest.contains("{{") && !is_setting(rest)
    })
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}
