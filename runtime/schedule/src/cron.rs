//! The five fields of a crontab line.

use std::str::FromStr;

use croner::parser::{CronParser, Seconds, Year};
use jiff::{SignedDuration, ZonedDateTime};

/// How far the clocks may have jumped ahead.
const LONGEST_GAP: SignedDuration = SignedDuration::from_hours(2);

/// The times that a line names.
pub(crate) struct Cron(Box<croner::Cron>);

impl FromStr for Cron {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, Seconds::Disallowed)
            .ok_or_else(|| format!("`cron: {text}` is not a minute, hour, day, month and weekday"))
    }
}

impl Cron {
    /// A `time` of day, on the days of the week that a crontab's field names.
    pub(crate) fn weekly(time: jiff::civil::Time, weekdays: &str) -> Option<Self> {
        let (hour, minute, second) = (time.hour(), time.minute(), time.second());
        Self::parse(
            &format!("{second} {minute} {hour} * * {weekdays}"),
            Seconds::Required,
        )
    }

    /// Its first time after `now`, in the same zone. A time that the clocks skip comes that much later, and
    /// one that they repeat comes once.
    pub(crate) fn next(&self, now: &ZonedDateTime) -> Option<ZonedDateTime> {
        let start = now.datetime().saturating_sub(LONGEST_GAP);
        let times = self.0.iter_after(start);
        let mut times =
            times.filter_map(|time| time.to_zoned_datetime(now.time_zone().clone()).ok());
        times.find(|time| time > now)
    }

    fn parse(line: &str, seconds: Seconds) -> Option<Self> {
        // Salt takes `5/10` for every tenth from the fifth.
        let parser = CronParser::builder()
            .seconds(seconds)
            .year(Year::Disallowed)
            .sloppy_ranges(true);
        parser
            .build()
            .parse(line)
            .ok()
            .map(|cron| Self(cron.into()))
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn a_change_of_the_clocks_neither_drops_nor_repeats_a_run() {
        let zone = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
        for (line, day, expected) in [
            (
                "0,30 1,2 * * *",
                "2030-03-10",
                "01:00 01:30 03:00 03:30 01:00",
            ),
            (
                "0,30 1,2 * * *",
                "2030-11-03",
                "01:00 01:30 02:00 02:30 01:00",
            ),
        ] {
            let cron: Cron = line.parse().unwrap();
            let start = day
                .parse::<jiff::civil::Date>()
                .unwrap()
                .to_zoned_datetime(zone.clone())
                .unwrap();
            let runs = std::iter::successors(cron.next(&start), |last| cron.next(last));
            let times = Vec::from_iter(runs.take(5).map(|it| it.strftime("%R").to_string()));
            assert_eq!(times.join(" "), expected, "{day}");
        }
    }
}
