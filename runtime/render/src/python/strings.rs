//! The methods of strings and bytes.

use saltern_formats::text::lines;
use saltern_value::Value;

use super::{Arg, Args, Methods, as_str, format, iterate, reserve, slice};
use crate::error::{Error, Result, bail};

pub(super) const METHODS: Methods<str> = Methods(&[
    ("split", |text, args| split(text, args, false)),
    ("rsplit", |text, args| split(text, args, true)),
    ("format", |text, args| {
        format::braces(text, &args).map(Value::from)
    }),
    ("format_map", |text, args| {
        let keywords = args.bind(["mapping"])?[0]
            .dict()?
            .iter()
            .map(|(name, value)| (name.to_str(), value))
            .collect();
        format::braces(
            text,
            &Args {
                positional: Vec::new(),
                keywords,
            },
        )
        .map(Value::from)
    }),
    ("strip", |text, args| {
        Ok(text.trim_matches(stripped(args)?).into())
    }),
    ("lstrip", |text, args| {
        Ok(text.trim_start_matches(stripped(args)?).into())
    }),
    ("rstrip", |text, args| {
        Ok(text.trim_end_matches(stripped(args)?).into())
    }),
    ("startswith", |text, args| {
        has_affix(text, args, |text, affix| text.starts_with(affix))
    }),
    ("endswith", |text, args| {
        has_affix(text, args, |text, affix| text.ends_with(affix))
    }),
    ("removeprefix", |text, args| {
        Ok(text
            .strip_prefix(as_str(&args.one("prefix")?)?)
            .unwrap_or(text)
            .into())
    }),
    ("removesuffix", |text, args| {
        Ok(text
            .strip_suffix(as_str(&args.one("suffix")?)?)
            .unwrap_or(text)
            .into())
    }),
    ("join", |text, args| {
        let items = iterate(&args.one("iterable")?)?;
        let parts = items.iter().map(as_str).collect::<Result<Vec<_>>>()?;
        reserve(1, parts.iter().map(|part| part.len() + text.len()).sum())?;
        Ok(parts.join(text).into())
    }),
    ("replace", |text, args| {
        let [old, new, count] = args.bind(["old", "new", "count"])?;
        replace(text, old.str()?, new.str()?, count.times()?)
    }),
    ("partition", |text, args| partition(text, args, false)),
    ("rpartition", |text, args| partition(text, args, true)),
    ("splitlines", |text, args| {
        Ok(lines(text, args.bind(["keepends"])?[0].flag()?).collect())
    }),
    ("find", |text, args| {
        Ok(find(text, args, false)?.map_or(Value::Int(-1), Value::from))
    }),
    ("rfind", |text, args| {
        Ok(find(text, args, true)?.map_or(Value::Int(-1), Value::from))
    }),
    ("index", |text, args| {
        find(text, args, false)?
            .map(Value::from)
            .ok_or_else(not_found)
    }),
    ("rindex", |text, args| {
        find(text, args, true)?
            .map(Value::from)
            .ok_or_else(not_found)
    }),
    ("count", |text, args| {
        let (part, _, window) = window(text, args)?;
        Ok(window.matches(part.str()?).count().into())
    }),
    ("lower", |text, args| args.none(text.to_lowercase())),
    ("upper", |text, args| args.none(text.to_uppercase())),
    ("casefold", |text, args| {
        args.none(text.to_uppercase().to_lowercase())
    }),
    ("capitalize", |text, args| args.none(capitalize(text))),
    ("title", |text, args| args.none(title(text))),
    ("swapcase", |text, args| {
        let swap = |c: char| {
            if c.is_uppercase() {
                c.to_lowercase().to_string()
            } else {
                c.to_uppercase().to_string()
            }
        };
        args.none(text.chars().map(swap).collect::<String>())
    }),
    ("ljust", |text, args| justify(text, args, Align::Left)),
    ("rjust", |text, args| justify(text, args, Align::Right)),
    ("center", |text, args| justify(text, args, Align::Center)),
    ("zfill", |text, args| {
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
        let width = args.bind(["width"])?[0].size()?.saturating_sub(sign.len());
        Ok((sign.to_owned() + &pad(digits, width, '0', Align::Right)?).into())
    }),
    ("expandtabs", expand_tabs),
    ("isdigit", |text, args| {
        all(text, args, |c| c.is_ascii_digit())
    }),
    ("isdecimal", |text, args| {
        all(text, args, |c| c.is_ascii_digit())
    }),
    ("isnumeric", |text, args| all(text, args, char::is_numeric)),
    ("isalpha", |text, args| all(text, args, char::is_alphabetic)),
    ("isalnum", |text, args| {
        all(text, args, char::is_alphanumeric)
    }),
    ("isspace", |text, args| all(text, args, is_space)),
    ("isascii", |text, args| args.none(text.is_ascii())),
    ("isprintable", |text, args| {
        args.none(!text.contains(|c: char| c != ' ' && (c.is_control() || is_space(c))))
    }),
    ("isidentifier", |text, args| {
        all(text, args, |c| {
            (c == '_' || c.is_alphanumeric()) && !text.starts_with(char::is_numeric)
        })
    }),
    ("islower", |text, args| {
        args.none(is_cased_as(text, char::is_lowercase))
    }),
    ("isupper", |text, args| {
        args.none(is_cased_as(text, char::is_uppercase))
    }),
    ("istitle", |text, args| {
        args.none(text.contains(is_cased) && title(text) == text)
    }),
    ("encode", |text, args| {
        let bytes: Option<Vec<u8>> = match highest_code(args)? {
            None => Some(text.into()),
            Some(highest) => text
                .chars()
                .map(|c| u8::try_from(c).ok().filter(|&byte| byte <= highest))
                .collect(),
        };
        bytes
            .map(|bytes| bytes[..].into())
            .ok_or_else(|| Error::evaluation("the encoding lacks a character of the text"))
    }),
]);

