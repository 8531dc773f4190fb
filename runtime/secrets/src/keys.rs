//! Private keys, which are known by their form.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use crate::Span;

/// How far past its opening line a key's body is looked for.
pub const LOOKAHEAD: usize = 512;

/// How much of a file's start [`Format::of`] needs.
pub const HEAD: usize = 32;

/// The arc 1.2.840.113549.1, under which PKCS#5 and PKCS#12 name their ciphers and entries.
const PKCS: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01";

/// The identifiers that mark a private key in a store: PKCS#12's two, and those of JKS and JCEKS.
const KEY_ENTRIES: [&[u8]; 4] = [
    b"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x01",
    b"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x02",
    b"\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01",
    b"\x2b\x06\x01\x04\x01\x2a\x02\x13\x01",
];

/// What a file's first bytes say about the keys in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// It is one private key, in DER.
    Key,
    /// A PKCS#12 or Java store. It may hold certificates alone: ask [`has_key_entry`].
    Store,
    /// A compiled program or library. The keys in one are for its self-tests, and are in every copy.
    Program,
    /// Anything else. It may hold a key that [`armoured`] finds.
    Other,
}

impl Format {
    /// The format of a file of `size` bytes that starts with `head`.
    pub fn of(head: &[u8], size: u64) -> Self {
        match head {
            [0x7f, b'E', b'L', b'F', 1 | 2, 1 | 2, 1, ..] | [b'M', b'Z', 0x90, 0, ..] => {
                Self::Program
            }
            _ if head.starts_with(b"!<arch>\n/") => Self::Program,
            [0xfe, 0xed, 0xfe, 0xed, ..] | [0xce, 0xce, 0xce, 0xce, ..] => Self::Store,
            _ => Self::of_der(head, size).unwrap_or(Self::Other),
        }
    }

    fn of_der(head: &[u8], size: u64) -> Option<Self> {
        let (length, body) = sequence(head)?;
        if length.is_some_and(|length| length + (head.len() - body.len()) as u64 > size) {
            return None;
        }
        match body {
            // These open with their version.
            [0x02, 0x01, 0 | 1, ..] => Some(Self::Key),
            [0x02, 0x01, 3, ..] => Some(Self::Store),
            // An encrypted key opens with its cipher.
            _ => match sequence(body)?.1 {
                [0x06, _, name @ ..] => {
                    matches!(name.strip_prefix(PKCS)?, [5 | 12, ..]).then_some(Self::Key)
                }
                _ => None,
            },
        }
    }
}

/// The length of the ASN.1 sequence that `bytes` start with, if it states one, and what follows.
fn sequence(bytes: &[u8]) -> Option<(Option<u64>, &[u8])> {
    match bytes {
        [0x30, 0x80, rest @ ..] => Some((None, rest)),
        [0x30, length @ ..0x80, rest @ ..] => Some((Some(u64::from(*length)), rest)),
        [0x30, count @ ..0x85, rest @ ..] => {
            let (digits, rest) = rest.split_at_checked(usize::from(count & 0x7f))?;
            let length = (digits.iter()).fold(0, |sum, &digit| sum << 8 | u64::from(digit));
            Some((Some(length), rest))
        }
        _ => None,
    }
}

/// Whether these bytes of a [`Format::Store`] have the entry of a private key.
pub fn has_key_entry(bytes: &[u8]) -> bool {
    KEY_ENTRIES
        .iter()
        .any(|entry| memmem::find(bytes, entry).is_some())
}

/// The bodies of the armoured private keys in `bytes`: PEM, OpenSSH, PGP and OpenVPN.
///
/// The opening line alone is not a key, or every program and manual that names it would be one.
pub fn armoured(bytes: &[u8]) -> impl Iterator<Item = Span> {
    static LABELS: LazyLock<[Finder; 2]> =
        LazyLock::new(|| ["PRIVATE KEY", "OpenVPN Static key V1"].map(Finder::new));
    LABELS.iter().flat_map(|label| bodies(bytes, label))
}

fn bodies(bytes: &[u8], name: &Finder<'_>) -> impl Iterator<Item = Span> {
    let mut done = 0;
    name.find_iter(bytes).filter_map(move |at| {
        let label = &bytes[at.saturating_sub(32)..at];
        let opens = at >= done
            && memmem::rfind(label, b"BEGIN ").is_some_and(|begin| !label[begin..].contains(&b'-'));
        let after = &bytes[at + name.needle().len()..];
        let after = after
            .strip_prefix(b" BLOCK")
            .unwrap_or(after)
            .trim_ascii_start();
        let body = after.strip_prefix(b"----").filter(|_| opens)?;
        let body = body.strip_prefix(b"-").unwrap_or(body);

        let near = &body[..body.len().min(LOOKAHEAD)];
        let near = &near[..memmem::find(near, b"----").unwrap_or(near.len())];
        let base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
        near.split(|byte| !base64(byte))
            .find(|run| run.len() >= 32)?;

        let start = bytes.len() - body.len();
        done = start + memmem::find(body, b"-----END").unwrap_or(body.len());
        Some(start..done)
    })
}

/// The lines of `text`, trimmed, that are neither empty nor part of a key, a certificate or the like.
pub(crate) fn outside_armour(text: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    text.lines().map(str::trim).filter(move |line| {
        let is_armour = inside || line.starts_with("-----BEGIN ");
        inside = is_armour && !line.contains("-----END ");
        !is_armour && !line.is_empty()
    })
}

/// Whether `bytes`, which hold no private key, are nothing but certificates and public keys.
pub fn is_public(bytes: &[u8]) -> bool {
    let mut inside = false;
    let mut lines = (bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
        .peekable();
    lines.peek().is_some()
        && lines.all(|line| {
            let has = |word: &[u8]| memmem::find(line, word).is_some();
            let opens = line.starts_with(b"-----BEGIN ")
                && (has(b"CERTIFICATE") || has(b"PUBLIC KEY") || has(b"CRL"));
            let is_ssh =
                (line.starts_with(b"ssh-") || line.starts_with(b"ecdsa-")) && has(b" AAAA");
            let fits = inside || opens || is_ssh;
            inside = (inside || opens) && !line.starts_with(b"-----END ");
            fits
        })
        && !inside
}
