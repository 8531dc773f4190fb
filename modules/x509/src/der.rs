//! DER framing. Salt reads certificates that strict typed parsers refuse (long serial numbers,
//! odd string types, unusual identifiers), so structures are walked here by their tags.

pub const BOOLEAN: u8 = 0x01;
pub const INTEGER: u8 = 0x02;
pub const BIT_STRING: u8 = 0x03;
pub const OCTET_STRING: u8 = 0x04;
pub const NULL: u8 = 0x05;
pub const OID: u8 = 0x06;
pub const ENUMERATED: u8 = 0x0a;
pub const UTF8_STRING: u8 = 0x0c;
pub const PRINTABLE_STRING: u8 = 0x13;
pub const IA5_STRING: u8 = 0x16;
pub const UTC_TIME: u8 = 0x17;
pub const GENERALIZED_TIME: u8 = 0x18;
pub const SEQUENCE: u8 = 0x30;
pub const SET: u8 = 0x31;

/// The tag `[number]` of a plain value.
pub const fn field(number: u8) -> u8 {
    0x80 | number
}

/// The tag `[number]` of a value that holds others.
pub const fn group(number: u8) -> u8 {
    0xa0 | number
}

/// One element of an encoding.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub tag: u8,
    pub body: &'a [u8],
    /// The tag, length and body together.
    pub whole: &'a [u8],
}

impl<'a> Element<'a> {
    /// Reads `bytes`, which must be one element.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        Reader(bytes)
            .next()
            .filter(|element| element.whole.len() == bytes.len())
    }

    pub fn members(self) -> Reader<'a> {
        Reader(self.body)
    }

    /// An integer's big-endian digits, without leading zeros.
    pub fn digits(self) -> &'a [u8] {
        significant(self.body)
    }

    pub fn number(self) -> Option<u64> {
        self.digits().iter().try_fold(0u64, |sum, &digit| {
            Some(sum.checked_mul(256)? + u64::from(digit))
        })
    }

    /// Whether a bit string has this bit set.
    pub fn bit(self, index: usize) -> bool {
        self.body
            .get(1 + index / 8)
            .is_some_and(|byte| byte & (0x80 >> (index % 8)) != 0)
    }

    /// An object identifier, in dotted form.
    pub fn dotted(self) -> String {
        let mut arcs = self
            .body
            .split_inclusive(|byte| byte & 0x80 == 0)
            .map(|arc| {
                arc.iter()
                    .fold(0u128, |sum, byte| sum << 7 | u128::from(byte & 0x7f))
            });
        let first = arcs.next().unwrap_or_default();
        let root = (first / 40).min(2);
        let arcs: Vec<_> = [root, first - 40 * root]
            .into_iter()
            .chain(arcs)
            .map(|arc| arc.to_string())
            .collect();
        arcs.join(".")
    }

    /// A string of any of ASN.1's types.
    pub fn text(self) -> String {
        let wide = |width| {
            let code = |unit: &[u8]| unit.iter().fold(0, |sum, &byte| sum << 8 | u32::from(byte));
            self.body
                .chunks(width)
                .map(|unit| char::from_u32(code(unit)).unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect()
        };
        const UNIVERSAL_STRING: u8 = 0x1c;
        const BMP_STRING: u8 = 0x1e;
        match self.tag {
            UNIVERSAL_STRING => wide(4),
            BMP_STRING => wide(2),
            _ => str::from_utf8(self.body).map_or_else(|_| wide(1), str::to_owned),
        }
    }
}

/// The elements of a body, in turn. It ends early at bytes that are no element.
#[derive(Clone)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// The members of `bytes`, if they are one sequence.
    pub fn sequence(bytes: &'a [u8]) -> Option<Self> {
        Element::parse(bytes)
            .filter(|element| element.tag == SEQUENCE)
            .map(Element::members)
    }

    /// Takes the next element if it has this tag.
    pub fn tagged(&mut self, tag: u8) -> Option<Element<'a>> {
        if self.0.first() == Some(&tag) {
            self.next()
        } else {
            None
        }
    }
}

impl<'a> Iterator for Reader<'a> {
    type Item = Element<'a>;

    fn next(&mut self) -> Option<Element<'a>> {
        let [tag, first, rest @ ..] = self.0 else {
            return None;
        };
        let (length, rest) = match *first {
            short @ 0..=0x7f => (usize::from(short), rest),
            long @ 0x81..=0x84 => {
                let (digits, rest) = rest.split_at_checked(usize::from(long & 0x7f))?;
                (
                    digits
                        .iter()
                        .fold(0, |sum, &digit| sum << 8 | usize::from(digit)),
                    rest,
                )
            }
            _ => return None,
        };
        let (body, rest) = rest.split_at_checked(length)?;
        let whole = &self.0[..self.0.len() - rest.len()];
        self.0 = rest;
        Some(Element {
            tag: *tag,
            body,
            whole,
        })
    }
}