pub(super) const BYTES_METHODS: Methods<[u8]> = Methods(&[
    ("decode", |bytes, args| {
        let text = match highest_code(args)? {
            None => String::from_utf8(bytes.into()).ok(),
            Some(highest) => bytes
                .iter()
                .map(|&byte| (byte <= highest).then(|| char::from(byte)))
                .collect(),
        };
        text.map(Value::from)
            .ok_or_else(|| Error::evaluation("the bytes are not text in that encoding"))
    }),
    ("hex", |bytes, args| args.none(hex::encode(bytes))),
]);

/// The last character of a one-byte encoding, or `None` for UTF-8.
fn highest_code(args: Args) -> Result<Option<u8>> {
    let [encoding, errors] = args.bind(["encoding", "errors"])?;
    Ok(
        match (
            encoding
                .str_or("utf8")?
                .to_lowercase()
                .replace(['-', '_'], "")
                .as_str(),
            errors.str_or("strict")?,
        ) {
            ("utf8", _) => None,
            ("ascii", "strict") => Some(0x7f),
            ("latin1" | "iso88591", "strict") => Some(0xff),
            _ => bail!("the encodings that are supported are utf-8, and strict ascii and latin-1"),
        },
    )
}

pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\x1c'..='\x1f')
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

/// Whether there are letters, and all have this case.
pub(crate) fn is_cased_as(text: &str, case: fn(char) -> bool) -> bool {
    text.contains(is_cased) && text.chars().filter(|&c| is_cased(c)).all(case)
}

fn all(text: &str, args: Args, test: impl Fn(char) -> bool) -> Result<Value> {
    args.none(!text.is_empty() && text.chars().all(test))
}

fn not_found() -> Error {
    Error::evaluation("substring not found")
}

fn stripped(args: Args) -> Result<impl Fn(char) -> bool> {
    let chars = args.bind(["chars"])?[0]
        .given()
        .map(|chars| as_str(chars).map(str::to_owned))
        .transpose()?;
    Ok(move |c| {
        chars
            .as_ref()
            .map_or_else(|| is_space(c), |chars| chars.contains(c))
    })
}

fn separator(arg: &Arg) -> Result<&str> {
    Some(arg.str()?)
        .filter(|text| !text.is_empty())
        .ok_or_else(|| Error::evaluation("empty separator"))
}

fn split(text: &str, args: Args, from_right: bool) -> Result<Value> {
    let [sep, limit] = args.bind(["sep", "maxsplit"])?;
    let limit = limit.times()?;
    let mut parts = Vec::new();
    match (
        sep.given().map(|_| separator(&sep)).transpose()?,
        from_right,
    ) {
        (Some(sep), false) => parts.extend(text.splitn(limit.saturating_add(1), sep)),
        (Some(sep), true) => parts.extend(text.rsplitn(limit.saturating_add(1), sep)),
        (None, _) => {
            let mut rest = text;
            loop {
                rest = if from_right {
                    rest.trim_end_matches(is_space)
                } else {
                    rest.trim_start_matches(is_space)
                };
                let halves = if from_right {
                    rest.rsplit_once(is_space).map(|(a, b)| (b, a))
                } else {
                    rest.split_once(is_space)
                };
                let Some((word, others)) = halves.filter(|_| parts.len() < limit) else {
                    break;
                };
                parts.push(word);
                rest = others;
            }
            parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
        }
    }
    if from_right {
        parts.reverse();
    }
    reserve(parts.len(), size_of::<Value>())?;
    Ok(parts.into())
}

