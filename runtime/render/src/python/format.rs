//! `%` and `str.format()`.

use saltern_value::{Value, float_repr};

use super::{Align, Args, as_dict, as_float, as_int, attribute, item, pad, reserve, text};
use crate::error::{Error, Result, bail};

/// How to write one value.
#[derive(Default)]
struct Spec {
    fill: Option<char>,
    /// One of `<>^=`.
    align: Option<char>,
    sign: Option<char>,
    alternate: bool,
    zero: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
}

fn take(rest: &mut &str, choices: &str) -> Option<char> {
    let c = rest.chars().next().filter(|&c| choices.contains(c))?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

fn take_number(rest: &mut &str) -> Option<usize> {
    let (digits, others) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(rest.len()),
    );
    *rest = others;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

/// `format % values`
pub(crate) fn percent(format: &str, values: &Value) -> Result<String> {
    let mut queue = if let Value::Tuple(items) = values {
        items.to_vec()
    } else {
        vec![values.clone()]
    }
    .into_iter();
    let mut next = || {
        queue
            .next()
            .ok_or_else(|| Error::evaluation("not enough arguments for format string"))
    };
    let (mut out, mut rest) = (String::new(), format);
    while let Some((literal, after)) = rest.split_once('%') {
        out.push_str(literal);
        rest = after;
        if take(&mut rest, "%").is_some() {
            out.push('%');
            continue;
        }
        let mut named = None;
        if let Some((name, after)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
            named = Some(as_dict(values)?.get(name).ok_or_else(|| no_field(name))?);
            rest = after;
        }
        let mut spec = Spec::default();
        while let Some(flag) = take(&mut rest, "-+ #0") {
            match flag {
                '-' => spec.align = Some('<'),
                '#' => spec.alternate = true,
                '0' => spec.zero = true,
                _ => spec.sign = spec.sign.max(Some(flag)),
            }
        }
        let mut number = |rest: &mut &str| match take(rest, "*") {
            Some(_) => as_int(&next()?),
            None => Ok(take_number(rest).unwrap_or(0) as i128),
        };
        let size = |number: i128| number.unsigned_abs().try_into().unwrap_or(usize::MAX);
        let width = number(&mut rest)?;
        (spec.width, spec.align) = (size(width), spec.align.or((width < 0).then_some('<')));
        spec.precision = take(&mut rest, ".")
            .map(|_| number(&mut rest).map(size))
            .transpose()?;
        take(&mut rest, "hlL");
        let kind = take(&mut rest, "sradiuoxXeEfFgGc");
        let kind = kind.ok_or_else(|| {
            Error::evaluation(
                "unsupported character after % in a format; write %% for a percent sign",
            )
        })?;
        out.push_str(&spec.convert(kind, &named.map_or_else(&mut next, Ok)?)?);
        reserve(out.len(), 1)?;
    }
    if next().is_ok() && !matches!(values, Value::Dict(_) | Value::List(_)) {
        bail!("not all arguments converted during string formatting");
    }
    Ok(out + rest)
}

fn no_field(name: &str) -> Error {
    Error::evaluation(format_args!("the format has no value for '{name}'"))
}

/// `format.format(*args)`
pub(super) fn braces(format: &str, args: &Args) -> Result<String> {
    expand(format, args, &mut 0, false)
}

fn expand(mut rest: &str, args: &Args, automatic: &mut usize, is_spec: bool) -> Result<String> {
    let mut out = String::new();
    while let Some(at) = rest.find(['{', '}']) {
        let (brace, after) = rest[at..].split_at(1);
        out.push_str(&rest[..at]);
        if let Some(after) = after.strip_prefix(brace) {
            out.push_str(brace);
            rest = after;
            continue;
        }
        let mut depth = 1;
        let end = after.find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        });
        let Some(end) = end.filter(|_| brace == "{") else {
            bail!("single '{brace}' in a format string");
        };
        let (field, spec) = after[..end].split_once(':').unwrap_or((&after[..end], ""));
        if is_spec && spec.contains('{') {
            bail!("the fields of a format string nest too deeply");
        }
        let value = match field.split_once('!') {
            None => lookup(field, args, automatic)?,
            Some((field, "s")) => text(&lookup(field, args, automatic)?)?.into(),
            Some((field, "r" | "a")) => repr(&lookup(field, args, automatic)?)?,
            Some((_, other)) => bail!("unknown conversion '!{other}' in a format string"),
        };
        match spec {
            "" => out.push_str(&text(&value)?),
            _ => out.push_str(&Spec::parse(&expand(spec, args, automatic, true)?)?.write(&value)?),
        }
        reserve(out.len(), 1)?;
        rest = &after[end + 1..];
    }
    Ok(out + rest)
}

