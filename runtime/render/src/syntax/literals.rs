//! Numbers and strings in a template. Each reader returns the value and the length of its text.

use std::str::Chars;

use saltern_value::Value;

use crate::error::{Error, Result};

/// A leading zero is decimal, so the `0600` of older formulas is 600.
pub(super) fn number(text: &str, allow_float: bool) -> Result<(Value, usize)> {
    // Where the digits that start at `from` end. Single underscores may part them.
    let digits = |from: usize, radix: u32| {
        let is_digit = |at| {
            text.as_bytes()
                .get(at)
                .is_some_and(|&b| char::from(b).is_digit(radix))
        };
        let mut end = from;
        while is_digit(end) || (text[end..].starts_with('_') && is_digit(end + 1)) {
            end += 1;
        }
        Some(end).filter(|&end| end > from)
    };
    let radix = match text.get(..2) {
        Some("0x" | "0X") => 16,
        Some("0o" | "0O") => 8,
        Some("0b" | "0B") => 2,
        _ => 10,
    };
    let start = if radix == 10 { 0 } else { 2 };
    let whole = digits(start, radix).ok_or_else(|| Error::syntax("this number has no digits"))?;
    if radix == 10 && allow_float {
        let after = |end: usize, marks: &[&str]| {
            let mark = marks.iter().find(|mark| text[end..].starts_with(**mark));
            mark.and_then(|mark| digits(end + mark.len(), 10))
                .unwrap_or(end)
        };
        let end = after(after(whole, &["."]), &["e+", "e-", "E+", "E-", "e", "E"]);
        if end > whole {
            let number = text[..end]
                .replace('_', "")
                .parse()
                .map_err(Error::syntax)?;
            return Ok((Value::Float(number), end));
        }
    }
    let number = i128::from_str_radix(&text[start..whole].replace('_', ""), radix);
    Ok((Value::Int(number.map_err(Error::syntax)?), whole))
}

pub(super) fn string(text: &str, quote: char, newline: &str) -> Result<(Value, usize)> {
    let mut chars = text[1..].chars();
    let mut string = String::new();
    while let Some(c) = chars.next() {
        match c {
            '\\' => escape(&mut chars, &mut string)?,
            '\n' => string.push_str(newline),
            _ if c == quote => return Ok((string.into(), text.len() - chars.as_str().len())),
            _ => string.push(c),
        }
    }
    Err(Error::syntax("this string is never closed"))
}

/// As in Python, an unknown escape keeps its backslash.
fn escape(chars: &mut Chars, string: &mut String) -> Result<()> {
    let rest = chars.as_str();
    let mut code = |skip: usize, length: usize, radix| {
        let digits = rest
            .get(skip..skip + length)
            .filter(|digits| !digits.starts_with('+'));
        let c = digits.and_then(|digits| char::from_u32(u32::from_str_radix(digits, radix).ok()?));
        let c = c.ok_or_else(|| Error::syntax("this string has an invalid escape"))?;
        *chars = rest[skip + length..].chars();
        string.push(c);
        Ok(())
    };
    let c = match rest.chars().next() {
        Some('x') => return code(1, 2, 16),
        Some('u') => return code(1, 4, 16),
        Some('U') => return code(1, 8, 16),
        Some('0'..='7') => {
            return code(
                0,
                rest.chars().take(3).take_while(|c| c.is_digit(8)).count(),
                8,
            );
        }
        Some('N') => {
            return Err(Error::syntax(
                "\\N{name} is not supported: write the character itself",
            ));
        }
        Some('\n') => None,
        Some('n') => Some('\n'),
        Some('t') => Some('\t'),
        Some('r') => Some('\r'),
        Some('a') => Some('\x07'),
        Some('b') => Some('\x08'),
        Some('v') => Some('\x0b'),
        Some('f') => Some('\x0c'),
        Some(c @ ('\\' | '\'' | '"')) => Some(c),
        _ => {
            string.push('\\');
            return Ok(());
        }
    };
    chars.next();
    string.extend(c);
    Ok(())
}
