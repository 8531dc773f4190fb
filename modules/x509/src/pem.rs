//! PEM, however it arrives: indented, on one line, or with its newlines spelt `\n`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

const BEGIN: &str = "-----BEGIN ";
const DASHES: &str = "-----";

/// How the label of every private key ends.
pub const PRIVATE_KEY: &str = "PRIVATE KEY";

/// One entry of a PEM text.
pub struct Block {
    /// What follows `BEGIN`, such as `CERTIFICATE`.
    pub label: String,
    /// The lines that a key in OpenSSL's older encrypted form has before its body.
    headers: String,
    pub der: Vec<u8>,
}

impl Block {
    fn parse(label: &str, text: &str) -> Option<Self> {
        let (headers, body) = match text.split_once("DEK-Info:") {
            Some((_, rest)) => {
                // With no newline left to end it, the vector's length is known only from the cipher.
                let (cipher, rest) = rest.trim_start().split_once(',')?;
                let (vector, body) =
                    rest.split_at_checked(if cipher.starts_with("DES") { 16 } else { 32 })?;
                if !is_name(cipher) || hex::decode(vector).is_err() {
                    return None;
                }
                (
                    format!("Proc-Type: 4,ENCRYPTED\nDEK-Info: {cipher},{vector}\n\n"),
                    body,
                )
            }
            None => (String::new(), text),
        };
        Some(Self {
            label: label.to_owned(),
            headers,
            der: from_base64(body).filter(|der| !der.is_empty())?,
        })
    }

    pub fn is_private_key(&self) -> bool {
        self.label.ends_with(PRIVATE_KEY)
    }

    /// The entry as OpenSSL would write it.
    pub fn text(&self) -> String {
        format(&self.label, &self.headers, &self.der)
    }
}

/// Whether a label or a cipher's name can be written out again without changing what surrounds it.
fn is_name(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " .#".contains(c);
    (text.split('-')).all(|part| !part.is_empty() && part.chars().all(is_plain))
}

pub fn is_pem(bytes: &[u8]) -> bool {
    bytes
        .windows(BEGIN.len())
        .any(|window| window == BEGIN.as_bytes())
}

/// The well-formed entries in `bytes`.
pub fn blocks(bytes: &[u8]) -> Vec<Block> {
    let text = String::from_utf8_lossy(bytes)
        .replace("\\n", "\n")
        .replace("\\r", "");
    let block = |entry: &str| {
        let (label, rest) = entry.split_once(DASHES)?;
        // YAML may have folded a long line inside the label.
        let label = label.split_whitespace().collect::<Vec<_>>().join(" ");
        Block::parse(&label, rest.split_once("-----END")?.0).filter(|_| is_name(&label))
    };
    text.split(BEGIN).skip(1).filter_map(block).collect()
}

pub fn encode(label: &str, der: &[u8]) -> String {
    format(label, "", der)
}

fn format(label: &str, headers: &str, der: &[u8]) -> String {
    let body: String = der.chunks(48).map(|line| to_base64(line) + "\n").collect();
    format!("{BEGIN}{label}{DASHES}\n{headers}{body}-----END {label}{DASHES}\n")
}

pub fn to_base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    STANDARD
        .decode(text.split_whitespace().collect::<String>())
        .ok()
}

/// Reads hex digits, which colons or blanks may part.
pub fn from_hex(text: &str) -> Option<Vec<u8>> {
    hex::decode(text.replace([':', ' ', '\n'], "")).ok()
}

/// Bytes as `AB:CD`.
pub fn to_hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .map(|byte| format!("{byte:02X}"))
        .collect::<Vec<_>>()
        .join(":")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mangled_text_is_restored() {
        let plain = encode("CERTIFICATE REQUEST", &[0x30; 100]);
        let encrypted = format(
            "RSA PRIVATE KEY",
            "Proc-Type: 4,ENCRYPTED\nDEK-Info: DES-EDE3-CBC,0123456789ABCDEF\n\n",
            &[1; 100],
        );
        for clean in [plain, encrypted] {
            for newline in ["\n", "", " ", "\r\n", "\\n", "\n    "] {
                let mangled = format!("\u{feff}note\n{}", clean.replace('\n', newline));
                let found: Vec<_> = blocks(mangled.as_bytes()).iter().map(Block::text).collect();
                assert_eq!(found, [clean.as_str()], "{newline:?}");
            }
        }
    }

    #[test]
    fn damaged_entries_are_not_entries() {
        for text in [
            "-----BEGIN X-----\nAAAA\n",
            "-----BEGIN X-----\nAA!A\n-----END X-----",
            "-----BEGIN X----------END X-----",
            "-----BEGIN X- -----\nAAAA\n-----END X-----",
            "-----BEGIN X-----\nDEK-Info: DES,not\nhex, but 16!AAAA\n-----END X-----",
        ] {
            assert!(blocks(text.as_bytes()).is_empty(), "{text}");
        }
    }
}