fn repr(value: &Value) -> Result<Value> {
    Ok(if value.as_str().is_some() {
        value.repr().to_string().into()
    } else {
        text(value)?.into()
    })
}

/// The value of a field such as `0.name[key]`.
fn lookup(field: &str, args: &Args, automatic: &mut usize) -> Result<Value> {
    let mut steps = field.split(['.', '[']);
    let first = match steps.next().unwrap_or_default() {
        "" => args
            .positional
            .get(std::mem::replace(automatic, *automatic + 1)),
        name if let Ok(index) = name.parse::<usize>() => args.positional.get(index),
        name => args
            .keywords
            .iter()
            .find(|(known, _)| **known == *name)
            .map(|(_, value)| value),
    };
    let step = |value: Value, step: &str| {
        let step = step.trim_end_matches(']');
        item(
            &value,
            &step.parse().map_or_else(|_| step.into(), Value::Int),
        )
        .or_else(|| attribute(&value, step))
    };
    first
        .and_then(|first| steps.try_fold(first.clone(), step))
        .ok_or_else(|| no_field(&format!("{{{field}}}")))
}

impl Spec {
    fn parse(text: &str) -> Result<Self> {
        let rest = &mut &*text;
        let has_fill = text.chars().nth(1).is_some_and(|c| "<>^=".contains(c));
        let spec = Self {
            fill: take(rest, if has_fill { text } else { "" }),
            align: take(rest, "<>^="),
            sign: take(rest, "+- "),
            alternate: take(rest, "#").is_some(),
            zero: take(rest, "0").is_some(),
            width: take_number(rest).unwrap_or(0),
            grouping: take(rest, ",_"),
            precision: take(rest, ".").and_then(|_| take_number(rest)),
            kind: take(rest, "sbcdnoxXeEfFgG%"),
        };
        if !rest.is_empty() {
            bail!("invalid format specifier '{text}'");
        }
        Ok(spec)
    }

    /// Writes a value as the `%` conversion `kind` does.
    fn convert(mut self, kind: char, value: &Value) -> Result<String> {
        let value = match (kind, value) {
            ('s', _) | ('c', Value::Str(_)) => text(value)?.into(),
            ('r' | 'a', _) => repr(value)?,
            ('d' | 'i' | 'u', Value::Float(number)) => Value::Int(super::truncate(*number)?),
            _ => as_float(value).map(|_| value.clone())?,
        };
        let is_text = value.as_str().is_some();
        self.zero &= !is_text && self.align.is_none();
        self.align = self.align.or((!self.zero).then_some('>'));
        self.kind = (!is_text).then_some(if "iu".contains(kind) { 'd' } else { kind });
        self.write(&value)
    }

