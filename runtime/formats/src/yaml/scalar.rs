//! What an unquoted scalar means: YAML 1.1, but a leading zero is decimal and a date is text.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use saltern_value::Value;

use crate::spelling;

/// The value of `text` if it stood unquoted in a document: `yes` is true, and `0644` is 644.
/// An integer of over 128 bits stays text, which keeps its digits.
pub fn plain_scalar(text: &str) -> Value {
    typed(text).unwrap_or_else(|| text.into())
}

/// A scalar of another program's file. One that some reader could take differently, were it written
/// anew, keeps its spelling.
pub(super) fn spelt(text: &str, is_plain: bool) -> Value {
    if !is_plain {
        let may_be_typed = text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.'))
            || matches!(text, "y" | "Y" | "n" | "N");
        return match may_be_typed && reads_as_text(text) && !text.contains(char::is_whitespace) {
            true => spelling::spelt(text, true, text.into()),
            false => text.into(),
        };
    }
    let octal = text
        .strip_prefix('0')
        .and_then(|digits| in_radix(digits, 8));
    match octal.map_or_else(|| plain_scalar(text), Value::Int) {
        Value::Str(_) if reads_as_text(text) => text.into(),
        Value::Int(number) if number.to_string() == text => Value::Int(number),
        Value::Bool(flag) if flag.to_string() == text => Value::Bool(flag),
        Value::None => Value::None,
        value => spelling::spelt(text, false, value),
    }
}

fn typed(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::None),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN.into()),
        _ if !text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.')) => None,
        _ => integer(text)
            .map(Value::Int)
            .or_else(|| float(text).map(Value::Float)),
    }
}

/// The value of a scalar with a standard tag, such as `int` for `!!int`, if it is one of that type.
pub(super) fn tagged(tag: &str, text: &str) -> Option<Value> {
    match tag {
        "str" | "python/unicode" | "timestamp" => Some(text.into()),
        "null" => Some(Value::None),
        "bool" => typed(&text.to_lowercase()).filter(|value| value.as_bool().is_some()),
        "int" => (integer(text).or_else(|| text.replace('_', "").parse().ok())).map(Value::Int),
        "float" => (text.replace('_', "").parse().ok())
            .or_else(|| typed(text).filter(|it| it.as_bool().is_none())?.as_float())
            .map(Value::Float),
        "binary" => {
            let lenient = GeneralPurposeConfig::new()
                .with_decode_padding_mode(DecodePaddingMode::Indifferent)
                .with_decode_allow_trailing_bits(true);
            let digits: String = text.split_whitespace().collect();
            Some(
                GeneralPurpose::new(&STANDARD, lenient)
                    .decode(digits)
                    .ok()?
                    .as_slice()
                    .into(),
            )
        }
        _ => None,
    }
}

/// Whether a YAML 1.1 reader would take `text` for a string even without quotes.
pub(super) fn reads_as_text(text: &str) -> bool {
    let is_long_integer =
        || starts_number(split_sign(text).1) && !split_sign(text).1.starts_with('0');
    typed(text).is_none()
        && !matches!(text, "<<" | "=")
        && !is_long_integer()
        && !is_timestamp(text)
}

fn split_sign(text: &str) -> (i8, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn only_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c.is_digit(radix) || c == '_')
}

/// A digit, then digits and underscores.
fn starts_number(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit()) && only_digits(text, 10)
}

fn in_radix(digits: &str, radix: u32) -> Option<i128> {
    only_digits(digits, radix)
        .then(|| i128::from_str_radix(&digits.replace('_', ""), radix).ok())?
}

fn integer(text: &str) -> Option<i128> {
    let (sign, digits) = split_sign(text);
    let magnitude = if let Some(digits) = digits.strip_prefix("0x") {
        in_radix(digits, 16)
    } else if let Some(digits) = digits.strip_prefix("0b") {
        in_radix(digits, 2)
    } else if digits.starts_with('0') {
        // Salt reads file modes such as 0644 as decimal, but only octal digits with no sign.
        let octal = in_radix(digits, 8)?;
        if digits == text {
            in_radix(digits, 10)
        } else {
            Some(octal)
        }
    } else {
        base_sixty(digits)
    };
    Some(i128::from(sign) * magnitude?)
}

/// `90`, or the same as `1:30`.
fn base_sixty(text: &str) -> Option<i128> {
    let mut places = text.split(':');
    let first = in_radix(places.next().filter(|first| starts_number(first))?, 10)?;
    places.try_fold(first, |number, place| {
        let is_place = matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
        number
            .checked_mul(60)?
            .checked_add(place.parse().ok().filter(|_| is_place)?)
    })
}

fn float(text: &str) -> Option<f64> {
    let (sign, unsigned) = split_sign(text);
    let (whole, rest) = unsigned.split_once('.')?;
    let (fraction, exponent) = rest.split_at(rest.find(['e', 'E']).unwrap_or(rest.len()));
    let has_valid_exponent = match exponent.as_bytes() {
        [] => true,
        [_, b'+' | b'-', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        _ => false,
    };
    let magnitude = if matches!(unsigned, ".inf" | ".Inf" | ".INF") {
        f64::INFINITY
    } else if !only_digits(fraction, 10) || !has_valid_exponent {
        return None;
    } else if starts_number(whole) || (text.starts_with('.') && starts_number(fraction)) {
        unsigned.replace('_', "").parse().ok()?
    } else if exponent.is_empty() {
        format!("{}.{}", base_sixty(whole)?, fraction.replace('_', ""))
            .parse()
            .ok()?
    } else {
        return None;
    };
    Some(f64::from(sign) * magnitude)
}

/// `2001-12-14`, or a date with a time and perhaps a zone.
fn is_timestamp(text: &str) -> bool {
    /// Skips numbers joined by `separator`, each with its least and most digits.
    fn numbers<'a>(text: &'a str, separator: &str, widths: &[(usize, usize)]) -> Option<&'a str> {
        widths
            .iter()
            .enumerate()
            .try_fold(text, |rest, (index, &(least, most))| {
                let rest = rest.strip_prefix(if index == 0 { "" } else { separator })?;
                let count = rest.bytes().take_while(u8::is_ascii_digit).count();
                (least..=most).contains(&count).then(|| &rest[count..])
            })
    }
    let with_time = || {
        let blanks = [' ', '\t'];
        let rest = numbers(text, "-", &[(4, 4), (1, 2), (1, 2)])?;
        let rest = rest
            .strip_prefix(['T', 't'])
            .unwrap_or(rest.trim_start_matches(blanks));
        let rest = numbers(rest, ":", &[(1, 2), (2, 2), (2, 2)])?;
        let rest = rest.strip_prefix('.').map_or(rest, |rest| {
            rest.trim_start_matches(|c: char| c.is_ascii_digit())
        });
        let zone = rest.trim_start_matches(blanks);
        if rest.is_empty() || zone == "Z" {
            return Some("");
        }
        let offset = zone.strip_prefix(['+', '-'])?;
        numbers(offset, ":", &[(1, 2), (2, 2)]).or_else(|| numbers(offset, ":", &[(1, 2)]))
    };
    numbers(text, "-", &[(4, 4), (2, 2), (2, 2)]) == Some("") || with_time() == Some("")
}
