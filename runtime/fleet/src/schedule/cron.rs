//! The five fields of a crontab line.

use std::ops::RangeInclusive;
use std::str::FromStr;

use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};

const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
const WEEKDAYS: &str = "sun mon tue wed thu fri sat";

/// The most days from one 29 February to the next.
const HORIZON: usize = 8 * 366;

/// The values that each field allows, in order.
pub(super) struct Cron {
    second: i8,
    minutes: Vec<i8>,
    hours: Vec<i8>,
    days: Vec<i8>,
    months: Vec<i8>,
    weekdays: Vec<i8>,
    /// If both kinds of day are restricted, either will do.
    either_day: bool,
}

impl FromStr for Cron {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase();
        let line = match lower.trim() {
            "@hourly" => "0 * * * *",
            "@daily" | "@midnight" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            "@yearly" | "@annually" => "0 0 1 1 *",
            line => line,
        };
        let read = || {
            let fields: Vec<_> = line.split_whitespace().collect();
            let [minutes, hours, days, months, weekdays]: [&str; 5] = fields.try_into().ok()?;
            Some(Self {
                second: 0,
                minutes: field(minutes, 0..=59, "")?,
                hours: field(hours, 0..=23, "")?,
                days: field(days, 1..=31, "")?,
                months: field(months, 1..=12, MONTHS)?,
                weekdays: field(weekdays, 0..=7, WEEKDAYS)?,
                either_day: days != "*" && weekdays != "*",
            })
        };
        read()
            .ok_or_else(|| format!("`cron: {text}` is not a minute, hour, day, month and weekday"))
    }
}

impl Cron {
    pub(super) fn at_second(self, second: i8) -> Self {
        Self { second, ..self }
    }

    /// Its first time after `now`, in the same zone.
    pub(super) fn next(&self, now: &ZonedDateTime) -> Option<ZonedDateTime> {
        let dates = now.date().series(1.day()).take(HORIZON);
        dates
            .filter(|date| self.allows(*date))
            .flat_map(|date| self.hours.iter().map(move |hour| (date, *hour)))
            .flat_map(|(date, hour)| {
                self.minutes
                    .iter()
                    .map(move |minute| date.at(hour, *minute, self.second, 0))
            })
            .filter_map(|time| time.to_zoned_datetime(now.time_zone().clone()).ok())
            .find(|time| time > now)
    }

    fn allows(&self, date: Date) -> bool {
        let weekday = date.weekday().to_sunday_zero_offset();
        let by_week = self.weekdays.iter().any(|day| day % 7 == weekday);
        let by_month = self.days.contains(&date.day());
        let by_day = if self.either_day {
            by_week || by_month
        } else {
            by_week && by_month
        };
        by_day && self.months.contains(&date.month())
    }
}

/// A list of values, ranges and steps. `names` stand for the values from the start of `all`.
fn field(text: &str, all: RangeInclusive<i8>, names: &str) -> Option<Vec<i8>> {
    let value = |word: &str| {
        let named = all
            .clone()
            .zip(names.split_whitespace())
            .find(|(_, name)| *name == word);
        let number = named
            .map(|(number, _)| number)
            .or_else(|| word.parse().ok());
        number.filter(|number| all.contains(number))
    };
    let mut values = Vec::new();
    for part in text.split(',') {
        let (range, step) = part.split_once('/').unwrap_or((part, "1"));
        let range = match range.split_once('-') {
            _ if range == "*" => all.clone(),
            Some((first, last)) => value(first)?..=value(last)?,
            None if part.contains('/') => value(range)?..=*all.end(),
            None => value(range)?..=value(range)?,
        };
        let step = step
            .parse::<usize>()
            .ok()
            .filter(|step| *step > 0 && !range.is_empty())?;
        values.extend(range.step_by(step));
    }
    values.sort_unstable();
    Some(values)
}
