//! Text encodings, under Python's names.

use std::borrow::Cow;

use crate::args::expected;
use crate::path::STRAY_BYTE;
use crate::{Arg, Result, Value, ValueExt, bail, choice};

const BOM: char = '\u{feff}';

/// The characters of Windows-1252 from 0x80 to 0x9F. The five undefined ones stand for themselves.
const CP1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

/// Where ISO 8859-15 differs from Latin-1.
const LATIN9: [(u8, char); 8] = [
    (0xa4, '€'),
    (0xa6, 'Š'),
    (0xa8, 'š'),
    (0xb4, 'Ž'),
    (0xb8, 'ž'),
    (0xbc, 'Œ'),
    (0xbd, 'œ'),
    (0xbe, 'Ÿ'),
];

/// How text is stored: UTF-8, UTF-16, UTF-32, ASCII, Latin-1, Latin-9 or Windows-1252.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    form: Form,
    bom: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Utf8,
    Utf16 { big_endian: bool },
    Utf32 { big_endian: bool },
    Ascii,
    Latin1,
    Latin9,
    Cp1252,
}

choice! {
    /// What becomes of a character that an encoding lacks.
    pub enum Unencodable {
        /// It is an error.
        Strict = "strict",
        /// It is left out.
        Ignore = "ignore",
        /// It becomes `?`.
        Replace = "replace",
        /// It becomes `&#8364;`.
        XmlReference = "xmlcharrefreplace",
        /// It becomes `\u20ac`.
        Backslash = "backslashreplace",
    }
    unsupported "namereplace" | "surrogateescape" | "surrogatepass"
}

impl Arg for Encoding {
    const TYPE: &'static str = "encoding";

    fn from_value(value: Value) -> Result<Self> {
        const KNOWN: &str = "utf-8, utf-16, utf-32, ascii, latin-1, iso-8859-15 or cp1252";
        let name = value
            .to_text()
            .to_ascii_lowercase()
            .replace(['-', '_', ' '], "");
        let big_endian = name.ends_with("be");
        let form = match name.as_str() {
            "utf8" | "u8" | "utf8sig" => Form::Utf8,
            "utf16" | "utf16le" | "utf16be" => Form::Utf16 { big_endian },
            "utf32" | "utf32le" | "utf32be" => Form::Utf32 { big_endian },
            "ascii" | "usascii" => Form::Ascii,
            "latin1" | "latin" | "l1" | "iso88591" => Form::Latin1,
            "latin9" | "l9" | "iso885915" => Form::Latin9,
            "cp1252" | "windows1252" => Form::Cp1252,
            _ if value.is_string() => bail!("{} is not supported: use {KNOWN}", value.repr()),
            _ => return Err(expected(KNOWN, &value)),
        };
        Ok(Self {
            form,
            bom: matches!(name.as_str(), "utf8sig" | "utf16" | "utf32"),
        })
    }
}

impl Encoding {
    /// UTF-8 without a byte order mark.
    pub const UTF8: Self = Self {
        form: Form::Utf8,
        bom: false,
    };

    /// The encoding that the byte order mark of `bytes` names, else the `given` one, else UTF-8.
    pub fn of(bytes: &[u8], given: Option<Self>) -> Self {
        let form = match bytes {
            [0xef, 0xbb, 0xbf, ..] => Form::Utf8,
            [0xff, 0xfe, 0, 0, ..] => Form::Utf32 { big_endian: false },
            [0, 0, 0xfe, 0xff, ..] => Form::Utf32 { big_endian: true },
            [0xff, 0xfe, ..] => Form::Utf16 { big_endian: false },
            [0xfe, 0xff, ..] => Form::Utf16 { big_endian: true },
            [] => return given.unwrap_or(Self::UTF8),
            _ => return given.unwrap_or(Self::UTF8).unmarked(),
        };
        Self { form, bom: true }
    }

    /// The same without a byte order mark, for text that does not start its file.
    pub fn unmarked(self) -> Self {
        Self { bom: false, ..self }
    }

    /// The text of `bytes`, which encoding it gives back.
    pub(super) fn decode(self, bytes: Vec<u8>) -> Option<String> {
        let mut text: String = match self.form {
            Form::Utf8 => escape_stray_bytes(bytes),
            Form::Utf16 { big_endian } => {
                let (units, []) = bytes.as_chunks() else {
                    return None;
                };
                let unit = if big_endian {
                    u16::from_be_bytes
                } else {
                    u16::from_le_bytes
                };
                char::decode_utf16(units.iter().copied().map(unit))
                    .collect::<Result<_, _>>()
                    .ok()?
            }
            Form::Utf32 { big_endian } => {
                let (units, []) = bytes.as_chunks() else {
                    return None;
                };
                let unit = if big_endian {
                    u32::from_be_bytes
                } else {
                    u32::from_le_bytes
                };
                units
                    .iter()
                    .copied()
                    .map(unit)
                    .map(char::from_u32)
                    .collect::<Option<_>>()?
            }
            form => bytes
                .iter()
                .map(|&byte| form.character(byte))
                .collect::<Option<_>>()?,
        };
        if self.bom && text.starts_with(BOM) {
            text.remove(0);
        }
        Some(text)
    }

    /// The bytes of `text`.
    pub fn encode(self, text: &str, errors: Unencodable) -> Result<Vec<u8>> {
        self.encoded(text, errors).map(Cow::into_owned)
    }