    fn write(&self, value: &Value) -> Result<String> {
        if self.precision.is_some_and(|precision| precision > 1000) && value.as_str().is_none() {
            bail!("the precision of a number can be 1000 at most");
        }
        let (prefix, digits) = match (value, self.kind) {
            (Value::Str(text), None | Some('s')) => {
                let text: String = text
                    .chars()
                    .take(self.precision.unwrap_or(usize::MAX))
                    .collect();
                return self.align("", &text, '<');
            }
            (Value::Int(_) | Value::Bool(_), None)
            | (_, Some('b' | 'c' | 'd' | 'n' | 'o' | 'x' | 'X')) => self.integer(as_int(value)?)?,
            (_, Some('s')) => bail!("the format 's' is for strings, not {}", value.type_name()),
            _ => ("", self.float(as_float(value)?.abs())),
        };
        let sign = if as_float(value)?.is_sign_negative() {
            Some('-')
        } else {
            self.sign.filter(|&sign| sign != '-')
        };
        let mut number = String::from_iter(sign) + prefix;
        let head = number.len();
        number += &self.group(digits);
        if matches!(self.kind, Some('X' | 'E' | 'F' | 'G')) {
            number.make_ascii_uppercase();
        }
        self.align(
            &number[..head],
            &number[head..],
            if self.zero { '=' } else { '>' },
        )
    }

    fn align(&self, head: &str, body: &str, default: char) -> Result<String> {
        let fill = self.fill.unwrap_or(if self.zero { '0' } else { ' ' });
        let align = match self.align.unwrap_or(default) {
            '=' => {
                return Ok(head.to_owned()
                    + &pad(
                        body,
                        self.width.saturating_sub(head.len()),
                        fill,
                        Align::Right,
                    )?);
            }
            '<' => Align::Left,
            '^' => Align::Middle,
            _ => Align::Right,
        };
        pad(&[head, body].concat(), self.width, fill, align)
    }

    fn group(&self, mut digits: String) -> String {
        if let Some(mark) = self.grouping {
            let (size, radix) = if matches!(self.kind, Some('b' | 'o' | 'x' | 'X')) {
                (4, 16)
            } else {
                (3, 10)
            };
            let whole = digits
                .find(|c: char| !c.is_digit(radix))
                .unwrap_or(digits.len());
            for at in (1..whole).rev().filter(|at| (whole - at) % size == 0) {
                digits.insert(at, mark);
            }
        }
        digits
    }

    fn integer(&self, number: i128) -> Result<(&'static str, String)> {
        let (number, least) = (number.unsigned_abs(), self.precision.unwrap_or(0));
        let (prefix, digits) = match self.kind {
            Some('b') => ("0b", format!("{number:0least$b}")),
            Some('o') => ("0o", format!("{number:0least$o}")),
            Some('x' | 'X') => ("0x", format!("{number:0least$x}")),
            Some('c') => match number.try_into().ok().and_then(char::from_u32) {
                Some(c) => ("", c.into()),
                None => bail!("no character has the code {number}"),
            },
            _ => ("", format!("{number:0least$}")),
        };
        Ok((if self.alternate { prefix } else { "" }, digits))
    }

    fn float(&self, number: f64) -> String {
        let precision = self.precision.unwrap_or(6);
        let scientific = |precision: usize| {
            let text = format!("{number:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            (
                digits.to_owned(),
                exponent.parse::<i32>().unwrap_or_default(),
            )
        };
        match self.kind {
            _ if !number.is_finite() => float_repr(number),
            None if self.precision.is_none() => float_repr(number),
            Some('f' | 'F') => format!("{number:.precision$}"),
            Some('%') => format!("{:.precision$}%", number * 100.0),
            Some('e' | 'E') => {
                let (digits, exponent) = scientific(precision);
                format!("{digits}e{exponent:+03}")
            }
            kind => {
                let trim = |text: String| match text.contains('.') && !self.alternate {
                    true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
                    false => text,
                };
                let decimals = precision.saturating_sub(1);
                let (digits, exponent) = scientific(decimals);
                if exponent < -4 || exponent > decimals as i32 - i32::from(kind.is_none()) {
                    return format!("{}e{exponent:+03}", trim(digits));
                }
                let text = trim(format!(
                    "{number:.*}",
                    (decimals as i32 - exponent) as usize
                ));
                if kind.is_none() && !text.contains('.') {
                    text + ".0"
                } else {
                    text
                }
            }
        }
    }
}
