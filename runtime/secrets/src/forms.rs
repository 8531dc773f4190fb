//! The forms that formats and filters give a secret.
//!
//! The search skips quotes and backslashes, so a form that only adds those needs no entry here.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

/// What Python's `quote` encodes when it is told to spare nothing.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// What it encodes by default, as Jinja's `urlencode` does.
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

/// How each format writes a character, where that is not the character itself.
const ESCAPES: [fn(char) -> Option<String>; 9] = [
    control,
    |c| control(c).or_else(|| (!c.is_ascii()).then(|| utf16(c))),
    // JSON that is safe in HTML, as `tojson` writes it.
    |c| control(c).or_else(|| (!c.is_ascii() || "<>&'".contains(c)).then(|| utf16(c))),
    |c| control(c).or_else(|| "<>&'".contains(c).then(|| utf16(c))),
    |c| control(c).or_else(|| yaml(c)),
    xml,
    |c| xml(c).or_else(|| (c == '"').then(|| "&quot;".into())),
    |c| xml(c).or_else(|| "\"'".contains(c).then(|| format!("&#{};", u32::from(c)))),
    // Systemd units and Python's INI files double it.
    |c| (c == '%').then(|| "%%".into()),
];

/// `secret` itself, and as JSON, YAML, XML and URLs have it. Some of these may be the same.
pub(crate) fn escaped(secret: &[u8]) -> Vec<Vec<u8>> {
    if secret
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(byte))
    {
        return vec![secret.to_vec()];
    }
    let in_url = |set| percent_encode(secret, set).to_string();
    let mut forms = vec![
        in_url(RESERVED),
        in_url(RESERVED).replace("%20", "+"),
        in_url(RESERVED_IN_PATH),
    ];
    if let Ok(text) = str::from_utf8(secret) {
        forms.extend(ESCAPES.map(|escape| {
            let written = |c| escape(c).unwrap_or_else(|| c.into());
            text.chars().map(written).collect::<String>()
        }));
    }
    (forms.into_iter().map(String::into_bytes))
        .chain([secret.to_vec()])
        .collect()
}

/// `secret` alone in base64.
pub(crate) fn base64_whole(secret: &[u8]) -> Vec<u8> {
    BASE64_STANDARD.encode(secret).into_bytes()
}

/// What base64 makes of `secret` inside a longer text, such as `user:password`. That depends on how
/// many bytes come before it, and leaves out the letters that its neighbours share in.
pub(crate) fn base64_parts(secret: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..3_usize).flat_map(move |before| {
        let padded = [&[0; 2][..before], secret].concat();
        let own = (before * 8).div_ceil(6)..padded.len() * 8 / 6;
        [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD]
            .map(|alphabet| alphabet.encode(&padded).as_bytes()[own.clone()].to_vec())
    })
}

fn control(c: char) -> Option<String> {
    match c {
        '\n' => Some("\\n".into()),
        '\r' => Some("\\r".into()),
        '\t' => Some("\\t".into()),
        _ => c.is_ascii_control().then(|| utf16(c)),
    }
}

fn utf16(c: char) -> String {
    let units = c.encode_utf16(&mut [0; 2]).to_vec();
    units.iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

fn yaml(c: char) -> Option<String> {
    match u32::from(c) {
        ..0x80 => None,
        code @ ..0x100 => Some(format!("\\x{code:02X}")),
        code @ ..0x1_0000 => Some(format!("\\u{code:04X}")),
        code => Some(format!("\\U{code:08X}")),
    }
}

fn xml(c: char) -> Option<String> {
    match c {
        '&' => Some("&amp;".into()),
        '<' => Some("&lt;".into()),
        '>' => Some("&gt;".into()),
        _ => None,
    }
}
