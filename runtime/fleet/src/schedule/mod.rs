//! An entry of `schedule`: what it runs, and when.

mod cron;

use std::time::Duration;

use jiff::ZonedDateTime;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use saltern_minion::Request;
use saltern_value::Value;

use self::cron::Cron;
use crate::crypto::random_fraction;
use crate::options::Options;

const UNITS: [(&str, f64); 4] = [
    ("seconds", 1.0),
    ("minutes", 60.0),
    ("hours", 3600.0),
    ("days", 86400.0),
];

/// The other keys that an entry may have. Jobs are always listed, as `jid_include` asks.
const KEYS: [&str; 17] = [
    "args",
    "cron",
    "enabled",
    "function",
    "jid_include",
    "job_args",
    "job_kwargs",
    "kwargs",
    "maxrunning",
    "metadata",
    "name",
    "once",
    "once_fmt",
    "return_job",
    "run_on_start",
    "splay",
    "when",
];

/// The ways to write a time of day in `when`, once it is in lower case and has no spaces.
const CLOCKS: [&str; 5] = ["%I:%M%P", "%I%P", "%I:%M:%S%P", "%H:%M", "%H:%M:%S"];

pub(crate) struct Entry {
    pub(crate) function: Value,
    /// As in a publication.
    pub(crate) arguments: Value,
    pub(crate) most_running: usize,
    pub(crate) is_reported: bool,
    runs_on_start: bool,
    /// The least and the most to add to each time.
    splay: (Duration, Duration),
    times: Vec<Time>,
}

enum Time {
    Every(Duration),
    Cron(Cron),
    Once(DateTime),
}

impl Entry {
    /// A key that is not understood could be one that holds the job back, so it is an error.
    pub(crate) fn parse(definition: &Value) -> Result<Self, String> {
        let keys = definition.as_dict().ok_or("it is not a map")?.keys();
        for key in keys.map(|key| key.to_str()) {
            if !KEYS.contains(&&*key) && UNITS.iter().all(|(unit, _)| *unit != &*key) {
                return Err(format!("Saltern does not support `{key}` in a schedule"));
            }
        }
        let function = definition.value("function");
        let either = |one, other| if definition.flag(one) { one } else { other };
        let mut request = Request::new(
            function
                .as_str()
                .ok_or("`function` must name one function")?,
        );
        request.args = definition.list(either("args", "job_args"));
        let kwargs = definition.value(either("kwargs", "job_kwargs"));
        if kwargs.is_true() {
            request.kwargs = kwargs.as_dict().ok_or("`kwargs` must be a map")?.clone();
        }
        let times = times(definition)?;
        let flag = |key, usual| definition.get(key).map_or(usual, |flag| flag.is_true());
        let splay = definition.value("splay");
        let seconds = |value: &Value, key| value.seconds(key).unwrap_or_default();
        Ok(Self {
            function,
            arguments: request.wire_arguments(),
            most_running: definition.count("maxrunning").unwrap_or(1),
            is_reported: flag("return_job", true),
            runs_on_start: flag("run_on_start", matches!(times[..], [Time::Every(_)])),
            splay: match splay.as_dict() {
                Some(_) => (seconds(&splay, "start"), seconds(&splay, "end")),
                None => (Duration::ZERO, seconds(definition, "splay")),
            },
            times,
        })
    }

    /// When it first runs, if the daemon learns of it `now`.
    pub(crate) fn first(&self, now: &ZonedDateTime) -> Option<ZonedDateTime> {
        match self.runs_on_start {
            true => self.splayed(now),
            false => self.next(now),
        }
    }

    /// When it runs after `now`, if it ever does.
    pub(crate) fn next(&self, now: &ZonedDateTime) -> Option<ZonedDateTime> {
        let next = |time: &Time| match time {
            Time::Every(period) => now.checked_add(*period).ok(),
            Time::Cron(cron) => cron.next(now),
            Time::Once(time) => time
                .to_zoned_datetime(now.time_zone().clone())
                .ok()
                .filter(|time| time > now),
        };
        self.splayed(&self.times.iter().filter_map(next).min()?)
    }

    fn splayed(&self, time: &ZonedDateTime) -> Option<ZonedDateTime> {
        let (least, most) = self.splay;
        let splay = least + most.saturating_sub(least).mul_f64(random_fraction());
        time.checked_add(splay).ok()
    }
}

