//! Filters on numbers, sizes and times.

use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::{Timestamp, tz::TimeZone};
use saltern_value::Value;

use super::Entries;
use crate::error::{Error, Result, bail};
use crate::eval::Eval;
use crate::python::{self, Args, Operator, as_float, defined, parse_float, parse_int, truncate};

pub(super) const FILTERS: Entries = &[
    ("int", |_, value, args| {
        let [default, base] = args.bind(["default", "base"])?;
        let base = base.int_or(10)?.try_into().unwrap_or(u32::MAX);
        let exact = defined(value)?
            .as_int()
            .map(Ok)
            .or_else(|| parse_int(str::from_utf8(value.as_bytes()?).ok()?, base));
        let number = exact.or_else(|| {
            parse_float(value)
                .filter(|number| number.is_finite())
                .map(truncate)
        });
        Ok(number
            .transpose()?
            .map_or_else(|| default.or(0), Value::Int))
    }),
    ("float", |_, value, args| {
        let [default] = args.bind(["default"])?;
        Ok(parse_float(defined(value)?).map_or_else(|| default.or(0.0), Value::Float))
    }),
    ("abs", |_, value, args| {
        args.none(
            if as_float(value)?.is_sign_negative() {
                Operator::Subtract
            } else {
                Operator::Add
            }
            .apply_unary(value)?,
        )
    }),
    ("round", round),
    ("avg", |_, value, args| {
        let Value::List(list) = value else {
            return args.none(float(value)?);
        };
        let sum = list
            .iter()
            .try_fold(Value::Int(0), |sum, item| Operator::Add.apply(&sum, &item))?;
        args.none(Operator::Divide.apply(&sum, &list.len().into())?)
    }),
    ("to_num", to_num),
    ("str_to_num", to_num),
    ("is_hex", |_, value, args| {
        args.none(
            value
                .as_str()
                .is_some_and(|text| parse_int(text, 16).is_some()),
        )
    }),
    ("filesizeformat", file_size),
    ("human_to_bytes", human_to_bytes),
    ("strftime", strftime),
    ("date_format", strftime),
];

fn float(value: &Value) -> Result<f64> {
    parse_float(value).ok_or_else(|| python::wrong_type("a number", value))
}

pub(super) fn number_or_text(text: &str) -> Result<Value> {
    match parse_int(text, 10) {
        Some(number) => number.map(Value::Int),
        None => Ok(parse_float(&text.into()).map_or_else(|| text.into(), Value::Float)),
    }
}

fn to_num(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    args.none(match value {
        Value::Str(text) => number_or_text(text)?,
        _ => Value::Int(
            value
                .as_int()
                .map_or_else(|| truncate(as_float(value)?), Ok)?,
        ),
    })
}

fn round(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [precision, method] = args.bind(["precision", "method"])?;
    let (number, precision) = (
        as_float(value)?,
        precision.int_or(0)?.clamp(-300, 300) as i32,
    );
    let (scale, unit) = (10_f64.powi(precision), 10_f64.powi(-precision));
    Ok(
        match (
            method.str_or("common")?,
            value.as_int(),
            usize::try_from(precision),
        ) {
            ("ceil", ..) => ((number * scale).ceil() / scale + 0.0).into(),
            ("floor", ..) => ((number * scale).floor() / scale).into(),
            ("common", Some(integer), Ok(_)) => integer.into(),
            ("common", Some(_), Err(_)) => {
                Value::Int(truncate((number / unit).round_ties_even() * unit)?)
            }
            // Formatting rounds the exact binary value, as Python does.
            ("common", None, Ok(decimals)) => format!("{number:.decimals$}")
                .parse()
                .unwrap_or(number)
                .into(),
            ("common", None, Err(_)) => ((number / unit).round_ties_even() * unit).into(),
            _ => bail!("round's method must be common, ceil or floor"),
        },
    )
}

const PREFIXES: &str = "kMGTPEZY";

fn file_size(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let (bytes, binary) = (float(value)?, args.bind(["binary"])?[0].flag()?);
    let base: f64 = if binary { 1024.0 } else { 1000.0 };
    let unit = PREFIXES
        .chars()
        .zip(1..)
        .take_while(|&(_, power)| bytes >= base.powi(power))
        .last();
    Ok(match unit {
        None if bytes == 1.0 => "1 Byte".into(),
        None => format!("{} Bytes", truncate(bytes)?),
        Some((prefix, power)) if binary => format!(
            "{:.1} {}iB",
            bytes / base.powi(power),
            prefix.to_ascii_uppercase()
        ),
        Some((prefix, power)) => format!("{:.1} {prefix}B", bytes / base.powi(power)),
    }
    .into())
}

/// As in Salt, a size that cannot be read is zero.
fn human_to_bytes(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [default_unit, metric] = args.bind(["default_unit", "handle_metric"])?;
    let size = python::text(value)?;
    let unit = size
        .trim()
        .trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
    let number = number_or_text(&size.trim()[..size.trim().len() - unit.len()])?;
    let unit = if unit.is_empty() {
        default_unit.str_or("B")?
    } else {
        unit.trim()
    }
    .to_lowercase();
    let (prefix, suffix) = unit.split_at(unit.ceil_char_boundary(1));
    let scale = match (PREFIXES.to_lowercase().find(prefix), suffix) {
        (Some(index), "b") if metric.flag()? => 1000_i128.pow(index as u32 + 1),
        (Some(index), "" | "b" | "ib") => 1024_i128.pow(index as u32 + 1),
        _ => i128::from(unit == "b"),
    };
    Ok(Value::Int(match number {
        Value::Int(number) => number.checked_mul(scale).ok_or_else(python::overflow)?,
        _ => truncate(number.as_float().unwrap_or(0.0) * scale as f64)?,
    }))
}

/// Formats seconds since 1970, or for `None` the present, in the local time zone.
fn strftime(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [format] = args.bind(["format"])?;
    let zone = TimeZone::system();
    let time = match (value, parse_float(defined(value)?)) {
        (_, Some(seconds)) => Timestamp::from_microsecond((seconds * 1e6).round() as i64)
            .map(|time| time.to_zoned_datetime(zone)),
        _ if value.is_none() || *value == "now" => Ok(Timestamp::now().to_zoned_datetime(zone)),
        _ => python::as_str(value)?
            .parse::<jiff::civil::DateTime>()
            .and_then(|time| time.to_zoned_datetime(zone)),
    };
    // Python's `%f` has six digits, and its local times have no zone to print.
    let pieces = format.str_or("%Y-%m-%d")?.split("%%").map(|piece| {
        piece
            .replace("%f", "%6f")
            .replace("%z", "")
            .replace("%Z", "")
    });
    let format = pieces.collect::<Vec<_>>().join("%%");
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    let text =
        time.and_then(|time| BrokenDownTime::from(&time).to_string_with_config(&config, &format));
    text.map(Value::from).map_err(Error::evaluation)
}
