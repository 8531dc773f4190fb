//! Values as text.

use std::fmt::{self, Write};

use saltern_value::{MAX_DEPTH, Str, Value};

use super::{MAX_SIZE, View, ViewKind, strict, too_large};
use crate::error::Result;

/// Stops at [`MAX_SIZE`], since a list of aliases may print far larger than it is.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_SIZE {
            Err(fmt::Error)
        } else {
            Ok(())
        }
    }
}

fn write(value: &Value, for_yaml: bool) -> Result<Str> {
    let mut out = Bounded(String::new());
    let written = match strict(value)? {
        Value::Str(text) => return Ok(text.clone()),
        Value::Object(_) if value.as_object::<View>().is_none() => write!(out, "{value}"),
        _ => Printer {
            out: &mut out,
            for_yaml,
            open: Vec::new(),
        }
        .value(value),
    };
    written.map_err(|_| too_large(MAX_SIZE))?;
    Ok(out.0.into())
}

/// `str()`
pub(crate) fn text(value: &Value) -> Result<Str> {
    write(value, false)
}

/// What `{{ value }}` writes. Salt puts a dict's strings of several lines in double quotes, so
/// that YAML reads them back.
pub(crate) fn printed(value: &Value) -> Result<Str> {
    write(value, true)
}

pub(super) fn write_view(view: &View, out: &mut dyn Write) -> fmt::Result {
    Printer {
        out,
        for_yaml: false,
        open: Vec::new(),
    }
    .view(view)
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    for_yaml: bool,
    /// The containers being written, to notice one that contains itself.
    open: Vec<Option<usize>>,
}

impl Printer<'_> {
    fn value(&mut self, value: &Value) -> fmt::Result {
        let id = value.id();
        match value {
            Value::List(list) => self.items(id, ["[", "]"], list.iter(), Self::value),
            Value::Tuple(items) => self.items(
                id,
                ["(", if items.len() == 1 { ",)" } else { ")" }],
                items.iter().cloned(),
                Self::value,
            ),
            Value::Dict(dict) => self.items(id, ["{", "}"], dict.iter(), |printer, (key, item)| {
                write!(printer.out, "{key:?}: ")?;
                match item
                    .as_str()
                    .filter(|text| printer.for_yaml && text.contains(['\n', '\r', '\t']))
                {
                    Some(text) => printer.out.write_str(&double_quoted(text, true)),
                    None => printer.value(item),
                }
            }),
            _ => match value.as_object() {
                Some(view) => self.view(view),
                None => write!(self.out, "{value:?}"),
            },
        }
    }

    fn view(&mut self, view: &View) -> fmt::Result {
        let brackets = match view.kind {
            ViewKind::Generator => return self.out.write_str("<generator object>"),
            ViewKind::Range([start, stop, 1]) => return write!(self.out, "range({start}, {stop})"),
            ViewKind::Range([start, stop, step]) => {
                return write!(self.out, "range({start}, {stop}, {step})");
            }
            ViewKind::Set if view.list().is_empty() => ["set(", ")"],
            ViewKind::Set => ["{", "}"],
            ViewKind::Group => ["(", ")"],
            ViewKind::Keys => ["dict_keys([", "])"],
            ViewKind::Values => ["dict_values([", "])"],
            ViewKind::Items => ["dict_items([", "])"],
        };
        self.items(
            Some(view.list().id()),
            brackets,
            view.list().iter(),
            Self::value,
        )
    }

    fn items<T>(
        &mut self,
        id: Option<usize>,
        [start, end]: [&str; 2],
        items: impl Iterator<Item = T>,
        write: fn(&mut Self, &T) -> fmt::Result,
    ) -> fmt::Result {
        if self.open.len() > MAX_DEPTH || (id.is_some() && self.open.contains(&id)) {
            return write!(self.out, "{start}...{end}");
        }
        self.open.push(id);
        self.out.write_str(start)?;
        for (index, item) in items.enumerate() {
            self.out.write_str(if index == 0 { "" } else { ", " })?;
            write(self, &item)?;
        }
        self.open.pop();
        self.out.write_str(end)
    }
}

/// A YAML scalar in double quotes, on one line, which is all ASCII unless it `keeps_unicode`.
pub(crate) fn double_quoted(text: &str, keeps_unicode: bool) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    const NAMES: &str = "0abtnvfre\"\\N_LP";
    let mut quoted = String::from('"');
    for c in text.chars() {
        match (
            NAMED
                .chars()
                .zip(NAMES.chars())
                .find(|(named, _)| *named == c),
            u32::from(c),
        ) {
            (Some((_, name)), _) => quoted.extend(['\\', name]),
            (_, 0x20..=0x7e) => quoted.push(c),
            (_, code @ 0xa1..=0xfffd) if keeps_unicode && code != 0xfeff => quoted.push(c),
            (_, code @ ..=0xff) => quoted += &format!("\\x{code:02X}"),
            (_, code @ ..=0xffff) => quoted += &format!("\\u{code:04X}"),
            (_, code) => quoted += &format!("\\U{code:08X}"),
        }
    }
    quoted + "\""
}

pub(crate) fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('\'', "&#39;")
        .replace('"', "&#34;")
}
