//! DER framing. OpenSSL's builders cannot express every revocation list and its parsers accept BER,
//! so what the host signs is framed, and what it judges is read, by these few strict functions.

use jiff::{Timestamp, tz::Offset};

pub const BOOLEAN: u8 = 0x01;
pub const INTEGER: u8 = 0x02;
pub const BIT_STRING: u8 = 0x03;
pub const OCTET_STRING: u8 = 0x04;
pub const NULL: u8 = 0x05;
pub const OID: u8 = 0x06;
pub const SEQUENCE: u8 = 0x30;
pub const SET: u8 = 0x31;
/// `[0]`, constructed. Add a number for the other context tags.
pub const CONTEXT: u8 = 0xa0;

/// One element of an encoding.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub tag: u8,
    pub body: &'a [u8],
    /// The tag, length and body together.
    pub whole: &'a [u8],
}

/// Splits `bytes` into elements, or gives `None` unless they are exactly that.
pub fn elements(mut bytes: &[u8]) -> Option<Vec<Element<'_>>> {
    let mut found = Vec::new();
    while let [tag, first, rest @ ..] = bytes {
        let (length, rest) = match *first {
            short @ 0..=0x7f => (usize::from(short), rest),
            long @ 0x81..=0x83 => {
                let (digits, rest) = rest.split_at_checked(usize::from(long & 0x7f))?;
                (
                    digits
                        .iter()
                        .fold(0, |n, &digit| n << 8 | usize::from(digit)),
                    rest,
                )
            }
            _ => return None,
        };
        let (body, rest) = rest.split_at_checked(length)?;
        found.push(Element {
            tag: *tag,
            body,
            whole: &bytes[..bytes.len() - rest.len()],
        });
        bytes = rest;
    }
    bytes.is_empty().then_some(found)
}

/// The body of `bytes`, if they are one element with this tag.
pub fn body(tag: u8, bytes: &[u8]) -> Option<&[u8]> {
    match elements(bytes)?[..] {
        [only] if only.tag == tag => Some(only.body),
        _ => None,
    }
}

/// The members of `bytes`, if they are one sequence.
pub fn members(bytes: &[u8]) -> Option<Vec<Element<'_>>> {
    elements(body(SEQUENCE, bytes)?)
}

/// Frames `body` under `tag`.
pub fn frame(tag: u8, body: &[u8]) -> Vec<u8> {
    let length = body.len().to_be_bytes();
    match u8::try_from(body.len()) {
        Ok(short @ 0..0x80) => [&[tag, short], body].concat(),
        _ => {
            let digits = significant(&length);
            [&[tag, 0x80 | digits.len() as u8], digits, body].concat()
        }
    }
}

/// A sequence of encoded members. An empty member stands for an absent one.
pub fn sequence(members: &[Vec<u8>]) -> Vec<u8> {
    frame(SEQUENCE, &members.concat())
}

/// An integer, from its unsigned big-endian digits.
pub fn integer(digits: &[u8]) -> Vec<u8> {
    match significant(digits) {
        positive @ [0..0x80, ..] => frame(INTEGER, positive),
        digits => frame(INTEGER, &[&[0], digits].concat()),
    }
}

/// The dotted form of an identifier's body, unless that is cut short or padded.
pub fn dotted(body: &[u8]) -> Option<String> {
    let arc = |digits: &[u8]| {
        let is_plain = digits[0] != 0x80 && digits.last()? & 0x80 == 0;
        let add = |sum: u128, digit: &u8| Some(sum.checked_mul(128)? | u128::from(digit & 0x7f));
        digits.iter().try_fold(0, add).filter(|_| is_plain)
    };
    let mut arcs = body.split_inclusive(|digit| digit & 0x80 == 0).map(arc);
    // The first two share a number.
    let first = arcs.next()??;
    let top = (first / 40).min(2);
    arcs.try_fold(format!("{top}.{}", first - 40 * top), |text, arc| {
        Some(format!("{text}.{}", arc?))
    })
}

/// A time in the form that RFC 5280 prescribes for its year.
pub fn time(seconds: i64) -> Option<Vec<u8>> {
    let time = Offset::UTC.to_datetime(Timestamp::from_second(seconds).ok()?);
    let text = time.strftime("%Y%m%d%H%M%SZ").to_string();
    match time.year() {
        ..1950 => None,
        1950..2050 => Some(frame(0x17, &text.as_bytes()[2..])),
        _ => Some(frame(0x18, text.as_bytes())),
    }
}

fn significant(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == 0).count()..]
}
