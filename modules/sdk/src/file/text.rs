//! Editing a text file without changing how it is stored.

use super::{Encoding, Unencodable};
use crate::{Error, Result};

/// A text file as people really save it, seen as plain text.
///
/// The byte order mark is hidden, and if every line ends in CRLF they all end in LF here. A file
/// that is not UTF-8 is taken for Windows-1252. [`Self::encode`] undoes all of that, so the parts
/// that an edit leaves alone keep their bytes.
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
            Self::decode(&bytes, None).ok_or_else(|| Error::Failed(format!("{path} is not text")))
        };
        super::read(path)?.map(decode).transpose()
    }

    /// Decodes `bytes`, unless they are binary or not in the given `encoding`.
    pub fn decode(bytes: &[u8], encoding: Option<Encoding>) -> Option<Self> {
        let encoding = Encoding::detect(bytes, encoding);
        let text = encoding.decode(bytes).filter(|text| !text.contains('\0'))?;
        let ends = text.matches('\n').count();
        let crlf = ends > 0 && text.matches("\r\n").count() == ends && !text.contains("\r\r\n");
        Some(Self {
            text: if crlf {
                text.replace("\r\n", "\n")
            } else {
                text
            },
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

    /// The bytes of `edited`, stored as this file is.
    pub fn encode(&self, edited: &str) -> Result<Vec<u8>> {
        let with_crlf = self
            .crlf
            .then(|| edited.replace("\r\n", "\n").replace('\n', "\r\n"));
        self.encoding
            .encode(with_crlf.as_deref().unwrap_or(edited), Unencodable::Strict)
    }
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
    fn an_edit_keeps_the_encoding_and_line_ends() {
        assert_eq!(edit(b"\xef\xbb\xbfa\r\n"), "\u{feff}é\r\nz\r\n".as_bytes());
        assert_eq!(edit(b"a\n\xfa\n"), b"\xe9\n\xfa\nz\n");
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