fn partition(text: &str, args: Args, from_right: bool) -> Result<Value> {
    let [sep] = args.bind(["sep"])?;
    let sep = separator(&sep)?;
    let parts = match if from_right {
        text.rsplit_once(sep)
    } else {
        text.split_once(sep)
    } {
        Some((before, after)) => [before, sep, after],
        None if from_right => ["", "", text],
        None => [text, "", ""],
    };
    Ok(Value::Tuple(parts.map(Value::from).into()))
}

/// For the arguments `(sub, start, end)`: `sub`, where the window begins, and its text.
fn window(text: &str, args: Args) -> Result<(Arg, usize, saltern_value::Str)> {
    let [part, start, end] = args.bind(["sub", "start", "end"])?;
    let (text, start) = (Value::from(text), Some(start.int_or(0)?));
    let skipped = slice(&text, [None, start, None])?.to_str().chars().count();
    Ok((
        part,
        skipped,
        slice(&text, [start, Some(end.int_or(i128::MAX)?), None])?.to_str(),
    ))
}

fn find(text: &str, args: Args, from_right: bool) -> Result<Option<usize>> {
    let (part, skipped, window) = window(text, args)?;
    let found = if from_right {
        window.rfind(part.str()?)
    } else {
        window.find(part.str()?)
    };
    Ok(found.map(|at| skipped + window[..at].chars().count()))
}

fn has_affix(text: &str, args: Args, test: fn(&str, &str) -> bool) -> Result<Value> {
    let (affix, _, window) = window(text, args)?;
    let affixes = affix
        .value()?
        .items()
        .unwrap_or_else(|| vec![affix.or(Value::None)]);
    Ok(affixes
        .iter()
        .try_fold(false, |found, affix| {
            as_str(affix).map(|affix| found || test(&window, affix))
        })?
        .into())
}

pub(crate) fn replace(text: &str, old: &str, new: &str, count: usize) -> Result<Value> {
    reserve(text.matches(old).take(count).count(), new.len())?;
    Ok(text.replacen(old, new, count).into())
}

pub(crate) fn capitalize(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    // Where one letter becomes two, as ß does, only the first is a capital.
    let first = first.to_uppercase();
    let (first, second) = first.split_at(first.ceil_char_boundary(1));
    [first, &second.to_lowercase(), &rest.to_lowercase()].concat()
}

fn title(text: &str) -> String {
    text.split_inclusive(|c| !is_cased(c))
        .map(capitalize)
        .collect()
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Align {
    Left,
    Right,
    /// As `str.center()`, which puts an odd space on the left if the width is odd.
    Center,
    /// As `format()`, which always puts it on the right.
    Middle,
}

pub(crate) fn pad(text: &str, width: usize, fill: char, align: Align) -> Result<String> {
    reserve(width, fill.len_utf8())?;
    let spare = width.saturating_sub(text.chars().count());
    let left = match align {
        Align::Left => 0,
        Align::Right => spare,
        Align::Center => spare / 2 + (spare & width & 1),
        Align::Middle => spare / 2,
    };
    let fill = fill.to_string();
    Ok(fill.repeat(left) + text + &fill.repeat(spare - left))
}

fn justify(text: &str, args: Args, align: Align) -> Result<Value> {
    let [width, fill] = args.bind(["width", "fillchar"])?;
    let fill = fill
        .str_or(" ")?
        .parse()
        .map_err(|_| Error::evaluation("the fill must be one character"))?;
    pad(text, width.size()?, fill, align).map(Value::from)
}

fn expand_tabs(text: &str, args: Args) -> Result<Value> {
    let size = args.bind(["tabsize"])?[0].size_or(8)?;
    reserve(text.matches('\t').count(), size)?;
    let (mut expanded, mut column) = (String::new(), 0_usize);
    for c in text.chars() {
        let (c, count) = if c == '\t' {
            (' ', column.checked_rem(size).map_or(0, |used| size - used))
        } else {
            (c, 1)
        };
        expanded.extend(std::iter::repeat_n(c, count));
        column = if matches!(c, '\n' | '\r') {
            0
        } else {
            column + count
        };
    }
    Ok(expanded.into())
}

/// `os.path.normpath()`
pub(crate) fn normalize_path(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || (parts.pop_if(|last| *last != "..").is_none() && root.is_empty()) {
            parts.push(part);
        }
    }
    if parts.is_empty() && root.is_empty() {
        ".".into()
    } else {
        root.to_owned() + &parts.join("/")
    }
}
