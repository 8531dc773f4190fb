//! The order of versions, as dpkg and rpm have it.

use std::cmp::Ordering;

/// Splits `[epoch:]version[-release]`.
fn parts(text: &str) -> (&str, &str, Option<&str>) {
    let (epoch, rest) = match text.split_once(':') {
        Some((epoch, rest)) if epoch.bytes().all(|byte| byte.is_ascii_digit()) => (epoch, rest),
        _ => ("", text),
    };
    match rest.rsplit_once('-') {
        Some((version, release)) => (epoch, version, Some(release)),
        None => (epoch, rest, None),
    }
}

/// Takes the leading bytes that `wanted` accepts.
fn take<'a>(text: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| wanted(byte)).count());
    *text = rest;
    taken
}

/// Compares two runs of digits of any length.
fn numbers(mut a: &[u8], mut b: &[u8]) -> Ordering {
    take(&mut a, |&byte| byte == b'0');
    take(&mut b, |&byte| byte == b'0');
    a.len().cmp(&b.len()).then(a.cmp(b))
}

/// The order of deb-version(7).
pub(super) fn debian(a: &str, b: &str) -> Ordering {
    let (a, b) = (parts(a.trim()), parts(b.trim()));
    numbers(a.0.as_bytes(), b.0.as_bytes())
        .then_with(|| debian_part(a.1, b.1))
        .then_with(|| debian_part(a.2.unwrap_or_default(), b.2.unwrap_or_default()))
}

fn debian_part(a: &str, b: &str) -> Ordering {
    let rank = |byte: Option<&u8>| match byte {
        Some(b'~') => -1,
        None => 0,
        Some(&byte) if byte.is_ascii_alphabetic() => i32::from(byte),
        Some(&byte) => i32::from(byte) + 256,
    };
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while !a.is_empty() || !b.is_empty() {
        let [left, right] = [&mut a, &mut b].map(|text| take(text, |byte| !byte.is_ascii_digit()));
        let order = (0..left.len().max(right.len()))
            .map(|index| rank(left.get(index)).cmp(&rank(right.get(index))))
            .find(|order| order.is_ne())
            .unwrap_or_else(|| {
                numbers(
                    take(&mut a, u8::is_ascii_digit),
                    take(&mut b, u8::is_ascii_digit),
                )
            });
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// rpm's order. As in its dependencies, a version without a release equals each of its releases.
pub(super) fn rpm(a: &str, b: &str) -> Ordering {
    let (a, b) = (parts(a.trim()), parts(b.trim()));
    numbers(a.0.as_bytes(), b.0.as_bytes())
        .then_with(|| rpm_segments(a.1).cmp(rpm_segments(b.1)))
        .then_with(|| {
            a.2.zip(b.2).map_or(Ordering::Equal, |(a, b)| {
                rpm_segments(a).cmp(rpm_segments(b))
            })
        })
}

/// A piece of an rpm version. The variants are in ascending order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Segment<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a [u8]),
    /// The count of its digits, and the digits, without leading zeros.
    Number(usize, &'a [u8]),
}

fn rpm_segments(text: &str) -> impl Iterator<Item = Segment<'_>> {
    let mut text = text.as_bytes();
    std::iter::from_fn(move || {
        take(&mut text, |byte| {
            !byte.is_ascii_alphanumeric() && !b"~^".contains(byte)
        });
        let (&first, rest) = text.split_first()?;
        Some(match first {
            b'~' | b'^' => {
                text = rest;
                if first == b'~' {
                    Segment::Tilde
                } else {
                    Segment::Caret
                }
            }
            b'0'..=b'9' => {
                take(&mut text, |&byte| byte == b'0');
                let digits = take(&mut text, u8::is_ascii_digit);
                Segment::Number(digits.len(), digits)
            }
            _ => Segment::Letters(take(&mut text, u8::is_ascii_alphabetic)),
        })
    })
    .chain([Segment::End])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending(order: fn(&str, &str) -> Ordering, versions: &[&str]) {
        for (i, a) in versions.iter().enumerate() {
            for (j, b) in versions.iter().enumerate() {
                assert_eq!(order(a, b), i.cmp(&j), "{a} against {b}");
            }
        }
    }

    const DEBIAN: &[&str] = &[
        "0.9",
        "1.0~~",
        "1.0~~a",
        "1.0~",
        "1.0~rc1",
        "1.0",
        "1.0-1~bpo1",
        "1.0-1",
        "1.0-1+deb12u9",
        "1.0-1+deb12u10",
        "1.0a",
        "1.0+git7-1",
        "1.0-1-1",
        "1.0.0",
        "1.9",
        "1.10",
        "99999999999999999999998",
        "99999999999999999999999",
        "1:0.1",
        "10:0",
    ];

    #[test]
    fn debian_versions_are_ordered() {
        assert_ascending(debian, DEBIAN);
        assert_eq!(debian("0:1.01-0", "1.1"), Ordering::Equal);
    }

    #[test]
    fn rpm_versions_are_ordered() {
        assert_ascending(
            rpm,
            &[
                "1.0~rc1-1",
                "1.0-1",
                "1.0-1.el9",
                "1.0-2",
                "1.0^git1-1",
                "1.0a-1",
                "1.0.1-1",
                "1.9-1",
                "1.10-1",
                "1:0.1-1",
            ],
        );
        assert_eq!(rpm("1.01_2", "0:1.1.2-7"), Ordering::Equal);
    }
}
