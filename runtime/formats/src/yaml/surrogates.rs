//! JSON writes a character above U+FFFF as two escapes, such as `\ud83d\ude00`, which libyaml refuses.
//! YAML has them wherever a template uses `tojson`.

use std::borrow::Cow;
use std::ops::Range;

use libyaml_safer::{Encoding, ScalarStyle, Scanner, TokenData};
use saltern_value::MAX_DEPTH;

use super::tags;

/// An escape that is as long as a pair, and valid.
const STAND_IN: &str = r"\u0041\u0041";

/// `text` with YAML's own escape for each such pair in a double-quoted scalar.
pub(super) fn join(text: &str) -> Cow<'_, str> {
    let pairs = pairs(text);
    if pairs.is_empty() {
        return text.into();
    }
    // Only the scanner can tell which quotes count. What it reads may have more spaces than the text,
    // so a pair is found there by the number of its backslash.
    let probe = replaced(text, pairs.iter().map(|pair| (pair.at, STAND_IN.into()))) + "\n";
    let probe = tags::set_apart(&probe);
    let backslashes: Vec<_> = probe.match_indices('\\').map(|(at, _)| at).collect();
    let scalars = double_quoted(&probe);
    let quoted = pairs.iter().filter(|pair| {
        let at = backslashes[pair.number];
        let next = scalars.partition_point(|scalar| scalar.end <= at);
        scalars.get(next).is_some_and(|scalar| scalar.contains(&at))
    });
    let escape = |pair: &Pair| (pair.at, format!("\\U{:08X}", u32::from(pair.character)));
    replaced(text, quoted.map(escape)).into()
}

struct Pair {
    at: usize,
    /// How many backslashes come before it.
    number: usize,
    character: char,
}

fn pairs(text: &str) -> Vec<Pair> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut pairs, mut escaped) = (Vec::new(), None);
    for (number, (at, _)) in text.match_indices('\\').enumerate() {
        if escaped == Some(at) {
            continue;
        }
        escaped = Some(at + 1);
        if let (Some(high @ 0xd800..0xdc00), Some(low)) = (unit(at), unit(at + 6))
            && let Some(Ok(character)) = char::decode_utf16([high, low]).next()
        {
            pairs.push(Pair {
                at,
                number,
                character,
            });
        }
    }
    pairs
}

/// Past an error, everything counts as quoted, so that the loader reports that error and no pair.
fn double_quoted(text: &str) -> Vec<Range<usize>> {
    let mut scanner = Scanner::new();
    scanner.set_input(text.as_bytes());
    scanner.set_encoding(Encoding::Utf8);
    let (mut scalars, mut depth, mut scanned) = (Vec::new(), 0_usize, 0);
    for token in scanner.map_while(Result::ok) {
        scanned = token.end_mark.index as usize;
        match token.data {
            TokenData::Scalar {
                style: ScalarStyle::DoubleQuoted,
                ..
            } => {
                scalars.push(token.start_mark.index as usize..scanned);
            }
            TokenData::FlowSequenceStart | TokenData::FlowMappingStart => depth += 1,
            TokenData::FlowSequenceEnd | TokenData::FlowMappingEnd => {
                depth = depth.saturating_sub(1)
            }
            _ => {}
        }
        // Scanning slows down with depth, and the loader refuses the document here anyway.
        if depth > MAX_DEPTH {
            break;
        }
    }
    scalars.push(scanned..text.len());
    scalars
}

fn replaced(text: &str, pairs: impl Iterator<Item = (usize, String)>) -> String {
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (at, escape) in pairs {
        result.extend([&text[done..at], &escape]);
        done = at + STAND_IN.len();
    }
    result + &text[done..]
}

#[cfg(test)]
mod tests {
    use saltern_value::list;

    use crate::yaml::parse;

    #[test]
    fn only_an_escape_in_double_quotes_is_joined() {
        let text =
            r#"[!!str , é, "\ud83d\ude00!, \\\uD83D\uDE00", '"\ud83d\ude00"', "\\ud83d\\ude00"]"#;
        let expected = list!["", "é", "😀!, \\😀", r#""\ud83d\ude00""#, r"\ud83d\ude00"];
        assert_eq!(parse(text).unwrap(), saltern_value::Value::from(expected));
        assert!(parse(r#""\ud83d""#).is_err());
    }
}
