//! Dates, as Unix seconds.

use time::{Date, UtcDateTime};

use crate::der::{self, Element};

const DAY: f64 = 86_400.0;

pub fn now() -> i64 {
    saltern_sdk::clock::now() as i64
}

pub fn days_from_now(days: f64) -> i64 {
    days_after(now(), days)
}

pub fn days_after(start: i64, days: f64) -> i64 {
    start.saturating_add((days * DAY) as i64)
}

/// Reads Salt's `2030-12-31 23:59:59`.
pub fn parse(text: &str) -> Option<i64> {
    from_fields(text.trim().split(['-', ' ', ':']))
}

/// Writes Salt's `2030-12-31 23:59:59`.
pub fn format(seconds: i64) -> String {
    let time = UtcDateTime::from_unix_timestamp(seconds).unwrap_or(UtcDateTime::MAX);
    let (hour, minute, second) = time.as_hms();
    format!(
        "{:04}-{:02}-{:02} {hour:02}:{minute:02}:{second:02}",
        time.year(),
        u8::from(time.month()),
        time.day()
    )
}

/// Reads either of ASN.1's forms.
pub fn decode(element: Element<'_>) -> Option<i64> {
    let century = match (element.tag, element.body) {
        (der::GENERALIZED_TIME, _) => "",
        (der::UTC_TIME, [b'0'..b'5', ..]) => "20",
        (der::UTC_TIME, _) => "19",
        _ => return None,
    };
    let text = century.to_owned() + &element.text();
    from_fields(
        [0..4, 4..6, 6..8, 8..10, 10..12, 12..14]
            .into_iter()
            .filter_map(|field| text.get(field)),
    )
}

/// Writes a `GeneralizedTime`.
pub fn encode(seconds: i64) -> Vec<u8> {
    der::frame(
        der::GENERALIZED_TIME,
        (format(seconds).replace(['-', ' ', ':'], "") + "Z").as_bytes(),
    )
}

fn from_fields<'a>(mut fields: impl Iterator<Item = &'a str>) -> Option<i64> {
    let year = fields.next()?.parse().ok()?;
    let fields: Vec<u8> = fields
        .map(|field| field.parse().ok())
        .collect::<Option<_>>()?;
    let [month, day, hour, minute, second] = fields[..] else {
        return None;
    };
    let date = Date::from_calendar_date(year, month.try_into().ok()?, day).ok()?;
    Some(
        date.with_hms(hour, minute, second)
            .ok()?
            .as_utc()
            .unix_timestamp(),
    )
}
