//! As much of OpenPGP (RFC 9580) as a keyring of apt's needs, so that no gpg need be installed.

use base64::Engine;
use sha1::{Digest, Sha1};

const PUBLIC_KEY: u8 = 6;
const USER_ID: u8 = 13;
const BEGIN: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

/// A public key with its user IDs, subkeys and signatures.
pub struct Key {
    /// In upper-case hex.
    pub fingerprint: String,
    pub algorithm: u8,
    /// In Unix seconds.
    pub created: u32,
    /// The first user ID.
    pub user: Option<String>,
    /// Its packets.
    pub bytes: Vec<u8>,
}

impl Key {
    /// Whether `id` is its fingerprint, or its long or short ID.
    pub fn is(&self, id: &str) -> bool {
        let id = id.trim_start_matches("0x").replace(' ', "").to_uppercase();
        id.len() >= 8 && self.fingerprint.ends_with(&id)
    }
}

/// The keys in a binary or armoured keyring. `None` if it is anything else, or has none.
pub fn keys(file: &[u8]) -> Option<Vec<Key>> {
    let decoded = if is_armoured(file) {
        Some(dearmour(file)?)
    } else {
        None
    };
    let mut rest = decoded.as_deref().unwrap_or(file);
    let mut keys = Vec::<Key>::new();
    while !rest.is_empty() {
        let (tag, header, length) = packet_header(rest)?;
        let packet;
        (packet, rest) = rest.split_at_checked(header.checked_add(length)?)?;
        let body = &packet[header..];
        if tag == PUBLIC_KEY {
            let digest = Sha1::new()
                .chain_update([0x99])
                .chain_update(u16::try_from(length).ok()?.to_be_bytes());
            keys.push(Key {
                fingerprint: digest
                    .chain_update(body)
                    .finalize()
                    .iter()
                    .map(|byte| format!("{byte:02X}"))
                    .collect(),
                created: u32::from_be_bytes(body.get(1..5)?.try_into().ok()?),
                algorithm: *body.get(5)?,
                user: None,
                bytes: Vec::new(),
            });
        }
        let key = keys.last_mut()?;
        if tag == USER_ID {
            key.user
                .get_or_insert_with(|| String::from_utf8_lossy(body).into_owned());
        }
        key.bytes.extend(packet);
    }
    (!keys.is_empty()).then_some(keys)
}

/// A packet's tag, and the lengths of its header and of its body.
fn packet_header(bytes: &[u8]) -> Option<(u8, usize, usize)> {
    let number = |digits: &[u8]| {
        digits
            .iter()
            .fold(0, |sum, &byte| sum << 8 | usize::from(byte))
    };
    match *bytes {
        [first @ 0xc0..=0xff, short @ 0..192, ..] => Some((first & 0x3f, 2, short.into())),
        [first @ 0xc0..=0xff, high @ 192..224, low, ..] => {
            Some((first & 0x3f, 3, number(&[high - 192, low]) + 192))
        }
        [first @ 0xc0..=0xff, 255, ..] => Some((first & 0x3f, 6, number(bytes.get(2..6)?))),
        [first @ 0x80..0xc0, ..] if first & 3 != 3 => {
            let header = 1 + (1 << (first & 3));
            Some((first >> 2 & 0xf, header, number(bytes.get(1..header)?)))
        }
        _ => None,
    }
}

pub fn is_armoured(file: &[u8]) -> bool {
    String::from_utf8_lossy(file).contains(BEGIN)
}

fn dearmour(file: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for block in String::from_utf8_lossy(file).split(BEGIN).skip(1) {
        let lines = block.split_once("-----END")?.0.lines().map(str::trim);
        // Headers have a colon. The checksum is `=` and four digits, and is optional.
        let digits: String = lines
            .filter(|line| !(line.contains(':') || line.starts_with('=') && line.len() == 5))
            .collect();
        bytes.extend(
            base64::engine::general_purpose::STANDARD
                .decode(digits)
                .ok()?,
        );
    }
    Some(bytes)
}

/// The armoured form of a binary keyring.
pub fn armour(bytes: &[u8]) -> String {
    let encode = |bytes: &[u8]| base64::engine::general_purpose::STANDARD.encode(bytes) + "\n";
    let shift = |sum: u32, _| {
        if sum & 0x80_0000 == 0 {
            sum << 1
        } else {
            sum << 1 ^ 0x186_4cfb
        }
    };
    let checksum = bytes.iter().fold(0xb7_04ce, |sum, &byte| {
        (0..8).fold(sum ^ u32::from(byte) << 16, shift)
    });
    let (body, checksum): (String, _) = (
        bytes.chunks(48).map(encode).collect(),
        encode(&checksum.to_be_bytes()[1..]),
    );
    format!("{BEGIN}\n\n{body}={checksum}-----END PGP PUBLIC KEY BLOCK-----\n")
}
