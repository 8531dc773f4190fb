//! Python's `str()` and `repr()`.

use std::fmt::{self, Debug, Display, Formatter, Write};

use crate::{Dict, List, MAX_DEPTH, Value};

/// Displays a value as `repr()` does. Made by [`Value::repr`].
pub struct Repr<'a>(&'a Value);

impl Value {
    /// Python's `repr()`.
    pub fn repr(&self) -> Repr<'_> {
        Repr(self)
    }
}

impl Display for Repr<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write_repr(self.0, &mut Vec::new(), out)
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Value::Str(text) => out.write_str(text),
            Value::Object(object) => object.str(out),
            other => other.repr().fmt(out),
        }
    }
}

impl Debug for Value {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.repr().fmt(out)
    }
}

macro_rules! print_as_value {
    ($($format:ident for $container:ty),*) => {$(
        impl $format for $container {
            fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
                Value::from(self.clone()).repr().fmt(out)
            }
        }
    )*};
}

print_as_value!(Display for List, Debug for List, Display for Dict, Debug for Dict);

/// `open` holds the containers being written, to notice one that contains itself.
fn write_repr(value: &Value, open: &mut Vec<Option<usize>>, out: &mut Formatter) -> fmt::Result {
    let (start, end) = match value {
        Value::None => return out.write_str("None"),
        Value::Bool(flag) => return out.write_str(if *flag { "True" } else { "False" }),
        Value::Int(number) => return write!(out, "{number}"),
        Value::Float(number) => return out.write_str(&float_repr(*number)),
        Value::Str(text) => return write_quoted(text.chars(), is_printable, out),
        Value::Bytes(bytes) => {
            out.write_char('b')?;
            let chars = bytes.iter().copied().map(char::from);
            return write_quoted(chars, |c| matches!(c, ' '..='~'), out);
        }
        Value::Object(object) => return object.repr(out),
        Value::Tuple(items) => ("(", if items.len() == 1 { ",)" } else { ")" }),
        Value::List(_) => ("[", "]"),
        Value::Dict(_) => ("{", "}"),
    };
    if open.len() > MAX_DEPTH || (value.id().is_some() && open.contains(&value.id())) {
        return write!(out, "{start}...{end}");
    }
    open.push(value.id());
    out.write_str(start)?;
    let separator = |index| if index == 0 { "" } else { ", " };
    if let Value::Dict(dict) = value {
        for (index, (key, item)) in dict.iter().enumerate() {
            out.write_str(separator(index))?;
            write_repr(&key, open, out)?;
            out.write_str(": ")?;
            write_repr(&item, open, out)?;
        }
    }
    for (index, item) in value.items().iter().flatten().enumerate() {
        out.write_str(separator(index))?;
        write_repr(item, open, out)?;
    }
    open.pop();
    out.write_str(end)
}

fn write_quoted(
    chars: impl Iterator<Item = char> + Clone,
    printable: fn(char) -> bool,
    out: &mut Formatter,
) -> fmt::Result {
    let has = |quote| chars.clone().any(|c| c == quote);
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    out.write_char(quote)?;
    for c in chars {
        match (c, u32::from(c)) {
            ('\n', _) => out.write_str("\\n"),
            ('\r', _) => out.write_str("\\r"),
            ('\t', _) => out.write_str("\\t"),
            _ if c == quote || c == '\\' => write!(out, "\\{c}"),
            _ if printable(c) => out.write_char(c),
            (_, code @ ..=0xff) => write!(out, "\\x{code:02x}"),
            (_, code @ ..=0xffff) => write!(out, "\\u{code:04x}"),
            (_, code) => write!(out, "\\U{code:08x}"),
        }?;
    }
    out.write_char(quote)
}

/// `str.isprintable()`. Rust's `escape_debug` goes by the same Unicode categories, except that
/// it also escapes a combining mark at the start of a string; the leading letter prevents that.
fn is_printable(c: char) -> bool {
    match c {
        ' '..='~' => true,
        _ => String::from_iter(['a', c]).escape_debug().count() == 2,
    }
}

/// Python's `repr()` of a float: the shortest digits that read back, with an exponent from `1e+16`
/// up and below `0.0001`.
pub fn float_repr(number: f64) -> String {
    if !number.is_finite() {
        return number.to_string().to_lowercase();
    }
    // Rust's `Debug` has the same digits and thresholds, but a bare exponent.
    let text = format!("{number:?}");
    match text.split_once('e') {
        None => text,
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => format!("{digits}e-{exponent:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{dict, list};

    #[test]
    fn floats_print_as_in_python() {
        for (number, text) in [
            (1.0, "1.0"),
            (1e15, "1000000000000000.0"),
            (1e16, "1e+16"),
            (0.0001, "0.0001"),
            (1.5e-5, "1.5e-05"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN, "nan"),
        ] {
            assert_eq!(float_repr(number), text);
        }
    }

    #[test]
    fn strings_choose_their_quotes_and_escapes() {
        let texts = list!["it's", "'\"", "é\u{301}\u{a0}\u{200b}\n", &b"\xff"[..]];
        let expected = "[\"it's\", '\\'\"', 'é\u{301}\\xa0\\u200b\\n', b'\\xff']";
        assert_eq!(texts.to_string(), expected);
    }

    #[test]
    fn a_container_may_hold_itself() {
        let dict = dict! { "pair" => Value::Tuple([Value::None].into()) };
        dict.insert("me", dict.clone());
        assert_eq!(dict.to_string(), "{'pair': (None,), 'me': {...}}");
        assert_eq!(
            Value::from(dict.clone()).deep_copy().to_string(),
            dict.to_string()
        );
    }
}
