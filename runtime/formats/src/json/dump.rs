//! Writes JSON.

use saltern_value::{Dict, MAX_DEPTH, Value, float_repr};

use crate::sort::sort_by_key;
use crate::spelling::Spelling;
use crate::{Error, Result};

/// The arguments of Python's `json.dumps`, with its defaults.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpOptions {
    /// What each level is indented by. With `None`, all goes on one line.
    pub indent: Option<String>,
    /// Whether to sort the keys of each dict.
    pub sort_keys: bool,
    /// What goes between items, and between a key and its value.
    pub separators: Option<(String, String)>,
    /// Whether to escape what is not ASCII.
    pub ensure_ascii: bool,
    /// Whether to write what JSON has no form for as its `repr()`, as Salt's outputter does.
    pub repr_fallback: bool,
}

impl Default for DumpOptions {
    fn default() -> Self {
        Self {
            indent: None,
            sort_keys: false,
            separators: None,
            ensure_ascii: true,
            repr_fallback: false,
        }
    }
}

impl DumpOptions {
    /// Indents each level by that many spaces.
    pub fn indent(self, spaces: impl Into<Option<usize>>) -> Self {
        Self {
            indent: spaces.into().map(|spaces| " ".repeat(spaces)),
            ..self
        }
    }

    /// Sets [`sort_keys`](#structfield.sort_keys).
    pub fn sort_keys(self, sort_keys: bool) -> Self {
        Self { sort_keys, ..self }
    }

    /// Sets [`separators`](#structfield.separators).
    pub fn separators(self, item: &str, key: &str) -> Self {
        Self {
            separators: Some((item.into(), key.into())),
            ..self
        }
    }

    /// Sets [`ensure_ascii`](#structfield.ensure_ascii).
    pub fn ensure_ascii(self, ensure_ascii: bool) -> Self {
        Self {
            ensure_ascii,
            ..self
        }
    }

    /// Sets [`repr_fallback`](#structfield.repr_fallback).
    pub fn repr_fallback(self, repr_fallback: bool) -> Self {
        Self {
            repr_fallback,
            ..self
        }
    }
}

/// Writes a value as `json.dumps` does. Bytes that are UTF-8 are written as text.
pub fn dump(value: &Value, options: &DumpOptions) -> Result<String> {
    let (comma, colon) = match &options.separators {
        Some((comma, colon)) => (comma.as_str(), colon.as_str()),
        None if options.indent.is_some() => (",", ": "),
        None => (", ", ": "),
    };
    let mut writer = Writer {
        out: String::new(),
        options,
        comma,
        colon,
    };
    writer.value(value, 0)?;
    Ok(writer.out)
}

struct Writer<'a> {
    out: String,
    options: &'a DumpOptions,
    comma: &'a str,
    colon: &'a str,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        match value {
            _ if depth > MAX_DEPTH => return Err(Error::too_deep()),
            Value::Tuple(items) => self.array(items, depth)?,
            Value::List(list) => self.array(&list.snapshot(), depth)?,
            Value::Dict(dict) => self.object(dict, depth)?,
            _ if let Some(Spelling { text, .. }) = value.as_object() => self.out += text,
            Value::Object(object) if let Some(data) = object.as_data() => {
                self.value(&data, depth + 1)?
            }
            _ => match literal(value) {
                Some(literal) => self.out += &literal,
                None => self.text(value)?,
            },
        }
        Ok(())
    }

    fn text(&mut self, value: &Value) -> Result<()> {
        let ascii = self.options.ensure_ascii;
        match value
            .as_str()
            .or_else(|| str::from_utf8(value.as_bytes()?).ok())
        {
            Some(text) => write_string(text, ascii, &mut self.out),
            None if self.options.repr_fallback => {
                write_string(&value.repr().to_string(), ascii, &mut self.out)
            }
            None => {
                let kind = value.type_name();
                return Err(Error::new(format!(
                    "Object of type {kind} is not JSON serializable"
                )));
            }
        }
        Ok(())
    }

    fn array(&mut self, items: &[Value], depth: usize) -> Result<()> {
        self.members(['[', ']'], items, depth, |writer, item| {
            writer.value(item, depth + 1)
        })
    }

    fn object(&mut self, dict: &Dict, depth: usize) -> Result<()> {
        let mut entries: Vec<_> = dict.iter().collect();
        if self.options.sort_keys && !sort_by_key(&mut entries) {
            return Err(Error::new("keys of different types cannot be sorted"));
        }
        self.members(['{', '}'], &entries, depth, |writer, (key, value)| {
            match literal(key) {
                Some(literal) => write_string(&literal, true, &mut writer.out),
                None => writer.text(key)?,
            }
            writer.out += writer.colon;
            writer.value(value, depth + 1)
        })
    }

    fn members<T>(
        &mut self,
        [open, close]: [char; 2],
        members: &[T],
        depth: usize,
        write: impl Fn(&mut Self, &T) -> Result<()>,
    ) -> Result<()> {
        self.out.push(open);
        for (index, member) in members.iter().enumerate() {
            if index > 0 {
                self.out += self.comma;
            }
            self.new_line(depth + 1);
            write(self, member)?;
        }
        if !members.is_empty() {
            self.new_line(depth);
        }
        self.out.push(close);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = &self.options.indent {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(indent.as_str(), depth));
        }
    }
}

/// The text of `None`, a bool or a number.
fn literal(value: &Value) -> Option<String> {
    Some(match value {
        Value::None => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => float_repr(*number)
            .replace("inf", "Infinity")
            .replace("nan", "NaN"),
        _ => return None,
    })
}

/// Appends `text` in quotes.
pub(crate) fn write_string(text: &str, ensure_ascii: bool, out: &mut String) {
    let needs_escape = |c| matches!(c, '"' | '\\' | ..' ') || (ensure_ascii && c > '~');
    // Most text needs no escape, which is quickest to see in its bytes.
    let is_plain = |byte| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
    if text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
        out.reserve(text.len() + 2);
        return out.extend(["\"", text, "\""]);
    }
    let mut copied = 0;
    out.push('"');
    for (index, special) in text.match_indices(needs_escape) {
        *out += &text[copied..index];
        copied = index + special.len();
        match special {
            "\"" => *out += "\\\"",
            "\\" => *out += "\\\\",
            "\n" => *out += "\\n",
            "\r" => *out += "\\r",
            "\t" => *out += "\\t",
            "\x08" => *out += "\\b",
            "\x0c" => *out += "\\f",
            _ => out.extend(special.encode_utf16().map(|unit| format!("\\u{unit:04x}"))),
        }
    }
    *out += &text[copied..];
    out.push('"');
}
