//! A tag that a comma follows, as in `[!!str, a]`, is valid YAML, but the port of libyaml panics on it.

use std::borrow::Cow;

use libyaml_safer::{Encoding, Scanner, TokenData};
use saltern_value::MAX_DEPTH;

/// `text` with a space between each tag and a comma that follows it.
///
/// Only the scanner can tell a tag from a `!` in a scalar or a comment. So it reads a copy that has a
/// space before every comma in doubt, which changes no token's kind, and says which of them end a tag.
pub(super) fn set_apart(text: &str) -> Cow<'_, str> {
    let commas = commas_in_doubt(text);
    if commas.is_empty() {
        return text.into();
    }
    // With a space after it, a colon would start a value.
    let probe = with_spaces(&text.replace(":,", "x,"), &commas) + "\n";
    let mut scanner = Scanner::new();
    scanner.set_input(probe.as_bytes());
    scanner.set_encoding(Encoding::Utf8);
    let (mut tag_ends, mut depth) = (Vec::new(), 0_usize);
    let mut scanned = 0;
    for token in scanner.map_while(Result::ok) {
        scanned = token.end_mark.index as usize;
        match token.data {
            TokenData::Tag { .. } => tag_ends.push(token.end_mark.index as usize),
            TokenData::FlowSequenceStart | TokenData::FlowMappingStart => depth += 1,
            TokenData::FlowSequenceEnd | TokenData::FlowMappingEnd => {
                depth = depth.saturating_sub(1);
            }
            _ => {}
        }
        // Scanning slows down with depth, and the loader refuses the document here anyway.
        if depth > MAX_DEPTH {
            break;
        }
    }
    // Where the scanner stopped early, the document is refused, but a tag might still be reached first.
    let ends_tag = |at: usize| at > scanned || tag_ends.binary_search(&at).is_ok();
    let after_tags: Vec<_> = (commas.into_iter().enumerate())
        .filter(|(earlier, comma)| ends_tag(comma + earlier))
        .map(|(_, comma)| comma)
        .collect();
    with_spaces(text, &after_tags).into()
}

/// The offsets of the commas that end a word with a `!` in it, but not the one within a standard tag
/// that is spelt in full.
fn commas_in_doubt(text: &str) -> Vec<usize> {
    let mut commas = Vec::new();
    if !text.contains('!') {
        return commas;
    }
    let mut has_mark = false;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            b'!' => has_mark = true,
            b',' if has_mark && !text[..offset].ends_with("!<tag:yaml.org") => {
                commas.push(offset);
                has_mark = false;
            }
            b' ' | b'\t' | b'\n' | b'\r' => has_mark = false,
            _ => {}
        }
    }
    commas
}

fn with_spaces(text: &str, offsets: &[usize]) -> String {
    let starts = std::iter::once(0).chain(offsets.iter().copied());
    let ends = offsets.iter().copied().chain([text.len()]);
    let pieces: Vec<_> = starts.zip(ends).map(|(from, to)| &text[from..to]).collect();
    pieces.join(" ")
}