    /// As [`Self::encode`], with no copy where the text is its own bytes.
    pub(super) fn encoded(self, text: &str, errors: Unencodable) -> Result<Cow<'_, [u8]>> {
        if self == Self::UTF8 && !has_stray_bytes(text) {
            return Ok(text.as_bytes().into());
        }
        let mut bytes = Vec::with_capacity(text.len() + BOM.len_utf8());
        for c in self.bom.then_some(BOM).into_iter().chain(text.chars()) {
            let code = u32::from(c);
            match self.form {
                Form::Utf8 => match stray_byte(c) {
                    Some(byte) => bytes.push(byte),
                    None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                },
                form if stray_byte(c).is_some() => {
                    bail!("the new text is not UTF-8, so it cannot be stored as {form:?}")
                }
                Form::Utf16 { big_endian } => {
                    let ordered = |unit: &u16| {
                        if big_endian {
                            unit.to_be_bytes()
                        } else {
                            unit.to_le_bytes()
                        }
                    };
                    bytes.extend(c.encode_utf16(&mut [0; 2]).iter().flat_map(ordered));
                }
                Form::Utf32 { big_endian } => bytes.extend(if big_endian {
                    code.to_be_bytes()
                } else {
                    code.to_le_bytes()
                }),
                _ if c.is_ascii() => bytes.push(code as u8),
                form => match (
                    (0x80..=0xff).find(|&byte| form.character(byte) == Some(c)),
                    errors,
                ) {
                    (Some(byte), _) => bytes.push(byte),
                    (None, Unencodable::Strict) => {
                        bail!("the file's encoding, {form:?}, has no '{c}' (U+{code:04X})")
                    }
                    (None, Unencodable::Ignore) => {}
                    (None, Unencodable::Replace) => bytes.push(b'?'),
                    (None, Unencodable::XmlReference) => bytes.extend(format!("&#{code};").bytes()),
                    (None, Unencodable::Backslash) => bytes.extend(python_escape(code).bytes()),
                },
            }
        }
        Ok(bytes.into())
    }
}

impl Form {
    /// What a byte means in an encoding of one byte a character.
    fn character(self, byte: u8) -> Option<char> {
        match (self, byte) {
            (Self::Ascii, 0x80..) => None,
            (Self::Cp1252, 0x80..0xa0) => CP1252.chars().nth(usize::from(byte - 0x80)),
            (Self::Latin9, _) => Some(
                LATIN9
                    .iter()
                    .find(|(at, _)| *at == byte)
                    .map_or(byte.into(), |(_, c)| *c),
            ),
            _ => Some(byte.into()),
        }
    }
}

/// `bytes` as text, in which each that is not UTF-8 has a private character to stand for it, as in a
/// path. So has each byte of such a character.
fn escape_stray_bytes(bytes: Vec<u8>) -> String {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if !has_stray_bytes(&text) => return text,
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let stand_in = |byte: &u8| char::from_u32(STRAY_BYTE + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len() + bytes.len() / 8);
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match stray_byte(c) {
                Some(_) => text.extend(c.to_string().as_bytes().iter().filter_map(stand_in)),
                None => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text
}

pub(super) fn has_stray_bytes(text: &str) -> bool {
    // Looking for the byte that starts each stand-in is much quicker than decoding.
    text.as_bytes().contains(&0xf4) && text.contains(|c| stray_byte(c).is_some())
}

fn stray_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(STRAY_BYTE)?)
        .ok()
        .filter(|byte| !byte.is_ascii())
}

fn python_escape(code: u32) -> String {
    match code {
        ..0x100 => format!("\\x{code:02x}"),
        0x100..0x1_0000 => format!("\\u{code:04x}"),
        _ => format!("\\U{code:08x}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(name: &str, text: &str, errors: Unencodable) -> Option<Vec<u8>> {
        Encoding::from_value(name.into())
            .unwrap()
            .encode(text, errors)
            .ok()
    }

    #[test]
    fn text_is_encoded_as_python_does() {
        assert_eq!(
            encode("UTF-16", "é", Unencodable::Strict).unwrap(),
            b"\xff\xfe\xe9\0"
        );
        assert_eq!(
            encode("utf_16_be", "é", Unencodable::Strict).unwrap(),
            b"\0\xe9"
        );
        assert_eq!(
            encode("cp1252", "€Ÿ", Unencodable::Strict).unwrap(),
            b"\x80\x9f"
        );
        assert_eq!(
            encode("iso-8859-15", "€", Unencodable::Strict).unwrap(),
            b"\xa4"
        );
        assert_eq!(
            encode("ascii", "é€", Unencodable::Backslash).unwrap(),
            br"\xe9\u20ac"
        );
        assert_eq!(encode("latin-1", "€", Unencodable::Strict), None);
    }

    #[test]
    fn whatever_is_decoded_is_encoded_as_it_was() {
        let starts: [&[u8]; 6] = [
            b"",
            b"\xc3\xa9",
            b"\xf4\x8f\xbf\xa9",
            b"\xef\xbb\xbf",
            b"\xff\xfe",
            b"\xfe\xff",
        ];
        for (start, pair) in starts
            .iter()
            .flat_map(|start| (0..=u16::MAX).step_by(7).map(move |pair| (start, pair)))
        {
            let bytes = [start, &pair.to_be_bytes()[..]].concat();
            let encoding = Encoding::of(&bytes, None);
            match encoding.decode(bytes.clone()) {
                Some(text) => {
                    assert_eq!(encoding.encode(&text, Unencodable::Strict).unwrap(), bytes)
                }
                None => assert!(matches!(encoding.form, Form::Utf16 { .. }), "{bytes:?}"),
            }
        }
    }
}
