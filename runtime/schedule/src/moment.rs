//! Times as people write them: `5:00pm`, `Monday 17:00`, `2030-01-31 17:00` or `1/31/2030 5pm`.

use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::fmt::strtime;

/// How Salt writes a time, unless it is given a format.
pub const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S";

/// The ways to write a time of day, once it is in lower case and has no spaces.
const CLOCKS: [&str; 5] = ["%I:%M%P", "%I%P", "%I:%M:%S%P", "%H:%M", "%H:%M:%S"];

/// The ways to write a date, once it has no commas. A year has four digits.
const DATES: [&str; 7] = [
    "%Y-%m-%d", "%m/%d/%Y", "%Y/%m/%d", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y",
];

/// A time of day, on a date, on a day of the week or on any day.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) day: Day,
    pub(crate) time: Time,
}

#[derive(Clone, Copy)]
pub(crate) enum Day {
    Any,
    Weekly(Weekday),
    Date(Date),
}

impl Moment {
    /// What it means `today`: a day of the week is the next such day, unless it is today.
    pub(crate) fn on(self, today: Date) -> DateTime {
        let date = match self.day {
            Day::Weekly(day) if day != today.weekday() => {
                today.nth_weekday(1, day).unwrap_or(today)
            }
            Day::Any | Day::Weekly(_) => today,
            Day::Date(date) => date,
        };
        date.to_datetime(self.time)
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(exact) = text.parse::<DateTime>() {
            return Ok(Self {
                day: Day::Date(exact.date()),
                time: exact.time(),
            });
        }
        let lower = text.to_lowercase().replace(',', " ");
        let words = Vec::from_iter(lower.split_whitespace().filter(|word| *word != "at"));
        let read = |(day, clock): (&[&str], &[&str])| {
            let (day, time) = (read_day(&day.join(" "))?, read_clock(&clock.concat())?);
            Some(Self { day, time })
        };
        let mut splits = (0..=words.len()).map(|index| words.split_at(index));
        let found =
            splits.find_map(|(one, other)| read((one, other)).or_else(|| read((other, one))));
        (found.filter(|_| !words.is_empty()))
            .ok_or_else(|| format!("write `{text}` like 5:00pm, Monday 17:00 or 2030-01-31 17:00"))
    }
}

fn read_day(text: &str) -> Option<Day> {
    if text.is_empty() {
        return Some(Day::Any);
    }
    let weekday = |format| strtime::parse(format, text).ok()?.weekday();
    let date = |format| {
        Date::strptime(format, text)
            .ok()
            .filter(|date| date.year() >= 1000)
    };
    let weekly = ["%A", "%a"].into_iter().find_map(weekday).map(Day::Weekly);
    weekly.or_else(|| DATES.into_iter().find_map(date).map(Day::Date))
}

fn read_clock(text: &str) -> Option<Time> {
    if text.is_empty() {
        return Some(Time::midnight());
    }
    CLOCKS
        .iter()
        .find_map(|format| strtime::parse(format, text).ok()?.to_time().ok())
}

/// Whether `when`, `after`, `until` and the ranges take this text.
pub fn is_time(text: &str) -> bool {
    text.parse::<Moment>().is_ok()
}

/// A date and a time in a format of strptime's, or else in that of ISO 8601.
pub fn parse_exact(text: &str, format: Option<&str>) -> Result<DateTime, String> {
    let time = match format {
        Some(format) => DateTime::strptime(format, text),
        None => text.parse(),
    };
    time.map_err(|error| format!("`{text}` is no time: {error}"))
}
