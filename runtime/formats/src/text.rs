//! Text as editors save it.

use std::borrow::Cow;

use crate::{Error, Position, Result};

/// Reads a file that someone wrote by hand: UTF-8, or UTF-16 with a byte order mark.
/// CRLF and a lone CR become LF. Clean UTF-8 is not copied.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let text = decode_keeping_line_ends(bytes)?;
    if let Some((before, _)) = text.split_once('\0') {
        let message = "text cannot hold a NUL byte: if the file is UTF-16, save it as UTF-8";
        return Err(Error::at(Position::after(before), message));
    }
    if text.contains('\r') {
        return Ok(text.replace("\r\n", "\n").replace('\r', "\n").into());
    }
    Ok(text)
}

/// As [`decode`], but leaves the line ends as they are.
fn decode_keeping_line_ends(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            Err(Error::new("the file is UTF-32; save it as UTF-8"))
        }
        [0xef, 0xbb, 0xbf, rest @ ..] => utf8(rest),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => utf8(bytes),
    }
}

fn utf8(bytes: &[u8]) -> Result<Cow<'_, str>> {
    str::from_utf8(bytes).map(Cow::from).map_err(|error| {
        let (valid, rest) = bytes.split_at(error.valid_up_to());
        let message = format!(
            "the byte 0x{:02x} is not UTF-8: the file may be in Latin-1 or a Windows code page; \
             save it as UTF-8",
            rest[0]
        );
        Error::at(Position::after(&String::from_utf8_lossy(valid)), message)
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>> {
    let damaged = |text: &str| {
        Error::at(
            Position::after(text),
            "the file is UTF-16, but damaged here; save it as UTF-8",
        )
    };
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(decoded.map_err(|_| damaged(&text))?);
    }
    if odd_byte.is_empty() {
        Ok(text.into())
    } else {
        Err(damaged(&text))
    }
}

/// Whether `bytes` are no template: [`decode`] refuses them, and not only for a letter in another
/// encoding beside Jinja's tags.
pub fn is_binary(bytes: &[u8]) -> bool {
    let has_tags = || {
        bytes
            .windows(2)
            .any(|pair| matches!(pair, [b'{', b'{' | b'%' | b'#']))
    };
    decode(bytes).is_err() && (bytes.contains(&0) || !has_tags())
}

/// Python's `str.splitlines()`.
pub fn lines(mut text: &str, keep_ends: bool) -> impl Iterator<Item = &str> {
    let is_break =
        |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        let (end, found) = text
            .match_indices(is_break)
            .next()
            .unwrap_or((text.len(), ""));
        let (line, rest) =
            text.split_at(end + found.len() + usize::from(text[end..].starts_with("\r\n")));
        text = rest;
        (!line.is_empty()).then(|| if keep_ends { line } else { &line[..end] })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_end_as_in_python() {
        let found: Vec<_> = lines("a\r\nb\rc\x0cd\u{2028}\ne\n", false).collect();
        assert_eq!(found, ["a", "b", "c", "d", "", "e"]);
        assert_eq!(lines("", false).count(), 0);
    }

    #[test]
    fn every_saved_form_reads_alike() {
        let utf16 =
            |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
        let forms: [Vec<u8>; 4] = [
            "\u{feff}a: é\r\nb: 𝄞\r\n".into(),
            "a: é\rb: 𝄞\r".into(),
            utf16("\u{feff}a: é\r\nb: 𝄞\r\n", u16::to_le_bytes),
            utf16("\u{feff}a: é\nb: 𝄞\n", u16::to_be_bytes),
        ];
        for form in forms {
            assert_eq!(decode(&form).unwrap(), "a: é\nb: 𝄞\n");
        }
    }

    #[test]
    fn other_encodings_are_named() {
        let message = |bytes| decode(bytes).unwrap_err().to_string();
        assert!(
            message(b"a: 1\nb: \xe9").starts_with("line 2, column 4: the byte 0xe9 is not UTF-8")
        );
        assert!(message(b"a\0:\0").contains("NUL"));
        assert!(message(b"\xff\xfea\0b").contains("UTF-16, but damaged"));
        assert!(message(b"\xff\xfe\0\0a\0\0\0").contains("UTF-32"));
    }
}