/// Frames `body` under `tag`.
pub fn frame(tag: u8, body: &[u8]) -> Vec<u8> {
    let length = body.len().to_be_bytes();
    match significant(&length) {
        [] => vec![tag, 0],
        [short @ 0..0x80] => [&[tag, *short], body].concat(),
        long => [&[tag, 0x80 | long.len() as u8], long, body].concat(),
    }
}

/// Frames `body`, or gives nothing if it is empty: an optional member that is absent.
pub fn optional(tag: u8, body: &[u8]) -> Vec<u8> {
    if body.is_empty() {
        Vec::new()
    } else {
        frame(tag, body)
    }
}

pub fn sequence(members: &[Vec<u8>]) -> Vec<u8> {
    frame(SEQUENCE, &members.concat())
}

/// A boolean whose default is false, and so is written only when true.
pub fn flag(tag: u8, set: bool) -> Vec<u8> {
    if set { frame(tag, &[0xff]) } else { Vec::new() }
}

/// An integer, from its unsigned big-endian digits.
pub fn unsigned(tag: u8, digits: &[u8]) -> Vec<u8> {
    match significant(digits) {
        positive @ [0..0x80, ..] => frame(tag, positive),
        digits => frame(tag, &[&[0], digits].concat()),
    }
}

pub fn number(tag: u8, number: u64) -> Vec<u8> {
    unsigned(tag, &number.to_be_bytes())
}

/// A bit string with these bits set. Each is below 16.
pub fn bits(tag: u8, indices: &[usize]) -> Vec<u8> {
    let all = indices
        .iter()
        .fold(0u16, |all, index| all | 0x8000 >> index);
    let length = (16 - all.trailing_zeros() as usize).div_ceil(8);
    frame(
        tag,
        &[
            &[all.trailing_zeros() as u8 % 8],
            &all.to_be_bytes()[..length],
        ]
        .concat(),
    )
}

/// An object identifier, if `dotted` is one.
pub fn oid(tag: u8, dotted: &str) -> Option<Vec<u8>> {
    let arcs: Vec<u128> = dotted
        .split('.')
        .map(|arc| arc.parse().ok())
        .collect::<Option<_>>()?;
    let ([root @ 0..2, second @ 0..40, rest @ ..] | [root @ 2, second, rest @ ..]) = &arcs[..]
    else {
        return None;
    };
    let mut body = Vec::new();
    for arc in [second.checked_add(40 * root)?].iter().chain(rest) {
        let septets = arc.checked_ilog2().unwrap_or(0) / 7;
        body.extend(
            (0..=septets)
                .rev()
                .map(|at| (arc >> (7 * at)) as u8 & 0x7f | if at > 0 { 0x80 } else { 0 }),
        );
    }
    Some(frame(tag, &body))
}

/// An object identifier that is written in this crate's source.
pub fn known_oid(dotted: &'static str) -> Vec<u8> {
    oid(OID, dotted).expect("the identifiers in our tables are well formed")
}

pub fn significant(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == 0).count()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_survive_encoding() {
        assert_eq!(
            known_oid("1.2.840.113549"),
            [6, 6, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d]
        );
        for dotted in [
            "0.0",
            "2.999.1",
            "2.25.329800735698586629295641978511506172918",
        ] {
            assert_eq!(Element::parse(&known_oid(dotted)).unwrap().dotted(), dotted);
        }
        for wrong in ["", "1", "3.1", "1.40", "1..2", "serverAuth"] {
            assert_eq!(oid(OID, wrong), None, "{wrong}");
        }
    }

    #[test]
    fn bit_strings_drop_trailing_zeros() {
        assert_eq!(bits(BIT_STRING, &[]), [3, 1, 0]);
        assert_eq!(bits(BIT_STRING, &[5, 6]), [3, 2, 1, 0b110]);
        assert_eq!(bits(BIT_STRING, &[4, 8]), [3, 3, 7, 0b1000, 0x80]);
    }

    #[test]
    fn a_cut_element_is_none() {
        let whole = frame(OCTET_STRING, &[7; 300]);
        assert_eq!(Element::parse(&whole).unwrap().body, [7; 300]);
        assert!((0..whole.len()).all(|end| Element::parse(&whole[..end]).is_none()));
    }
}