fn times(definition: &Value) -> Result<Vec<Time>, String> {
    let parts = UNITS
        .iter()
        .filter_map(|(key, unit)| definition.time(key, *unit));
    let period: Duration = parts.sum();
    let [has_cron, has_once, has_when] = ["cron", "once", "when"].map(|key| definition.flag(key));
    match (!period.is_zero(), has_cron, has_once, has_when) {
        (true, false, false, false) => Ok(vec![Time::Every(period)]),
        (false, true, false, false) => Ok(vec![Time::Cron(definition.text("cron").parse()?)]),
        (false, false, true, false) => {
            let text = definition.text("once");
            let time = match definition.get("once_fmt") {
                Some(format) => DateTime::strptime(&*format.to_str(), &text),
                None => text.parse(),
            };
            let time = time.map_err(|error| format!("`once: {text}` is no time: {error}"))?;
            Ok(vec![Time::Once(time)])
        }
        (false, false, false, true) => {
            let times = definition.list("when");
            times.iter().map(|text| when(&text.to_str())).collect()
        }
        _ => Err(
            "give it exactly one of an interval such as `minutes`, `cron`, `when` and `once`"
                .into(),
        ),
    }
}

/// `5:00pm`, `Monday 17:00` or `2030-01-31 17:00`.
fn when(text: &str) -> Result<Time, String> {
    if let Ok(time) = text.parse() {
        return Ok(Time::Once(time));
    }
    let lower = text.trim().to_lowercase();
    let (weekday, clock) = match lower.split_once(' ') {
        Some((day, clock)) if day.starts_with(char::is_alphabetic) => {
            (day.get(..3).unwrap_or(day), clock)
        }
        _ => ("*", &*lower),
    };
    let clock = clock.replace(' ', "");
    let read = |format: &&str| strtime::parse(format, &clock).ok()?.to_time().ok();
    let time = CLOCKS.iter().find_map(read);
    let daily = time
        .and_then(|time| Cron::weekly(time, weekday))
        .map(Time::Cron);
    daily.ok_or_else(|| {
        format!("write `when: {text}` like 5:00pm, Monday 17:00 or 2030-01-31 17:00")
    })
}

#[cfg(test)]
mod tests {
    use saltern_formats::yaml;

    use super::*;

    fn parse(keys: &str) -> Result<Entry, String> {
        Entry::parse(&yaml::parse(&format!("{{function: test.ping, {keys}}}")).unwrap())
    }

    #[test]
    fn each_kind_of_time_comes_when_it_says() {
        // A Wednesday.
        let now: ZonedDateTime = "2030-01-02T10:30:00+00:00[+00:00]".parse().unwrap();
        for (keys, expected) in [
            ("hours: 1", "01-02 10:30:00"),
            (
                "hours: 1, seconds: 5, run_on_start: false",
                "01-02 11:30:05",
            ),
            ("hours: 1, splay: {start: 7, end: 7}", "01-02 10:30:07"),
            ("cron: '*/15 * * * *'", "01-02 10:45:00"),
            ("cron: '0 3 * * sat,7'", "01-05 03:00:00"),
            ("cron: '0 0 20 * mon'", "01-07 00:00:00"),
            ("cron: '5 1-9/4 1 Mar *'", "03-01 01:05:00"),
            ("cron: '@daily'", "01-03 00:00:00"),
            ("cron: '@midnight'", "01-03 00:00:00"),
            ("cron: '5/20 * * * *'", "01-02 10:45:00"),
            ("cron: '0 0 30 2 *'", "never"),
            ("when: '5:00pm'", "01-02 17:00:00"),
            ("when: [Monday 9 am, 'Friday 17:00:30']", "01-04 17:00:30"),
            ("once: '2030-02-03T04:05:06'", "02-03 04:05:06"),
            ("once: '2029-02-03T04:05:06'", "never"),
        ] {
            let first = parse(keys).unwrap().first(&now);
            let first = first.map_or("never".into(), |it| it.strftime("%m-%d %T").to_string());
            assert_eq!(first, expected, "{keys}");
        }
    }

    #[test]
    fn what_is_not_understood_does_not_run() {
        for keys in [
            "hours: 1, range: {start: 8am, end: 5pm}",
            "hours: 1, cron: '* * * * *'",
            "hours: soon",
            "cron: '60 * * * *'",
            "cron: '*/0 * * * *'",
            "cron: '* * * *'",
            "when: teatime",
        ] {
            assert!(parse(keys).is_err(), "{keys}");
        }
    }
}
