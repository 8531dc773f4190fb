//! Editing a text file without changing how it is stored.

use std::borrow::Cow;

use super::encoding::has_stray_bytes;
use super::{Encoding, Unencodable};
use crate::content::Builder;
use crate::{Content, Error, Result};

/// A longer text is handed to the host in pieces of this size, so that no whole copy of it is made.
const PIECE: usize = 8 << 20;

/// A text file as people really save it, seen as plain text.
///
/// The byte order mark is hidden, and if every line ends in CRLF they all end in LF here. No encoding
/// is guessed: without a mark or a given one it is UTF-8, and a private character stands for each byte
/// that is not. [`Self::encode`] undoes all of that, so the parts that an edit leaves alone keep their bytes.
#[derive(Clone, Debug)]
pub struct Text {
    text: String,
    encoding: Encoding,
    crlf: bool,
}

/// An empty UTF-8 file.
impl Default for Text {
    fn default() -> Self {
        Self {
            text: String::new(),
            encoding: Encoding::UTF8,
            crlf: false,
        }
    }
}

impl Text {
    /// Reads a file, or gives `None` if it is missing. Needs `read`.
    pub fn read(path: &str) -> Result<Option<Self>> {
        let decode = |bytes: Vec<u8>| {
            Self::decode_owned(bytes, None)
                .ok_or_else(|| Error::Failed(format!("{path} is not text")))
        };
        super::read(path)?.map(decode).transpose()
    }

    /// Decodes `bytes`, unless they are binary or not in the given `encoding`.
    pub fn decode(bytes: &[u8], encoding: Option<Encoding>) -> Option<Self> {
        Self::decode_owned(bytes.to_vec(), encoding)
    }

    /// As [`Self::decode`], with no copy of UTF-8.
    pub fn decode_owned(bytes: Vec<u8>, encoding: Option<Encoding>) -> Option<Self> {
        let encoding = Encoding::of(&bytes, encoding);
        let mut text = encoding.decode(bytes).filter(|text| !text.contains('\0'))?;
        let ends_in_one_cr = |(at, _)| text[..at].ends_with('\r') && !text[..at].ends_with("\r\r");
        let crlf = text.contains('\n') && text.match_indices('\n').all(ends_in_one_cr);
        if crlf {
            text = without_carriage_returns(text)?;
        }
        Some(Self {
            text,
            encoding,
            crlf,
        })
    }

    /// Shows the line ends as they are, for an edit that is about them.
    pub fn with_raw_line_ends(self) -> Self {
        let text = if self.crlf {
            self.text.replace('\n', "\r\n")
        } else {
            self.text
        };
        Self {
            text,
            crlf: false,
            ..self
        }
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Takes the text out. What is left still knows how to [`Self::encode`].
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    /// Whether some of its bytes are no characters in its encoding. An edit keeps those, but a parser
    /// would take their stand-ins for text.
    pub fn has_stray_bytes(&self) -> bool {
        has_stray_bytes(&self.text)
    }

    /// Whether it is stored as UTF-8, with no mark and with the line ends that it shows.
    pub fn is_plain(&self) -> bool {
        self.encoding == Encoding::UTF8 && !self.crlf
    }

    /// The bytes of `edited`, stored as this file is.
    pub fn encode(&self, edited: &str) -> Result<Vec<u8>> {
        self.encoded(edited, self.encoding).map(Cow::into_owned)
    }

    /// The same as a content, which takes little of the call's memory.
    pub fn content(&self, edited: &str) -> Result<Content> {
        if edited.len() <= PIECE {
            return Content::from_bytes(&self.encoded(edited, self.encoding)?);
        }
        let (builder, mut encoding) = (Builder::new(), self.encoding);
        for piece in pieces(edited, PIECE) {
            builder.write(&self.encoded(piece, encoding)?)?;
            encoding = encoding.unmarked();
        }
        Builder::finish(builder)
    }

    fn encoded<'a>(&self, edited: &'a str, encoding: Encoding) -> Result<Cow<'a, [u8]>> {
        if !self.crlf {
            return encoding.encoded(edited, Unencodable::Strict);
        }
        let mut text = String::with_capacity(edited.len() + edited.matches('\n').count());
        for line in edited.split_inclusive('\n') {
            match line.strip_suffix('\n') {
                Some(line) => text.extend([line.strip_suffix('\r').unwrap_or(line), "\r\n"]),
                None => text.push_str(line),
            }
        }
        Ok(match encoding.encoded(&text, Unencodable::Strict)? {
            Cow::Borrowed(_) => text.into_bytes().into(),
            Cow::Owned(bytes) => bytes.into(),
        })
    }
}

/// `text` with LF for each CRLF, in the same memory.
fn without_carriage_returns(text: String) -> Option<String> {
    let (mut bytes, mut kept) = (text.into_bytes(), 0);
    for at in 0..bytes.len() {
        if !bytes[at..].starts_with(b"\r\n") {
            bytes[kept] = bytes[at];
            kept += 1;
        }
    }
    bytes.truncate(kept);
    String::from_utf8(bytes).ok()
}

/// `text` in pieces of about `size` bytes, which part no character and no CRLF.
fn pieces(mut text: &str, size: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let may_part = |&at: &usize| text.is_char_boundary(at) && text.as_bytes()[at] != b'\n';
        let end = (size..text.len()).find(may_part).unwrap_or(text.len());
        let piece;
        (piece, text) = text.split_at(end);
        (!piece.is_empty()).then_some(piece)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(bytes: &[u8]) -> Vec<u8> {
        let text = Text::decode(bytes, None).unwrap();
        text.encode(&(text.as_str().replacen("a\n", "é\n", 1) + "z\n"))
            .unwrap()
    }

    #[test]
    fn pieces_part_no_character_and_no_line_end() {
        let all = Vec::from_iter(pieces("a\r\nbécd", 2));
        assert_eq!(all, ["a\r\n", "bé", "cd"]);
    }

    #[test]
    fn an_edit_keeps_the_encoding_and_line_ends() {
        assert_eq!(edit(b"\xef\xbb\xbfa\r\n"), "\u{feff}é\r\nz\r\n".as_bytes());
        assert_eq!(edit(b"a\n\xfa\n"), b"\xc3\xa9\n\xfa\nz\n");
        assert_eq!(
            edit(b"a\n\xc3\xba\xfa\r\n"),
            b"\xc3\xa9\n\xc3\xba\xfa\r\nz\n"
        );
        assert_eq!(
            edit(b"\xff\xfea\0\r\0\n\0"),
            b"\xff\xfe\xe9\0\r\0\n\0z\0\r\0\n\0"
        );
    }

    #[test]
    fn binary_is_not_text() {
        assert!(Text::decode(b"\x7fELF\0", None).is_none());
    }
}
